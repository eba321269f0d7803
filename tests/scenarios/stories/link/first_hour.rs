//! What real servers and phones do while a device is linked and first logs in.

use serde_json::Value;
use waxwing_api::LinkState;
use waxwing_scenarios::{World, until};
use waxwing_simulator::{OWNER, Say};
use waxwing_wire::Node;

use super::{ANA, FUTURE_REVISION};

const CODE: &str = "Your pairing code:";

#[tokio::test]
async fn stray_notifications_are_passed_over_and_the_phone_lists_the_device_by_name() {
    let world = World::new().await;
    let mut link = world.session(&["link", "--phone", OWNER]);
    world.sim.type_code(&link.until(CODE).await).unwrap();
    link.exits(0).await;
    let is_answer =
        |it: &&Node| it.tag == "ack" && it.attr("type") == Some("link_code_companion_reg");
    assert_eq!(world.sim.transcript().iter().filter(is_answer).count(), 5, "four strays");
    assert_eq!(link.screen().matches(CODE).count(), 1);
    assert_eq!(world.sim.device_names(), ["waxwing"]);
}

#[tokio::test]
async fn a_withdrawn_code_is_replaced_but_not_for_ever() {
    let world = World::new().await;
    let mut link = world.session(&["link", "--phone", OWNER]);
    for _ in 0..3 {
        link.until(CODE).await;
        world.sim.retire_code().unwrap();
    }
    link.exits(1).await;
    link.until("expired").await;

    let mut link = world.session(&["link", "--phone", OWNER]);
    let first = link.until(CODE).await;
    world.sim.retire_code().unwrap();
    link.until("Use this new one").await;
    let second = link.until(CODE).await;
    assert_ne!(first, second);
    world.sim.type_code(&second).unwrap();
    link.exits(0).await;
}

#[tokio::test]
async fn a_code_that_nobody_types_expires() {
    let world = World::new().await;
    world.sim.configure(|settings| settings.linking_seconds = 3);
    world.cli(&["link", "--phone", OWNER]).exits(1).says("expired").says("doctor --report");
}

#[tokio::test]
async fn after_a_failed_scan_the_owner_is_told_to_scan_again() {
    let world = World::new().await;
    world.sim.configure(|settings| settings.fails_next_scan = true);
    let mut link = world.session(&["link", "--json"]);
    let code = |rest: String| {
        serde_json::from_str::<Value>(rest.trim_end_matches('}'))
            .unwrap()
            .as_str()
            .unwrap()
            .to_owned()
    };
    let first = code(link.until(r#""qr":"#).await);
    world.sim.scan_qr(&first).unwrap();
    link.until("scan again").await;
    let second = code(link.until(r#""qr":"#).await);
    assert!(world.sim.scan_qr(&first).is_err());
    world.sim.scan_qr(&second).unwrap();
    link.exits(0).await;
}

#[tokio::test]
async fn a_first_login_that_keeps_failing_is_reported_and_tried_on() {
    let world = World::new().await;
    world.sim.configure(|settings| settings.login_failure.insert("reason".into(), "503".into()));
    let mut link = world.session(&["link", "--phone", OWNER]);
    world.sim.type_code(&link.until(CODE).await).unwrap();
    link.until("login failed").await;
    link.exits(1).await;
    link.until("keeps failing").await;

    world.sim.configure(|settings| settings.login_failure.clear());
    world.cli(&["reconnect"]).ok();
    world.owner().await.until_state(LinkState::Connected).await;
}

#[tokio::test]
async fn a_queue_whose_end_is_never_marked_does_not_mean_catching_up_for_ever() {
    let mut world = World::linked().await;
    world.cli(&["config", "set", "connection.keepalive_seconds", "2"]).ok();
    world.stop().await;
    world.sim.configure(|settings| settings.announces_backlog_end = false);
    (0..450).for_each(|_| drop(world.sim.say(Say::text(ANA, "queued")).unwrap()));
    world.start().await;
    let api = world.owner().await;
    until("it has caught up", async || (api.status().await.summary == "connected").then_some(()))
        .await;
    assert_eq!(api.texts(ANA).await.len(), 450);
}

#[tokio::test]
async fn a_stream_error_405_brings_a_new_version_before_the_next_login() {
    let world = World::linked().await;
    let logins = world.sim.logins().len();
    world.sim.configure(|settings| settings.oldest_revision = FUTURE_REVISION);
    world.sim.end_stream(Node::new("stream:error").with("code", 405));
    world
        .sim
        .wait_until("it is back", |sim| sim.logins().len() > logins && sim.is_online())
        .unwrap();
    assert_eq!(world.sim.logins().len(), logins + 1, "the old version was tried again");
}
