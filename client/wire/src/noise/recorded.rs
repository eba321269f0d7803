//! Tests on bytes recorded from the real service, which are kept outside the repository.

use serde_json::Value;
use waxwing_whatsapp::ServerHello;

use super::*;
use crate::noise::{CertificateError, WHATSAPP_ROOT_KEY};

const LEAF_START: i64 = 1_742_850_000;
const LEAF_END: i64 = 1_753_736_400;

fn recording(name: &str) -> Option<String> {
    let folder = std::env::var("WAXWING_VECTORS")
        .unwrap_or_else(|_| concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/vectors").into());
    let text = std::fs::read_to_string(format!("{folder}/{name}")).ok();
    if text.is_none() {
        let is_set = |name| std::env::var_os(name).is_some();
        assert!(!is_set("CI") || is_set("WAXWING_WITHOUT_SHARED"), "CI expects {folder}/{name}");
        // Written directly, because the test runner swallows what a passing test prints.
        let notice = format!("skipped: no {name}; set WAXWING_VECTORS to the recordings' folder\n");
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    text
}

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

struct Handshake(Value);

impl Handshake {
    fn load() -> Option<Self> {
        Some(Self(serde_json::from_str(&recording("handshake.json")?).unwrap()))
    }

    fn client(&self) -> Initiator {
        let secret = bytes(&self.0["client_ephemeral_private"]).try_into().unwrap();
        Initiator::start(KeyPair::from_secret(&secret)).0
    }

    fn server_hello(&self) -> Vec<u8> {
        let hello = ServerHello {
            ephemeral: Some(bytes(&self.0["server_ephemeral"])),
            r#static: Some(bytes(&self.0["server_static_encrypted"])),
            payload: Some(bytes(&self.0["payload_encrypted"])),
        };
        HandshakeMessage { server_hello: Some(hello), ..Default::default() }.encode_to_vec()
    }

    fn expected(&self, name: &str) -> Vec<u8> {
        bytes(&self.0["expected"][name])
    }
}

#[test]
fn the_real_server_hello_leads_to_the_recorded_state() {
    let Some(recorded) = Handshake::load() else { return };
    let mut client = recorded.client();
    client.authenticate(&recorded.server_hello(), &WHATSAPP_ROOT_KEY, LEAF_START).unwrap();
    assert_eq!(client.state.hash.to_vec(), recorded.expected("handshake_hash"));
    assert_eq!(client.state.chaining_key.expose().to_vec(), recorded.expected("chaining_key"));
}

fn each_flipped_bit(original: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..original.len() * 8).map(|bit| {
        let mut damaged = original.to_vec();
        damaged[bit / 8] ^= 1 << (bit % 8);
        damaged
    })
}

#[test]
fn any_flipped_bit_in_the_real_hello_is_refused() {
    let Some(recorded) = Handshake::load() else { return };
    for hello in each_flipped_bit(&recorded.server_hello()) {
        assert!(recorded.client().authenticate(&hello, &WHATSAPP_ROOT_KEY, LEAF_START).is_err());
    }
}

#[test]
fn the_real_chain_holds_only_whole_in_date_and_for_its_key() {
    let Some(recorded) = Handshake::load() else { return };
    let (root, chain) = (WHATSAPP_ROOT_KEY, recorded.expected("certificate_chain"));
    let server = PublicKey::from_slice(&recorded.expected("server_static")).unwrap();
    let verify = certificate::verify;
    assert_eq!(verify(&chain, &root, &server, LEAF_END), Ok(()));
    assert_eq!(verify(&chain, &root, &server, LEAF_END + 1), Err(CertificateError::OutOfDate));
    assert_eq!(verify(&chain, &root, &server, LEAF_START - 1), Err(CertificateError::OutOfDate));
    assert_eq!(verify(&chain, &root, &root, LEAF_END), Err(CertificateError::WrongKey));
    assert_eq!(verify(&chain, &server, &server, LEAF_END), Err(CertificateError::Untrusted));
    for damaged in each_flipped_bit(&chain) {
        assert!(verify(&damaged, &root, &server, LEAF_END).is_err());
    }
}

#[test]
fn the_real_success_stanza_decodes() {
    let Some(text) = recording("success-node.hex") else { return };
    let node = crate::decode(hex::decode(format!("00{}", text.trim())).unwrap()).unwrap();
    assert_eq!(node.tag, "success");
    assert_eq!((node.attr("location"), node.attr("props")), (Some("frc"), Some("27")));
    assert!(node.jid("lid").unwrap().is_lid());
}
