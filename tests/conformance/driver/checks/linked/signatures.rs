//! That the judges really check the simulator's signatures: they refuse wrong ones, as waxwing does.

use serde_json::json;
use tempfile::TempDir;
use waxwing_conformance::{Peer, Program};
use waxwing_signal::KeyPair;
use waxwing_simulator::Say;

use super::client::{Client, Kind, Method};
use super::simulator;

const ADA: &str = "+12025550101";
const BEN: &str = "+12025550102";

#[test]
fn another_root_key_is_refused_by_whatsmeow() {
    let (sim, store) =
        (simulator(Kind::Peer(Program::Whatsmeow), Default::default()), TempDir::new().unwrap());
    let root_key = hex::encode(KeyPair::generate(&mut rand::rng()).public().as_bytes());
    let arguments =
        json!({ "url": sim.info().endpoint, "root_key": root_key, "store": store.path() });
    let error = Peer::start(Program::Whatsmeow).try_call("connect", arguments).unwrap_err();
    assert!(error.contains("cert signature"), "{error}");
    assert_eq!((sim.connections(), sim.logins().len()), (1, 0));
}

/// Ben would decrypt the message if it were sent, since only the signature is wrong.
fn a_forged_prekey_is_refused(kind: Kind) {
    let sim = simulator(kind, Default::default());
    let mut client = Client::link(kind, &sim, Method::Qr);
    let [ada, ben] = [ADA, BEN].map(|who| sim.addresses(who).unwrap().0.to_string());
    // This opens the sessions with Ada and with the account's own phone.
    sim.say(Say::text(ADA, "hello")).unwrap();
    client.sees("text", "", "hello");
    client.sends(&ada, "hello back");

    sim.configure(|settings| settings.damages_prekey_signatures = true);
    // Whether leaving Ben out fails the call is up to the client.
    let _ = client.tries("send", json!({ "chat": ben, "text": "for a forged key" }));
    sim.configure(|settings| settings.damages_prekey_signatures = false);
    let id = client.sends(&ben, "for the real key");
    sim.wait_until("Ben has it", |sim| sim.inbox().iter().any(|seen| seen.id == id)).unwrap();
    let to_ben = sim.inbox().into_iter().filter(|seen| seen.to == BEN).map(|seen| seen.text);
    assert_eq!(Vec::from_iter(to_ben), ["for the real key"]);
}

#[test]
fn a_forged_prekey_is_refused_by_whatsmeow() {
    a_forged_prekey_is_refused(Kind::Peer(Program::Whatsmeow));
}

#[test]
fn a_forged_prekey_is_refused_by_whatsapp_rust() {
    a_forged_prekey_is_refused(Kind::Peer(Program::WhatsappRust));
}

#[test]
fn a_forged_prekey_is_refused_by_waxwing() {
    a_forged_prekey_is_refused(Kind::Waxwing);
}
