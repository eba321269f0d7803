//! Pairwise and group messages against real sessions, and stored records against real messages.

use std::sync::LazyLock;

use waxwing_fuzz::rng;
use waxwing_signal::{
    Bundle, DamagedRecord, DecryptError, Distribution, GroupMessage, Identity, KeyPair, LocalKeys,
    Origin, PreKey, PreKeyMessage, SenderKey, SenderKeyRecord, SessionMessage, SessionRecord,
    SignedPreKey, preverify,
};

use crate::Parser;

const PLAINTEXT: &[u8] = b"the ferry leaves at six";

pub const PARSERS: [Parser; 7] = [
    Parser { check: prekey_message, seeds: || vec![TALK.first.clone()], schema: None },
    Parser { check: session_message, seeds: || TALK.unread.clone(), schema: None },
    Parser { check: group_message, seeds: || vec![TALK.to_group.clone()], schema: None },
    Parser {
        check: distribution,
        seeds: || vec![TALK.sender_key.distribution().to_bytes()],
        schema: None,
    },
    Parser { check: session_record, seeds: || vec![TALK.record.to_bytes().to_vec()], schema: None },
    Parser { check: group_record, seeds: || vec![TALK.group.to_bytes().to_vec()], schema: None },
    Parser { check: own_keys, seeds: own_key_seeds, schema: None },
];

/// Our side of a conversation, and what the peer has sent.
struct Talk {
    identity: Identity,
    signed: SignedPreKey,
    one_time: KeyPair,
    first: Vec<u8>,
    record: SessionRecord,
    /// One that was skipped, one that is next, and one with a new ratchet key.
    unread: Vec<Vec<u8>>,
    sender_key: SenderKey,
    group: SenderKeyRecord,
    to_group: Vec<u8>,
}

static TALK: LazyLock<Talk> = LazyLock::new(|| {
    let rng = &mut rng();
    let (identity, one_time) = (Identity::generate(rng), KeyPair::generate(rng));
    let signed = SignedPreKey::generate(1, &identity.key, rng);
    let bundle = Bundle::new(&identity, &signed, Some(PreKey { id: 2, key: one_time.public() }));
    let (mut record, mut peer) = (SessionRecord::default(), SessionRecord::default());
    peer.initiate(&Identity::generate(rng), &bundle, rng).unwrap();
    let first = peer.encrypt(PLAINTEXT, rng).unwrap().bytes;
    let keys = LocalKeys {
        identity: &identity.key,
        signed_prekey: Some(&signed.key),
        prekey: Some(&one_time),
    };
    record.decrypt_prekey(&PreKeyMessage::parse(&first).unwrap(), keys, Origin::Contact).unwrap();
    decrypt(&mut peer, &record.encrypt(PLAINTEXT, rng).unwrap().bytes).unwrap();
    let [skipped, read, next] = [(); 3].map(|()| peer.encrypt(PLAINTEXT, rng).unwrap().bytes);
    decrypt(&mut record, &read).unwrap();
    decrypt(&mut peer, &record.encrypt(PLAINTEXT, rng).unwrap().bytes).unwrap();
    let unread = vec![skipped, next, peer.encrypt(PLAINTEXT, rng).unwrap().bytes];

    let (sender_key, mut group) = (SenderKey::generate(rng), SenderKeyRecord::default());
    group.accept(&sender_key.distribution());
    let mut sending = sender_key.clone();
    let [_, to_group] = [(); 2].map(|()| sending.encrypt(PLAINTEXT, rng).unwrap());
    Talk { identity, signed, one_time, first, record, unread, sender_key, group, to_group }
});

/// Also checks that a failure changes nothing.
fn decrypt(record: &mut SessionRecord, bytes: &[u8]) -> Result<Vec<u8>, DecryptError> {
    let (message, before) = (SessionMessage::parse(bytes)?, record.to_bytes());
    let outcome = record.decrypt(&message, Origin::Contact);
    assert!(outcome.is_ok() || record.to_bytes() == before);
    outcome
}

