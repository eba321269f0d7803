//! Whole clients against the simulator.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use waxwing_simulator::{Settings, Simulator};

use self::client::Kind;
use self::shapes::Recording;

pub mod client;
mod conversations;
mod newer_kinds;
mod parity;
mod passkey;
mod shapes;
mod signatures;
mod stories;
mod waxwing;

/// A simulator that this sort of client can cope with.
fn simulator(kind: Kind, mut settings: Settings) -> Simulator {
    client::accommodate(kind, &mut settings);
    let sim = Simulator::start(Settings { seed: crate::seed(), ..settings }).unwrap();
    sim.set_push_name("me", "Owner").unwrap();
    sim
}

/// Plays a story once for each client, however many checks want to know what the client said in it.
fn played(name: &'static str, kind: Kind) -> &'static Recording {
    type Plays = HashMap<(&'static str, Kind), &'static OnceLock<Recording>>;
    static PLAYS: LazyLock<Mutex<Plays>> = LazyLock::new(Mutex::default);
    let play =
        *PLAYS.lock().unwrap().entry((name, kind)).or_insert_with(|| Box::leak(Box::default()));
    play.get_or_init(|| {
        let sim = simulator(kind, Settings::default());
        let (_, story) = stories::ALL.iter().find(|(other, _)| *other == name).unwrap();
        let client = story(kind, &sim);
        if sim.info().linked {
            client.settle();
        }
        Recording { logins: sim.logins(), stanzas: sim.transcript(), messages: sim.received() }
    })
}
