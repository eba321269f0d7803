//! A puppet encrypts a message for each client in the chat, and again when one asks.

use prost::Message as _;
use waxwing_cipher::padding::pad;
use waxwing_signal::SenderKey;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node, Value};

use crate::error::{Verdict, require, violation};
use crate::people::{Chat, DeviceId, PersonId};
use crate::server::{Route, leaf, read_bundle};
use crate::world::{World, now};
use crate::{Error, Fault, Say, Sent, content};

/// A sender gives up after this many requests.
const MAX_RETRIES: u8 = 5;

#[derive(Clone)]
pub struct Original {
    pub route: Route,
    pub plaintext: Vec<u8>,
    kind: &'static str,
    media_type: Option<&'static str>,
    attributes: Vec<(String, Option<Value>)>,
    children: Vec<Node>,
}

impl Original {
    /// Edits, revokes, reactions and votes leave no placeholder when they cannot be read.
    fn hides_failure(&self) -> bool {
        self.kind == "reaction" || self.attributes.iter().any(|(name, _)| name == "edit")
    }

    fn enc(&self, kind: &str, bytes: Vec<u8>) -> Node {
        (leaf("enc", bytes).with("v", 2).with("type", kind))
            .with_optional("mediatype", self.media_type)
            .with_optional("decrypt-fail", self.hides_failure().then_some("hide"))
    }
}

impl World {
    pub fn say(&mut self, owner: PersonId, say: Say) -> Result<Sent, Error> {
        let Say { mut message, attributes, children, .. } = say;
        let from = self.named_device(owner, &say.from)?;
        let chat = say.to.map_or(Ok(Chat::Peer), |to| self.named_chat(owner, &to))?;
        self.puppet(from)?;
        if let Some(quoted) = &say.reply_to {
            let mut context = self.quote(from.person, &chat, quoted)?;
            // A private reply names the group that it answers.
            if quoted.chat.is_group() && self.named_chat(owner, quoted.chat.as_str())? != chat {
                context.remote_jid = Some(quoted.chat.to_string());
            }
            content::set_context(&mut message, context);
        }
        let (kind, media_type) = content::stanza_type(&message);
        let is_add_on = kind == "reaction" || message.poll_update_message.is_some();
        if !is_add_on && content::unwrapped(&message).protocol_message.is_none() {
            let secret = self.random_bytes::<32>();
            message
                .message_context_info
                .get_or_insert_default()
                .message_secret
                .get_or_insert(secret);
        }
        let mut plaintext = [message.encode_to_vec(), say.extra_bytes].concat();
        self.add_unknown_field(&mut plaintext);
        let id = say.id.unwrap_or_else(|| self.new_id());
        let route = Route { from, chat, id, time: say.time.unwrap_or_else(now), by_lid: false };
        let sent = self.sent(&route, &message);
        let original = Original { route, plaintext, kind, media_type, attributes, children };
        self.fan_out(&original, say.fault)?;
        self.originals.insert((from.person, sent.id.clone()), original);
        Ok(sent)
    }

    /// A message from an account's phone to one of its clients.
    pub fn tell(&mut self, client: DeviceId, kind: impl Into<i32>, body: wa::ProtocolMessage) {
        let route = Route {
            from: client.person.phone(),
            chat: Chat::Peer,
            id: self.new_id(),
            time: now(),
            by_lid: false,
        };
        let plaintext = content::protocol(kind, body).encode_to_vec();
        let original = Original {
            route,
            plaintext,
            kind: "text",
            media_type: None,
            attributes: Vec::new(),
            children: Vec::new(),
        };
        match self.seal(&original, client, original.plaintext.clone()) {
            Ok(enc) => self.enqueue(client, self.stanza(&original, client, vec![enc])),
            Err(error) => self.violations.push(error.to_string()),
        }
        self.originals.insert((client.person, original.route.id.clone()), original);
    }

    pub(super) fn sent(&self, route: &Route, message: &wa::Message) -> Sent {
        Sent {
            id: route.id.clone(),
            author: self[route.from.person].pn.clone(),
            chat: self.chat_address(route.from.person, &route.chat, false),
            time: route.time,
            secret: content::secret(message),
        }
    }

    fn fan_out(&mut self, original: &Original, fault: Option<Fault>) -> Result<(), Error> {
        let Route { from, chat, .. } = &original.route;
        let readers =
            self.clients.keys().filter(|client| self.is_audience(client.person, from.person, chat));
        let readers = Vec::from_iter(readers.copied());
        let mut copies = Vec::new();
        if let Chat::Group(group) | Chat::Broadcast(group, _) = chat {
            for &reader in &readers {
                copies.push(Vec::from_iter(self.share_sender_key(original, group, reader)?));
            }
            let (puppet, rng) = self.puppet(*from)?;
            if let Some((key, _)) = puppet.sender_keys.get_mut(group) {
                let sealed = key
                    .encrypt(&pad(original.plaintext.clone(), rng), rng)
                    .map_err(Error::refused)?;
                copies
                    .iter_mut()
                    .for_each(|parts| parts.push(original.enc("skmsg", sealed.clone())));
            }
        } else {
            for &reader in &readers {
                copies.push(vec![self.seal(
                    original,
                    reader,
                    self.plaintext_for(original, reader),
                )?]);
            }
        }
        for (reader, parts) in readers.into_iter().zip(copies) {
            self.deliver(reader, self.stanza(original, reader, parts), fault);
        }
        Ok(())
    }

