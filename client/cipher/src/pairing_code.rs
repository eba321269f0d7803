//! Linking by a typed code, which stands in for the QR code in agreeing on the ADV secret.
//!
//! Each side hides a fresh key under the code. A wrong code shows only at the end, when the phone
//! cannot open the companion's key bundle.

use std::fmt;
use std::str::FromStr;

use aes::Aes256;
use ctr::cipher::{KeyIvInit, StreamCipher};
use rand::{CryptoRng, RngExt};
use sha2::Sha256;
use waxwing_signal::primitives::hkdf;
use waxwing_signal::{KeyError, KeyPair, PublicKey, Secret};
use zeroize::Zeroizing;

use crate::gcm;

const ALPHABET: &[u8; 32] = b"123456789ABCDEFGHJKLMNPQRSTVWXYZ";
const ROUNDS: u32 = 1 << 17;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PairingError {
    #[error("a pairing code is eight letters and digits, such as ABCD-1234, without 0, I, O or U")]
    NotACode,
    #[error("the other side's pairing message is malformed")]
    Malformed,
    #[error("the code that was typed is not the one shown")]
    WrongCode,
    #[error(transparent)]
    BadKey(#[from] KeyError),
}

/// Displays as `XXXX-XXXX`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Code(Secret<8>);

impl Code {
    pub fn generate(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        Self(Secret::filled(|code| code.fill_with(|| ALPHABET[rng.random_range(..ALPHABET.len())])))
    }

    pub(crate) fn from_bits(bytes: [u8; 5]) -> Self {
        let bits = bytes.iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
        let letter = |place| ALPHABET[(bits >> (35 - 5 * place) & 31) as usize];
        Self(Secret::filled(|code| *code = std::array::from_fn(letter)))
    }

    /// Slow by design.
    fn mask(&self, salt: &[u8; 32], iv: &[u8; 16], mut bytes: [u8; 32]) -> [u8; 32] {
        let key = Secret::<32>::filled(|key| {
            pbkdf2::pbkdf2_hmac::<Sha256>(self.0.expose(), salt, ROUNDS, key)
        });
        ctr::Ctr128BE::<Aes256>::new(key.expose().into(), iv.into()).apply_keystream(&mut bytes);
        bytes
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}-{}",
            self.0.part::<0, 4>().escape_ascii(),
            self.0.part::<4, 4>().escape_ascii()
        )
    }
}

impl FromStr for Code {
    type Err = PairingError;

    fn from_str(text: &str) -> Result<Self, PairingError> {
        let typed = text.bytes().filter(|byte| *byte != b'-' && !byte.is_ascii_whitespace());
        let typed: Vec<u8> = typed.map(|byte| byte.to_ascii_uppercase()).collect();
        let code =
            Secret::from_slice(&typed).filter(|_| typed.iter().all(|byte| ALPHABET.contains(byte)));
        code.map(Self).ok_or(PairingError::NotACode)
    }
}

/// One side of an exchange.
#[derive(Debug, Clone)]
pub struct Exchange {
    code: Code,
    ephemeral: KeyPair,
}

/// What the companion has after the phone's hello.
pub struct Finish {
    /// The content of `link_code_pairing_wrapped_key_bundle`.
    pub key_bundle: Vec<u8>,
    /// Replaces the one in the QR code.
    pub adv_secret: Secret,
}

impl Exchange {
    pub fn new(code: Code, rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        Self { code, ephemeral: KeyPair::generate(rng) }
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    /// This side's wrapped ephemeral key, for `companion_hello` or `primary_hello`.
    pub fn hello(&self, rng: &mut (impl CryptoRng + ?Sized)) -> Vec<u8> {
        let (salt, iv) = (rng.random(), rng.random());
        let masked = self.code.mask(&salt, &iv, *self.ephemeral.public().as_bytes());
        [&salt[..], &iv, &masked].concat()
    }

    /// The companion's answer to `primary_hello`, which may come more than once.
    pub fn finish(
        &self,
        primary_hello: &[u8],
        identity: &KeyPair,
        primary_identity: &PublicKey,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Finish, PairingError> {
        let shared = self.agree(primary_hello)?;
        let random = Secret::<32>::random(rng);
        let salt: [u8; 32] = rng.random();
        let content =
            joined([identity.public().as_bytes(), primary_identity.as_bytes(), random.expose()]);
        let sealed = gcm::seal(&bundle_key(&shared, &salt), &[], &content, rng);
        Ok(Finish {
            key_bundle: [&salt[..], &sealed.iv, &sealed.payload].concat(),
            adv_secret: adv_secret(&shared, &identity.agree(primary_identity)?, random.expose()),
        })
    }

    /// The phone's last step, which gives it the ADV secret.
    pub fn accept(
        &self,
        companion_hello: &[u8],
        key_bundle: &[u8],
        identity: &KeyPair,
        companion_identity: &PublicKey,
    ) -> Result<Secret, PairingError> {
        let shared = self.agree(companion_hello)?;
        let (salt, sealed) = key_bundle.split_first_chunk().ok_or(PairingError::Malformed)?;
        let (iv, payload) = sealed.split_at_checked(12).ok_or(PairingError::Malformed)?;
        let content = gcm::open(&bundle_key(&shared, salt), &[], payload, iv)
            .ok_or(PairingError::WrongCode)?;
        match Zeroizing::new(content).as_chunks() {
            ([companion, primary, random], [])
                if companion == companion_identity.as_bytes()
                    && primary == identity.public().as_bytes() =>
            {
                Ok(adv_secret(&shared, &identity.agree(companion_identity)?, random))
            }
            _ => Err(PairingError::Malformed),
        }
    }

    fn agree(&self, hello: &[u8]) -> Result<Secret, PairingError> {
        let (salt, rest) = hello.split_first_chunk().ok_or(PairingError::Malformed)?;
        let (iv, masked) = rest.split_first_chunk().ok_or(PairingError::Malformed)?;
        let masked = masked.try_into().map_err(|_| PairingError::Malformed)?;
        Ok(self.ephemeral.agree(&PublicKey::from_bytes(self.code.mask(salt, iv, masked)))?)
    }
}

fn bundle_key(shared: &Secret, salt: &[u8; 32]) -> Secret {
    hkdf(shared.expose(), salt, b"link_code_pairing_key_bundle_encryption_key")
}

fn adv_secret(ephemeral: &Secret, identities: &Secret, random: &[u8; 32]) -> Secret {
    hkdf(&joined([ephemeral.expose(), identities.expose(), random]), &[], b"adv_secret")
}

fn joined(parts: [&[u8; 32]; 3]) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(parts.map(<[u8; 32]>::as_slice).concat())
}
