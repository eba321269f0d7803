//! Decrypts a batch of messages.
//!
//! Each sending device gets a lane, whose records are read once and written once. Lanes share
//! nothing, so a large batch runs on all cores, and group signatures are checked in bulk.

use foldhash::HashMap;
use waxwing_cipher::padding::unpad;
use waxwing_signal::{
    DecryptError, GroupMessage, KeyPair, LocalKeys, Origin, PreKeyMessage, PublicKey,
    SenderKeyRecord, SessionMessage, SessionRecord, preverify,
};
use waxwing_store::UnixTime;
use waxwing_wire::{Jid, Node};
use zeroize::Zeroizing;

use super::{
    content::{Body, Content},
    source::{Source, has_participants},
};
use crate::{
    keys::{prekeys, sessions, spread},
    live::Live,
    people::addresses,
};

/// `None` for a stanza with nothing that Signal can decrypt.
pub type Decrypted = Option<Result<Content, DecryptError>>;

enum Pairwise {
    Message(SessionMessage),
    Opening { message: Box<PreKeyMessage>, signed: Option<KeyPair>, one_time: Option<KeyPair> },
}

/// One stanza. In a group it can hold both a pairwise part, with the sender's key, and the message.
struct Item {
    index: usize,
    group: Option<Jid>,
    pairwise: Option<Result<Pairwise, DecryptError>>,
    shared: Option<Result<GroupMessage, DecryptError>>,
    result: Decrypted,
}

struct Lane {
    device: Jid,
    from_me: bool,
    time: UnixTime,
    /// Read only if a pairwise message needs it.
    session: Option<SessionRecord>,
    identity_before: Option<PublicKey>,
    session_changed: bool,
    spent_prekeys: Vec<u32>,
    sender_keys: HashMap<Jid, SenderKeyRecord>,
    items: Vec<Item>,
}

/// Stages the new state of every ratchet, and returns the results in the order given.
pub fn decrypt_all(live: &Live, messages: &[(&Node, &Source)]) -> Vec<Decrypted> {
    let mut lanes = Vec::new();
    let mut lane_of = HashMap::default();
    for (index, (stanza, source)) in messages.iter().enumerate() {
        let device = (addresses::canonical(live, &source.device), source.device.device());
        let lane = *lane_of.entry(device).or_insert_with(|| {
            lanes.push(Lane::new(source, live.time_of(stanza)));
            lanes.len() - 1
        });
        lanes[lane].add(live, index, stanza, source);
    }

    let identity = &live.me.identity.key;
    spread(
        &mut lanes,
        |lane| lane.items.len(),
        |lanes| {
            lanes.iter_mut().for_each(|lane| lane.open_pairwise(identity));
            let signed: Vec<_> = lanes.iter().flat_map(Lane::signed_messages).collect();
            if signed.len() > 1 {
                preverify(&signed, &mut rand::rng());
            }
            lanes.iter_mut().for_each(Lane::open_shared);
        },
    );

    let mut results: Vec<Decrypted> = messages.iter().map(|_| None).collect();
    for lane in lanes {
        lane.save(live);
        for item in lane.items {
            results[item.index] = item.result;
        }
    }
    results
}

impl Lane {
    fn new(source: &Source, time: UnixTime) -> Self {
        Self {
            device: source.device.clone(),
            from_me: source.from_me,
            time,
            session: None,
            identity_before: None,
            session_changed: false,
            spent_prekeys: Vec::new(),
            sender_keys: HashMap::default(),
            items: Vec::new(),
        }
    }

    fn origin(&self) -> Origin {
        if self.from_me { Origin::OwnDevice } else { Origin::Contact }
    }

