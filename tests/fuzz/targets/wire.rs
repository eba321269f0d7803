//! Binary nodes, frames, addresses, and the server's hello with its certificates.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use prost::Message as _;
use waxwing_fuzz::{ANA, ANA_LID, CHOIR, NOW, rng, write_seeds, zlib};
use waxwing_signal::KeyPair;
use waxwing_whatsapp::{CertChain, CertificateDetails, NoiseCertificate};
use waxwing_wire::frame::{self, Deframer};
use waxwing_wire::noise::{Initiator, Responder, issue_chain};
use waxwing_wire::{COMPRESSED, Jid, Node, Spelling, decode, encode_as};

const SPELLINGS: [Spelling; 3] = [Spelling::Shortest, Spelling::Wide, Spelling::Literal];

/// The root's, the server's and the client's.
static KEYS: LazyLock<[KeyPair; 3]> =
    LazyLock::new(|| [1, 2, 3].map(|byte| KeyPair::from_secret(&[byte; 32])));

fuzz_target!(init: write_seeds(seeds()), |input: &[u8]| match input {
    [0, bytes @ ..] => node(bytes),
    [1, piece, bytes @ ..] => frames(usize::from(*piece) + 1, bytes),
    [2, text @ ..] => address(&String::from_utf8_lossy(text)),
    [3, hello @ ..] => _ = accepts(hello),
    [4, chain @ ..] => certificates(chain),
    [5, details @ ..] => signed_details(details),
    _ => {}
});

fn node(bytes: &[u8]) {
    let Ok(node) = decode(bytes.to_vec()) else { return };
    for spelling in SPELLINGS {
        assert_same(&node, &decode(encode_as(&node, spelling).unwrap()).unwrap());
    }
    let shown = format!("{node} {node:?}");
    assert!(!shown.contains('\n'), "a node takes one line of a log");
}

/// The wire form of a value may change, but not what it says.
fn assert_same(one: &Node, other: &Node) {
    assert_eq!(
        (&one.tag, one.bytes(), one.attrs.len(), one.children().len()),
        (&other.tag, other.bytes(), other.attrs.len(), other.children().len())
    );
    for ((name, value), (other_name, other_value)) in one.attrs.iter().zip(&other.attrs) {
        assert_eq!((name, value.as_str()), (other_name, other_value.as_str()));
    }
    if let Some((name, _)) = one.attrs.first() {
        assert_eq!(one.jid(name), other.jid(name));
    }
    one.children().iter().zip(other.children()).for_each(|(one, other)| assert_same(one, other));
}

fn frames(piece: usize, bytes: &[u8]) {
    let read = |piece| {
        let (mut deframer, mut written) = (Deframer::default(), Vec::new());
        for piece in bytes.chunks(piece) {
            deframer.push(piece);
            while let Some(payload) = deframer.pop() {
                frame::write(&payload, &mut written).unwrap();
            }
        }
        written
    };
    let written = read(piece);
    assert!(bytes.starts_with(&written));
    assert_eq!(written, read(usize::MAX));
}

fn address(text: &str) {
    let Ok(jid) = text.parse::<Jid>() else { return };
    let again: Jid = jid.to_string().parse().unwrap();
    assert_eq!(
        (jid.user(), jid.device(), jid.server(), jid.domain()),
        (again.user(), again.device(), again.server(), again.domain())
    );
    assert!(jid.bare().same_user(&jid) && jid.bare() <= jid);
    for spelling in SPELLINGS {
        let encoded = encode_as(&Node::new("iq").with("to", &jid), spelling).unwrap();
        assert_eq!(decode(encoded).unwrap().jid("to").as_ref(), Ok(&jid));
    }
}

fn accepts(hello: &[u8]) -> bool {
    let [root, _, client] = &*KEYS;
    Initiator::start(client.clone()).0.finish(hello, &root.public(), NOW, client, b"").is_ok()
}

/// The chain is encrypted in the hello, so only a real handshake gets it to the parser.
fn hello_with(chain: &[u8]) -> Vec<u8> {
    let [_, server, client] = &*KEYS;
    let responder = Responder { key: server.clone(), chain: chain.into(), accepts_ik: false };
    responder.answer(&Initiator::start(client.clone()).1, server.clone()).unwrap().0
}

fn genuine_chain() -> Vec<u8> {
    issue_chain(&KEYS[0], &KEYS[1].public(), 0..=u64::MAX, &mut rng())
}

fn certificates(chain: &[u8]) {
    if accepts(&hello_with(chain)) {
        let details = |chain: &[u8]| {
            let chain = CertChain::decode(chain).unwrap();
            [chain.intermediate, chain.leaf].map(|certificate| certificate.unwrap().details)
        };
        assert_eq!(details(chain), details(&genuine_chain()));
    }
}

/// A leaf that its issuer really signed, whatever it says.
fn signed_details(leaf: &[u8]) {
    let [root, server, _] = &*KEYS;
    let sign = |details: Vec<u8>| {
        let signature = Some(root.sign(&details, &mut rng()).into());
        Some(NoiseCertificate { details: Some(details), signature })
    };
    let chain = CertChain { intermediate: sign(details(0, root)), leaf: sign(leaf.into()) };
    if accepts(&hello_with(&chain.encode_to_vec())) {
        let leaf = CertificateDetails::decode(leaf).unwrap();
        assert_eq!((leaf.key(), leaf.issuer_serial()), (&server.public().as_bytes()[..], 1));
        assert!((leaf.not_before()..=leaf.not_after()).contains(&(NOW as u64)));
    }
}

fn details(issuer: u32, subject: &KeyPair) -> Vec<u8> {
    CertificateDetails {
        serial: Some(issuer + 1),
        issuer_serial: Some(issuer),
        key: Some(subject.public().as_bytes().into()),
        not_before: Some(0),
        not_after: Some(NOW as u64),
    }
    .encode_to_vec()
}

fn seeds() -> Vec<(u8, Vec<u8>)> {
    let addresses = [ANA, ANA_LID, CHOIR, "1:2@lid", "1:300@hosted", "s.whatsapp.net"];
    let mut node = Node::new("message").with("id", "3EB0A1").with("t", NOW).with("notify", "Ána");
    for address in addresses {
        let jid: Jid = address.parse().unwrap();
        node.push(Node::new("enc").with("jid", jid).with_bytes([1, 2, 3]));
    }
    let encoded = SPELLINGS.map(|spelling| encode_as(&node, spelling).unwrap());
    let mut seeds = vec![
        (0, [&[COMPRESSED][..], &zlib(&encoded[0][1..])].concat()),
        (1, b"\x01\0\0\x02hi\0\0\0\0\0\x01!".into()),
        (3, hello_with(&genuine_chain())),
        (4, genuine_chain()),
        (5, details(1, &KEYS[1])),
    ];
    seeds.extend(encoded.map(|bytes| (0, bytes)));
    seeds.extend(addresses.map(|address| (2, address.into())));
    seeds
}
