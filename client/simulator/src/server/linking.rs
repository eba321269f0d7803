//! Linking a new client, from its registration and QR code to the phone's vouching for it.

use std::time::{Duration, Instant};

use base64::prelude::*;
use md5::{Digest, Md5};
use prost::Message as _;
use waxwing_cipher::adv::{self, DeviceIdentity};
use waxwing_signal::{Bundle, KEY_TYPE, PreKey, PublicKey, Secret};
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node};

use super::pairing_code::{CODE_TAG, CodeRequest};
use super::passkey::PasskeyStep;
use super::{Client, LinkId, leaf};
use crate::Error;
use crate::error::{Verdict, require, violation};
use crate::people::{DeviceId, PersonId, Published};
use crate::world::{World, now};

const QR_PREFIX: &str = "https://wa.me/settings/linked_devices#";
/// How long the first QR code lasts, and each later one.
const QR_SECONDS: (u64, u64) = (60, 20);
/// For the time between scanning and the server's hearing of it.
const QR_GRACE_SECONDS: u64 = 5;

pub struct Registration {
    pub noise_key: PublicKey,
    pub bundle: Bundle,
    pub properties: wa::DeviceProps,
    began: Instant,
    refs: Vec<String>,
    /// The secret of a QR code whose scan failed.
    retired_secret: Option<Secret>,
    pub code: Option<CodeRequest>,
    pub passkey: Option<PasskeyStep>,
    /// The id of `pair-success`, and the device that it offers.
    offer: Option<(String, DeviceId)>,
}

impl World {
    pub(super) fn register(
        &mut self,
        link: LinkId,
        noise_key: PublicKey,
        keys: &wa::DevicePairingRegistrationData,
        version: wa::AppVersion,
    ) -> Verdict {
        let bundle = registered_bundle(keys)
            .ok_or_else(|| violation("a registration key has the wrong length"))?;
        require(keys.e_keytype() == [KEY_TYPE], "the key type must be 5")?;
        require(bundle.is_signed(), "the signed prekey's signature must verify")?;
        let dotted =
            format!("{}.{}.{}", version.primary(), version.secondary(), version.tertiary());
        require(
            keys.build_hash() == &Md5::digest(dotted)[..],
            "the build hash must be the version's MD5",
        )?;
        let properties = wa::DeviceProps::decode(keys.device_props()).unwrap_or_default();
        require(properties.os.is_some(), "the device must describe itself")?;

        let refs: Vec<_> = (0..6)
            .map(|_| format!("2@{}", BASE64_STANDARD.encode(self.random_bytes::<48>())))
            .collect();
        let offer =
            Node::new("pair-device").with_children(refs.iter().map(|it| leaf("ref", it.as_str())));
        let request = self.linking_request().with_child(offer);
        self.send(link, request);
        let registration = Registration {
            noise_key,
            bundle,
            properties,
            began: Instant::now(),
            refs,
            retired_secret: None,
            code: None,
            passkey: None,
            offer: None,
        };
        self.links.entry(link).and_modify(|link| link.registration = Some(registration));
        self.after(Duration::from_secs(self.settings.linking_seconds), move |world| {
            if world.registration(link).is_ok_and(|it| it.passkey.is_none()) {
                world.links.remove(&link);
            }
        });
        Ok(())
    }

    pub(super) fn registration(&mut self, link: LinkId) -> Verdict<&mut Registration> {
        let registration = self.links.get_mut(&link).and_then(|link| link.registration.as_mut());
        registration.ok_or_else(|| violation("the client is neither registering nor logged in"))
    }

    /// The newest waiting registration for which `pick` has something.
    pub(super) fn waiting<T>(
        &self,
        pick: impl Fn(&Registration) -> Option<T>,
    ) -> Result<(LinkId, T), Error> {
        let mut open = self.links.iter().rev().filter(|(_, link)| link.is_listening());
        open.find_map(|(id, link)| Some((*id, pick(link.registration.as_ref()?)?)))
            .ok_or(Error::NobodyLinking)
    }

    pub(super) fn handle_while_linking(&mut self, link: LinkId, node: &Node) -> Verdict {
        match (node.tag.as_str(), node.attr("type"), node.attr("xmlns")) {
            ("iq", Some("result" | "error"), _) => self.take_countersignature(link, node),
            ("iq", _, Some("w:p")) => self.answer(link, node, |_| Ok(None)),
            ("iq", _, Some("md")) => self.answer(link, node, |world| match node.child(CODE_TAG) {
                Some(step) => world.take_code_step(link, step),
                None => world.take_passkey_step(link, node),
            }),
            ("ack" | "ib" | "presence" | "xmlstreamend", ..) => Ok(()),
            _ => Err(violation("this needs a login")),
        }
    }

