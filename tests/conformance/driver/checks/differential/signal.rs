use rand::seq::SliceRandom;
use serde_json::json;
use waxwing_signal::*;

use super::*;

with_each_peer!([baileys, whatsapp_rust] sessions_survive_loss_and_reordering, sender_keys_survive_loss_and_reordering);

/// Our end of a session. Both ends number every prekey 1.
struct Ours {
    identity: Identity,
    signed: SignedPreKey,
    one_time: KeyPair,
    record: SessionRecord,
}

impl Ours {
    fn new(rng: &mut StdRng) -> Self {
        let identity = Identity::generate(rng);
        let signed = SignedPreKey::generate(1, &identity.key, rng);
        Self {
            identity,
            signed,
            one_time: KeyPair::generate(rng),
            record: SessionRecord::default(),
        }
    }

    fn bundle(&self, with_one_time: bool) -> Value {
        let public = |key: &KeyPair| hex::encode(key.public().as_bytes());
        json!({
            "identity": public(&self.identity.key),
            "signed": public(&self.signed.key),
            "signature": hex::encode(self.signed.signature),
            "one_time": with_one_time.then(|| public(&self.one_time)),
        })
    }

    fn initiate(&mut self, theirs: &Value, with_one_time: bool, rng: &mut StdRng) {
        let prekey =
            |name| PreKey { id: 1, key: PublicKey::from_slice(&unhex(&theirs[name])).unwrap() };
        let bundle = Bundle {
            registration_id: 1,
            identity: prekey("identity").key,
            signed: prekey("signed"),
            signature: unhex(&theirs["signature"]).try_into().unwrap(),
            one_time: with_one_time.then(|| prekey("one_time")),
        };
        self.record.initiate(&self.identity, &bundle, rng).unwrap();
    }

    fn decrypt(&mut self, sealed: &Value) -> Result<Vec<u8>, DecryptError> {
        let bytes = unhex(&sealed["bytes"]);
        if sealed["is_prekey"] == false {
            return self.record.decrypt(&SessionMessage::parse(&bytes)?, Origin::Contact);
        }
        let keys = LocalKeys {
            identity: &self.identity.key,
            signed_prekey: Some(&self.signed.key),
            prekey: Some(&self.one_time),
        };
        Ok(self
            .record
            .decrypt_prekey(&PreKeyMessage::parse(&bytes)?, keys, Origin::Contact)?
            .plaintext)
    }
}

/// Seals a few messages in order, then shuffles them and may lose some, but never all.
fn burst(
    rng: &mut StdRng,
    mut seal: impl FnMut(&[u8], &mut StdRng) -> Value,
) -> Vec<(Vec<u8>, Value)> {
    let mut messages = Vec::new();
    for _ in 0..rng.random_range(1..6) {
        let plaintext = random_bytes(rng, 1..100);
        let sealed = seal(&plaintext, rng);
        messages.push((plaintext, sealed));
    }
    messages.shuffle(rng);
    messages.truncate(rng.random_range(1..8));
    messages
}

fn sessions_survive_loss_and_reordering(program: Program) {
    let (mut peer, mut rng) = start(program);
    let rng = &mut rng;
    for (we_start, they_start) in [(true, false), (false, true), (true, true)] {
        for with_one_time in [true, false] {
            let (mut ours, bundle) = (Ours::new(rng), peer.call("new_device", json!({})));
            if we_start {
                ours.initiate(&bundle, with_one_time, rng);
            }
            if they_start {
                peer.call("initiate", ours.bundle(with_one_time));
            }
            let (mut to_them, mut to_us) = (Vec::new(), Vec::new());
            // Baileys steps a ratchet before it checks the MAC, so a message that it first tries on the
            // other of two crossed sessions ruins that one. It can judge only the first messages.
            let rounds = if program == Program::Baileys && we_start && they_start { 1 } else { 12 };
            for round in 0..rounds {
                // Whatever is still in flight is overtaken by what is sent now.
                let late = (to_them.len(), to_us.len());
                if speaks(round, we_start, rng) {
                    to_them.extend(burst(rng, |plaintext, rng| {
                        let sealed = ours.record.encrypt(plaintext, rng).unwrap();
                        json!({ "is_prekey": sealed.is_prekey, "bytes": hex::encode(sealed.bytes) })
                    }));
                }
                if speaks(round, they_start, rng) {
                    to_us.extend(burst(rng, |plaintext, _| {
                        peer.call("encrypt", json!({ "plaintext": hex::encode(plaintext) }))
                    }));
                }
                for (plaintext, sealed) in arrivals(&mut to_them, late.0) {
                    assert_eq!(unhex(&peer.call("decrypt", sealed)), plaintext);
                }
                for (plaintext, sealed) in arrivals(&mut to_us, late.1) {
                    assert_eq!(ours.decrypt(&sealed), Ok(plaintext));
                    assert_eq!(ours.decrypt(&sealed), Err(DecryptError::Duplicate));
                }
            }
        }
    }
}

fn speaks(round: u32, starts: bool, rng: &mut StdRng) -> bool {
    if round == 0 { starts } else { rng.random_bool(0.8) }
}

/// The new messages and then the `late` ones from before them. One of several new ones stays behind.
fn arrivals<T>(in_flight: &mut Vec<T>, late: usize) -> Vec<T> {
    let straggler = if in_flight.len() > late + 1 { in_flight.pop() } else { None };
    in_flight.rotate_left(late);
    std::mem::replace(in_flight, straggler.into_iter().collect())
}

fn sender_keys_survive_loss_and_reordering(program: Program) {
    let (mut peer, mut rng) = start(program);
    let rng = &mut rng;
    for _ in 0..8 {
        peer.call("new_device", json!({}));
        let (mut key, mut record) = (SenderKey::generate(rng), SenderKeyRecord::default());
        // We hand our key over only after it has been in use.
        key.encrypt(b"before the peer joined", rng).unwrap();
        peer.call(
            "accept_distribution",
            json!({ "bytes": hex::encode(key.distribution().to_bytes()) }),
        );
        record.accept(&Distribution::parse(&unhex(&peer.call("distribution", json!({})))).unwrap());
        for _ in 0..3 {
            for (plaintext, sealed) in burst(rng, |plaintext, rng| {
                hex::encode(key.encrypt(plaintext, rng).unwrap()).into()
            }) {
                assert_eq!(
                    unhex(&peer.call("group_decrypt", json!({ "bytes": sealed }))),
                    plaintext
                );
            }
            let theirs = burst(rng, |plaintext, _| {
                peer.call("group_encrypt", json!({ "plaintext": hex::encode(plaintext) }))
            });
            for (plaintext, sealed) in theirs {
                let message = GroupMessage::parse(&unhex(&sealed)).unwrap();
                assert_eq!(record.decrypt(&message, Origin::Contact), Ok(plaintext));
            }
        }
    }
}
