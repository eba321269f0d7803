//! What a client must put up with: equivalent encodings, things that it cannot know, and faults.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use rand::RngExt;
use waxwing_wire::{COMPRESSED, Content, Jid, Node, Spelling};

use super::link::bulletin;
use crate::Fault;
use crate::people::DeviceId;
use crate::world::World;

/// Field 9999, holding three bytes.
const UNKNOWN_FIELD: &[u8] = b"\xfa\xf0\x04\x03new";

const UNKNOWN_PROTOCOL_TYPE: i32 = 999;

pub fn deflate(bytes: &[u8], prefix: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(prefix.to_vec(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

impl World {
    /// `None`, and a violation, for a stanza that the wire cannot carry.
    pub(super) fn encode(&mut self, mut node: Node) -> Option<Vec<u8>> {
        if self.settings.adds_unknowns {
            self.add_unknown_parts(&mut node, true);
        }
        let choice = if self.settings.varies_encoding { self.rng.random_range(0..32) } else { 31 };
        let spelling = match choice {
            0..4 => Spelling::Wide,
            4..6 if self.settings.spells_out_addresses => Spelling::Literal,
            _ => Spelling::Shortest,
        };
        let encoded = waxwing_wire::encode_as(&node, spelling);
        let encoded = encoded.map_err(|error| self.violations.push(error.to_string())).ok()?;
        Some(if choice == 6 { deflate(&encoded[1..], &[COMPRESSED]) } else { encoded })
    }

    /// New children go last, because clients tell stanzas apart by their first.
    fn add_unknown_parts(&mut self, node: &mut Node, is_stanza: bool) {
        if self.rng.random_ratio(1, 3) {
            node.set(&format!("x_{}", self.rng.random::<u8>()), self.rng.random::<u16>());
        }
        if let Content::Nodes(children) = &mut node.content {
            children.iter_mut().for_each(|child| self.add_unknown_parts(child, false));
            if self.rng.random_ratio(1, if is_stanza { 3 } else { 10 }) {
                children
                    .push(Node::new("x_novelty").with("v", 2).with_bytes(self.random_bytes::<5>()));
            }
        }
    }

    pub(super) fn add_unknown_stanza(&mut self, device: DeviceId) {
        if !self.settings.adds_unknowns || !self.rng.random_ratio(1, 5) {
            return;
        }
        let novelty = Node::new("x_novelty").with("id", self.new_id());
        let stanza = match self.rng.random_range(0..5) {
            4 => return self.tell(device, UNKNOWN_PROTOCOL_TYPE, Default::default()),
            0 => self.notification(&Jid::whatsapp(), "x_novelty").with_child(novelty),
            1 => Node { tag: "receipt".into(), ..self.notification(&Jid::whatsapp(), "x_novelty") },
            2 => bulletin(novelty),
            _ => novelty,
        };
        self.enqueue(device, stanza);
    }

    /// Queues a message for a client, unless the fault says otherwise.
    pub fn deliver(&mut self, client: DeviceId, mut message: Node, fault: Option<Fault>) {
        match (fault, &mut message.content) {
            (Some(Fault::Hold), _) => return self.held.push((client, message)),
            (Some(Fault::Twice), _) => self.enqueue(client, message.clone()),
            (Some(Fault::Corrupt), Content::Nodes(parts)) => {
                parts.iter_mut().rfind(|part| part.tag == "enc").into_iter().for_each(corrupt)
            }
            (Some(Fault::Unavailable), Content::Nodes(parts)) => {
                parts.retain(|part| part.tag != "enc");
                if parts.iter().all(|part| part.tag != "unavailable") {
                    parts.push(Node::new("unavailable"));
                }
            }
            _ => {}
        }
        self.enqueue(client, message);
    }

    pub fn add_unknown_field(&mut self, protobuf: &mut Vec<u8>) {
        if self.settings.adds_unknowns && self.rng.random() {
            protobuf.extend(UNKNOWN_FIELD);
        }
    }
}

/// Flips a bit that is ciphertext or signature in each of the three kinds of message.
fn corrupt(enc: &mut Node) {
    let mut bytes = enc.bytes().to_vec();
    if let Some(byte) = bytes.iter_mut().nth_back(20) {
        *byte ^= 1;
    }
    enc.content = Content::Bytes(bytes.into());
}
