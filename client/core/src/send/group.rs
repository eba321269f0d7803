//! A message to a group: one ciphertext for all, and our sender key for the devices that lack it.
//!
//! The key is replaced whenever a device that may hold it is no longer in the group, so whoever
//! leaves, or is removed while this device is offline, cannot read on.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message as _;
use serde::{Deserialize, Serialize};
use waxwing_cipher::{padding::pad, tokens::participant_hash};
use waxwing_signal::SenderKey;
use waxwing_store::Space;
use waxwing_whatsapp::{Message, SenderKeyDistributionMessage};
use waxwing_wire::{Jid, Node};
use zeroize::Zeroizing;

use super::{
    Draft,
    fan_out::{Copies, enc},
    reach::{Reach, reach},
};
use crate::{
    Addressing, Error, groups, keys::sessions, live::Live, people::addresses, table::Table,
};

const OWN_KEYS: Table<SenderKey> =
    Table::new(Space::SenderKey, "own/", SenderKey::to_bytes, |bytes| {
        SenderKey::from_bytes(bytes).ok()
    });
const HOLDERS: Table<Holders> = Table::json(Space::SenderKey, "holders/");

/// The devices to which our current key for a group was sent.
#[derive(Default, Serialize, Deserialize)]
struct Holders {
    /// Tells one key from the next.
    generation: u64,
    /// Whether the server is known to have taken each device's copy.
    devices: BTreeMap<Jid, bool>,
}

impl Holders {
    /// Whether the key is safe to go on with when these are the group's devices.
    fn are_among(&self, present: &BTreeSet<&Jid>) -> bool {
        self.devices.keys().all(|holder| present.contains(holder))
    }
}

/// Copies of the key that are on their way.
pub struct Handover {
    group: Jid,
    generation: u64,
    devices: Vec<Jid>,
}

impl Handover {
    pub fn confirm(self, live: &Live) {
        if !self.devices.is_empty() {
            HOLDERS.update(&live.journal, self.group.as_str(), |holders| {
                if holders.generation == self.generation {
                    holders.devices.extend(self.devices.into_iter().map(|device| (device, true)));
                }
            });
        }
    }
}

/// Our key for the group and who has it; a new one if the old is missing or no longer safe.
fn usable_key(live: &Live, group: &Jid, audience: &[Jid]) -> (SenderKey, Holders) {
    let holders = HOLDERS
        .get(&live.journal, group.as_str())
        .filter(|holders| holders.are_among(&audience.iter().collect()));
    OWN_KEYS.get(&live.journal, group.as_str()).zip(holders).unwrap_or_else(|| {
        (
            SenderKey::generate(&mut rand::rng()),
            Holders { generation: rand::random(), devices: BTreeMap::new() },
        )
    })
}

fn lacking(audience: &[Jid], holders: &Holders) -> Vec<Jid> {
    audience.iter().filter(|device| holders.devices.get(device) != Some(&true)).cloned().collect()
}

/// An encoded `Message` that holds only the key.
fn distribution(group: &Jid, key: &SenderKey) -> Zeroizing<Vec<u8>> {
    let distribution = SenderKeyDistributionMessage {
        group_id: Some(group.to_string()),
        axolotl_sender_key_distribution_message: Some(key.distribution().to_bytes()),
    };
    Zeroizing::new(
        Message {
            sender_key_distribution_message: Some(distribution.into()),
            ..Default::default()
        }
        .encode_to_vec(),
    )
}

/// Returns the stanza, and the epoch of the roster that it was made for.
pub(super) async fn seal(
    live: &Live,
    to: &Addressing,
    draft: &Draft<'_>,
) -> Result<(Node, u64, Handover), Error> {
    let group = &to.chat;
    let roster = groups::roster(live, group).await?;
    let members: Vec<_> = roster.members.keys().cloned().collect();
    let without_key = |audience: &[Jid]| lacking(audience, &usable_key(live, group, audience).1);
    let Reach { devices: audience, refusal } = reach(live, &members, false, without_key).await?;

    // Read again, since another send may have used the key while this one waited.
    let (mut key, mut holders) = usable_key(live, group, &audience);
    // Those who lack the key ask for the message again, but someone should be able to read it now.
    let can_read = |device: &Jid| {
        !live.me.is_owner(device)
            && (holders.devices.contains_key(device) || sessions::load(live, device).is_open())
    };
    if let Some(refusal) = refusal.filter(|_| !audience.iter().any(can_read)) {
        return Err(refusal);
    }
    let mut copies = Copies::default();
    copies.add(
        live,
        &lacking(&audience, &holders),
        &distribution(group, &key),
        &draft.label.without_media(),
    );
    let rng = &mut rand::rng();
    let ciphertext = key
        .encrypt(&pad(draft.plaintext.clone(), rng), rng)
        .map_err(|error| Error::Malformed(error.to_string()))?;
    let handed: Vec<_> = copies.sealed.iter().map(|(device, _)| device.clone()).collect();
    holders.devices.extend(handed.iter().map(|device| (device.clone(), false)));
    OWN_KEYS.put(&live.journal, group.as_str(), &key);
    HOLDERS.put(&live.journal, group.as_str(), &holders);

    let everyone = audience.iter().chain([live.me.named(roster.uses_lids)]);
    let stanza = draft
        .label
        .stanza(draft.id, group)
        .with("addressing_mode", if roster.uses_lids { "lid" } else { "pn" })
        .with(
            "phash",
            participant_hash(
                everyone.map(|device| (device.user(), device.device(), device.domain())),
            ),
        )
        .with_children(copies.addressed(live, Some(draft.label.mark(enc("skmsg", ciphertext)))))
        .with_children(draft.reporting(group, group))
        .with_children(draft.label.meta());
    Ok((
        stanza,
        roster.epoch,
        Handover { group: group.clone(), generation: holders.generation, devices: handed },
    ))
}

/// The key to put beside a message that `device`, spelled as in the roster, asked for again.
pub(super) fn distribution_for_retry(
    live: &Live,
    group: &Jid,
    device: Jid,
) -> Option<Zeroizing<Vec<u8>>> {
    let mut holders = HOLDERS.get(&live.journal, group.as_str())?;
    holders.devices.entry(device).or_insert(false);
    HOLDERS.put(&live.journal, group.as_str(), &holders);
    Some(distribution(group, &OWN_KEYS.get(&live.journal, group.as_str())?))
}

/// A person's old phone should not read on, and their new one has none of our keys.
pub fn forget_keys_held_by(live: &Live, user: &Jid) {
    let names = [Some(user.clone()), addresses::other_name(live, user)];
    for (group, holders) in HOLDERS.scan(&live.journal, "") {
        if names.iter().flatten().any(|phone| holders.devices.contains_key(phone)) {
            HOLDERS.delete(&live.journal, &group);
        }
    }
}
