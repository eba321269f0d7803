//! Stanzas from the server to a linked client, which has to take the message behind each.

#![no_main]

#[allow(dead_code)]
#[path = "../../../client/core/tests/client/rig.rs"]
mod rig;

use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use parking_lot::Mutex;
use rig::Rig;
use tokio::runtime::Runtime;
use waxwing_fuzz::write_seeds;
use waxwing_simulator::{Say, Settings};
use waxwing_store::Event;
use waxwing_wire::Node;

/// The others end a connection, as they should.
const TAGS: [&str; 8] = ["message", "receipt", "notification", "call", "ib", "ack", "iq", "status"];
/// Unanswered nonsense piles up in the simulator, so it is replaced now and then.
const INPUTS_PER_LINK: usize = 2_000;
const DEEPEST: usize = 8;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
static LINK: Mutex<Option<Link>> = Mutex::new(None);

struct Link {
    rig: Rig,
    /// The id of each message as it is stored.
    stored: Receiver<String>,
    inputs: usize,
}

impl Link {
    fn new() -> Self {
        let settings = Settings {
            fails_on_violation: false,
            keeps_transcript: false,
            ..Settings::without_chats()
        };
        let (rig, (sender, stored)) = (RUNTIME.block_on(Rig::linked_with(settings)), channel());
        *rig.store.gate.lock() = Some(Box::new(move |batch| {
            for event in &batch.events {
                if let Event::Message { envelope, .. } = event {
                    sender.send(envelope.id.to_string()).ok();
                }
            }
            Ok(())
        }));
        Self { rig, stored, inputs: 0 }
    }
}

// The first byte picks the stanza's tag.
fuzz_target!(init: write_seeds(SEEDS), |input: &[u8]| {
    let [choice, text @ ..] = input else { return };
    let mut link = LINK.lock();
    if let Some(used) = link.take_if(|link| link.inputs == INPUTS_PER_LINK) {
        RUNTIME.block_on(used.rig.client.stop());
    }
    let Link { rig, stored, inputs } = link.get_or_insert_with(Link::new);
    *inputs += 1;

    let mut stanza = node(&mut text.split(|byte| *byte == b'<'), 0);
    stanza.tag = TAGS[usize::from(*choice) % TAGS.len()].into();
    if waxwing_wire::encode(&stanza).is_err() {
        return;
    }
    rig.sim.inject(stanza);
    let behind = rig.sim.say(Say::text("+12025550177", "behind it")).unwrap().id;
    while stored.recv_timeout(Duration::from_secs(20)).unwrap() != behind {}
});

/// Reads `tag name=value…>content`, and the parts after it as its children up to a lone `/`.
fn node<'a>(parts: &mut impl Iterator<Item = &'a [u8]>, depth: usize) -> Node {
    let mut halves = parts.next().unwrap_or(b"/").splitn(2, |byte| *byte == b'>');
    let head = String::from_utf8_lossy(halves.next().unwrap());
    let mut words = head.split(' ');
    let mut made = Node::new(words.next().unwrap());
    for (name, value) in words.filter_map(|word| word.split_once('=')) {
        made.set(name, value);
    }
    if let Some(content) = halves.next() {
        return made.with_bytes(content);
    }
    while made.tag != "/" && depth < DEEPEST {
        match node(parts, depth + 1) {
            end if end.tag == "/" => break,
            child => made.push(child),
        }
    }
    made
}

const SEEDS: [(u8, &str); 20] = [
    (
        0,
        "- id=A t=1750000000 from=12025550101@s.whatsapp.net sender_lid=8801@lid type=text notify=Ana<enc v=2 type=pkmsg>3abc<verified_name>abc",
    ),
    (
        0,
        "- id=B t=1750000000 from=1203@g.us participant=8801:2@lid participant_pn=12025550101@s.whatsapp.net addressing_mode=lid edit=7<enc v=2 type=skmsg decrypt-fail=hide>3abc<meta target_id=A>",
    ),
    (0, "- id=C t=1750000000 from=1204@newsletter server_id=7<plaintext>\n\x02hi"),
    (
        0,
        "- id=D t=1750000000 from=12025550100@s.whatsapp.net recipient=12025550101@s.whatsapp.net category=peer<unavailable type=view_once><bot edit=first>",
    ),
    (1, "- id=A t=1750000000 from=12025550101@s.whatsapp.net type=read<list<item id=B>"),
    (1, "- id=A from=1203@g.us type=played<participants key=A<user jid=8801@lid t=1750000000>"),
    (
        1,
        "- id=A from=12025550101@s.whatsapp.net type=retry<retry id=A count=2 t=1><registration>abcd<keys<type>5<identity>0123456789abcdef0123456789abcdef<skey<id>abc<value>0123456789abcdef0123456789abcdef<signature>x",
    ),
    (2, "- id=1 from=12025550101@s.whatsapp.net type=encrypt<identity><count value=3>"),
    (
        2,
        "- id=2 from=12025550101@s.whatsapp.net lid=8801@lid type=devices<add device_hash=x<device jid=12025550101:3@s.whatsapp.net></<remove<key-index-list ts=1>",
    ),
    (2, "- id=3 from=s.whatsapp.net type=server_sync<collection name=regular version=9>"),
    (
        2,
        "- id=4 from=12025550100@s.whatsapp.net type=account_sync<blocklist<item jid=8801@lid action=block></<devices<device jid=12025550100:4@s.whatsapp.net>",
    ),
    (
        2,
        "- id=5 from=12025550101@s.whatsapp.net type=privacy_token<tokens<token type=trusted_contact t=1750000000>abc",
    ),
    (
        2,
        "- id=A from=12025550100@s.whatsapp.net type=mediaretry<encrypt<enc_p>abc<enc_iv>0123456789ab</<rmr jid=8801@lid from_me=false>",
    ),
    (
        2,
        "- id=6 t=1750000000 from=1203@g.us participant=8801@lid type=w:gp2<create<group id=1203 subject=Choir creation=1<participant jid=8801@lid phone_number=12025550101@s.whatsapp.net type=admin><ephemeral expiration=86400>",
    ),
    (
        2,
        "- id=7 t=1750000000 from=1203@g.us type=w:gp2<add<participant jid=8802@lid></<promote<participant jid=8802@lid></<subject subject=New><description<body>abc</<link<group jid=1205@g.us></<delete>",
    ),
    (
        3,
        "- id=8 t=1750000000 from=12025550101@s.whatsapp.net<offer call-id=X call-creator=8801@lid group-jid=1203@g.us<video></<terminate call-id=X reason=timeout>",
    ),
    (
        4,
        "- from=s.whatsapp.net<dirty type=groups timestamp=1><offline count=3><offline_preview count=9><edge_routing<routing_info>abc",
    ),
    (5, "- id=A class=message from=12025550101@s.whatsapp.net error=463 phash=2:abc t=1750000000"),
    (6, "- id=9 from=s.whatsapp.net type=get xmlns=urn:xmpp:ping<ping>"),
    (
        7,
        "- id=E t=1750000000 from=status@broadcast participant=12025550101@s.whatsapp.net<enc v=2 type=msg>3abc",
    ),
];
