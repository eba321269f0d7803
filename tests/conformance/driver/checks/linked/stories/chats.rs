//! Text and everything that amends it, in each sort of chat.

use waxwing_simulator::{Addressing, Change, Fault};

use super::files::exchange;
use super::*;
use crate::samples::Sample;

pub fn direct(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    sim.add_device(ADA).unwrap();
    sim.give_token(ADA).unwrap();
    let late = sim.say(Say::text(ADA, "first").fault(Fault::Hold)).unwrap();
    hears(&mut client, Say::text(ADA, "second"));
    sim.release();
    client.sees("text", &late.id, "first");
    hears(&mut client, Say::text("me", "from the phone").to(ADA));
    converse(&mut client, ADA_JID, "me");
    client
}

/// An account whose chats have not moved to LIDs, where the server refuses one as an address.
pub fn by_number(kind: Kind, sim: &Simulator) -> Client {
    sim.configure(|settings| settings.lid_migrated = false);
    let mut client = Client::link(kind, sim, Method::Qr);
    // whatsmeow always sends to the LID.
    if client.is(Program::Whatsmeow) {
        hears(&mut client, Say::text(ADA, "hello"));
        let error = client.tries("send", json!({ "chat": ADA_JID, "text": "hello" })).unwrap_err();
        assert!(error.contains("400"), "{error}");
        return client;
    }
    converse(&mut client, ADA_JID, "me");
    client
}

pub fn by_lid(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    sim.set_addressing(ADA, Addressing::LidOnly).unwrap();
    converse(&mut client, sim.addresses(ADA).unwrap().1.as_str(), "me");
    client
}

pub fn group(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    let group = sim.create_group("Ferry", &[ADA, BEN, "me"]).unwrap();
    converse(&mut client, group.as_str(), "Ferry");
    client
}

/// Every kind of message, each way. The client calls the chat `chat`, and Ada calls it `to`.
fn converse(client: &mut Client, chat: &str, to: &str) {
    let sim = &client.sim.clone();
    let amend = |target: &Sent, change| sim.say(sim.amend(ADA, target, change).unwrap()).unwrap();
    let theirs = hears(client, Say::text(ADA, "hello").to(to));
    client.does("mark_read", json!({ "id": theirs.id }));
    let ours = tells(client, chat, "hello back");

    amend(&ours, Change::React("👍".into()));
    client.sees("reaction", &ours.id, "👍");
    client.does("react", json!({ "id": theirs.id, "text": "🎉" }));
    let reaction = ada_gets(sim, "a reaction", |it| it.reaction_message.is_some())
        .message
        .reaction_message
        .unwrap();
    assert_eq!((reaction.key.as_ref().unwrap().id(), reaction.text()), (theirs.id.as_str(), "🎉"));

    amend(&theirs, Change::Edit("hullo".into()));
    client.sees("edit", &theirs.id, "hullo");
    amend(&theirs, Change::Revoke);
    client.sees("revoke", &theirs.id, "");
    let changed = |message: &wa::Message, kind: wa::ProtocolType, text| {
        change_of(message).is_some_and(|it| {
            it.r#type == Some(kind.into())
                && it.key.as_ref().is_some_and(|key| key.id() == ours.id)
                && it.edited_message.as_deref().map(text_of) == text
        })
    };
    client.does("edit", json!({ "id": ours.id, "text": "hullo back" }));
    ada_gets(sim, "an edit", |it| changed(it, wa::ProtocolType::MessageEdit, Some("hullo back")));
    client.does("revoke", json!({ "id": ours.id }));
    ada_gets(sim, "a revoke", |it| changed(it, wa::ProtocolType::Revoke, None));

    exchange(client, &Sample::new("image"), chat, to);

    let id =
        client.does("poll", json!({ "chat": chat, "text": "When?", "options": ["six", "seven"] }));
    sim.wait_until("Ada has the poll", |sim| sim.inbox().iter().any(|seen| seen.id == id)).unwrap();
    let poll =
        sim.received().into_iter().find(|it| it.sent.id == id && it.sent.secret.is_some()).unwrap();
    amend(&poll.sent, Change::Vote(vec!["seven".into()]));
    client.sees("vote", &id, "seven");
}

pub fn retries(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    hears(&mut client, Say::text(ADA, "hello"));
    tells(&mut client, ADA_JID, "hello back");
    // The phone could fill the gap too, and then the retry would prove nothing.
    sim.configure(|settings| settings.phone_online = false);
    hears(&mut client, Say::text(ADA, "damaged on the way").fault(Fault::Corrupt));
    tells(&mut client, ADA_JID, "got it");
    sim.forget_sessions(ADA).unwrap();
    tells(&mut client, ADA_JID, "for a session that is gone");

    let group = sim.create_group("Ferry", &[ADA, "me"]).unwrap();
    hears(&mut client, Say::text(ADA, "hello all").to("Ferry"));
    hears(&mut client, Say::text(ADA, "damaged in a group").to("Ferry").fault(Fault::Corrupt));
    sim.forget_sessions(ADA).unwrap();
    tells(&mut client, group.as_str(), "for a member without the key");
    client
}

fn change_of(message: &wa::Message) -> Option<&wa::ProtocolMessage> {
    let inner = message.edited_message.as_ref().and_then(|wrapper| wrapper.message.as_deref());
    inner.unwrap_or(message).protocol_message.as_deref()
}
