use std::collections::BTreeSet;

use prost::Message as _;
use prost_reflect::{DynamicMessage, Kind as FieldKind, MessageDescriptor, Value as Field};
use serde_json::json;
use waxwing_cipher::add_on::{self, AddOn};
use waxwing_cipher::app_state::LtHash;
use waxwing_cipher::media::{self, Encryptor, Kind, Reference};
use waxwing_cipher::{media_retry, tokens};
use waxwing_signal::{KeyPair, PublicKey};
use waxwing_whatsapp::ServerErrorReceipt;

use super::*;

with_each_peer!([baileys, whatsapp_rust]
    signatures_of_both_signs_verify_both_ways,
    media_is_encrypted_to_the_same_bytes,
    set_hashes_agree,
    media_retry_requests_open,
    reporting_tokens_agree,
);

fn signatures_of_both_signs_verify_both_ways(program: Program) {
    let (mut peer, mut rng) = start(program);
    let mut signs = BTreeSet::new();
    for _ in 0..40 {
        let (key, message) = (KeyPair::generate(&mut rng), random_bytes(&mut rng, 1..200));
        let ours = key.sign(&message, &mut rng);
        for (claimed, genuine) in [(&message[..], true), (b"another message", false)] {
            let claim = json!({
                "key": hex::encode(key.public().as_bytes()),
                "message": hex::encode(claimed),
                "signature": hex::encode(ours),
            });
            assert_eq!(peer.call("verify", claim), genuine);
        }
        let signed = peer.call("sign", json!({ "message": hex::encode(&message) }));
        let (key, theirs) =
            (PublicKey::from_slice(&unhex(&signed["key"])).unwrap(), unhex(&signed["signature"]));
        assert!(
            key.verify(&message, &theirs) && !key.verify(b"another message", &theirs),
            "{signed}"
        );
        signs.extend([("ours", ours[63] >> 7), ("theirs", theirs[63] >> 7)]);
    }
    assert_eq!(signs.len(), 4, "only {signs:?} came up");
}

fn media_is_encrypted_to_the_same_bytes(program: Program) {
    use Kind::*;
    let (mut peer, mut rng) = start(program);
    for kind in [Image, Video, Audio, Document, History, AppState, LinkThumbnail] {
        for length in [1, 15, 16, 17, rng.random_range(18..100_000)] {
            let plaintext = random_bytes(&mut rng, length..length + 1);
            let theirs = peer.call(
                "encrypt_media",
                json!({ "kind": kind.mms_type(), "plaintext": hex::encode(&plaintext) }),
            );
            let file = Reference::new(kind, "/", &unhex(&theirs["key"]), &[], &[]).unwrap();
            let stored = unhex(&theirs["stored"]);
            assert!(
                media::decrypt(&file, &stored).as_ref() == Ok(&plaintext),
                "{kind:?} of {length} bytes"
            );
            let mut encryptor = Encryptor::new(kind, file.key.unwrap());
            assert!(
                [encryptor.update(&plaintext), encryptor.finish().0].concat() == stored,
                "{kind:?} of {length} bytes"
            );
        }
    }
}

fn set_hashes_agree(program: Program) {
    let (mut peer, mut rng) = start(program);
    let mut hash = LtHash::default();
    for _ in 0..50 {
        let base = hex::encode(hash.0);
        let mut change = |apply: fn(&mut LtHash, &[u8])| -> Vec<String> {
            let macs = (0..rng.random_range(0..5)).map(|_| rng.random::<[u8; 32]>());
            macs.inspect(|mac| apply(&mut hash, mac)).map(hex::encode).collect()
        };
        let request = json!({ "base": base, "add": change(LtHash::add), "subtract": change(LtHash::subtract) });
        assert_eq!(unhex(&peer.call("lt_hash", request)), hash.0);
    }
}

fn media_retry_requests_open(program: Program) {
    let (mut peer, mut rng) = start(program);
    let key: [u8; 32] = rng.random();
    let theirs = peer.call("media_retry", json!({ "key": hex::encode(key), "id": "A" }));
    let opened = media_retry::open(&key, "A", &unhex(&theirs["payload"]), &unhex(&theirs["iv"]));
    assert_eq!(opened, Some(ServerErrorReceipt { stanza_id: Some("A".into()) }));
}

