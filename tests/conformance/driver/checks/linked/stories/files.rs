//! Files of every kind, places and contact cards.

use super::*;
use crate::samples::{self, Sample};

pub fn media(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    for kind in samples::KINDS {
        exchange(&mut client, &Sample::new(kind), ADA_JID, "me");
    }
    receive(&mut client, &Sample::new("sticker"), "me");

    // Ada sends each of these back.
    client.does("send_location", samples::location_for(ADA_JID));
    let place = ada_gets(sim, "a place", |it| it.location_message.is_some()).message;
    client.sees("location", &sim.say(Say::new(ADA, place)).unwrap().id, samples::LOCATION);
    client.does("send_card", samples::card_for(ADA_JID));
    let card = ada_gets(sim, "a card", |it| it.contact_message.is_some()).message;
    client.sees("card", &sim.say(Say::new(ADA, card)).unwrap().id, samples::CARD);
    client
}

pub fn expired_media(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    let sample = Sample::new("image");
    let message = sample.attached(sim);
    sim.edit_media(|file| {
        if file.mms_type == "image" {
            file.status = 410;
        }
    });
    let sent = sim.say(Say::new(ADA, message)).unwrap();
    client.sees("image", &sent.id, &hex::encode(&sample.bytes));
    client
}

/// A file each way. The client calls the chat `chat`, and Ada calls it `to`.
pub fn exchange(client: &mut Client, sample: &Sample, chat: &str, to: &str) {
    receive(client, sample, to);
    let id = client.does("send_file", sample.sent_to(chat));
    let sim = &client.sim;
    let has_it = |sim: &Simulator| sim.inbox().iter().any(|seen| seen.id == id);
    sim.wait_until("Ada has the file", has_it).unwrap();
    assert_eq!(sim.inbox().iter().find(|seen| seen.id == id).unwrap().kind, sample.kind);
    let received = sim.received().into_iter().find(|it| it.sent.id == id).unwrap();
    assert_eq!(sim.download(&received.message).unwrap(), sample.bytes);
}

fn receive(client: &mut Client, sample: &Sample, to: &str) {
    let sent = client.sim.say(Say::new(ADA, sample.attached(&client.sim)).to(to)).unwrap();
    client.sees(sample.kind, &sent.id, &hex::encode(&sample.bytes));
}
