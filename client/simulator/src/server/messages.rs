//! Checks a client's message, splits it into one stanza a device, and acknowledges it.

use waxwing_cipher::tokens::participant_hash;
use waxwing_wire::{Content, Jid, Node};

use super::groups::addressing_mode;
use super::{LinkId, ack};
use crate::error::{Objection, Verdict, require, violation};
use crate::people::{Addressing, Chat, DeviceId};
use crate::world::{World, now};

const ATTRIBUTES: [&str; 15] = [
    "to",
    "id",
    "type",
    "t",
    "edit",
    "category",
    "participant",
    "recipient",
    "phash",
    "addressing_mode",
    "peer_recipient_pn",
    "peer_recipient_lid",
    "device_fanout",
    "push_priority",
    "privacy_sensitive",
];
/// Children that reach the recipient as they are.
const FORWARDED: [&str; 4] = ["device-identity", "meta", "reporting", "biz"];
const FOR_THE_SERVER: [&str; 4] = ["participants", "enc", "tctoken", "cstoken"];

/// One message, apart from its content.
#[derive(Clone)]
pub struct Route {
    pub from: DeviceId,
    pub chat: Chat,
    pub id: String,
    pub time: i64,
    /// The sender addressed it by LID, so everyone gets it that way.
    pub by_lid: bool,
}

impl World {
    /// The stanza that `to` gets, still without type or content.
    pub fn envelope(&self, route: &Route, to: DeviceId) -> Node {
        let author = &self[route.from.person];
        let by_lid = route.by_lid || self.shows_lids(to.person, route.from.person, &route.chat);
        let sender = self.address(route.from, by_lid);
        let mut node = Node::new("message").with("id", &route.id).with("t", route.time);
        match &route.chat {
            Chat::Peer => return node.with("from", sender).with("category", "peer"),
            Chat::Direct(other) if to.person == route.from.person => {
                node = node.with("from", sender).with("recipient", self[*other].name(by_lid));
                self[*other].add_other_name(&mut node, "peer_recipient", by_lid);
            }
            Chat::Direct(_) => {
                node.set("from", sender);
                author.add_other_name(&mut node, "sender", by_lid);
            }
            Chat::Group(id) | Chat::Broadcast(id, _) => {
                node = node.with("from", id).with("participant", sender);
                node = node.with_optional(
                    "addressing_mode",
                    id.is_group().then(|| addressing_mode(by_lid)),
                );
                author.add_other_name(&mut node, "participant", by_lid);
            }
        }
        node.with_optional("notify", author.push_name.as_ref())
    }

    pub(super) fn handle_message(
        &mut self,
        link: LinkId,
        from: DeviceId,
        message: &Node,
    ) -> Verdict {
        self.last_message_arrival = Some(std::time::Instant::now());
        check_shape(message)?;
        let to = message.jid("to")?;
        let chat = self.chat_of(from, &to, message)?;
        let route =
            Route { from, chat, id: message.required("id")?, time: now(), by_lid: to.is_lid() };
        let shared = message.children_named("enc").find(|enc| enc.attr("type") == Some("skmsg"));
        let pairwise = self.pairwise_parts(&route, &to, message)?;
        self.check_identity(from, message, &pairwise)?;
        let is_resend = message.children_named("enc").any(|enc| enc.attr("count").is_some());
        if route.chat != Chat::Peer && !is_resend {
            self.check_permission(&route, message)?;
        }

        let audience = self.audience(&route);
        let has_part = |device: &DeviceId| pairwise.iter().any(|(to, _)| to == device);
        let phash = self.hash_of(&audience, &route);
        let is_current = match shared {
            Some(_) => message.attr("phash") == Some(&phash),
            None => {
                is_resend
                    || route.chat == Chat::Peer
                    || audience.iter().all(|it| *it == from || has_part(it))
            }
        };
        if let (Some(enc), true) = (shared, is_current) {
            self.check_rotation(&route, enc)?;
        }
        for device in audience.into_iter().filter(|device| *device != from) {
            let own_part = pairwise.iter().find(|(to, _)| *to == device).map(|(_, enc)| *enc);
            let parts = Vec::from_iter(own_part.into_iter().chain(shared));
            let is_lost = self[device.person].blocked.contains(&from.person)
                || (route.chat == Chat::Direct(from.person)
                    && !self.settings.delivers_notes_to_self);
            if !parts.is_empty() && !is_lost {
                self.forward(&route, device, message, &parts);
            }
        }

        if route.chat != Chat::Peer && std::mem::take(&mut self.settings.loses_next_ack) {
            self.links.remove(&link);
        }
        let phash = (shared.is_some() || !is_current).then_some(phash);
        self.send(link, ack(message).with("t", route.time).with_optional("phash", phash));
        Ok(())
    }

