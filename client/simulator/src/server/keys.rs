//! The prekey service: uploads, counts, digests and bundles.

use sha1::{Digest, Sha1};
use waxwing_signal::{Bundle, KEY_TYPE, PreKey, PublicKey};
use waxwing_wire::{Jid, Node};

use super::{error, leaf};
use crate::error::{Objection, Verdict, require, violation};
use crate::people::{DeviceId, Published};
use crate::world::{World, now};

/// A client that is down to fewer one-time keys is asked for more.
const LOW_WATER: usize = 5;

impl World {
    pub(super) fn handle_key_query(
        &mut self,
        device: DeviceId,
        query: &Node,
    ) -> Verdict<Option<Node>> {
        if let Some(wanted) = query.child("key") {
            return self.hand_out_keys(wanted).map(Some);
        }
        let published =
            self[device.person].devices.get_mut(&device.index).ok_or(Objection::Code(401))?;
        match query.children().first().map(|child| child.tag.as_str()) {
            Some("count") => Ok(Some(Node::new("count").with("value", published.one_time.len()))),
            Some("digest") => Ok(Some(digest(published))),
            Some("rotate") => {
                let (signed, signature) = read_signed_key(query.required_child("rotate")?)?;
                let bundle = Bundle { signed, signature, ..published.bundle.clone() };
                require(bundle.is_signed(), "the signed prekey's signature must verify")?;
                published.bundle = bundle;
                Ok(None)
            }
            _ => upload(published, query).map(|()| None),
        }
    }

    fn hand_out_keys(&mut self, wanted: &Node) -> Verdict<Node> {
        let users = wanted.children_named("user").map(|user| user.jid("jid"));
        let users = users.collect::<Result<Vec<_>, _>>()?;
        let mut names_stale = false;
        for device in Vec::from_iter(users.iter().filter_map(|jid| self.device_at(jid))) {
            names_stale |= self[device.person].stale_devices.remove(&device.index);
        }
        if names_stale && self.settings.refuses_whole_key_request {
            return Err(Objection::Code(406));
        }
        Ok(Node::new("list").with_children(users.iter().map(|jid| self.bundle_for(jid))))
    }

    /// A device's keys, with a one-time key that nobody else will get.
    pub fn take_bundle(&mut self, device: DeviceId) -> Option<Bundle> {
        let fresh = self.puppets.get_mut(&device).map(|puppet| puppet.new_prekey(&mut self.rng));
        let published = self[device.person].devices.get_mut(&device.index)?;
        let uploaded = published.one_time.pop_front();
        let bundle = Bundle { one_time: fresh.or(uploaded), ..published.bundle.clone() };
        if uploaded.is_some() && published.one_time.len() == LOW_WATER - 1 {
            let count = Node::new("count").with("value", LOW_WATER - 1);
            let notification = self.notification(&Jid::whatsapp(), "encrypt").with_child(count);
            self.enqueue(device, notification);
        }
        Some(bundle)
    }

    fn bundle_for(&mut self, jid: &Jid) -> Node {
        let user = Node::new("user").with("jid", jid);
        match self.device_at(jid).and_then(|device| self.key_nodes(device)) {
            Some(keys) => user.with("t", now()).with_children(keys),
            None => user.with_child(error(406)),
        }
    }

    /// `<registration>` and then the keys, as bundles and retry receipts list them.
    pub fn key_nodes(&mut self, device: DeviceId) -> Option<Vec<Node>> {
        let mut bundle = self.take_bundle(device)?;
        bundle.signature[0] ^= u8::from(self.settings.damages_prekey_signatures);
        let mut nodes = Vec::from(lasting_keys(&bundle));
        nodes.extend(bundle.one_time.map(|key| key_node("key", key)));
        nodes
            .extend(self.published(device)?.identity.clone().map(|it| leaf("device-identity", it)));
        Some(nodes)
    }
}

fn upload(published: &mut Published, query: &Node) -> Verdict {
    let bundle = read_bundle(query, query)?;
    let is_same_device = (bundle.identity, bundle.registration_id)
        == (published.bundle.identity, published.bundle.registration_id);
    require(is_same_device, "an upload must name the registered identity")?;
    for key in query.required_child("list")?.children() {
        let key = read_key(key)?;
        let earlier = published.one_time.iter().find(|earlier| earlier.id == key.id);
        require(earlier.is_none_or(|earlier| *earlier == key), "a prekey's id must not be reused")?;
        if earlier.is_none() {
            published.one_time.push_back(key);
        }
    }
    published.bundle = bundle;
    Ok(())
}

fn digest(published: &Published) -> Node {
    let Published { bundle, one_time, .. } = published;
    let mut hash = Sha1::new();
    [&bundle.identity.as_bytes()[..], bundle.signed.key.as_bytes(), &bundle.signature]
        .iter()
        .for_each(|part| hash.update(part));
    one_time.iter().for_each(|prekey| hash.update(prekey.key.as_bytes()));
    Node::new("digest")
        .with_children(lasting_keys(bundle))
        .with_child(
            Node::new("list").with_children(one_time.iter().map(|prekey| id_node(prekey.id))),
        )
        .with_child(leaf("hash", hash.finalize().to_vec()))
}

fn lasting_keys(bundle: &Bundle) -> [Node; 4] {
    [
        leaf("registration", bundle.registration_id.to_be_bytes()),
        leaf("type", [KEY_TYPE]),
        leaf("identity", bundle.identity.as_bytes()),
        key_node("skey", bundle.signed).with_child(leaf("signature", bundle.signature)),
    ]
}

fn id_node(id: u32) -> Node {
    leaf("id", &id.to_be_bytes()[1..])
}

fn key_node(tag: &str, prekey: PreKey) -> Node {
    Node::new(tag).with_children([id_node(prekey.id), leaf("value", prekey.key.as_bytes())])
}

fn read_key(node: &Node) -> Verdict<PreKey> {
    let [a, b, c] = node.required_child("id")?.array()?;
    let key = PublicKey::from_bytes(node.required_child("value")?.array()?);
    Ok(PreKey { id: u32::from_be_bytes([0, a, b, c]), key })
}

fn read_signed_key(parent: &Node) -> Verdict<(PreKey, [u8; 64])> {
    let node = parent.required_child("skey")?;
    Ok((read_key(node)?, node.required_child("signature")?.array()?))
}

/// Reads and checks keys whose `<registration>` is a child of `stanza`.
pub fn read_bundle(stanza: &Node, keys: &Node) -> Verdict<Bundle> {
    require(keys.required_child("type")?.bytes() == [KEY_TYPE], "the key type must be 5")?;
    let (signed, signature) = read_signed_key(keys)?;
    let bundle = Bundle {
        registration_id: u32::from_be_bytes(stanza.required_child("registration")?.array()?),
        identity: PublicKey::from_bytes(keys.required_child("identity")?.array()?),
        signed,
        signature,
        one_time: keys.child("key").map(read_key).transpose()?,
    };
    if bundle.is_signed() {
        Ok(bundle)
    } else {
        Err(violation("the signed prekey's signature must verify"))
    }
}
