// Command whatsmeow-peer is whatsmeow, unmodified, driven over standard input and output as
// ../README.md describes.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync"
)

// request is one line of input. Each call reads only some of the fields.
type request struct {
	Call string

	URL     string
	RootKey string `json:"root_key"`
	Store   string
	Phone   string

	Chat      string
	ID        string
	Text      string
	Path      string
	Kind      string
	Mimetype  string
	Change    string
	Vcard     string
	Latitude  float64
	Longitude float64
	Options   []string
	Members   []string
}

var (
	output     = json.NewEncoder(os.Stdout)
	outputLock sync.Mutex
)

func writeLine(line map[string]any) {
	outputLock.Lock()
	defer outputLock.Unlock()
	if err := output.Encode(line); err != nil {
		log.Fatal(err)
	}
}

func emit(event, id, text string) {
	writeLine(map[string]any{"event": event, "id": id, "text": text})
}

func main() {
	// libsignal prints its errors, and standard output belongs to the protocol.
	os.Stdout = os.Stderr

	ctx := context.Background()
	var linked *device
	answer := func(r request) (value any, err error) {
		switch {
		case r.Call == "schema":
			return schema()
		case r.Call == "connect":
			linked, err = connect(ctx, r)
			return nil, err
		case linked == nil:
			return nil, fmt.Errorf("%s needs a connection", r.Call)
		default:
			return linked.answer(ctx, r)
		}
	}

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var r request
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			log.Fatal(err)
		}
		if value, err := answer(r); err != nil {
			writeLine(map[string]any{"error": err.Error()})
		} else {
			writeLine(map[string]any{"ok": value})
		}
	}
	if linked != nil {
		linked.client.Disconnect()
	}
}
