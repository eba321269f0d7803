//! waxwing and a peer as two accounts. The simulator only forwards, so each decrypts the other.

use serde_json::json;
use waxwing_conformance::Program;
use waxwing_simulator::{Addressing, Fault, GroupChange, OWNER};
use waxwing_wire::Node;

use super::client::{Client, Kind, Method};
use super::simulator;
use crate::samples::{self, Sample};

with_each_peer!(
    one_to_one,
    one_to_one_by_lid,
    in_a_group,
    every_kind_of_media,
    through_damage_and_delay
);

with_each_peer!([whatsmeow] in_a_communitys_announcements);

const OTHER: &str = "+12025550199";

/// A client, and its name for the chat.
struct Side {
    client: Client,
    chat: String,
}

fn meet(program: Program, addressing: Addressing) -> [Side; 2] {
    let sim = simulator(Kind::Peer(program), Default::default());
    let other = sim.account(OTHER).unwrap();
    other.set_push_name("me", "Other").unwrap();
    [(Kind::Waxwing, &sim, OTHER), (Kind::Peer(program), &other, OWNER)].map(
        |(kind, sim, partner)| {
            sim.set_addressing("me", addressing).unwrap();
            let (number, lid) = sim.addresses(partner).unwrap();
            let chat = if addressing == Addressing::Lid { lid } else { number };
            Side { client: Client::link(kind, sim, Method::Qr), chat: chat.to_string() }
        },
    )
}

fn form_group(sides: &mut [Side; 2]) {
    let group = sides[0].client.sim.create_group("Ferry", &["me", OTHER, "+12025550101"]).unwrap();
    for side in sides {
        side.chat = group.to_string();
        side.client.settle();
    }
}

impl Side {
    #[track_caller]
    fn tells(&mut self, other: &mut Self, text: &str) -> String {
        let id = self.client.sends(&self.chat, text);
        other.client.sees("text", &id, text);
        id
    }
}

#[track_caller]
fn show(from: &mut Client, to: &mut Client, chat: &str, kind: &'static str) {
    let sample = Sample::new(kind);
    let id = from.does("send_file", sample.sent_to(chat));
    to.sees(kind, &id, &hex::encode(&sample.bytes));
}

/// Every kind of message from one side, with the other's reaction and vote.
fn speak(from: &mut Side, to: &mut Side, turn: u8) {
    let id = from.tells(to, &format!("turn {turn}: Straße 北京 🐦"));
    let (chat, from, to) = (&from.chat, &mut from.client, &mut to.client);
    to.does("react", json!({ "id": id, "text": "👍" }));
    from.sees("reaction", &id, "👍");
    from.does("edit", json!({ "id": id, "text": "corrected" }));
    to.sees("edit", &id, "corrected");
    from.does("revoke", json!({ "id": id }));
    to.sees("revoke", &id, "");

    show(from, to, chat, "image");

    let id =
        from.does("poll", json!({ "chat": chat, "text": "When?", "options": ["six", "seven"] }));
    to.sees("poll", &id, "When?");
    // Baileys reads votes but has no way to cast one.
    if !to.is(Program::Baileys) {
        to.does("vote", json!({ "id": id, "text": "seven" }));
        from.sees("vote", &id, "seven");
    }
}

fn take_turns([first, second]: &mut [Side; 2]) {
    speak(first, second, 1);
    speak(second, first, 2);
    first.client.settle();
    second.client.settle();
    let asks_again = |side: &Side| {
        side.client.sim.transcript().iter().any(|it| it.attr("type") == Some("retry"))
    };
    assert!(
        !asks_again(first) && !asks_again(second),
        "something was read only at the second attempt"
    );
}

fn one_to_one(program: Program) {
    take_turns(&mut meet(program, Addressing::Number));
}

/// Here the peer opens the session.
fn one_to_one_by_lid(program: Program) {
    let mut sides = meet(program, Addressing::Lid);
    sides.reverse();
    take_turns(&mut sides);
}

fn in_a_group(program: Program) {
    let mut sides = meet(program, Addressing::Lid);
    form_group(&mut sides);
    take_turns(&mut sides);
}

fn in_a_communitys_announcements(program: Program) {
    let mut sides = meet(program, Addressing::Lid);
    form_group(&mut sides);
    let [ours, theirs] = &mut sides;
    let mark = GroupChange::Setting(Node::new("default_sub_group"));
    ours.client.sim.change_group("Ferry", "me", mark).unwrap();
    let id = theirs.tells(ours, "the pier is closed");
    ours.client.does("react", json!({ "id": id, "text": "😢" }));
    theirs.client.sees("encrypted_reaction", &id, "😢");
}

fn every_kind_of_media(program: Program) {
    let mut sides = meet(program, Addressing::Number);
    for _ in 0..2 {
        let [Side { client: from, chat }, Side { client: to, .. }] = &mut sides;
        samples::KINDS.into_iter().for_each(|kind| show(from, to, chat, kind));
        // waxwing does not send stickers.
        if from.kind != Kind::Waxwing {
            show(from, to, chat, "sticker");
        }
        let id = from.does("send_location", samples::location_for(chat));
        to.sees("location", &id, samples::LOCATION);
        let id = from.does("send_card", samples::card_for(chat));
        to.sees("card", &id, samples::CARD);
        sides.reverse();
    }
}

fn through_damage_and_delay(program: Program) {
    let mut sides = meet(program, Addressing::Number);
    let sim = sides[0].client.sim.clone();
    // The phones could fill the gaps too, and then the retries would prove nothing.
    sim.configure(|settings| settings.phone_online = false);
    for turn in 0..4 {
        if turn == 2 {
            form_group(&mut sides);
        }
        let [from, to] = &mut sides;
        from.tells(to, &format!("{turn} sound"));
        sim.configure(|settings| settings.next_client_fault = Some(Fault::Hold));
        let late = from.client.sends(&from.chat, &format!("{turn} late"));
        from.tells(to, &format!("{turn} early"));
        sim.release();
        to.client.sees("text", &late, &format!("{turn} late"));

        sim.configure(|settings| settings.next_client_fault = Some(Fault::Corrupt));
        let damaged = from.tells(to, &format!("{turn} damaged"));
        let asked = |it: &Node| (it.attr("type"), it.attr("id")) == (Some("retry"), Some(&damaged));
        assert!(to.client.sim.transcript().iter().any(asked));
        sides.reverse();
    }
}
