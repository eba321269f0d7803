package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
)

const backfillCount = 50

func (d *device) answer(ctx context.Context, r request) (any, error) {
	switch {
	case r.Call == "passkey":
		var credential types.WebAuthnResponse
		if err := json.Unmarshal([]byte(r.Text), &credential); err != nil {
			return nil, err
		}
		return nil, d.client.SendPasskeyResponse(ctx, &credential)
	case r.Call == "confirm":
		return nil, d.client.SendPasskeyConfirmation(ctx)
	case r.Call == "create_group":
		return d.createGroup(ctx, r)
	case r.Call == "join_group":
		return d.client.JoinGroupWithLink(ctx, r.Text)
	case r.Call == "channels":
		return d.channelNames(ctx)
	case r.ID != "":
		return d.answerAboutMessage(ctx, r)
	default:
		return d.answerAboutChat(ctx, r)
	}
}

func (d *device) answerAboutChat(ctx context.Context, r request) (any, error) {
	chat, err := types.ParseJID(r.Chat)
	if err != nil {
		return nil, err
	}
	switch r.Call {
	case "send":
		return d.post(ctx, chat, &waE2E.Message{Conversation: &r.Text})
	case "send_file":
		message, err := d.upload(ctx, r)
		if err != nil {
			return nil, err
		}
		return d.post(ctx, chat, message)
	case "send_location":
		place := &waE2E.LocationMessage{DegreesLatitude: &r.Latitude, DegreesLongitude: &r.Longitude}
		return d.post(ctx, chat, &waE2E.Message{LocationMessage: place})
	case "send_card":
		card := &waE2E.ContactMessage{DisplayName: &r.Text, Vcard: &r.Vcard}
		return d.post(ctx, chat, &waE2E.Message{ContactMessage: card})
	case "poll":
		return d.post(ctx, chat, d.client.BuildPollCreation(r.Text, r.Options, 1))
	case "pin":
		return nil, d.client.SendAppState(ctx, appstate.BuildPin(chat, true))
	case "block", "unblock":
		_, err := d.client.UpdateBlocklist(ctx, chat, events.BlocklistChangeAction(r.Call))
		return nil, err
	case "change_group":
		return nil, d.changeGroup(ctx, chat, r)
	}
	return nil, fmt.Errorf("no call named %s", r.Call)
}

func (d *device) answerAboutMessage(ctx context.Context, r request) (any, error) {
	target, err := d.recall(r.ID)
	if err != nil {
		return nil, err
	}
	chat, sender := target.Info.Chat, target.Info.Sender
	switch r.Call {
	case "react":
		return d.post(ctx, chat, d.client.BuildReaction(chat, sender, r.ID, r.Text))
	case "edit":
		return d.post(ctx, chat, d.client.BuildEdit(chat, r.ID, &waE2E.Message{Conversation: &r.Text}))
	case "revoke":
		return d.post(ctx, chat, d.client.BuildRevoke(chat, sender, r.ID))
	case "vote":
		vote, err := d.client.BuildPollVote(ctx, &target.Info, []string{r.Text})
		if err != nil {
			return nil, err
		}
		return d.post(ctx, chat, vote)
	case "mark_read":
		return nil, d.client.MarkRead(ctx, []string{r.ID}, time.Now(), chat, sender)
	case "backfill":
		_, err := d.client.SendPeerMessage(ctx, d.client.BuildHistorySyncRequest(&target.Info, backfillCount))
		return nil, err
	}
	return nil, fmt.Errorf("no call named %s", r.Call)
}

// post sends a message and returns its id.
func (d *device) post(ctx context.Context, chat types.JID, message *waE2E.Message) (string, error) {
	sent, err := d.client.SendMessage(ctx, chat, message)
	if err != nil {
		return "", err
	}
	source := types.MessageSource{Chat: chat, Sender: sent.Sender, IsFromMe: true}
	d.remember(&events.Message{Info: types.MessageInfo{MessageSource: source, ID: sent.ID}, Message: message})
	return sent.ID, nil
}
