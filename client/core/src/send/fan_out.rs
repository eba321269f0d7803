//! Encrypts one copy for each device, on the sessions that are open.

use waxwing_cipher::padding::pad;
use waxwing_wire::{Jid, Node};

use super::label::Label;
use crate::{
    error::tolerate,
    fields,
    keys::{sessions, spread},
    live::Live,
    receive::content::{CONTEXT, DESTINATION, DEVICE_SENT, INNER},
    stanza::leaf,
};

pub fn enc(kind: &str, ciphertext: Vec<u8>) -> Node {
    leaf("enc", ciphertext).with("v", 2).with("type", kind)
}

#[derive(Default)]
pub struct Copies {
    /// Each device's `<enc>`.
    pub sealed: Vec<(Jid, Node)>,
}

impl Copies {
    /// Adds a copy for each of the devices that has a session, and stages the advanced ratchets.
    pub fn add(&mut self, live: &Live, devices: &[Jid], plaintext: &[u8], label: &Label) {
        let mut work: Vec<_> =
            devices.iter().map(|device| (device, sessions::load(live, device), None)).collect();
        spread(
            &mut work,
            |_| 1,
            |part| {
                let rng = &mut rand::rng();
                for (_, session, sealed) in part {
                    *sealed = tolerate(
                        "encrypt for a device",
                        session.encrypt(&pad(plaintext.to_vec(), rng), rng),
                    );
                }
            },
        );
        for (device, session, sealed) in work {
            let Some(sealed) = sealed else { continue };
            sessions::save(live, device, &session);
            self.sealed.push((
                device.clone(),
                label.mark(enc(if sealed.is_prekey { "pkmsg" } else { "msg" }, sealed.bytes)),
            ));
        }
    }

    /// A device that has no session with us yet needs the phone's word that we are the owner.
    fn credential(&self, live: &Live) -> Option<Node> {
        let opens_session = self.sealed.iter().any(|(_, enc)| enc.attr("type") == Some("pkmsg"));
        opens_session.then(|| leaf("device-identity", live.me.credential.as_slice()))
    }

    /// The children of a stanza that the server splits among the devices.
    pub fn addressed(self, live: &Live, shared: Option<Node>) -> Vec<Node> {
        let credential = self.credential(live);
        let copies: Vec<_> = self
            .sealed
            .into_iter()
            .map(|(device, enc)| Node::new("to").with("jid", device).with_child(enc))
            .collect();
        let participants =
            (!copies.is_empty()).then(|| Node::new("participants").with_children(copies));
        [participants, shared, credential].into_iter().flatten().collect()
    }

    /// The children of a stanza for one device. `count` says which retry it answers.
    pub fn single(
        live: &Live,
        device: &Jid,
        plaintext: &[u8],
        label: &Label,
        count: Option<u8>,
    ) -> Option<Vec<Node>> {
        let mut copies = Self::default();
        copies.add(live, std::slice::from_ref(device), plaintext, label);
        let credential = copies.credential(live);
        let (_, enc) = copies.sealed.pop()?;
        Some([enc.with_optional("count", count)].into_iter().chain(credential).collect())
    }
}

/// The form in which the owner's other devices get a direct message: wrapped with where it went.
pub fn for_own_devices(plaintext: &[u8], chat: &Jid) -> Vec<u8> {
    let (mut wrapper, mut outer) = (Vec::new(), Vec::new());
    fields::append(DESTINATION, chat.as_str().as_bytes(), &mut wrapper);
    fields::append(INNER, plaintext, &mut wrapper);
    fields::append(DEVICE_SENT, &wrapper, &mut outer);
    for context in
        fields::split(plaintext).unwrap_or_default().iter().filter(|field| field.number == CONTEXT)
    {
        outer.extend_from_slice(context.whole);
    }
    outer
}
