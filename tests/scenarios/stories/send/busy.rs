//! Sending while the account is busy.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use waxwing_api::{SendRequest, SendState};
use waxwing_simulator::Say;

use crate::cast::*;

/// Each message from the phone publishes a new state, which every send reads more than once.
#[tokio::test]
async fn the_service_keeps_answering_while_sends_and_messages_cross() {
    let world = ready().await;
    let owner = world.owner().await;
    let (sim, done) = (world.sim.clone(), std::sync::Arc::new(AtomicBool::new(false)));
    let is_done = done.clone();
    let traffic = std::thread::spawn(move || {
        while !is_done.load(Ordering::Relaxed) {
            sim.say(Say::text(KOFI, "one more")).unwrap();
            sim.wait_acknowledged().unwrap();
        }
    });
    let rounds = std::env::var("ROUNDS").map_or(700, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let trial = send(&owner, SendRequest { dry_run: true, ..text(ILSE, "only a trial") });
        let reply = tokio::time::timeout(Duration::from_secs(60), trial).await;
        let reply = reply.unwrap_or_else(|_| panic!("the service hung at send {round}"));
        assert_eq!(reply.state(), SendState::WouldSend, "{reply:?}");
    }
    done.store(true, Ordering::Relaxed);
    traffic.join().unwrap();
    assert_eq!(inbox(&world), Vec::<String>::new());
}
