//! Published keys as stanzas, and opening sessions from other devices' ones.

use waxwing_cipher::adv::{AdvError, DeviceIdentity};
use waxwing_signal::{Bundle, Identity, KEY_TYPE, PreKey, PublicKey, SessionRecord, SignedPreKey};
use waxwing_wire::{Jid, Node, StanzaError};

use super::{sessions, spread};
use crate::{
    Error,
    error::tolerate,
    live::Live,
    people,
    stanza::{self, leaf},
};

const DEVICES_PER_QUERY: usize = 500;
/// The server gives it for one device, or for the whole query that names one.
pub const DEVICE_IS_GONE: u16 = 406;

pub fn key_id(id: u32) -> [u8; 3] {
    let [_, bytes @ ..] = id.to_be_bytes();
    bytes
}

pub fn key_node(tag: &str, key: PreKey) -> Node {
    Node::new(tag).with_children([leaf("id", key_id(key.id)), leaf("value", key.key.as_bytes())])
}

pub fn signed_node(signed: &SignedPreKey) -> Node {
    key_node("skey", PreKey { id: signed.id, key: signed.key.public() })
        .with_child(leaf("signature", signed.signature))
}

pub fn registration_node(identity: &Identity) -> Node {
    leaf("registration", identity.registration_id.to_be_bytes())
}

pub fn identity_nodes(identity: &Identity) -> [Node; 2] {
    [leaf("type", [KEY_TYPE]), leaf("identity", identity.key.public().as_bytes())]
}

/// A device's keys as the server or a retry receipt gave them, not yet checked.
pub struct Offer {
    device: Jid,
    bundle: Bundle,
    credential: Option<Vec<u8>>,
}

impl Offer {
    /// `keys` holds the keys, and `owner` the registration id; a fetched bundle is both.
    pub fn parse(device: Jid, owner: &Node, keys: &Node) -> Result<Self, StanzaError> {
        let prekey = |node: &Node| -> Result<_, StanzaError> {
            let key = PublicKey::from_bytes(node.required_child("value")?.array()?);
            Ok(PreKey { id: node.required_child("id")?.number()?, key })
        };
        let signed = keys.required_child("skey")?;
        let bundle = Bundle {
            registration_id: owner.required_child("registration")?.number()?,
            identity: PublicKey::from_bytes(keys.required_child("identity")?.array()?),
            signed: prekey(signed)?,
            signature: signed.required_child("signature")?.array()?,
            one_time: keys.child("key").map(prekey).transpose()?,
        };
        Ok(Self {
            device,
            bundle,
            credential: keys.child("device-identity").map(|node| node.bytes().to_vec()),
        })
    }

    /// Whether the account's phone vouches for a companion, as far as that can be told.
    fn is_vouched_for(&self, phone_key: Option<PublicKey>) -> bool {
        let Some(credential) = self.credential.as_ref().filter(|_| self.device.device() != 0)
        else {
            return true;
        };
        matches!(
            DeviceIdentity::verify(credential, &self.bundle.identity, phone_key),
            Ok(_) | Err(AdvError::NoAccountKey)
        )
    }
}

/// Opens a new session with each device whose keys are good, and skips the others.
pub fn open_sessions(live: &Live, offers: Vec<Offer>) {
    // Phones first, because their identity keys vouch for the companions.
    let (phones, companions): (Vec<_>, Vec<_>) =
        offers.into_iter().partition(|offer| offer.device.device() == 0);
    for offers in [phones, companions] {
        let prepare = |offer: Offer| {
            let phone =
                (offer.credential.is_some()).then(|| sessions::load(live, &offer.device.bare()));
            let phone_key =
                phone.filter(SessionRecord::is_open).and_then(|phone| phone.remote_identity());
            let record = sessions::load(live, &offer.device);
            (offer, phone_key, record.remote_identity(), Some(record))
        };
        let mut work: Vec<_> = offers.into_iter().map(prepare).collect();
        let identity = &live.me.identity;
        spread(
            &mut work,
            |_| 1,
            |part| {
                for (offer, phone_key, _, record) in part {
                    record.take_if(|record| {
                        !offer.is_vouched_for(*phone_key)
                            || record.initiate(identity, &offer.bundle, &mut rand::rng()).is_err()
                    });
                }
            },
        );
        for (offer, _, identity_before, record) in work {
            let Some(record) = record else {
                tracing::warn!(device = ?offer.device, "skipped a device whose keys do not verify");
                continue;
            };
            sessions::save(live, &offer.device, &record);
            sessions::compare_identity(live, &offer.device, identity_before, &record, live.now());
        }
    }
}

/// Asks the server for the devices' keys. A device that has none is left out, and the list that
/// named it is dropped.
pub async fn fetch(live: &Live, devices: &[Jid]) -> Result<Vec<Offer>, Error> {
    let mut offers = Vec::new();
    for devices in devices.chunks(DEVICES_PER_QUERY) {
        let users = devices
            .iter()
            .map(|device| Node::new("user").with("jid", device).with("reason", "identity"));
        let query = stanza::get("encrypt").with_child(Node::new("key").with_children(users));
        let result = live.query(query).await.inspect_err(|error| {
            if matches!(error, Error::Refused { code: DEVICE_IS_GONE, .. }) {
                devices.iter().for_each(|device| people::devices::forget(live, device));
            }
        })?;
        let (refused, answers): (Vec<_>, Vec<_>) = (result.required_child("list")?)
            .children_named("user")
            .partition(|user| user.child("error").is_some());
        for device in refused.into_iter().filter_map(|user| stanza::address(user, "jid")) {
            people::devices::forget(live, &device);
        }
        let parse = |user: &Node| Offer::parse(user.jid("jid")?, user, user);
        offers.extend(
            answers.into_iter().filter_map(|user| tolerate("read a device's keys", parse(user))),
        );
    }
    Ok(offers)
}

/// Opens sessions with those of the devices that have none.
pub async fn ensure_sessions(live: &Live, devices: &[Jid]) -> Result<(), Error> {
    let lacks_session = |device: &Jid| !sessions::load(live, device).is_open();
    let lacking: Vec<_> = devices.iter().filter(|device| lacks_session(device)).cloned().collect();
    let mut offers = fetch(live, &lacking).await?;
    // A message from one of them may have opened a session in the meantime.
    offers.retain(|offer| lacks_session(&offer.device));
    open_sessions(live, offers);
    Ok(())
}
