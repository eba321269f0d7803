//! A person's phone number and LID, and which of them to use where.

use std::cell::RefCell;

use foldhash::HashMap;
use waxwing_store::{Event, Space};
use waxwing_wire::{Jid, Node, Server};

use super::tokens;
use crate::{AddressBy, account::USES_LIDS, keys::sessions, live::Live, stanza, table::Table};

const OTHER_NAME: Table<Jid> = Table::json(Space::Mapping, "");
const MOST_CACHED: usize = 16_384;
const HOSTED_DEVICE: u16 = 99;

/// Every stanza asks for a mapping or two, so recent answers are kept, absences included.
#[derive(Default)]
pub struct Cache(RefCell<HashMap<Jid, Option<Jid>>>);

impl Cache {
    fn keep(&self, user: Jid, other: Option<Jid>) {
        let mut cache = self.0.borrow_mut();
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        cache.insert(user, other);
    }
}

/// The person behind a device, also one that a business has hosted for it.
pub fn person(device: &Jid) -> Jid {
    match device.server() {
        Server::Hosted => Jid::pn(device.user()),
        Server::HostedLid => Jid::lid(device.user()),
        _ => device.bare(),
    }
}

/// Whether a provider runs this device for a business. Some come under a plain address.
pub fn is_hosted(device: &Jid) -> bool {
    matches!(device.server(), Server::Hosted | Server::HostedLid)
        || device.device() == HOSTED_DEVICE
}

/// The LID of a phone number, or the phone number of a LID.
pub fn other_name(live: &Live, jid: &Jid) -> Option<Jid> {
    let user = person(jid);
    if live.me.is_owner(&user) {
        return Some(live.me.named(user.is_pn()).bare());
    }
    if let Some(known) = live.addresses.0.borrow().get(&user) {
        return known.clone();
    }
    let other = OTHER_NAME.get(&live.journal, user.as_str());
    live.addresses.keep(user, other.clone());
    other
}

/// The person by LID or by phone number, if they are known that way.
pub fn preferring(live: &Live, jid: &Jid, lid: bool) -> Jid {
    let user = person(jid);
    let wants_other = if lid { user.is_pn() } else { user.is_lid() };
    wants_other.then(|| other_name(live, &user)).flatten().unwrap_or(user)
}

/// The name under which a person's records are kept.
pub fn canonical(live: &Live, jid: &Jid) -> Jid {
    preferring(live, jid, true)
}

pub fn same_person(live: &Live, a: &Jid, b: &Jid) -> bool {
    canonical(live, a) == canonical(live, b)
}

/// How a chat is named on the wire. The server refuses LIDs until the account has moved to them.
pub fn dialled(live: &Live, chat: &Jid) -> Jid {
    let by_lid = match live.shared.settings.get().address_by {
        AddressBy::Auto => USES_LIDS.get(&live.journal) == Some(true),
        chosen => chosen == AddressBy::Lid,
    };
    preferring(live, chat, by_lid)
}

/// Notes that two addresses, in either order, are one person's. Any other pair is ignored.
pub fn learn(live: &Live, a: &Jid, b: &Jid) {
    let (a, b) = (person(a), person(b));
    let (phone, lid) = if a.is_pn() { (a, b) } else { (b, a) };
    let is_pair =
        phone.is_pn() && lid.is_lid() && !phone.user().is_empty() && !lid.user().is_empty();
    if !is_pair
        || live.me.is_owner(&phone)
        || live.me.is_owner(&lid)
        || other_name(live, &phone).as_ref() == Some(&lid)
    {
        return;
    }
    // Or what is meant for the number's last holder would be dialled to its new one.
    if let Some(old) = other_name(live, &phone)
        && other_name(live, &old).as_ref() == Some(&phone)
    {
        OTHER_NAME.delete(&live.journal, old.as_str());
        live.addresses.keep(old, None);
    }
    for (user, other) in [(&phone, &lid), (&lid, &phone)] {
        OTHER_NAME.put(&live.journal, user.as_str(), other);
        live.addresses.keep(user.clone(), Some(other.clone()));
    }
    sessions::rename(&live.journal, &phone, &lid);
    tokens::rename(&live.journal, &phone, &lid);
    live.journal.record(Event::Mapping { phone, lid });
}

/// Learns from whichever of a node's attributes give `user` another name.
pub fn learn_from(live: &Live, user: &Jid, node: &Node, attributes: &[&str]) {
    for other in attributes.iter().filter_map(|name| stanza::address(node, name)) {
        learn(live, user, &other);
    }
}

/// Learns from the phone's records, which may be older than what the server has said since.
pub fn recall(live: &Live, phone: &str, lid: &str) {
    if let (Ok(phone), Ok(lid)) = (phone.parse::<Jid>(), lid.parse::<Jid>())
        && other_name(live, &phone).is_none()
    {
        learn(live, &phone, &lid);
    }
}
