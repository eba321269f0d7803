//! Files as the media hosts keep them: AES-CBC followed by a short MAC.
//!
//! [`Encryptor`] and [`Decryptor`] take a file in pieces of any size and hold back less than two
//! blocks. [`encrypt`] and [`decrypt`] are for those that fit in memory.

use std::fmt;

use aes::{Aes256, Block};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use hmac::{Hmac, Mac};
use rand::CryptoRng;
use sha2::{Digest, Sha256};
use waxwing_signal::Secret;
use waxwing_signal::primitives::{hkdf, keyed};
use waxwing_whatsapp::{ExternalBlobReference, HistorySyncNotification};

const BLOCK: usize = 16;
const MAC_LENGTH: usize = 10;

/// The most by which a stored file is longer than its plaintext.
pub const OVERHEAD: u64 = (BLOCK + MAC_LENGTH) as u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Stickers too.
    Image,
    /// GIFs and round videos too.
    Video,
    /// Voice notes too.
    Audio,
    Document,
    History,
    AppState,
    LinkThumbnail,
}

impl Kind {
    /// The name in the media hosts' URLs.
    pub fn mms_type(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Image => ("WhatsApp Image Keys", "image"),
            Self::Video => ("WhatsApp Video Keys", "video"),
            Self::Audio => ("WhatsApp Audio Keys", "audio"),
            Self::Document => ("WhatsApp Document Keys", "document"),
            Self::History => ("WhatsApp History Keys", "md-msg-hist"),
            Self::AppState => ("WhatsApp App State Keys", "md-app-state"),
            Self::LinkThumbnail => ("WhatsApp Link Thumbnail Keys", "thumbnail-link"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum MediaError {
    #[error("the message does not say where the file is or how to decrypt it")]
    Incomplete,
    #[error("the file fails its integrity check")]
    Corrupt,
}

/// Where a file is, and how to decrypt and check it. Hashes that are present must match.
#[derive(Clone, PartialEq, Eq)]
pub struct Reference {
    pub kind: Kind,
    /// A path on the media hosts, or the whole `https` URL of a file that is kept for good.
    pub direct_path: String,
    /// A channel's files have none, and are stored as they are.
    pub key: Option<Secret>,
    pub sha256: Option<[u8; 32]>,
    pub enc_sha256: Option<[u8; 32]>,
}

impl Reference {
    /// Takes the fields of a message, in which an absent key or hash is an empty one. Only a file
    /// that has a hash, and no sign of having been encrypted, may lack the key.
    pub fn new(
        kind: Kind,
        direct_path: &str,
        key: &[u8],
        sha256: &[u8],
        enc_sha256: &[u8],
    ) -> Result<Self, MediaError> {
        let hash = |bytes: &[u8]| match bytes {
            [] => Ok(None),
            bytes => bytes.try_into().map(Some).map_err(|_| MediaError::Incomplete),
        };
        Ok(Self {
            kind,
            direct_path: (direct_path.starts_with('/') || direct_path.starts_with("https://"))
                .then(|| direct_path.into())
                .ok_or(MediaError::Incomplete)?,
            key: match (key, sha256, enc_sha256) {
                ([], [_, ..], []) => None,
                _ => Some(Secret::from_slice(key).ok_or(MediaError::Incomplete)?),
            },
            sha256: hash(sha256)?,
            enc_sha256: hash(enc_sha256)?,
        })
    }

    /// A file with a key but no hash of its ciphertext is usually stored as it is.
    pub fn as_unencrypted(&self) -> Option<Self> {
        (self.key.is_some() && self.sha256.is_some() && self.enc_sha256.is_none())
            .then(|| Self { key: None, ..self.clone() })
    }

    pub fn history(chunk: &HistorySyncNotification) -> Result<Self, MediaError> {
        Self::new(
            Kind::History,
            chunk.direct_path(),
            chunk.media_key(),
            chunk.file_sha256(),
            chunk.file_enc_sha256(),
        )
    }

    pub fn app_state(blob: &ExternalBlobReference) -> Result<Self, MediaError> {
        Self::new(
            Kind::AppState,
            blob.direct_path(),
            blob.media_key(),
            blob.file_sha256(),
            blob.file_enc_sha256(),
        )
    }
}

impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reference").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// What a message must say about a file that has been encrypted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Encrypted {
    pub key: Secret,
    pub sha256: [u8; 32],
    pub enc_sha256: [u8; 32],
    /// Of the plaintext.
    pub length: u64,
}

/// How the media hosts' URLs name a stored file.
pub fn url_token(enc_sha256: &[u8; 32]) -> String {
    BASE64_URL_SAFE.encode(enc_sha256)
}

/// The cipher, and the three running checks.
struct Stream<Mode> {
    mode: Mode,
    mac: Hmac<Sha256>,
    plain: Sha256,
    stored: Sha256,
    held: Vec<u8>,
}

impl<Mode: KeyIvInit> Stream<Mode> {
    fn new(kind: Kind, key: &Secret) -> Self {
        let keys = hkdf::<80>(key.expose(), &[], kind.names().0.as_bytes());
        let iv = keys.part::<0, 16>();
        Self {
            mode: Mode::new_from_slices(keys.part::<16, 32>(), iv)
                .expect("the sizes of AES-256-CBC"),
            mac: keyed::<Hmac<Sha256>>(keys.part::<48, 32>()).chain_update(iv),
            plain: Sha256::new(),
            stored: Sha256::new(),
            held: Vec::new(),
        }
    }

    /// Takes as many whole blocks as leave `reserve` bytes held.
    fn take_blocks(&mut self, input: &[u8], reserve: usize) -> Vec<u8> {
        self.held.extend_from_slice(input);
        let rest = self.held.split_off(self.held.len().saturating_sub(reserve) / BLOCK * BLOCK);
        std::mem::replace(&mut self.held, rest)
    }
}

pub struct Encryptor {
    stream: Stream<cbc::Encryptor<Aes256>>,
    key: Secret,
    length: u64,
}

impl Encryptor {
    /// A key must only ever encrypt one plaintext.
    pub fn new(kind: Kind, key: Secret) -> Self {
        Self { stream: Stream::new(kind, &key), key, length: 0 }
    }

    /// Returns the next bytes of the stored file.
    pub fn update(&mut self, plaintext: &[u8]) -> Vec<u8> {
        let stream = &mut self.stream;
        self.length += plaintext.len() as u64;
        stream.plain.update(plaintext);
        let mut blocks = stream.take_blocks(plaintext, 0);
        stream.mode.encrypt_blocks(Block::slice_as_chunks_mut(&mut blocks).0);
        stream.mac.update(&blocks);
        stream.stored.update(&blocks);
        blocks
    }

    /// Returns the last bytes of the stored file.
    pub fn finish(self) -> (Vec<u8>, Encrypted) {
        let Stream { mode, mac, plain, stored, held } = self.stream;
        let mut tail = mode.encrypt_padded_vec::<Pkcs7>(&held);
        let mac = mac.chain_update(&tail).finalize().into_bytes();
        tail.extend(&mac[..MAC_LENGTH]);
        let (sha256, enc_sha256) =
            (plain.finalize().into(), stored.chain_update(&tail).finalize().into());
        (tail, Encrypted { key: self.key, sha256, enc_sha256, length: self.length })
    }
}

/// Nothing that this returns may be used until [`Decryptor::finish`] has succeeded.
pub struct Decryptor {
    /// `None` for a file without a key, which only `unencrypted` checks.
    stream: Option<Stream<cbc::Decryptor<Aes256>>>,
    unencrypted: Sha256,
    sha256: Option<[u8; 32]>,
    enc_sha256: Option<[u8; 32]>,
}

impl Decryptor {
    pub fn new(file: &Reference) -> Self {
        Self {
            stream: file.key.as_ref().map(|key| Stream::new(file.kind, key)),
            unencrypted: Sha256::new(),
            sha256: file.sha256,
            enc_sha256: file.enc_sha256,
        }
    }

    /// Returns the next bytes of the plaintext.
    pub fn update(&mut self, stored: &[u8]) -> Vec<u8> {
        let Some(stream) = &mut self.stream else {
            self.unencrypted.update(stored);
            return stored.to_vec();
        };
        stream.stored.update(stored);
        let mut blocks = stream.take_blocks(stored, BLOCK + MAC_LENGTH);
        stream.mac.update(&blocks);
        stream.mode.decrypt_blocks(Block::slice_as_chunks_mut(&mut blocks).0);
        stream.plain.update(&blocks);
        blocks
    }

    /// Checks the MAC and both hashes, and returns the last bytes of the plaintext.
    pub fn finish(self) -> Result<Vec<u8>, MediaError> {
        let Some(Stream { mode, mac, plain, stored, held }) = self.stream else {
            let sound = self.sha256.is_some_and(|stated| self.unencrypted.finalize() == stated);
            return sound.then(Vec::new).ok_or(MediaError::Corrupt);
        };
        let (last, tag) = held.split_last_chunk::<MAC_LENGTH>().ok_or(MediaError::Corrupt)?;
        mac.chain_update(last).verify_truncated_left(tag).map_err(|_| MediaError::Corrupt)?;
        let tail = mode.decrypt_padded_vec::<Pkcs7>(last).map_err(|_| MediaError::Corrupt)?;
        let agrees = |hash: Sha256, stated: Option<[u8; 32]>| {
            stated.is_none_or(|stated| hash.finalize() == stated)
        };
        let sound =
            agrees(stored, self.enc_sha256) && agrees(plain.chain_update(&tail), self.sha256);
        sound.then_some(tail).ok_or(MediaError::Corrupt)
    }
}

/// Encrypts under a new key, and returns the stored file.
pub fn encrypt(
    kind: Kind,
    plaintext: &[u8],
    rng: &mut (impl CryptoRng + ?Sized),
) -> (Vec<u8>, Encrypted) {
    let mut encryptor = Encryptor::new(kind, Secret::random(rng));
    let mut stored = encryptor.update(plaintext);
    let (tail, encrypted) = encryptor.finish();
    stored.extend(tail);
    (stored, encrypted)
}

pub fn decrypt(file: &Reference, stored: &[u8]) -> Result<Vec<u8>, MediaError> {
    let mut decryptor = Decryptor::new(file);
    let mut plaintext = decryptor.update(stored);
    plaintext.extend(decryptor.finish()?);
    Ok(plaintext)
}
