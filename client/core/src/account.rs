//! This device's identity, and what is remembered of the account even after its keys are gone.

use serde::{Deserialize, Serialize};
use waxwing_net::Endpoint;
use waxwing_signal::{Identity, KeyPair};
use waxwing_store::{Event, Space, StoreError, UnixTime, Value};
use waxwing_wire::Jid;

use crate::{
    Account, Connection, Halt, history,
    journal::Journal,
    send,
    shared::{Shared, now},
    table::{Slot, Table},
};

const ENDPOINT: Slot<Endpoint> = Slot::json(Space::Account, "endpoint");
/// The digits of the number that this archive belongs to.
pub const NUMBER: Slot<String> = Slot::json(Space::Account, "number");
/// A halt that a restart must respect, and when it began.
pub const HALT: Slot<(Halt, UnixTime)> = Slot::json(Space::Account, "halt");
pub const SYNCED: Slot<UnixTime> = Slot::json(Space::Account, "synced");

const ADDRESSES: Slot<Addresses> = Slot::json(Space::Device, "addresses");
const NOISE: Slot<KeyPair> = Slot(Table::new(
    Space::Device,
    "noise",
    |key| Value::new(key.to_bytes().to_vec()),
    |bytes| KeyPair::from_bytes(bytes).ok(),
));
const IDENTITY: Slot<Identity> =
    Slot(Table::new(Space::Device, "identity", Identity::to_bytes, |bytes| {
        Identity::from_bytes(bytes).ok()
    }));
const CREDENTIAL: Slot<Value> = Slot(Table::bytes(Space::Device, "credential"));
const PHONE_SEEN: Slot<UnixTime> = Slot::json(Space::Device, "phone-seen");
pub const PUSH_NAME: Slot<String> = Slot::json(Space::Device, "push-name");
/// Whether the account's direct chats are addressed by LID.
pub const USES_LIDS: Slot<bool> = Slot::json(Space::Device, "uses-lids");

/// This device under both of its names.
#[derive(Serialize, Deserialize)]
pub struct Addresses {
    pub phone: Jid,
    pub lid: Jid,
    pub linked_at: UnixTime,
}

pub struct Device {
    pub address: Addresses,
    pub endpoint: Endpoint,
    /// The login credential.
    pub noise: KeyPair,
    pub identity: Identity,
    /// The phone's signed statement that `identity` belongs to the account.
    pub credential: Value,
}

impl Device {
    pub fn save(&self, journal: &Journal) {
        ADDRESSES.set(journal, &self.address);
        ENDPOINT.set(journal, &self.endpoint);
        NUMBER.set(journal, &self.address.phone.user().to_owned());
        NOISE.set(journal, &self.noise);
        IDENTITY.set(journal, &self.identity);
        CREDENTIAL.set(journal, &self.credential);
    }

    fn load(journal: &Journal) -> Option<Self> {
        Some(Self {
            address: ADDRESSES.get(journal)?,
            endpoint: ENDPOINT.get(journal)?,
            noise: NOISE.get(journal)?,
            identity: IDENTITY.get(journal)?,
            credential: CREDENTIAL.get(journal)?,
        })
    }

    /// Whether `jid` is one of the owner's devices.
    pub fn is_owner(&self, jid: &Jid) -> bool {
        jid.same_user(&self.address.phone) || jid.same_user(&self.address.lid)
    }

    pub fn is_this(&self, jid: &Jid) -> bool {
        *jid == self.address.phone || *jid == self.address.lid
    }

    /// This device in the namespace of LIDs, or of phone numbers.
    pub fn named(&self, by_lid: bool) -> &Jid {
        if by_lid { &self.address.lid } else { &self.address.phone }
    }
}

fn has_keys(journal: &Journal) -> bool {
    !journal.scan(Space::Device, "").is_empty()
}

/// Publishes what is stored as the state, and returns the device if it can log in.
pub fn restore(shared: &Shared, journal: &Journal) -> Result<Option<Device>, StoreError> {
    let device = Device::load(journal);
    let connection = match (HALT.get(journal), &device) {
        (Some((cause, since)), _) => Connection::Stopped { cause, since },
        (None, Some(_)) => Connection::Connecting,
        (None, None) if has_keys(journal) => {
            Connection::Stopped { cause: Halt::DamagedKeys, since: now() }
        }
        (None, None) => Connection::Unlinked,
    };
    let account = device.as_ref().map(|Device { address, .. }| Account {
        phone: address.phone.bare(),
        lid: address.lid.bare(),
        device: address.phone.device(),
        push_name: PUSH_NAME.get(journal),
        linked_at: address.linked_at,
    });
    let (endpoint, synced, phone_seen) =
        (ENDPOINT.get(journal), SYNCED.get(journal), PHONE_SEEN.get(journal));
    let history = history::progress(journal);
    let notes = send::notes::unconfirmed(journal);
    journal.commit()?;

    *shared.endpoint.lock() = endpoint;
    shared.publish(|state| {
        if account.is_none() {
            state.stale_collections.clear();
        }
        state.phone_last_seen = phone_seen.max(state.phone_last_seen).filter(|_| account.is_some());
        state.last_synced = synced.max(state.last_synced);
        state.connection = connection.clone();
        state.account = account.clone();
        state.history = history;
        state.unconfirmed_notes.clone_from(&notes);
    });
    Ok(device)
}

/// Stages the times that are kept in memory between commits.
pub fn save_times(shared: &Shared, journal: &Journal) {
    let state = shared.state.get();
    if let Some(time) = state.last_synced.filter(|time| SYNCED.get(journal) != Some(*time)) {
        SYNCED.set(journal, &time);
        journal.record(Event::Synced { time });
    }
    if let Some(time) = state.phone_last_seen.filter(|time| PHONE_SEEN.get(journal) != Some(*time))
    {
        PHONE_SEEN.set(journal, &time);
    }
}

/// Erases the keys and everything that depends on them. `cause` is `None` if the owner asked.
pub fn erase_keys(
    shared: &Shared,
    journal: &Journal,
    cause: Option<Halt>,
) -> Result<(), StoreError> {
    let time = now();
    if has_keys(journal) {
        journal.clear(&Space::OF_LINK);
        journal.record(Event::Unlinked { time });
    }
    match cause {
        Some(cause) => HALT.set(journal, &(cause, time)),
        None => HALT.clear(journal),
    }
    journal.commit()?;
    restore(shared, journal).map(drop)
}
