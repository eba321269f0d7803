//! The exchange that follows a passkey's assertion, and gives the phone a new ADV secret.
//!
//! The companion commits to a nonce before it sees the phone's, so nobody between them can make
//! both ends show the same code. A handoff proof spares the owner comparing the codes.

use prost::Message as _;
use rand::{CryptoRng, RngExt};
use sha2::{Digest, Sha256};
use waxwing_signal::primitives::{hkdf, hmac};
use waxwing_signal::{KeyPair, PublicKey, Secret};
use waxwing_whatsapp as wa;
use zeroize::Zeroizing;

use crate::gcm;
use crate::pairing_code::{Code, PairingError};

/// Shows that `prologue` comes from the device whose QR or pairing code gave the phone `adv_secret`.
pub fn handoff_proof(adv_secret: &Secret, prologue: &[u8]) -> [u8; 32] {
    let key: Secret = hkdf(adv_secret.expose(), &[], b"shortcake-passkey-handoff-v1");
    hmac(key.expose(), &[prologue])
}

/// The side of the device that is being linked.
pub struct Companion {
    key: KeyPair,
    nonce: [u8; 32],
    identity: wa::CompanionEphemeralIdentity,
}

impl Companion {
    /// `reference` is the server's name for this exchange.
    pub fn new(
        platform: wa::PlatformType,
        reference: &str,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Self {
        let key = KeyPair::generate(rng);
        let identity = wa::CompanionEphemeralIdentity {
            public_key: Some(key.public().as_bytes().into()),
            device_type: Some(platform.into()),
            r#ref: Some(reference.to_owned()),
        };
        Self { key, nonce: rng.random(), identity }
    }

    pub fn prologue(&self) -> Vec<u8> {
        let identity = self.identity.encode_to_vec();
        let hash = Some(digest(&identity, &self.nonce).into());
        wa::ProloguePayload {
            companion_ephemeral_identity: Some(identity),
            commitment: Some(wa::CompanionCommitment { hash }),
        }
        .encode_to_vec()
    }

    /// Takes the phone's hello. Only then may the nonce, which is returned, be sent.
    pub fn agree(self, hello: &[u8]) -> Result<([u8; 32], Agreement), PairingError> {
        let phone =
            wa::PrimaryEphemeralIdentity::decode(hello).map_err(|_| PairingError::Malformed)?;
        let key = PublicKey::from_slice(phone.public_key())?;
        let nonce = phone.nonce().try_into().map_err(|_| PairingError::Malformed)?;
        let shared = self.key.agree(&key)?;
        Ok((self.nonce, Agreement::new(&shared, &self.identity, &self.nonce, &key, nonce)))
    }
}

/// The phone's side.
pub struct Primary {
    key: KeyPair,
    nonce: [u8; 32],
    prologue: wa::ProloguePayload,
    pub companion: wa::CompanionEphemeralIdentity,
}

impl Primary {
    pub fn new(prologue: &[u8], rng: &mut (impl CryptoRng + ?Sized)) -> Result<Self, PairingError> {
        let prologue =
            wa::ProloguePayload::decode(prologue).map_err(|_| PairingError::Malformed)?;
        let companion =
            wa::CompanionEphemeralIdentity::decode(prologue.companion_ephemeral_identity())
                .map_err(|_| PairingError::Malformed)?;
        Ok(Self { key: KeyPair::generate(rng), nonce: rng.random(), prologue, companion })
    }

    pub fn hello(&self) -> Vec<u8> {
        let public_key = Some(self.key.public().as_bytes().into());
        wa::PrimaryEphemeralIdentity { public_key, nonce: Some(self.nonce.into()) }.encode_to_vec()
    }

    /// Fails unless `nonce` is the one that the companion committed to.
    pub fn agree(&self, nonce: &[u8; 32]) -> Result<Agreement, PairingError> {
        let opened = digest(self.prologue.companion_ephemeral_identity(), nonce);
        if self.prologue.commitment.as_ref().is_none_or(|promised| promised.hash() != opened) {
            return Err(PairingError::Malformed);
        }
        let shared = self.key.agree(&PublicKey::from_slice(self.companion.public_key())?)?;
        Ok(Agreement::new(&shared, &self.companion, nonce, &self.key.public(), &self.nonce))
    }
}

/// What both ends have once the nonces are known.
pub struct Agreement {
    /// For the owner to compare.
    pub code: Code,
    key: Secret,
}

impl Agreement {
    fn new(
        shared: &Secret,
        companion: &wa::CompanionEphemeralIdentity,
        companion_nonce: &[u8; 32],
        phone_key: &PublicKey,
        phone_nonce: &[u8; 32],
    ) -> Self {
        let mask = digest(companion_nonce, phone_key.as_bytes());
        let platform = companion.device_type.unwrap_or_default();
        let salt = format!("Companion Pairing {platform} with ref {}", companion.r#ref());
        Self {
            code: Code::from_bits(std::array::from_fn(|at| phone_nonce[at] ^ mask[at])),
            key: hkdf(shared.expose(), salt.as_bytes(), b"Pairing Information Encryption Key"),
        }
    }

    pub fn seal(
        &self,
        request: &wa::PairingRequest,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Vec<u8> {
        let sealed = gcm::seal(&self.key, &[], &Zeroizing::new(request.encode_to_vec()), rng);
        let (encrypted_payload, iv) = (Some(sealed.payload), Some(sealed.iv.into()));
        wa::EncryptedPairingRequest { encrypted_payload, iv }.encode_to_vec()
    }

    pub fn open(&self, sealed: &[u8]) -> Option<wa::PairingRequest> {
        let sealed = wa::EncryptedPairingRequest::decode(sealed).ok()?;
        let request = gcm::open(&self.key, &[], sealed.encrypted_payload(), sealed.iv())?;
        wa::PairingRequest::decode(request.as_slice()).ok()
    }
}

fn digest(first: &[u8], second: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(first).chain_update(second).finalize().into()
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn both_ends_agree_and_another_nonce_is_refused() {
        for seed in 0..20 {
            let rng = &mut StdRng::seed_from_u64(seed);
            let companion = Companion::new(wa::PlatformType::Desktop, "ref", rng);
            let phone = Primary::new(&companion.prologue(), rng).unwrap();
            let (nonce, ours) = companion.agree(&phone.hello()).unwrap();
            let theirs = phone.agree(&nonce).unwrap();
            let request =
                wa::PairingRequest { adv_secret: Some(vec![7; 32]), ..Default::default() };
            assert_eq!(ours.code, theirs.code);
            assert_eq!(theirs.open(&ours.seal(&request, rng)), Some(request));
            assert!(phone.agree(&rng.random()).is_err());
        }
    }

    #[test]
    fn a_code_is_base_32_from_the_highest_bit() {
        assert_eq!(Code::from_bits([0x00, 0x44, 0x32, 0x14, 0xdf]).to_string(), "1234-567Z");
    }
}
