//! A puppet decrypts a client's message, checks it as a phone would, and answers.

use prost::Message as _;
use sha2::{Digest, Sha256};
use waxwing_cipher::padding::unpad;
use waxwing_signal::{
    DecryptError, Distribution, GroupMessage, LocalKeys, Origin, PreKeyMessage, SessionMessage,
};
use waxwing_whatsapp as wa;
use waxwing_wire::Node;

use super::Puppet;
use crate::error::{Verdict, require, violation};
use crate::observed::Received;
use crate::people::{Chat, DeviceId};
use crate::server::Route;
use crate::world::World;

impl Puppet {
    fn decrypt(&mut self, route: &Route, enc: &Node) -> Result<Vec<u8>, DecryptError> {
        match (enc.attr("type"), &route.chat) {
            (Some("skmsg"), Chat::Group(id)) => {
                let keys = self
                    .others_keys
                    .get_mut(&(id.clone(), route.from))
                    .ok_or(DecryptError::NoSession)?;
                keys.decrypt(&GroupMessage::parse(enc.bytes())?, Origin::Contact)
            }
            (Some("pkmsg"), _) => {
                let message = PreKeyMessage::parse(enc.bytes())?;
                let keys = LocalKeys {
                    identity: &self.identity.key,
                    signed_prekey: (message.signed_prekey_id() == self.signed.id)
                        .then_some(&self.signed.key),
                    prekey: message.prekey_id().and_then(|id| self.prekeys.get(&id)),
                };
                let opened = self.sessions.entry(route.from).or_default().decrypt_prekey(
                    &message,
                    keys,
                    Origin::Contact,
                )?;
                opened.spent_prekey.and_then(|id| self.prekeys.remove(&id));
                Ok(opened.plaintext)
            }
            _ => self
                .sessions
                .entry(route.from)
                .or_default()
                .decrypt(&SessionMessage::parse(enc.bytes())?, Origin::Contact),
        }
    }
}

impl World {
    pub fn receive(&mut self, route: &Route, reader: DeviceId, parts: &[&Node]) -> Verdict {
        for enc in parts {
            let sender = self.published(route.from).map(|published| published.bundle.identity);
            let (puppet, _) = self.puppet(reader).map_err(violation)?;
            let is_new = puppet.ciphertexts.insert(Sha256::digest(enc.bytes()).into());
            let padded = match puppet.decrypt(route, enc) {
                Ok(padded) => padded,
                Err(DecryptError::Duplicate) => {
                    return require(!is_new, "a message key was used twice");
                }
                Err(error) => {
                    let is_excused = puppet.has_forgotten || error == DecryptError::NoSession;
                    self.ask_again(route, reader, error);
                    return if is_excused { Ok(()) } else { Err(violation(error)) };
                }
            };
            let peer =
                puppet.sessions.get(&route.from).and_then(|session| session.remote_identity());
            require(
                peer.is_none() || peer == sender,
                "a session must be under the device's identity key",
            )?;
            self.read(
                route,
                reader,
                unpad(&padded).ok_or_else(|| violation("the plaintext must be padded"))?,
            )?;
        }
        let kind = match route.chat {
            Chat::Peer => return Ok(()),
            _ => (reader.person == route.from.person).then_some("sender"),
        };
        if self.settings.sends_receipts {
            self.enqueue(route.from, self.receipt(route, reader, kind));
        }
        Ok(())
    }

    fn read(&mut self, route: &Route, reader: DeviceId, bytes: &[u8]) -> Verdict {
        let mut message = wa::Message::decode(bytes).map_err(violation)?;
        let is_own = reader.person == route.from.person;
        match (message.device_sent_message.take(), &route.chat) {
            (Some(copy), chat) => {
                require(is_own, "only the sender's own devices get a DeviceSentMessage")?;
                let is_named = |by_lid| {
                    self.chat_address(reader.person, chat, by_lid).as_str()
                        == copy.destination_jid()
                };
                require(
                    is_named(false) || is_named(true),
                    "a DeviceSentMessage must name its chat",
                )?;
                let inner = *copy.message.unwrap_or_default();
                message = wa::Message {
                    message_context_info: message
                        .message_context_info
                        .or(inner.message_context_info.clone()),
                    ..inner
                };
            }
            (None, Chat::Direct(_)) => {
                require(!is_own, "the sender's own devices need a DeviceSentMessage")?
            }
            (None, _) => {}
        }
        if let Some(shared) = message.sender_key_distribution_message.take() {
            let key = Distribution::parse(shared.axolotl_sender_key_distribution_message())
                .map_err(violation)?;
            let group = shared.group_id().parse().map_err(violation)?;
            self.puppet(reader)
                .map_err(violation)?
                .0
                .others_keys
                .entry((group, route.from))
                .or_default()
                .accept(&key);
            if message
                == (wa::Message {
                    message_context_info: message.message_context_info.clone(),
                    ..Default::default()
                })
            {
                return Ok(());
            }
        }
        if let Chat::Group(id) = &route.chat {
            require(
                message.reaction_message.is_none() || !self.groups[id].has("default_sub_group"),
                "a reaction in a community's announcements must be encrypted",
            )?;
        }
        if reader == route.from.person.phone() {
            self.download(&message).transpose().map_err(violation)?;
        }
        if let (Chat::Peer, Some(request)) = (&route.chat, &message.protocol_message) {
            self.serve_request(route.from, &route.id, request);
        }
        self.received.push(Received {
            reader: self.address(reader, false),
            sent: self.sent(route, &message),
            group: if let Chat::Group(id) = &route.chat {
                Some(self.groups[id].subject.clone())
            } else {
                None
            },
            bytes: bytes.to_vec(),
            message,
        });
        Ok(())
    }

    /// Sends a retry receipt, with new keys from the second one on.
    pub fn ask_again(&mut self, route: &Route, reader: DeviceId, error: DecryptError) {
        let Ok((puppet, _)) = self.puppet(reader) else { return };
        let count = *puppet
            .retries
            .entry(route.id.clone())
            .and_modify(|count| *count = count.saturating_add(1))
            .or_insert(1);
        let Some(mut keys) = self.key_nodes(reader).filter(|_| count <= 5) else { return };
        let retry = (Node::new("retry").with("v", 1).with("count", count))
            .with("id", &route.id)
            .with("t", route.time)
            .with_optional("error", error.retry_code());
        let receipt =
            self.receipt(route, reader, Some("retry")).with_children([retry, keys.remove(0)]);
        self.enqueue(
            route.from,
            receipt.with_children((count > 1).then(|| Node::new("keys").with_children(keys))),
        );
    }

    /// A sender that knows of a member's leaving must have changed its key.
    pub fn check_rotation(&self, route: &Route, enc: &Node) -> Verdict {
        let (Chat::Group(id), Ok(message)) = (&route.chat, GroupMessage::parse(enc.bytes())) else {
            return Ok(());
        };
        let departed =
            self.groups[id].departed.iter().filter_map(|person| self.puppets.get(&person.phone()));
        let mut keys =
            departed.filter_map(|puppet| puppet.others_keys.get(&(id.clone(), route.from)));
        require(
            keys.all(|keys| keys.signing_key(&message).is_none()),
            "a former member holds this sender key",
        )
    }
}
