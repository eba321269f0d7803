//! Linking when the server demands the account's passkey. Baileys cannot.

use serde_json::{Value, json};
use waxwing_conformance::{Peer, Program};
use waxwing_simulator::{Say, Settings, Simulator};

use super::client::{Client, Kind, Method};
use super::shapes::{Recording, Shapes};
use super::simulator;

with_each_peer!([whatsapp_rust, whatsmeow] by_qr_code, by_pairing_code);

const STEPS: [&str; 4] =
    ["ref", "passkey_prologue", "companion_nonce", "encrypted_pairing_request"];

fn by_qr_code(program: Program) {
    compare(program, Method::Qr, true);
}

/// Here the client also has to ask for the passkey's options.
fn by_pairing_code(program: Program) {
    compare(program, Method::Code, false);
}

/// whatsapp-rust offers this proof only when it has been linked before.
fn sends_handoff_proof(program: Program) -> bool {
    program == Program::Whatsmeow
}

/// Plays the owner, from the peer's request for the passkey on.
pub fn answer(program: Program, peer: &mut Peer, sim: &Simulator) {
    let shown = |peer: &mut Peer, event| peer.take(|it| it.event == event).unwrap().text.unwrap();
    let credential = sim.sign_with_passkey(&shown(peer, "passkey")).unwrap();
    call_before_the_phone_answers(peer, sim, "passkey", json!({ "text": credential }));

    let code = shown(peer, "confirmation").replace('-', "");
    let on_the_phone = sim.confirmation_code().map(|code| code.replace('-', ""));
    assert_eq!(on_the_phone, Some(code).filter(|_| !sends_handoff_proof(program)));
    call_before_the_phone_answers(peer, sim, "confirm", json!({}));
}

/// whatsapp-rust is ready for the phone's next step only once its call has returned.
fn call_before_the_phone_answers(peer: &mut Peer, sim: &Simulator, call: &str, arguments: Value) {
    sim.configure(|settings| settings.phone_online = false);
    peer.call(call, arguments);
    sim.configure(|settings| settings.phone_online = true);
}

fn compare(program: Program, method: Method, volunteers_options: bool) {
    let [mut ours, theirs] =
        [Kind::Waxwing, Kind::Peer(program)].map(|kind| link(kind, method, volunteers_options));
    ours.retain(|path| sends_handoff_proof(program) || !path.contains("pairing_handoff_proof"));
    assert_eq!(ours, theirs);
}

/// Returns the shapes of what the client sent in the passkey step.
fn link(kind: Kind, method: Method, volunteers_passkey_options: bool) -> Vec<String> {
    let sim = simulator(
        kind,
        Settings { demands_passkey: true, volunteers_passkey_options, ..Default::default() },
    );
    let mut client = Client::link(kind, &sim, method);
    let sent = sim.say(Say::text("+12025550101", "hello")).unwrap();
    client.sees("text", &sent.id, "hello");
    client.settle();

    let mut stanzas = sim.transcript();
    stanzas.retain(|stanza| STEPS.iter().any(|step| stanza.child(step).is_some()));
    assert_eq!(stanzas.len(), STEPS.len());
    let recording = Recording { logins: Vec::new(), stanzas, messages: Vec::new() };
    Shapes::of([&recording].into_iter()).paths.into_iter().collect()
}
