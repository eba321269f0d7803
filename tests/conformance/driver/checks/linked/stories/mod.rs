//! What one client must manage with the simulator's phones. Each of the four plays every story.

use std::collections::BTreeSet;

use serde_json::json;
use waxwing_conformance::Program;
use waxwing_simulator::{Received, Say, Sent, Settings, Simulator};
use waxwing_whatsapp as wa;

use self::chats::{by_lid, by_number, direct, group, retries};
use self::devices::{device_changes, identity_change};
use self::files::{expired_media, media};
use self::linking::{code_link_brings_app_state, qr_link_brings_history, removed_on_the_phone};
use self::past::{backlog, history_on_demand};
use self::people::{blocking, group_administration, group_changes};
use super::client::{Client, Kind, Method};

mod chats;
mod devices;
mod files;
mod linking;
mod past;
mod people;

const ADA: &str = "+12025550101";
const ADA_JID: &str = "12025550101@s.whatsapp.net";
const BEN: &str = "+12025550102";
const BEN_JID: &str = "12025550102@s.whatsapp.net";

/// Returns the client, so that it can finish answering before it is stopped.
pub type Story = fn(Kind, &Simulator) -> Client;

macro_rules! stories {
    ($($story:ident),+ $(,)?) => {
        pub const ALL: &[(&str, Story)] = &[$((stringify!($story), $story)),+];

        $(mod $story {
            use waxwing_conformance::Program;

            use super::{Kind, super::played};

            #[test]
            fn baileys() {
                played(stringify!($story), Kind::Peer(Program::Baileys));
            }

            #[test]
            fn whatsapp_rust() {
                played(stringify!($story), Kind::Peer(Program::WhatsappRust));
            }

            #[test]
            fn whatsmeow() {
                played(stringify!($story), Kind::Peer(Program::Whatsmeow));
            }

            #[test]
            fn waxwing() {
                played(stringify!($story), Kind::Waxwing);
            }

            #[test]
            fn waxwing_among_unknowns() {
                super::among_unknowns(super::$story);
            }
        })+
    };
}

stories!(
    qr_link_brings_history,
    code_link_brings_app_state,
    removed_on_the_phone,
    backlog,
    history_on_demand,
    direct,
    by_number,
    by_lid,
    group,
    retries,
    media,
    expired_media,
    device_changes,
    identity_change,
    group_administration,
    group_changes,
    blocking,
);

/// The simulator fails the check if any of its inventions that needs an answer gets none.
fn among_unknowns(story: Story) {
    let sim =
        super::simulator(Kind::Waxwing, Settings { adds_unknowns: true, ..Default::default() });
    let mut client = story(Kind::Waxwing, &sim);
    if !sim.info().linked {
        return;
    }
    let change = wa::ProtocolMessage { r#type: Some(999), ..Default::default() };
    let unknown_enum = wa::Message { protocol_message: Some(change.into()), ..Default::default() };
    sim.say(Say::new(ADA, unknown_enum).attr("type", "novelty").attr("edit", "99")).unwrap();
    (0..20).for_each(|n| drop(hears(&mut client, Say::text(ADA, &format!("still here {n}")))));
    client.settle();
}

/// Says a text, and waits until the client reports it.
#[track_caller]
fn hears(client: &mut Client, say: Say) -> Sent {
    let text = say.message.conversation().to_owned();
    let sent = client.sim.say(say).unwrap();
    client.sees("text", &sent.id, &text);
    sent
}

/// Waits until Ada's phone has decrypted a message that fits.
#[track_caller]
fn ada_gets(sim: &Simulator, what: &str, fits: impl Fn(&wa::Message) -> bool) -> Received {
    let find = |sim: &Simulator| {
        sim.received().into_iter().find(|it| it.reader.as_str() == ADA_JID && fits(&it.message))
    };
    sim.wait_until(what, |sim| find(sim).is_some()).unwrap();
    find(sim).unwrap()
}

/// The devices of other people that have decrypted the client's message `id`, in order of name.
fn readers(sim: &Simulator, id: &str) -> Vec<String> {
    let is_theirs = |it: &Received| it.sent.id == id && !it.reader.same_user(&it.sent.author);
    let readers = sim.received().into_iter().filter(is_theirs).map(|it| it.reader.to_string());
    BTreeSet::from_iter(readers).into_iter().collect()
}

#[track_caller]
fn tells(client: &mut Client, chat: &str, text: &str) -> Sent {
    client.sends(chat, text);
    ada_gets(&client.sim, text, |message| text_of(message) == text).sent
}

fn text_of(message: &wa::Message) -> &str {
    message
        .extended_text_message
        .as_ref()
        .map_or(message.conversation(), |extended| extended.text())
}