    fn chat_of(&self, from: DeviceId, to: &Jid, message: &Node) -> Verdict<Chat> {
        if to.is_group() {
            return self.joined_group(from.person, to).map(|_| Chat::Group(to.clone()));
        }
        let person =
            |jid: &Jid| self.device_at(jid).map(|device| device.person).ok_or(Objection::Code(404));
        if message.attr("category") == Some("peer") {
            require(person(to)? == from.person, "a peer message goes to the sender's own account")?;
            return Ok(Chat::Peer);
        }
        Ok(Chat::Direct(person(message.optional_jid("recipient")?.as_ref().unwrap_or(to))?))
    }

    fn pairwise_parts<'a>(
        &self,
        route: &Route,
        to: &Jid,
        message: &'a Node,
    ) -> Verdict<Vec<(DeviceId, &'a Node)>> {
        let mut addressed = Vec::new();
        for part in message.child("participants").map(Node::children).unwrap_or_default() {
            addressed.push((part.jid("jid")?, part.required_child("enc")?));
        }
        if let Chat::Direct(_) = route.chat {
            let is_uniform = addressed.iter().all(|(jid, _)| jid.is_lid() == to.is_lid());
            require(is_uniform, "`to` and the participants must all be numbers or all be LIDs")?;
        }
        for enc in message.children_named("enc").filter(|enc| enc.attr("type") != Some("skmsg")) {
            addressed
                .push((message.optional_jid("participant")?.unwrap_or_else(|| to.clone()), enc));
        }
        require(
            !addressed.is_empty() || message.child("enc").is_some(),
            "a message needs an <enc>",
        )?;
        let resolve = |(jid, enc): (Jid, &'a Node)| {
            check_enc(enc)?;
            let device =
                self.device_at(&jid).ok_or_else(|| violation("a participant is nobody"))?;
            // Group lists go stale, and Baileys lists itself in them; such parts go nowhere.
            let is_group = matches!(route.chat, Chat::Group(_));
            require(is_group || device != route.from, "a device must not encrypt to itself")?;
            let belongs = self.is_audience(device.person, route.from.person, &route.chat);
            require(is_group || belongs, "a participant is not in the chat")?;
            Ok((device, enc))
        };
        let parts = addressed.into_iter().map(resolve).collect::<Verdict<Vec<_>>>()?;
        let is_fan_out =
            matches!(route.chat, Chat::Direct(_)) && message.child("participants").is_some();
        let has_own_phone = parts.iter().any(|(device, _)| *device == route.from.person.phone());
        let is_partial = message.attr("device_fanout") == Some("false");
        require(!is_fan_out || has_own_phone || is_partial, "the sender's own phone needs a copy")?;
        Ok(parts)
    }

    fn check_identity(
        &self,
        from: DeviceId,
        message: &Node,
        parts: &[(DeviceId, &Node)],
    ) -> Verdict {
        match message.child("device-identity") {
            Some(identity) => self.check_device_identity(from, identity),
            None => require(
                parts.iter().all(|(_, enc)| enc.attr("type") != Some("pkmsg")),
                "a pkmsg needs <device-identity>",
            ),
        }
    }

    pub fn check_device_identity(&self, device: DeviceId, identity: &Node) -> Verdict {
        let linked = self.published(device).and_then(|published| published.identity.as_deref());
        require(
            linked == Some(identity.bytes()),
            "<device-identity> must be the signed one, account key included",
        )
    }

    fn check_permission(&mut self, route: &Route, message: &Node) -> Verdict {
        let refusal = match &route.chat {
            Chat::Direct(other) if *other != route.from.person => {
                let (other, token) = (&self[*other], message.child("tctoken"));
                require(
                    token.is_none_or(|token| token.bytes() == other.token),
                    "the token was never issued",
                )?;
                let is_too_early = route.by_lid
                    && !self.settings.lid_migrated
                    && other.addressing != Addressing::LidOnly;
                let lacks_token = self.settings.demands_tokens && token.is_none();
                is_too_early.then_some(400).or(lacks_token.then_some(463))
            }
            Chat::Group(id) => {
                let group = &self.groups[id];
                let is_muted = group.has("announcement")
                    && !group.is_admin(route.from.person)
                    && message.attr("type") != Some("reaction");
                let is_stale = message
                    .attr("addressing_mode")
                    .is_some_and(|it| it != addressing_mode(group.by_lid));
                is_muted.then_some(401).or(is_stale.then_some(421))
            }
            _ => None,
        };
        self.settings
            .next_ack_error
            .take()
            .or(refusal)
            .map_or(Ok(()), |code| Err(Objection::Code(code)))
    }

    /// Every device in the chat, the sender's included.
    fn audience(&self, route: &Route) -> Vec<DeviceId> {
        let people = match &route.chat {
            Chat::Group(id) => Vec::from_iter(self.groups[id].members.keys().copied()),
            Chat::Direct(other) if *other != route.from.person => vec![route.from.person, *other],
            _ => vec![route.from.person],
        };
        people.into_iter().flat_map(|person| self.devices_of(person)).collect()
    }

    fn hash_of(&self, audience: &[DeviceId], route: &Route) -> String {
        let by_lid =
            if let Chat::Group(id) = &route.chat { self.groups[id].by_lid } else { route.by_lid };
        participant_hash(audience.iter().map(|device| {
            let name = self[device.person].name(by_lid);
            (name.user(), device.index, name.domain())
        }))
    }

    fn forward(&mut self, route: &Route, to: DeviceId, message: &Node, parts: &[&Node]) {
        if self.puppets.contains_key(&to) {
            let verdict = self.receive(route, to, parts);
            return self.record(verdict, message);
        }
        let extras =
            message.children().iter().filter(|child| FORWARDED.contains(&child.tag.as_str()));
        let stanza = (self.envelope(route, to))
            .with_optional("type", message.value("type"))
            .with_optional("edit", message.value("edit"))
            .with_children(parts.iter().copied().chain(extras).cloned());
        let fault = self.settings.next_client_fault.take_if(|_| to.person != route.from.person);
        self.deliver(to, stanza, fault);
    }
}

fn check_shape(message: &Node) -> Verdict {
    require(message.attr("type").is_some(), "a message needs a type")?;
    let is_known =
        |child: &Node| FORWARDED.iter().chain(&FOR_THE_SERVER).any(|tag| child.tag == tag);
    require(message.children().iter().all(is_known), "a message has a stray child")?;
    require(
        message.attrs.iter().all(|(name, _)| ATTRIBUTES.contains(&name.as_str())),
        "a message has a stray attribute",
    )?;
    message.children_named("enc").try_for_each(check_enc)
}

fn check_enc(enc: &Node) -> Verdict {
    let has_type = matches!(enc.attr("type"), Some("pkmsg" | "msg" | "skmsg"));
    let has_bytes = matches!(enc.content, Content::Bytes(_));
    require(
        enc.attr("v") == Some("2") && has_type && has_bytes,
        "an <enc> needs version 2, a type and bytes",
    )
}
