//! Looking people up, and telling clients when someone's devices or keys change.

use waxwing_cipher::adv::sign_key_indexes;
use waxwing_signal::KeyPair;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node};

use super::leaf;
use crate::error::{Verdict, require};
use crate::people::{DeviceId, PersonId};
use crate::world::{World, now};

impl World {
    pub fn account_key(&self, person: PersonId) -> KeyPair {
        self.puppets[&person.phone()].identity.key.clone()
    }

    /// Names the account's current phone in what that phone signs.
    pub(super) fn raw_id(&self, person: PersonId) -> u32 {
        self.puppets[&person.phone()].identity.registration_id
    }

    pub(super) fn handle_usync(&mut self, usync: &Node) -> Verdict<Node> {
        require(
            usync.attr("sid").is_some() && usync.attr("context").is_some(),
            "usync needs a sid and a context",
        )?;
        let wanted = usync.required_child("query")?.children();
        let mut list = Node::new("list");
        for user in usync.required_child("list")?.children_named("user") {
            let number = user.child("contact").map(Node::text).transpose()?;
            let jid = match number.and_then(|number| number.split('@').next()) {
                Some(number) if !number.is_empty() => {
                    Jid::pn(&crate::people::digits(number).unwrap_or_default())
                }
                _ => user.jid("jid")?,
            };
            let person = self.device_at(&jid).map(|device| device.person);
            // The answer names the address that the server knows, which an alias is not.
            let jid = person.map_or(jid.clone(), |person| self[person].name(jid.is_lid()).clone());
            let facts = wanted.iter().filter_map(|fact| self.fact(&fact.tag, person, number));
            let facts: Vec<_> = facts.collect();
            list.push(Node::new("user").with("jid", jid).with_children(facts));
        }
        let result =
            Node::new("result").with_children(wanted.iter().map(|fact| Node::new(&fact.tag)));
        Ok(Node { attrs: usync.attrs.clone(), ..Node::new("usync") }.with_children([result, list]))
    }

    fn fact(&mut self, tag: &str, person: Option<PersonId>, number: Option<&str>) -> Option<Node> {
        match (tag, person) {
            ("contact", _) => Some(
                leaf(tag, number.unwrap_or_default())
                    .with("type", if person.is_some() { "in" } else { "out" }),
            ),
            ("lid", Some(person)) => Some(Node::new(tag).with("val", &self[person].lid)),
            ("devices", Some(person)) => {
                let listed = self[person].devices.keys().chain(&self[person].stale_devices);
                let devices = listed.map(|&index| {
                    Node::new("device")
                        .with("id", index)
                        .with_optional("key-index", (index > 0).then_some(index))
                });
                let list = Node::new("device-list").with_children(devices);
                Some(Node::new(tag).with_children([list, self.key_index_list(person)]))
            }
            _ => None,
        }
    }

    fn key_index_list(&mut self, person: PersonId) -> Node {
        let list = wa::AdvKeyIndexList {
            raw_id: Some(self.raw_id(person)),
            timestamp: Some(now().unsigned_abs()),
            current_index: Some(self[person].last_device.into()),
            valid_indexes: self[person].devices.keys().map(|&index| index.into()).collect(),
            account_type: None,
        };
        leaf("key-index-list", sign_key_indexes(&self.account_key(person), &list, &mut self.rng))
            .with("ts", now())
    }

    /// Tells every client that a device was added or removed.
    pub fn announce_device(&mut self, device: DeviceId, change: &str) {
        let entry = |world: &Self, it: DeviceId| {
            Node::new("device").with("jid", world.address(it, false)).with("key-index", it.index)
        };
        for client in Vec::from_iter(self.clients.keys().copied()) {
            let (pn, list) = (self[device.person].pn.clone(), self.key_index_list(device.person));
            let notification = if client.person == device.person {
                let devices = Node::new("devices")
                    .with_children(self.devices_of(device.person).map(|it| entry(self, it)));
                self.notification(&pn, "account_sync").with_child(devices.with_child(list))
            } else {
                let change = Node::new(change).with_children([entry(self, device), list]);
                self.notification(&pn, "devices")
                    .with("lid", &self[device.person].lid)
                    .with_child(change)
            };
            self.enqueue(client, notification);
        }
    }

    /// A new phone: new keys, no sessions and no companions.
    pub fn reinstall(&mut self, person: PersonId) {
        for companion in Vec::from_iter(self.devices_of(person).skip(1)) {
            self.remove_device(companion);
        }
        self.install_puppet(person.phone());
        let pn = self[person].pn.clone();
        for client in Vec::from_iter(self.clients.keys().copied()) {
            let notification = self.notification(&pn, "encrypt").with_child(Node::new("identity"));
            self.enqueue(client, notification);
        }
    }

    pub fn give_token(&mut self, from: PersonId, to: PersonId) {
        let token = leaf("token", self[from].token.clone())
            .with("type", "trusted_contact")
            .with("t", now());
        let (pn, lid) = (self[from].pn.clone(), self[from].lid.clone());
        let notification = self.notification(&pn, "privacy_token").with("sender_lid", lid);
        self.enqueue_for_all(to, &notification.with_child(Node::new("tokens").with_child(token)));
    }
}