/// Covers every kind of content in our schema that the peers agree on.
fn reporting_tokens_agree(program: Program) {
    let (mut peer, mut rng) = start(program);
    let descriptor = crate::schema::ours().get_message_by_name("whatsapp.Message").unwrap();
    let mut tokens_made = 0;
    for field in descriptor.fields() {
        // Baileys leaves out a message inside a message, which whatsapp-rust and waxwing cover.
        let nested = program == Program::WhatsappRust;
        let mut message = DynamicMessage::new(descriptor.clone());
        message.set_field(&field, random_value(&mut rng, &field.kind(), nested, 3));
        let (message, secret) = (message.encode_to_vec(), rng.random::<[u8; 32]>());
        let request = json!({ "message": hex::encode(&message), "secret": hex::encode(secret), "id": "A", "chat": "1@g.us" });
        let ours =
            tokens::reporting_token(&message, &secret, "A", "1@g.us", "1@g.us").map(hex::encode);
        assert_eq!(peer.call("reporting_token", request), json!(ours), "{}", field.name());
        tokens_made += usize::from(ours.is_some());
    }
    assert!(tokens_made > 12, "{tokens_made}");
}

fn random_value(rng: &mut StdRng, kind: &FieldKind, nested: bool, depth: u32) -> Field {
    match kind {
        FieldKind::Message(descriptor) => {
            Field::Message(random_message(rng, descriptor, nested, depth))
        }
        FieldKind::String => Field::String(rng.random::<u32>().to_string()),
        FieldKind::Bytes => Field::Bytes(random_bytes(rng, 1..9).into()),
        FieldKind::Uint32 => Field::U32(rng.random_range(0..1000)),
        other => Field::default_value(other),
    }
}

fn random_message(
    rng: &mut StdRng,
    descriptor: &MessageDescriptor,
    nested: bool,
    depth: u32,
) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    if depth == 0 || descriptor.name() == "Message" {
        if nested && descriptor.name() == "Message" {
            message.set_field_by_name("conversation", Field::String("inner".into()));
        }
        return message;
    }
    for field in descriptor.fields() {
        let value = random_value(rng, &field.kind(), nested, depth - 1);
        message.set_field(&field, if field.is_list() { Field::List(vec![value]) } else { value });
    }
    message
}

/// Baileys cuts this hash short by mistake, so it is no judge of it.
#[test]
fn participant_hashes_agree_with_whatsapp_rust() {
    let (mut peer, mut rng) = start(Program::WhatsappRust);
    for count in 1..30 {
        let mut device =
            |server| (rng.random_range(1..1u64 << 40).to_string(), rng.random_range(0..12), server);
        let devices: Vec<_> =
            ["lid", "s.whatsapp.net"].into_iter().cycle().take(count).map(&mut device).collect();
        let jids: Vec<_> = devices
            .iter()
            .map(|(user, device, server)| format!("{user}:{device}@{server}"))
            .collect();
        let ours = tokens::participant_hash(
            devices.iter().map(|(user, device, server)| (user.as_str(), *device, *server)),
        );
        assert_eq!(peer.call("participant_hash", json!({ "devices": jids })), ours);
    }
}

#[test]
fn each_kind_of_add_on_opens_when_sealed_by_whatsapp_rust() {
    use add_on::Kind::*;
    let (mut peer, mut rng) = start(Program::WhatsappRust);
    for kind in [
        PollVote,
        EventResponse,
        Reaction,
        Comment,
        MessageEdit,
        EventEdit,
        PollEdit,
        PollAddOption,
    ] {
        let (secret, plaintext) = (rng.random::<[u8; 32]>(), random_bytes(&mut rng, 1..100));
        let ours = AddOn {
            kind,
            secret: &secret,
            target_id: "A",
            target_author: "1@lid",
            author: "2@lid",
        };
        let request = json!({
            "kind": format!("{kind:?}"),
            "secret": hex::encode(secret),
            "id": ours.target_id,
            "target_author": ours.target_author,
            "author": ours.author,
            "plaintext": hex::encode(&plaintext),
        });
        let theirs = peer.call("add_on", request);
        assert_eq!(
            ours.open(&unhex(&theirs["payload"]), &unhex(&theirs["iv"])),
            Some(plaintext),
            "{kind:?}"
        );
    }
}

#[test]
fn cstokens_agree_with_whatsapp_rust() {
    let (mut peer, mut rng) = start(Program::WhatsappRust);
    let salt: [u8; 32] = rng.random();
    let theirs = peer.call("cstoken", json!({ "salt": hex::encode(salt), "lid": "1@lid" }));
    assert_eq!(unhex(&theirs), tokens::cstoken(&salt, "1@lid"));
}