    pub fn scan_qr(&mut self, person: PersonId, text: &str) -> Result<(), Error> {
        let fields: Vec<_> = text.trim().trim_start_matches(QR_PREFIX).split(',').collect();
        let [reference, noise_key, identity, secret, client_type] = fields[..] else {
            return Err(Error::refused("a QR code has five fields"));
        };
        let key = |text| BASE64_STANDARD.decode(text).unwrap_or_default();
        let (link, (has_its_keys, has_expired)) = self.waiting(|it| {
            let has_its_keys = key(noise_key) == it.noise_key.as_bytes()
                && key(identity) == it.bundle.identity.as_bytes();
            let (_, place) = it.refs.iter().zip(0..).find(|(issued, _)| *issued == reference)?;
            let life = QR_SECONDS.0 + place * QR_SECONDS.1 + QR_GRACE_SECONDS;
            let is_retired =
                it.retired_secret.as_ref().is_some_and(|old| key(secret) == old.expose());
            Some((has_its_keys, is_retired || it.began.elapsed().as_secs() > life))
        })?;
        if has_expired {
            return Err(Error::refused("the QR code has expired"));
        }
        let secret =
            Secret::from_slice(&key(secret)).filter(|_| has_its_keys && client_type.len() == 1);
        let secret = secret.ok_or_else(|| {
            Error::refused("the QR code does not hold the client's keys and type")
        })?;
        if !std::mem::take(&mut self.settings.fails_next_scan) {
            self.accept_code(link, person, secret);
        } else if let Ok(registration) = self.registration(link) {
            registration.retired_secret = Some(secret);
            let refresh = self.notification(&Jid::whatsapp(), "companion_reg_refresh");
            self.send(link, refresh.with_child(Node::new("companion_reg_refresh")));
        }
        Ok(())
    }

    /// The phone has the client's secret, from a QR or pairing code.
    pub(super) fn accept_code(&mut self, link: LinkId, person: PersonId, secret: Secret) {
        match self.settings.demands_passkey {
            true => self.demand_passkey(link, person, secret),
            false => self.offer_identity(link, person, &secret),
        }
    }

    pub(super) fn offer_identity(&mut self, link: LinkId, person: PersonId, secret: &Secret) {
        let Ok(identity) = self.registration(link).map(|it| it.bundle.identity) else { return };
        let device = self.next_device(person);
        let properties = wa::ClientPairingProps {
            is_chat_db_lid_migrated: Some(self.settings.lid_migrated),
            is_syncd_pure_lid_session: Some(false),
            is_syncd_snapshot_recovery_enabled: Some(true),
        };
        let success = Node::new("pair-success").with_children([
            Node::new("device")
                .with("jid", self.address(device, false))
                .with("lid", self.address(device, true)),
            Node::new("platform").with("name", "android"),
            leaf("device-identity", self.vouch(device, &identity, secret)),
            leaf("client-props", properties.encode_to_vec()),
        ]);
        let request = self.linking_request().with("t", now()).with_child(success);
        if let Ok(registration) = self.registration(link) {
            registration.offer = request.attr("id").map(|id| (id.to_owned(), device));
        }
        self.send(link, request);
    }

    pub fn next_device(&mut self, person: PersonId) -> DeviceId {
        self[person].last_device += 1;
        person.device(self[person].last_device)
    }

    /// The phone's signed statement that `identity` is one of its companions.
    pub fn vouch(&mut self, device: DeviceId, identity: &PublicKey, secret: &Secret) -> Vec<u8> {
        let details = wa::AdvDeviceIdentity {
            raw_id: Some(self.raw_id(device.person)),
            timestamp: Some(now().unsigned_abs()),
            key_index: Some(device.index.into()),
            account_type: Some(wa::AdvEncryptionType::E2ee.into()),
            device_type: Some(wa::AdvEncryptionType::E2ee.into()),
        };
        adv::offer(&self.account_key(device.person), &details, identity, secret, &mut self.rng)
    }

    fn take_countersignature(&mut self, link: LinkId, answer: &Node) -> Verdict {
        let registration = self.registration(link)?;
        let Some((_, device)) = registration.offer.take_if(|(id, _)| answer.attr("id") == Some(id))
        else {
            return Ok(());
        };
        let (bundle, noise_key) = (registration.bundle.clone(), registration.noise_key);
        let properties = registration.properties.clone();
        let signed =
            answer.required_child("pair-device-sign")?.required_child("device-identity")?;
        require(
            signed.required::<u16>("key-index")? == device.index,
            "the key index must be the one offered",
        )?;
        let fields = wa::AdvSignedDeviceIdentity::decode(signed.bytes()).map_err(violation)?;
        let account_key = self.account_key(device.person).public();
        // Most clients leave the account's key out, but whatsapp-rust repeats it.
        let is_phones =
            fields.account_signature_key.is_none_or(|key| key == account_key.as_bytes());
        require(is_phones, "an account key in the reply must be the phone's")?;
        let identity = DeviceIdentity::verify(signed.bytes(), &bundle.identity, Some(account_key))
            .map_err(violation)?;

        let published =
            Published { bundle, one_time: Default::default(), identity: Some(identity.to_bytes()) };
        self[device.person].devices.insert(device.index, published);
        self.announce_device(device, "add");
        self.clients.insert(device, Client::new(noise_key, properties));
        self[device.person].codes_asked = 0;
        self.publish_push_name(device.person);
        self.end(link, Node::new("stream:error").with("code", 515));
        Ok(())
    }
}

fn registered_bundle(keys: &wa::DevicePairingRegistrationData) -> Option<Bundle> {
    let [a, b, c] = keys.e_skey_id().try_into().ok()?;
    Some(Bundle {
        registration_id: u32::from_be_bytes(keys.e_regid().try_into().ok()?),
        identity: PublicKey::from_slice(keys.e_ident()).ok()?,
        signed: PreKey {
            id: u32::from_be_bytes([0, a, b, c]),
            key: PublicKey::from_slice(keys.e_skey_val()).ok()?,
        },
        signature: keys.e_skey_sig().try_into().ok()?,
        one_time: None,
    })
}
