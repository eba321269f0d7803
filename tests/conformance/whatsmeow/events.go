package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
)

// report turns one of whatsmeow's events into the protocol's.
func (d *device) report(ctx context.Context, event any) error {
	switch event := event.(type) {
	case *events.QR:
		return d.offerLink(ctx, event.Codes[0])
	case *events.PairPasskeyRequest:
		options, err := json.Marshal(event.PublicKey)
		emit("passkey", "", string(options))
		return err
	case *events.PairPasskeyConfirmation:
		emit("confirmation", "", event.Code)
	case *events.PairPasskeyError:
		return event.Error
	case *events.Connected:
		emit("online", "", "")
	case *events.LoggedOut:
		emit("unlinked", "", "")
	case *events.Contact:
		emit("contact", "", event.Action.GetFullName())
	case *events.GroupInfo:
		if event.Name != nil {
			emit("subject", event.JID.String(), event.Name.Name)
		}
	case *events.HistorySync:
		return d.reportHistory(ctx, event.Data)
	case *events.MediaRetry:
		return d.reportUploadedAgain(ctx, event)
	case *events.Message:
		return d.reportMessage(ctx, event)
	}
	return nil
}

func (d *device) offerLink(ctx context.Context, qr string) error {
	if d.phone == "" {
		emit("qr", "", qr)
		return nil
	}
	code, err := d.client.PairPhone(ctx, d.phone, true, whatsmeow.PairClientChrome, "Chrome (Linux)")
	if err == nil {
		emit("code", "", code)
	}
	return err
}

func (d *device) reportHistory(ctx context.Context, chunk *waHistorySync.HistorySync) error {
	for _, conversation := range chunk.GetConversations() {
		chat, err := types.ParseJID(conversation.GetID())
		if err != nil {
			return err
		}
		for _, past := range conversation.GetMessages() {
			message, err := d.client.ParseWebMessage(chat, past.GetMessage())
			if err != nil {
				return err
			}
			if err := d.reportMessage(ctx, message); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *device) reportMessage(ctx context.Context, message *events.Message) error {
	d.remember(message)
	id, content := message.Info.ID, message.Message
	change := content.GetProtocolMessage()
	_, fileKind := attachmentOf(content)
	switch {
	case textOf(content) != "":
		emit("text", id, textOf(content))
	case fileKind != "":
		return d.reportFile(ctx, message)
	case content.GetLocationMessage() != nil:
		place := content.LocationMessage
		emit("location", id, fmt.Sprint(place.GetDegreesLatitude(), place.GetDegreesLongitude()))
	case content.GetContactMessage() != nil:
		emit("card", id, content.ContactMessage.GetDisplayName())
	case content.GetReactionMessage() != nil:
		emit("reaction", content.ReactionMessage.GetKey().GetID(), content.ReactionMessage.GetText())
	case content.GetEncReactionMessage() != nil:
		reaction, err := d.client.DecryptReaction(ctx, message)
		if err != nil {
			return err
		}
		emit("encrypted_reaction", content.EncReactionMessage.GetTargetMessageKey().GetID(), reaction.GetText())
	case change.GetType() == waE2E.ProtocolMessage_MESSAGE_EDIT:
		emit("edit", change.GetKey().GetID(), textOf(change.GetEditedMessage()))
	case change != nil && change.GetType() == waE2E.ProtocolMessage_REVOKE:
		emit("revoke", change.GetKey().GetID(), "")
	case pollOf(content) != nil:
		emit("poll", id, pollOf(content).GetName())
	case content.GetPollUpdateMessage() != nil:
		return d.reportVote(ctx, message)
	}
	return nil
}

func (d *device) reportVote(ctx context.Context, message *events.Message) error {
	id := message.Message.GetPollUpdateMessage().GetPollCreationMessageKey().GetID()
	poll, err := d.recall(id)
	if err != nil {
		return err
	}
	vote, err := d.client.DecryptPollVote(ctx, message)
	if err != nil {
		return err
	}
	for _, option := range pollOf(poll.Message).GetOptions() {
		hash := whatsmeow.HashPollOptions([]string{option.GetOptionName()})[0]
		if slices.ContainsFunc(vote.GetSelectedOptions(), func(chosen []byte) bool { return bytes.Equal(chosen, hash) }) {
			emit("vote", id, option.GetOptionName())
		}
	}
	return nil
}

func textOf(message *waE2E.Message) string {
	return cmp.Or(message.GetConversation(), message.GetExtendedTextMessage().GetText())
}

func pollOf(message *waE2E.Message) *waE2E.PollCreationMessage {
	return cmp.Or(message.GetPollCreationMessage(), message.GetPollCreationMessageV2(), message.GetPollCreationMessageV3())
}