    /// Parses a stanza's ciphertexts and reads the keys that they need.
    fn add(&mut self, live: &Live, index: usize, stanza: &Node, source: &Source) {
        let group = has_participants(&source.chat).then(|| source.chat.clone());
        let mut item = Item { index, group, pairwise: None, shared: None, result: None };
        for enc in stanza.children_named("enc") {
            match enc.attr("type") {
                Some("msg") => {
                    item.pairwise = Some(SessionMessage::parse(enc.bytes()).map(Pairwise::Message))
                }
                Some("pkmsg") => {
                    item.pairwise = Some(PreKeyMessage::parse(enc.bytes()).map(|message| {
                        Pairwise::Opening {
                            signed: prekeys::signed(&live.journal, message.signed_prekey_id())
                                .map(|signed| signed.key),
                            one_time: message
                                .prekey_id()
                                .and_then(|id| prekeys::one_time(&live.journal, id)),
                            message: Box::new(message),
                        }
                    }));
                }
                Some("skmsg") => item.shared = Some(GroupMessage::parse(enc.bytes())),
                _ => {}
            }
        }
        if item.pairwise.is_some() && self.session.is_none() {
            self.identity_before =
                self.session.insert(sessions::load(live, &self.device)).remote_identity();
        }
        if let Some(group) = &item.group {
            self.sender_keys
                .entry(group.clone())
                .or_insert_with(|| sessions::load_sender_keys(live, &self.device, group));
        }
        self.items.push(item);
    }

    fn open_pairwise(&mut self, identity: &KeyPair) {
        let origin = self.origin();
        let Some(session) = &mut self.session else { return };
        for item in &mut self.items {
            let Some(pairwise) = item.pairwise.take() else { continue };
            let plaintext = pairwise.and_then(|pairwise| match pairwise {
                Pairwise::Message(message) => session.decrypt(&message, origin),
                Pairwise::Opening { message, signed, one_time } => {
                    let keys = LocalKeys {
                        identity,
                        signed_prekey: signed.as_ref(),
                        prekey: one_time.as_ref(),
                    };
                    let opened = session.decrypt_prekey(&message, keys, origin)?;
                    self.spent_prekeys.extend(opened.spent_prekey);
                    Ok(opened.plaintext)
                }
            });
            self.session_changed |= plaintext.is_ok();
            item.result = Some(plaintext.and_then(|plaintext| read(plaintext, self.from_me)));
        }
    }

    /// The group messages with the keys that should have signed them, counting keys in this batch.
    fn signed_messages(&self) -> Vec<(&GroupMessage, PublicKey)> {
        let mut arrived = SenderKeyRecord::default();
        let mut signed = Vec::new();
        for item in &self.items {
            if let Some(Ok(Content { sender_key: Some(key), .. })) = &item.result {
                arrived.accept(key);
            }
            if let (Some(Ok(message)), Some(group)) = (&item.shared, &item.group) {
                let key = arrived
                    .signing_key(message)
                    .or_else(|| self.sender_keys.get(group)?.signing_key(message));
                signed.extend(key.map(|key| (message, key)));
            }
        }
        signed
    }

    fn open_shared(&mut self) {
        let origin = self.origin();
        for item in &mut self.items {
            let Some(keys) = item.group.as_ref().and_then(|group| self.sender_keys.get_mut(group))
            else {
                continue;
            };
            if let Some(Ok(Content { sender_key: Some(key), .. })) = &item.result {
                keys.accept(key);
            }
            let Some(message) = item.shared.take() else { continue };
            let shared =
                message.and_then(|message| read(keys.decrypt(&message, origin)?, self.from_me));
            // The pairwise part is usually just the key, but it may be the message, sent again.
            let has_message = matches!(item.result, Some(Ok(Content { body: Body::Chat(_), .. })));
            if shared.is_ok() || !has_message {
                item.result = Some(shared);
            }
        }
    }

    fn save(&self, live: &Live) {
        if let Some(session) = self.session.as_ref().filter(|_| self.session_changed) {
            sessions::save(live, &self.device, session);
            sessions::compare_identity(
                live,
                &self.device,
                self.identity_before,
                session,
                self.time,
            );
        }
        for id in &self.spent_prekeys {
            prekeys::spend(&live.journal, *id);
        }
        for (group, keys) in &self.sender_keys {
            sessions::save_sender_keys(live, &self.device, group, keys);
        }
    }
}

fn read(padded: Vec<u8>, from_me: bool) -> Result<Content, DecryptError> {
    let padded = Zeroizing::new(padded);
    Ok(Content::read(unpad(&padded).ok_or(DecryptError::Malformed)?, from_me))
}
