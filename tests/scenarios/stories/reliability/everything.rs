//! Everything at once: traffic, sends, approvals, changes of rules and settings, imports, erasure,
//! backups and reconnects, from the owner, a script and two assistants.
//!
//! `MINUTES` makes it a long run.

mod actors;
mod model;

use std::time::{Duration, Instant};

use rand::RngExt;
use waxwing_api::LinkState;
use waxwing_scenarios::{World, until};
use waxwing_simulator::{Say, Settings};

use self::{actors::*, model::Model};
use super::support::*;

/// A round takes seconds.
const PATIENCE: Duration = Duration::from_secs(180);

async fn stage() -> World {
    let mut world =
        World::stopped(Settings { keeps_transcript: false, ..Settings::without_chats() });
    world.home.create().unwrap();
    std::fs::write(world.home.config(), SETTINGS).unwrap();
    world.start().await;
    world.link().await;
    let owner = world.owner().await;
    for (number, name) in CAST {
        world.sim.save_contact(number, name).unwrap();
        world.sim.say(Say::text(number, "hello")).unwrap();
        owner.until_message(number, |message| message.sender_name == name).await;
    }
    world.sim.create_group(CHOIR, &[DENIED, FREE, "me"]).unwrap();
    world.sim.wait_acknowledged().unwrap();
    std::fs::write(world.home.never_send(), LISTS[0]).unwrap();
    for command in [
        &["sending", "on"][..],
        &["allow", "--all", "--send"],
        &["allow", FREE, "--send", "--no-confirm"],
        &["allow", BARRED, "--send", "--no-confirm"],
        &["deny", DENIED],
    ] {
        world.cli(command).ok();
    }
    world
}

#[tokio::test]
async fn everything_at_once_loses_doubles_and_leaks_nothing() {
    let minutes = std::env::var("MINUTES").map_or(0, |minutes| minutes.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(60 * minutes);
    let (mut world, mut rng, model) = (stage().await, seeded(), Model::default());
    let mut round = 0;
    while round < rounds(4) || Instant::now() < end {
        round += 1;
        let cast = Cast::new(&world, &model, round, rng.random()).await;
        let played = tokio::time::timeout(PATIENCE, async {
            cast.play().await;
            hurry(&cast.owner, "it has caught up", || world.sim.pending() == 0).await;
            model.check_round(&cast.owner, round).await;
        });
        played.await.unwrap_or_else(|_| panic!("the service stopped answering in round {round}"));
        if round % 20 == 2 {
            if rng.random() {
                world.kill()
            } else {
                world.stop().await
            }
            world.start().await;
        }
        let owner = world.owner().await;
        hurry(&owner, "it is connected", || world.sim.is_online()).await;
        owner.until_state(LinkState::Connected).await;
    }

    let owner = world.owner().await;
    for round in 1..=round {
        model.check_round(&owner, round).await;
    }
    model.check_sends(&world.sim.inbox());
    let is_gone = || files_with(&world, &ERASED_WORD[2..]).is_empty();
    until("what was erased has left the disk", async || is_gone().then_some(())).await;
    println!("{round} rounds: {}; peak memory {} kB", model.tally(), memory(&world, "VmHWM"));
}
