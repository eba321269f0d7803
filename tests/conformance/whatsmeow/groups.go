package main

import (
	"context"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types"
)

func (d *device) createGroup(ctx context.Context, r request) (any, error) {
	members, err := parseAddresses(r.Members...)
	if err != nil {
		return nil, err
	}
	group, err := d.client.CreateGroup(ctx, whatsmeow.ReqCreateGroup{Name: r.Text, Participants: members})
	if err != nil {
		return nil, err
	}
	return group.JID, nil
}

func (d *device) changeGroup(ctx context.Context, group types.JID, r request) error {
	switch r.Change {
	case "rename":
		return d.client.SetGroupName(ctx, group, r.Text)
	case "leave":
		return d.client.LeaveGroup(ctx, group)
	}
	members, err := parseAddresses(r.Text)
	if err != nil {
		return err
	}
	_, err = d.client.UpdateGroupParticipants(ctx, group, members, whatsmeow.ParticipantChange(r.Change))
	return err
}

func parseAddresses(texts ...string) ([]types.JID, error) {
	var addresses []types.JID
	for _, text := range texts {
		address, err := types.ParseJID(text)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func (d *device) channelNames(ctx context.Context) (names []string, err error) {
	channels, err := d.client.GetSubscribedNewsletters(ctx)
	for _, channel := range channels {
		names = append(names, channel.ThreadMeta.Name.Text)
	}
	return names, err
}
