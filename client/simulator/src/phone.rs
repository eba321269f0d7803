//! The devices that the simulator plays itself, each with real Signal state.
//!
//! Only what passes between a puppet and a client is encrypted; puppets have no need to tell each
//! other anything.

mod bot;
mod changes;
mod history;
mod peer;
mod receiving;
mod sending;

pub use bot::BotReply;
pub use changes::Change;
pub use sending::Original;

use std::collections::{HashMap, HashSet};

use rand::rngs::StdRng;
use waxwing_cipher::adv::DeviceIdentity;
use waxwing_signal::{
    Bundle, Identity, KeyPair, PreKey, Secret, SenderKey, SenderKeyRecord, SessionRecord,
    SignedPreKey,
};
use waxwing_wire::Jid;

use crate::Error;
use crate::people::{DeviceId, Published};
use crate::world::World;

pub struct Puppet {
    pub identity: Identity,
    signed: SignedPreKey,
    prekeys: HashMap<u32, KeyPair>,
    last_prekey: u32,
    sessions: HashMap<DeviceId, SessionRecord>,
    /// Its own key for each group, and the devices that have it.
    sender_keys: HashMap<Jid, (SenderKey, HashSet<DeviceId>)>,
    others_keys: HashMap<(Jid, DeviceId), SenderKeyRecord>,
    /// Digests of what it has decrypted, to tell a repeat from a key that was used twice.
    ciphertexts: HashSet<[u8; 32]>,
    /// How often it has asked for each message.
    retries: HashMap<String, u8>,
    /// It has lost sessions, so a message that does not decrypt is not the sender's fault.
    has_forgotten: bool,
}

impl Puppet {
    pub fn new_prekey(&mut self, rng: &mut StdRng) -> PreKey {
        let key = KeyPair::generate(rng);
        self.last_prekey += 1;
        self.prekeys.insert(self.last_prekey, key.clone());
        PreKey { id: self.last_prekey, key: key.public() }
    }

    pub fn retire_sender_key(&mut self, group: &Jid) {
        self.sender_keys.remove(group);
    }

    pub fn forget_sessions(&mut self) {
        self.sessions.clear();
        self.others_keys.clear();
        self.has_forgotten = true;
    }
}

impl World {
    /// Gives the device new keys. A companion's phone must already be there to vouch for it.
    pub fn install_puppet(&mut self, device: DeviceId) {
        let identity = Identity::generate(&mut self.rng);
        let signed = SignedPreKey::generate(1, &identity.key, &mut self.rng);
        let vouched = (device.index > 0).then(|| {
            let secret = Secret::random(&mut self.rng);
            let offer = self.vouch(device, &identity.key.public(), &secret);
            DeviceIdentity::accept(&offer, &secret, &identity.key, &mut self.rng)
                .expect("the phone's offer is good")
        });
        let published = Published {
            bundle: Bundle::new(&identity, &signed, None),
            one_time: Default::default(),
            identity: vouched.map(|identity| identity.to_bytes()),
        };
        self[device.person].devices.insert(device.index, published);
        let puppet = Puppet {
            identity,
            signed,
            prekeys: HashMap::new(),
            last_prekey: 0,
            sessions: HashMap::new(),
            sender_keys: HashMap::new(),
            others_keys: HashMap::new(),
            ciphertexts: HashSet::new(),
            retries: HashMap::new(),
            has_forgotten: self.puppets.contains_key(&device),
        };
        self.puppets.insert(device, puppet);
    }

    /// The puppet, with the random source that most of its work needs.
    pub fn puppet(&mut self, device: DeviceId) -> Result<(&mut Puppet, &mut StdRng), Error> {
        if !self.puppets.contains_key(&device) {
            return Err(Error::NotSimulated(self.address(device, false).to_string()));
        }
        Ok((self.puppets.get_mut(&device).expect("just checked"), &mut self.rng))
    }
}
