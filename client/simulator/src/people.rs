//! The people on the simulated service, their two names and their devices.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::{Index, IndexMut};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use waxwing_signal::{Bundle, PreKey};
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node, Server};

use crate::Error;
use crate::server::AppState;
use crate::webauthn::Passkey;
use crate::world::{World, lasting_number};

/// Above any number that a companion is given here.
const STALE_DEVICE: u16 = 90;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PersonId(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId {
    pub person: PersonId,
    pub index: u16,
}

impl PersonId {
    pub fn device(self, index: u16) -> DeviceId {
        DeviceId { person: self, index }
    }

    pub fn phone(self) -> DeviceId {
        self.device(0)
    }
}

/// Where a message goes, from its sender's point of view.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Chat {
    Direct(PersonId),
    Group(Jid),
    /// The status feed or a broadcast list, and the account that hears it.
    Broadcast(Jid, PersonId),
    /// The sender's own other devices.
    Peer,
}

/// Which of a person's names their stanzas come from, and whether they also carry the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Addressing {
    #[default]
    Number,
    NumberOnly,
    Lid,
    LidOnly,
}

impl Addressing {
    pub(crate) fn is_lid(self) -> bool {
        matches!(self, Self::Lid | Self::LidOnly)
    }
}

pub struct Person {
    pub pn: Jid,
    pub lid: Jid,
    pub push_name: Option<String>,
    pub addressing: Addressing,
    pub devices: BTreeMap<u16, Published>,
    pub last_device: u16,
    /// Companions that are gone, but listed until someone has asked for their keys.
    pub stale_devices: BTreeSet<u16>,
    /// Made when it is first needed.
    pub passkey: Option<Passkey>,
    /// Pairing codes asked for since a client was last linked.
    pub codes_asked: u32,
    /// When its clients asked for a group's details, within the last minute.
    pub group_queries: VecDeque<Instant>,
    /// The privacy token that this person hands out.
    pub token: Vec<u8>,
    pub blocked: BTreeSet<PersonId>,
    pub app_state: AppState,
    /// What each newly linked client is sent.
    pub history: Vec<wa::HistorySync>,
    /// What the phone gives out on demand, by chat and oldest first.
    pub older_history: BTreeMap<Jid, Vec<wa::WebMessageInfo>>,
}

/// The keys that the server holds for a device.
pub struct Published {
    pub bundle: Bundle,
    pub one_time: VecDeque<PreKey>,
    /// A companion's signed identity.
    pub identity: Option<Vec<u8>>,
}

impl Person {
    pub fn name(&self, by_lid: bool) -> &Jid {
        if by_lid { &self.lid } else { &self.pn }
    }

    pub fn number(&self) -> String {
        format!("+{}", self.pn.user())
    }

    /// Adds the name that `by_lid` did not choose, as `PREFIX_pn` or `PREFIX_lid`.
    pub fn add_other_name(&self, node: &mut Node, prefix: &str, by_lid: bool) {
        match (by_lid, self.addressing) {
            (true, Addressing::LidOnly) | (false, Addressing::NumberOnly) => {}
            (true, _) => node.set(&format!("{prefix}_pn"), &self.pn),
            (false, _) => node.set(&format!("{prefix}_lid"), &self.lid),
        }
    }
}

impl Index<PersonId> for World {
    type Output = Person;

    fn index(&self, id: PersonId) -> &Person {
        &self.people[id.0]
    }
}

impl IndexMut<PersonId> for World {
    fn index_mut(&mut self, id: PersonId) -> &mut Person {
        &mut self.people[id.0]
    }
}

/// The digits of a number as people write it.
pub fn digits(number: &str) -> Result<String, Error> {
    let is_decoration = |c: &char| c.is_whitespace() || "()-.".contains(*c);
    let plain: String = number.chars().filter(|c| !is_decoration(c)).collect();
    let digits = plain.strip_prefix('+').unwrap_or(&plain);
    let is_number = digits.bytes().all(|byte| byte.is_ascii_digit()) && !digits.starts_with('0');
    if is_number && (7..=15).contains(&digits.len()) {
        Ok(digits.to_owned())
    } else {
        Err(Error::NotANumber(number.to_owned()))
    }
}