    /// The `enc` that gives `reader` the sender key, unless it has had one.
    fn share_sender_key(
        &mut self,
        original: &Original,
        group: &Jid,
        reader: DeviceId,
    ) -> Result<Option<Node>, Error> {
        let (puppet, rng) = self.puppet(original.route.from)?;
        let new = || (SenderKey::generate(rng), Default::default());
        let (key, holders) = puppet.sender_keys.entry(group.clone()).or_insert_with(new);
        let plaintext = holders.insert(reader).then(|| distribution(group, key));
        plaintext.map(|plaintext| self.seal(original, reader, plaintext)).transpose()
    }

    /// The sender's own devices are also told where a direct message went.
    fn plaintext_for(&self, original: &Original, reader: DeviceId) -> Vec<u8> {
        let Route { from, chat, .. } = &original.route;
        if reader.person != from.person || !matches!(chat, Chat::Direct(_)) {
            return original.plaintext.clone();
        }
        let destination =
            self.chat_address(from.person, chat, self.shows_lids(from.person, from.person, chat));
        // Nested as bytes, so that fields unknown to the schema come along.
        let mut copy = wa::DeviceSentMessage {
            destination_jid: Some(destination.to_string()),
            ..Default::default()
        }
        .encode_to_vec();
        prost::encoding::bytes::encode(2, &original.plaintext, &mut copy);
        let inner = wa::Message::decode(original.plaintext.as_slice()).unwrap_or_default();
        let mut outer =
            wa::Message { message_context_info: inner.message_context_info, ..Default::default() }
                .encode_to_vec();
        prost::encoding::bytes::encode(31, &copy, &mut outer);
        outer
    }

    fn seal(
        &mut self,
        original: &Original,
        reader: DeviceId,
        plaintext: Vec<u8>,
    ) -> Result<Node, Error> {
        let from = original.route.from;
        let is_open =
            self.puppet(from)?.0.sessions.get(&reader).is_some_and(|session| session.is_open());
        let bundle = if is_open { None } else { self.take_bundle(reader) };
        let (puppet, rng) = self.puppet(from)?;
        let session = puppet.sessions.entry(reader).or_default();
        if let Some(bundle) = bundle {
            session.initiate(&puppet.identity, &bundle, rng).map_err(Error::refused)?;
        }
        let sealed = session.encrypt(&pad(plaintext, rng), rng).map_err(Error::refused)?;
        Ok(original.enc(if sealed.is_prekey { "pkmsg" } else { "msg" }, sealed.bytes))
    }

    fn stanza(&self, original: &Original, reader: DeviceId, parts: Vec<Node>) -> Node {
        let opens_session = parts.iter().any(|enc| enc.attr("type") == Some("pkmsg"));
        let identity = self
            .published(original.route.from)
            .filter(|_| opens_session)
            .and_then(|it| it.identity.clone());
        let mut stanza = (self.envelope(&original.route, reader).with("type", original.kind))
            .with_children(parts)
            .with_children(identity.map(|identity| leaf("device-identity", identity)))
            .with_children(original.children.iter().cloned());
        for (name, value) in &original.attributes {
            stanza.attrs.retain(|(other, _)| other != name);
            stanza = stanza.with_optional(name, value.as_ref());
        }
        stanza
    }

    /// A puppet's answer to a retry receipt.
    pub fn send_again(&mut self, author: DeviceId, asker: DeviceId, receipt: &Node) -> Verdict {
        let count: u8 = receipt.required_child("retry")?.required("count")?;
        require((1..=MAX_RETRIES).contains(&count), "a message is asked for at most five times")?;
        let registration = u32::from_be_bytes(receipt.required_child("registration")?.array()?);
        let published =
            self.published(asker).map(|it| (it.bundle.registration_id, it.bundle.identity));
        require(
            published.is_some_and(|(id, _)| id == registration),
            "the registration id must be the device's",
        )?;
        let offered = receipt.child("keys").map(|keys| {
            self.check_device_identity(asker, keys.required_child("device-identity")?)?;
            read_bundle(receipt, keys)
        });
        let offered = offered.transpose()?;
        let key = (author.person, receipt.required("id")?);
        let Some(original) =
            self.originals.get(&key).filter(|_| self.settings.answers_retries).cloned()
        else {
            return Ok(());
        };

        let mut plaintext = self.plaintext_for(&original, asker);
        let (puppet, rng) = self.puppet(author).map_err(violation)?;
        if let Some(bundle) = offered {
            puppet
                .sessions
                .entry(asker)
                .or_default()
                .initiate(&puppet.identity, &bundle, rng)
                .map_err(violation)?;
        }
        if let Chat::Group(group) | Chat::Broadcast(group, _) = &original.route.chat
            && let Some((key, _)) = puppet.sender_keys.get(group)
        {
            plaintext.extend(distribution(group, key));
        }
        let enc = self.seal(&original, asker, plaintext).map_err(violation)?.with("count", count);
        self.enqueue(asker, self.stanza(&original, asker, vec![enc]));
        Ok(())
    }
}

fn distribution(group: &Jid, key: &SenderKey) -> Vec<u8> {
    let distribution = wa::SenderKeyDistributionMessage {
        group_id: Some(group.to_string()),
        axolotl_sender_key_distribution_message: Some(key.distribution().to_bytes()),
    };
    wa::Message { sender_key_distribution_message: Some(distribution.into()), ..Default::default() }
        .encode_to_vec()
}
