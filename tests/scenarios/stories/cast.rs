//! The people of the sending and access stories, and short ways to send to them.

use waxwing_api::{Guard, SendReply, SendRequest};
use waxwing_scenarios::{Api, World};
use waxwing_simulator::{Received, Say};

pub const ILSE: &str = "+12025550141";
pub const KOFI: &str = "+12025550142";

/// Ilse and Kofi are in the address book and have written. Sending is on, and never too fast.
pub async fn ready() -> World {
    let world = World::linked().await;
    let owner = world.owner().await;
    for (number, name) in [(ILSE, "Ilse"), (KOFI, "Kofi")] {
        world.sim.save_contact(number, name).unwrap();
        world.sim.say(Say::text(number, &format!("hello from {name}"))).unwrap();
        owner.until_message(number, |message| message.sender_name == name).await;
    }
    set(&world, "send.min_gap", "0s");
    set(&world, "send.per_minute", "20");
    world.cli(&["sending", "on"]).ok();
    world
}

pub fn set(world: &World, key: &str, value: &str) {
    world.cli(&["config", "set", key, value]).ok();
}

pub fn text(to: &str, text: &str) -> SendRequest {
    SendRequest { to: to.to_owned(), text: text.to_owned(), ..Default::default() }
}

pub async fn send(api: &Api, request: SendRequest) -> SendReply {
    api.sending().send(request).await.unwrap().into_inner()
}

#[track_caller]
pub fn guard(reply: &SendReply) -> Guard {
    reply.refusal.as_ref().unwrap_or_else(|| panic!("not refused: {reply:?}")).guard()
}

/// The texts that other people have got.
pub fn inbox(world: &World) -> Vec<String> {
    world.sim.inbox().into_iter().map(|seen| seen.text).collect()
}

/// What that person's phone decrypted last.
pub fn last_for(world: &World, who: &str) -> Received {
    let phone = world.sim.addresses(who).unwrap().0;
    world
        .sim
        .received()
        .into_iter()
        .rfind(|received| received.reader == phone)
        .expect("they got something")
}

/// Restarts the service, and waits until it is connected again.
pub async fn restart(world: &mut World) {
    world.restart().await;
    world.owner().await.until_state(waxwing_api::LinkState::Connected).await;
}