impl World {
    /// The person with this number, who joins the service if they are new.
    pub fn person(&mut self, digits: &str) -> PersonId {
        let pn = Jid::pn(digits);
        if let Some(&known) = self.directory.get(&pn) {
            return known;
        }
        let id = PersonId(self.people.len());
        let lid_of =
            |seed: &str| Jid::lid(&format!("1{:014}", lasting_number(seed) % 10_u64.pow(14)));
        let mut lid = lid_of(digits);
        // An earlier holder of the number keeps theirs.
        while self.directory.contains_key(&lid) {
            lid = lid_of(lid.user());
        }
        self.directory.extend([(pn.clone(), id), (lid.clone(), id)]);
        let person = Person {
            pn,
            lid,
            push_name: None,
            addressing: Addressing::default(),
            devices: BTreeMap::new(),
            last_device: 0,
            stale_devices: self
                .settings
                .lists_stale_devices
                .then_some(STALE_DEVICE)
                .into_iter()
                .collect(),
            passkey: None,
            codes_asked: 0,
            group_queries: VecDeque::new(),
            token: self.random_bytes::<11>(),
            blocked: BTreeSet::new(),
            app_state: AppState::new(&mut self.rng),
            history: Vec::new(),
            older_history: BTreeMap::new(),
        };
        self.people.push(person);
        self.install_puppet(id.phone());
        id
    }

    /// A new account registers the person's number. They stay known by their LID alone.
    pub fn pass_number_on(&mut self, person: PersonId) {
        let number = self[person].pn.clone();
        self[person].addressing = Addressing::LidOnly;
        self.directory.remove(&number);
        self.person(number.user());
    }

    /// Reads `me`, a number or a known address; the first two may end in `:DEVICE`.
    pub fn named_device(&mut self, owner: PersonId, who: &str) -> Result<DeviceId, Error> {
        if let Some(known) = who.parse().ok().and_then(|jid| self.device_at(&jid)) {
            return Ok(known);
        }
        let (person, index) = who.split_once(':').unwrap_or((who, "0"));
        let index = index.parse().map_err(|_| Error::NotANumber(who.to_owned()))?;
        Ok(if person == "me" { owner } else { self.person(&digits(person)?) }.device(index))
    }

    pub fn named_person(&mut self, owner: PersonId, who: &str) -> Result<PersonId, Error> {
        Ok(self.named_device(owner, who)?.person)
    }

    /// Reads a broadcast address, a person, or else a group's subject or address.
    pub fn named_chat(&mut self, owner: PersonId, name: &str) -> Result<Chat, Error> {
        match name.parse::<Jid>() {
            Ok(list) if list.server() == Server::Broadcast => Ok(Chat::Broadcast(list, owner)),
            _ => (self.named_person(owner, name).map(Chat::Direct))
                .or_else(|_| self.named_group(name).map(Chat::Group)),
        }
    }

    /// The device that an address names under either name, whether or not it still exists.
    pub fn device_at(&self, jid: &Jid) -> Option<DeviceId> {
        Some(self.directory.get(&jid.bare())?.device(jid.device()))
    }

    pub fn address(&self, device: DeviceId, by_lid: bool) -> Jid {
        self[device.person].name(by_lid).with_device(device.index)
    }

    pub fn published(&self, device: DeviceId) -> Option<&Published> {
        self[device.person].devices.get(&device.index)
    }

    pub fn devices_of(&self, person: PersonId) -> impl Iterator<Item = DeviceId> + '_ {
        self[person].devices.keys().map(move |&index| person.device(index))
    }

    pub fn clients_of(&self, person: PersonId) -> Vec<DeviceId> {
        self.clients.range(person.phone()..=person.device(u16::MAX)).map(|(id, _)| *id).collect()
    }

    /// Whether a message from `author` to `chat` is meant for `reader`'s devices.
    pub fn is_audience(&self, reader: PersonId, author: PersonId, chat: &Chat) -> bool {
        match chat {
            Chat::Direct(other) | Chat::Broadcast(_, other) => [author, *other].contains(&reader),
            Chat::Group(id) => self.groups[id].members.contains_key(&reader),
            Chat::Peer => reader == author,
        }
    }

    /// Whether `reader` sees people by LID in what `author` sends to `chat`.
    pub fn shows_lids(&self, reader: PersonId, author: PersonId, chat: &Chat) -> bool {
        match chat {
            Chat::Group(id) => self.groups[id].by_lid,
            Chat::Direct(other) if reader == author => self[*other].addressing.is_lid(),
            _ => self[author].addressing.is_lid(),
        }
    }

    /// The chat's address as its sender would write it.
    pub fn chat_address(&self, author: PersonId, chat: &Chat, by_lid: bool) -> Jid {
        match chat {
            Chat::Direct(other) => self[*other].name(by_lid).clone(),
            Chat::Group(id) | Chat::Broadcast(id, _) => id.clone(),
            Chat::Peer => self[author].name(by_lid).clone(),
        }
    }
}
