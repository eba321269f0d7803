//! Everything that the simulated server and phones know, behind one lock and free of I/O.
//!
//! A device is either a *client*, which connects over the socket, or a *puppet*, which the
//! simulator plays itself. `server/` is what clients talk to; `phone/` is what puppets do.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};
use waxwing_wire::{Jid, Node};

use crate::agenda::Agenda;
use crate::observed::{Login, Received, Stanza};
use crate::people::{DeviceId, Person, PersonId};
use crate::phone::{Original, Puppet};
use crate::server::{Channel, Client, Group, HostedFile, Link, LinkId};
use crate::{Sent, Settings};

pub struct World {
    pub settings: Settings,
    pub rng: StdRng,
    pub media_host: String,
    pub agenda: Agenda,

    pub people: Vec<Person>,
    /// Both names of each person.
    pub directory: HashMap<Jid, PersonId>,
    pub groups: BTreeMap<Jid, Group>,
    pub channels: BTreeMap<Jid, Channel>,
    pub puppets: HashMap<DeviceId, Puppet>,
    pub clients: BTreeMap<DeviceId, Client>,
    pub links: BTreeMap<LinkId, Link>,
    pub files: BTreeMap<String, HostedFile>,

    /// What puppets have sent, by author and id, kept for quoting and sending again.
    pub originals: HashMap<(PersonId, String), Original>,
    pub held: Vec<(DeviceId, Node)>,
    /// Messages by the names that scripts gave them.
    pub references: HashMap<String, Sent>,

    pub connections: usize,
    pub logins: Vec<Login>,
    pub transcript: Vec<Stanza>,
    pub received: Vec<Received>,
    pub violations: Vec<String>,
    pub last_message_arrival: Option<Instant>,
    last_millisecond: i64,
}

impl World {
    pub fn new(settings: Settings, media_host: String) -> Self {
        Self {
            rng: StdRng::seed_from_u64(settings.seed),
            settings,
            media_host,
            agenda: Agenda::default(),
            people: Vec::new(),
            directory: HashMap::new(),
            groups: BTreeMap::new(),
            channels: BTreeMap::new(),
            puppets: HashMap::new(),
            clients: BTreeMap::new(),
            links: BTreeMap::new(),
            files: BTreeMap::new(),
            originals: HashMap::new(),
            held: Vec::new(),
            references: HashMap::new(),
            connections: 0,
            logins: Vec::new(),
            transcript: Vec::new(),
            received: Vec::new(),
            violations: Vec::new(),
            last_message_arrival: None,
            last_millisecond: 0,
        }
    }

    pub fn new_id(&mut self) -> String {
        format!("3A{:018X}", self.rng.random::<u128>() >> 56)
    }

    pub fn random_bytes<const N: usize>(&mut self) -> Vec<u8> {
        self.rng.random::<[u8; N]>().to_vec()
    }

    /// Never the same twice, so that of two quick edits the later one wins.
    pub fn next_millisecond(&mut self) -> i64 {
        self.last_millisecond =
            jiff::Timestamp::now().as_millisecond().max(self.last_millisecond + 1);
        self.last_millisecond
    }
}

/// Unix seconds.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Looks random but is the same in every run, so that one archive can outlive several simulators.
pub fn lasting_number(name: &str) -> u64 {
    Sha256::digest(name).iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
