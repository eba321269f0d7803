package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types/events"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// attachment is any of the five messages that refer to a file. They name their common fields alike.
type attachment interface {
	whatsmeow.DownloadableMessage
	proto.Message
}

func setField(file attachment, name protoreflect.Name, value any) {
	fields := file.ProtoReflect()
	fields.Set(fields.Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
}

// attachmentOf returns a message's file and its kind, or no kind if it has none.
func attachmentOf(message *waE2E.Message) (attachment, string) {
	switch {
	case message.GetImageMessage() != nil:
		return message.ImageMessage, "image"
	case message.GetVideoMessage() != nil:
		return message.VideoMessage, "video"
	case message.GetAudioMessage().GetPTT():
		return message.AudioMessage, "voice"
	case message.GetAudioMessage() != nil:
		return message.AudioMessage, "audio"
	case message.GetDocumentMessage() != nil:
		return message.DocumentMessage, "document"
	case message.GetStickerMessage() != nil:
		return message.StickerMessage, "sticker"
	}
	return nil, ""
}

// upload returns the message that refers to the uploaded file.
func (d *device) upload(ctx context.Context, r request) (*waE2E.Message, error) {
	message := new(waE2E.Message)
	switch r.Kind {
	case "image":
		message.ImageMessage = new(waE2E.ImageMessage)
	case "video":
		message.VideoMessage = new(waE2E.VideoMessage)
	case "audio", "voice":
		message.AudioMessage = &waE2E.AudioMessage{PTT: new(r.Kind == "voice")}
	case "document":
		message.DocumentMessage = &waE2E.DocumentMessage{FileName: new(filepath.Base(r.Path))}
	case "sticker":
		message.StickerMessage = new(waE2E.StickerMessage)
	default:
		return nil, fmt.Errorf("no kind of file named %s", r.Kind)
	}
	file, _ := attachmentOf(message)
	plaintext, err := os.ReadFile(r.Path)
	if err != nil {
		return nil, err
	}
	uploaded, err := d.client.Upload(ctx, plaintext, whatsmeow.GetMediaType(file))
	if err != nil {
		return nil, err
	}
	setField(file, "mimetype", r.Mimetype)
	setField(file, "URL", uploaded.URL)
	setField(file, "directPath", uploaded.DirectPath)
	setField(file, "mediaKey", uploaded.MediaKey)
	setField(file, "fileSHA256", uploaded.FileSHA256)
	setField(file, "fileEncSHA256", uploaded.FileEncSHA256)
	setField(file, "fileLength", uploaded.FileLength)
	return message, nil
}

// reportFile downloads a message's file, or asks the phone to upload it again if it has expired.
func (d *device) reportFile(ctx context.Context, message *events.Message) error {
	file, kind := attachmentOf(message.Message)
	plaintext, err := d.client.Download(ctx, file)
	if errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith410) {
		return d.client.SendMediaRetryReceipt(ctx, &message.Info, file.GetMediaKey())
	}
	if err == nil {
		emit(kind, message.Info.ID, hex.EncodeToString(plaintext))
	}
	return err
}

func (d *device) reportUploadedAgain(ctx context.Context, retry *events.MediaRetry) error {
	message, err := d.recall(retry.MessageID)
	if err != nil {
		return err
	}
	file, _ := attachmentOf(message.Message)
	answer, err := whatsmeow.DecryptMediaRetryNotification(retry, file.GetMediaKey())
	if err != nil {
		return err
	}
	setField(file, "directPath", answer.GetDirectPath())
	return d.reportFile(ctx, message)
}
