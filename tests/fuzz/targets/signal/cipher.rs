//! Device identities, media files, padding, reporting tokens and typed pairing codes.

use std::sync::LazyLock;

use prost::Message as _;
use waxwing_cipher::adv::{self, DeviceIdentity};
use waxwing_cipher::media::{self, Decryptor, Kind, Reference};
use waxwing_cipher::pairing_code::Code;
use waxwing_cipher::{padding, tokens};
use waxwing_fuzz::{ANA, protobuf, rng};
use waxwing_signal::primitives::hmac;
use waxwing_signal::{KeyPair, Secret};
use waxwing_whatsapp::{AdvDeviceIdentity, AdvSignedDeviceIdentityHmac};

use crate::Parser;

const SECRET: [u8; 32] = [5; 32];
const FILE: &[u8] = &[7; 40];

pub const PARSERS: [Parser; 5] = [
    Parser {
        check: device_identity,
        seeds: || vec![IDENTITY.to_bytes(), IDENTITY.to_pairing_reply()],
        schema: Some("AdvSignedDeviceIdentity"),
    },
    Parser {
        check: offer,
        seeds: || vec![OFFER.clone()],
        schema: Some("AdvSignedDeviceIdentityHmac"),
    },
    Parser { check: media_file, seeds: || vec![MEDIA.0.clone()], schema: None },
    Parser {
        check: plaintext,
        seeds: || protobuf::one_of_each_field("Message"),
        schema: Some("Message"),
    },
    Parser { check: code, seeds: || vec![b"abcd-1234".into()], schema: None },
];

static DEVICE: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::from_secret(&[1; 32]));
static OFFER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let details = AdvDeviceIdentity { key_index: Some(3), ..Default::default() };
    let phone = KeyPair::from_secret(&[2; 32]);
    adv::offer(&phone, &details, &DEVICE.public(), &Secret::new(SECRET), &mut rng())
});
static IDENTITY: LazyLock<DeviceIdentity> = LazyLock::new(|| accept(&OFFER).unwrap());
static MEDIA: LazyLock<(Vec<u8>, Reference)> = LazyLock::new(|| {
    let (stored, file) = media::encrypt(Kind::Image, FILE, &mut rng());
    (stored, Reference::new(Kind::Image, "/v", file.key.expose(), &[], &[]).unwrap())
});

fn accept(offer: &[u8]) -> Option<DeviceIdentity> {
    DeviceIdentity::accept(offer, &Secret::new(SECRET), &DEVICE, &mut rng()).ok()
}

fn device_identity(bytes: &[u8]) {
    for account_key in [None, Some(IDENTITY.account_key)] {
        if let Ok(identity) = DeviceIdentity::verify(bytes, &DEVICE.public(), account_key) {
            assert_eq!(identity.details, IDENTITY.details);
            assert_eq!(identity.account_key, IDENTITY.account_key);
        }
    }
}

/// With the MAC that it came with, and with a good one so that what it covers is parsed.
fn offer(bytes: &[u8]) {
    let remade = AdvSignedDeviceIdentityHmac::decode(bytes).map(|mut offer| {
        offer.hmac = Some(hmac(&SECRET, &[offer.details()]).into());
        offer.encode_to_vec()
    });
    for identity in [bytes, &remade.unwrap_or_default()].into_iter().filter_map(accept) {
        DeviceIdentity::verify(&identity.to_bytes(), &DEVICE.public(), None).unwrap();
    }
}

fn media_file(bytes: &[u8]) {
    let (genuine, file) = &*MEDIA;
    let mut decryptor = Decryptor::new(file);
    let piece = bytes.first().map_or(1, |first| usize::from(*first) + 1);
    let start: Vec<_> = bytes.chunks(piece).flat_map(|piece| decryptor.update(piece)).collect();
    assert!(start.len() <= bytes.len());
    let whole = decryptor.finish().ok().map(|end| [start, end].concat());
    assert_eq!(whole.as_deref(), (bytes == genuine).then_some(FILE));
}

fn plaintext(bytes: &[u8]) {
    assert!(padding::unpad(bytes).is_none_or(|message| message.len() < bytes.len()));
    assert_eq!(padding::unpad(&padding::pad(bytes.into(), &mut rng())), Some(bytes));
    tokens::reporting_token(bytes, &SECRET, "ID", ANA, ANA);
}

fn code(bytes: &[u8]) {
    if let Ok(code) = String::from_utf8_lossy(bytes).parse::<Code>() {
        assert_eq!(code.to_string().parse(), Ok(code));
    }
}