fn prekey_message(bytes: &[u8]) {
    let Ok(message) = PreKeyMessage::parse(bytes) else { return };
    let keys = LocalKeys {
        identity: &TALK.identity.key,
        signed_prekey: Some(&TALK.signed.key),
        prekey: Some(&TALK.one_time),
    };
    for before in [&SessionRecord::default(), &TALK.record] {
        let mut record = before.clone();
        match record.decrypt_prekey(&message, keys, Origin::Contact) {
            Ok(opened) => assert_eq!(opened.plaintext, PLAINTEXT),
            Err(_) => assert_eq!(record.to_bytes(), before.to_bytes()),
        }
    }
}

fn session_message(bytes: &[u8]) {
    let mut record = TALK.record.clone();
    if decrypt(&mut record, bytes).is_ok() {
        assert!(TALK.unread.iter().any(|genuine| genuine == bytes));
        assert!(decrypt(&mut record, bytes).is_err());
    }
}

fn group_message(bytes: &[u8]) {
    let Ok(message) = GroupMessage::parse(bytes) else { return };
    let mut record = TALK.group.clone();
    let outcome = record.decrypt(&message, Origin::Contact);
    match &outcome {
        Ok(plaintext) => assert_eq!(plaintext, PLAINTEXT),
        Err(_) => assert_eq!(record.to_bytes(), TALK.group.to_bytes()),
    }
    if let Some(key) = record.signing_key(&message) {
        preverify(&[(&message, key); 4], &mut rng());
        assert_eq!(TALK.group.clone().decrypt(&message, Origin::Contact).ok(), outcome.ok());
    }
}

fn distribution(bytes: &[u8]) {
    let Ok(distribution) = Distribution::parse(bytes) else { return };
    let written = distribution.to_bytes();
    assert_eq!(Distribution::parse(&written).unwrap().to_bytes(), written);
    let mut record = TALK.group.clone();
    record.accept(&distribution);
    group_record(&record.to_bytes());
}

fn session_record(bytes: &[u8]) {
    let Some(mut record) = read(bytes, SessionRecord::from_bytes, SessionRecord::to_bytes) else {
        return;
    };
    for message in &TALK.unread {
        _ = decrypt(&mut record, message);
    }
    _ = record.encrypt(PLAINTEXT, &mut rng());
    record.merge(TALK.record.clone());
    SessionRecord::from_bytes(&record.to_bytes()).unwrap();
}

fn group_record(bytes: &[u8]) {
    let Some(mut record) = read(bytes, SenderKeyRecord::from_bytes, SenderKeyRecord::to_bytes)
    else {
        return;
    };
    _ = record.decrypt(&GroupMessage::parse(&TALK.to_group).unwrap(), Origin::Contact);
    record.merge(TALK.group.clone());
    SenderKeyRecord::from_bytes(&record.to_bytes()).unwrap();
}

fn own_keys(bytes: &[u8]) {
    if let Some(mut key) = read(bytes, SenderKey::from_bytes, SenderKey::to_bytes) {
        _ = key.encrypt(PLAINTEXT, &mut rng());
    }
    read(bytes, Identity::from_bytes, Identity::to_bytes);
    read(bytes, SignedPreKey::from_bytes, SignedPreKey::to_bytes);
}

/// Reading clears the unused bits of keys, so only what we wrote comes back byte for byte.
fn read<T, B: AsRef<[u8]>>(
    bytes: &[u8],
    from_bytes: fn(&[u8]) -> Result<T, DamagedRecord>,
    to_bytes: fn(&T) -> B,
) -> Option<T> {
    let value = from_bytes(bytes).ok()?;
    let written = to_bytes(&value);
    assert_eq!(written.as_ref().len(), bytes.len());
    assert_eq!(to_bytes(&from_bytes(written.as_ref()).unwrap()).as_ref(), written.as_ref());
    Some(value)
}

fn own_key_seeds() -> Vec<Vec<u8>> {
    let stored = [TALK.sender_key.to_bytes(), TALK.identity.to_bytes(), TALK.signed.to_bytes()];
    stored.map(|bytes| bytes.to_vec()).into()
}
