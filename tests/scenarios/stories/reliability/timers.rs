//! A disappearing message is hidden on time, and erased only when that is certain.

use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{Change, Say, Sent};
use waxwing_whatsapp as wa;

use super::{disk::on_a_faulty_disk, support::*};

fn fleeting(world: &World, words: &str, seconds: u32) -> Sent {
    let timer = wa::ContextInfo { expiration: Some(seconds), ..Default::default() };
    let sent = world.sim.say(Say::text(ILSE, words).context(timer)).unwrap();
    world.sim.wait_acknowledged().unwrap();
    sent
}

async fn until_found(api: &Api, word: &str, count: usize) {
    until("it shows as expected", async || (api.search(word).await.len() == count).then_some(()))
        .await;
}

#[tokio::test]
async fn a_clock_set_forward_hides_and_does_not_erase() {
    let (world, faults, _) = on_a_faulty_disk().await;
    let api = world.owner().await;
    fleeting(&world, "zugzwang", 86_400);
    let connections = world.sim.connections();
    faults.set("clock", 400 * 86_400);
    hurry(&api, "it has reconnected", || world.sim.connections() > connections).await;
    fleeting(&world, "quixotic", 1);
    until_found(&api, "zugzwang", 0).await;
    until("what is due has gone", async || files_with(&world, "ixotic").is_empty().then_some(()))
        .await;

    faults.set("clock", 0);
    fleeting(&world, "afterwards", 86_400);
    until_found(&api, "zugzwang", 1).await;
}

#[tokio::test]
async fn a_keep_that_waits_in_the_queue_is_not_too_late() {
    let mut world = World::linked().await;
    let [kept, lost] = ["zugzwang", "quixotic"].map(|words| fleeting(&world, words, 6));
    world.stop().await;
    world.sim.say(world.sim.amend(ILSE, &kept, Change::Keep(true)).unwrap()).unwrap();
    let is_over = || jiff::Timestamp::now().as_second() > lost.time + 6;
    until("the timers have run out", async || is_over().then_some(())).await;

    world.start().await;
    world.sim.wait_acknowledged().unwrap();
    until("the other has gone", async || files_with(&world, "ixotic").is_empty().then_some(()))
        .await;
    assert_eq!(world.owner().await.texts(ILSE).await, ["zugzwang"]);
}
