package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/store/sqlstore"
	"go.mau.fi/whatsmeow/types/events"
	waLog "go.mau.fi/whatsmeow/util/log"
	_ "modernc.org/sqlite"
)

const storeOptions = "?_txlock=immediate&_pragma=foreign_keys(1)&_pragma=busy_timeout(30000)" +
	"&_pragma=journal_mode(wal)&_pragma=synchronous(off)"

// device is whatsmeow as a linked device.
type device struct {
	client *whatsmeow.Client
	// Set to link by code.
	phone string
	// Everything sent or received, by id. whatsmeow leaves keeping messages to its user.
	messages sync.Map
}

func connect(ctx context.Context, r request) (*device, error) {
	transport, err := confinedTo(r.URL)
	if err != nil {
		return nil, err
	}
	rootKey, err := hex.DecodeString(r.RootKey)
	if err != nil || len(rootKey) != len(whatsmeow.WACertPubKey) {
		return nil, errors.New("a root key is 64 hexadecimal digits")
	}
	whatsmeow.WACertPubKey = [32]byte(rootKey)

	logger := newLogger()
	address := "file:" + filepath.Join(r.Store, "store.db") + storeOptions
	container, err := sqlstore.New(ctx, "sqlite", address, logger)
	if err != nil {
		return nil, err
	}
	keys, err := container.GetFirstDevice(ctx)
	if err != nil {
		return nil, err
	}

	client := whatsmeow.NewClient(keys, logger)
	client.SetPreLoginHTTPClient(transport)
	client.SetWebsocketHTTPClient(transport)
	client.SetMediaHTTPClient(transport)
	client.EmitAppStateEventsOnFullSync = true
	client.SendReportingTokens = true
	d := &device{client: client, phone: r.Phone}
	client.AddEventHandler(func(event any) {
		if err := d.report(ctx, event); err != nil {
			logger.Errorf("%T could not be read: %v", event, err)
		}
	})
	return d, client.Connect()
}

func newLogger() waLog.Logger {
	level, err := zerolog.ParseLevel(os.Getenv("PEER_LOG"))
	if err != nil || level == zerolog.NoLevel {
		level = zerolog.WarnLevel
	}
	return waLog.Zerolog(zerolog.New(os.Stderr).Level(level))
}

func (d *device) remember(message *events.Message) {
	d.messages.Store(message.Info.ID, message)
}

func (d *device) recall(id string) (*events.Message, error) {
	if message, ok := d.messages.Load(id); ok {
		return message.(*events.Message), nil
	}
	return nil, fmt.Errorf("no message %s", id)
}
