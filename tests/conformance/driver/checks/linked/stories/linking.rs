//! Linking, what the phone sends after it, and being removed.

use super::past::history;
use super::*;

pub fn qr_link_brings_history(kind: Kind, sim: &Simulator) -> Client {
    use wa::HistorySyncType::{InitialBootstrap, Recent};
    sim.set_history(vec![
        history(InitialBootstrap, "A1", "inline"),
        history(Recent, "A2", "downloaded"),
    ]);
    let mut client = Client::link(kind, sim, Method::Qr);
    client.sees("text", "A1", "inline");
    client.sees("text", "A2", "downloaded");
    client
}

pub fn code_link_brings_app_state(kind: Kind, sim: &Simulator) -> Client {
    sim.save_contact(ADA, "From a snapshot").unwrap();
    let mut client = Client::link(kind, sim, Method::Code);
    client.sees("contact", "", "From a snapshot");
    sim.save_contact(BEN, "From a patch").unwrap();
    client.sees("contact", "", "From a patch");
    hears(&mut client, Say::text(ADA, "pin me"));
    client.does("pin", json!({ "chat": ADA_JID }));
    let is_pinned = |sim: &Simulator| {
        sim.app_state_contents().iter().any(|setting| setting.index[0] == "pin_v1")
    };
    sim.wait_until("the phone has the pin", is_pinned).unwrap();
    client
}

pub fn removed_on_the_phone(kind: Kind, sim: &Simulator) -> Client {
    let mut client = Client::link(kind, sim, Method::Qr);
    hears(&mut client, Say::text(ADA, "last words"));
    client.settle();
    sim.unlink();
    client.sees("unlinked", "", "");
    client
}
