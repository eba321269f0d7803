//! The demo, as a newcomer and a builder of assistants use it, and the manual played against it.

mod manual;

use std::fs::{self, File};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use waxwing_scenarios::{Output, World, until};
use waxwing_simulator::Settings;

const ANA: &str = "+12025550101";

/// An empty home in which a script has run `waxwing demo`.
fn demo() -> World {
    let world = World::stopped(Settings::default());
    world.script(&["demo"]).exits(0).says("refused").says("delivered").says("waxwing stop");
    world
}

fn found(world: &World, word: &str) -> usize {
    let reply = world.script(&["search", word, "--json", "--account", "demo"]).exits(0).json();
    reply["messages"].as_array().map_or(0, Vec::len)
}

fn inbox(world: &World) -> Vec<Value> {
    let reply = world.script(&["demo", "inbox", "--json"]).exits(0).json();
    reply["messages"].as_array().unwrap().clone()
}

fn is_held(pid_file: &File) -> bool {
    pid_file.try_lock_shared().is_err() || pid_file.unlock().is_err()
}

/// SIGKILL, as at a power cut, for the process that holds this file of the home.
async fn kill(world: &World, pid_file: &str) {
    let path = world.home.root().join(pid_file);
    let pid = fs::read_to_string(&path).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    let file = File::open(path).unwrap();
    until("the process is gone", async || (!is_held(&file)).then_some(())).await;
}

#[test]
fn a_message_is_found_and_a_send_goes_only_once_sending_is_on() {
    let world = demo();
    world.script(&["demo", "say", "--from", ANA, "the zeppelin leaves at six"]).ok();
    assert_eq!(found(&world, "zeppelin"), 1);

    let before = inbox(&world).len();
    world.cli(&["send", ANA, "on my way"]).exits(4);
    world.cli(&["sending", "on"]).ok();
    world.cli(&["send", ANA, "on my way"]).ok();

    let received = inbox(&world).split_off(before);
    let received: Vec<_> = received.iter().map(|seen| (&seen["to"], &seen["text"])).collect();
    assert_eq!(received, [(&json!(ANA), &json!("on my way"))]);
}

#[test]
fn the_tour_leaves_the_defaults_as_it_found_them() {
    let world = demo();
    let sending = world.cli(&["sending", "--json"]).json();
    assert_eq!(sending["day"], json!({"limit": 30}));
    assert_eq!(sending["enabled"], Value::Null);
    assert_eq!(world.cli(&["access", "--json"]).json(), json!({}));
    let config = fs::read_to_string(world.home.config()).unwrap_or_default();
    assert!(config.lines().all(|line| line.is_empty() || line.starts_with('#')), "{config}");

    world.cli(&["sending", "on"]).ok();
    world.script(&["demo"]).exits(0).says("delivered");
    assert_eq!(world.cli(&["sending", "--json"]).json()["enabled"], true);
}

#[test]
fn the_tour_never_hands_a_message_to_the_owners_program() {
    let world = World::stopped(Settings::default());
    let command = json!(["touch", world.path("sent")]).to_string();
    world.cli(&["config", "set", "send.command", &command]).ok();
    world.script(&["demo"]).ok();
    assert!(!world.path("sent").exists());
}

#[tokio::test]
async fn it_starts_again_after_a_stop_and_after_a_power_cut() {
    let world = demo();
    world.script(&["demo", "say", "--from", ANA, "zeppelin one"]).ok();
    let history = |world: &World| world.script(&["read", ANA, "--before", "1h"]).ok();
    let first_history = history(&world);

    world.script(&["stop"]).exits(0).says("simulator");
    assert!(!is_held(&File::open(world.home.demo().join("simulator.pid")).unwrap()));
    world.script(&["demo"]).exits(0).says("delivered");
    world.script(&["demo", "say", "--from", ANA, "zeppelin two"]).ok();

    kill(&world, "waxwing.pid").await;
    kill(&world, "demo/simulator.pid").await;
    world.script(&["demo", "say", "--from", ANA, "zeppelin three"]).ok();
    assert_eq!(found(&world, "zeppelin"), 3);
    assert_eq!(history(&world), first_history, "the history is not doubled");
}

fn play(world: &World, events: &[Value]) {
    world.file("events", events.iter().map(|event| format!("{event}\n")).collect::<String>());
    world.script(&["demo", "play", "events", "--wait"]).ok();
}

#[test]
fn contacts_groups_refs_and_the_inbox_outlast_a_stop() {
    let world = demo();
    play(
        &world,
        &[
            json!({"do": "contact", "from": "+12025550160", "name": "Dr Lee"}),
            json!({"do": "say", "from": "+12025550161", "group": "Choir", "text": "zeppelin", "ref": "a"}),
        ],
    );
    let before = inbox(&world);
    world.script(&["stop"]).ok();

    assert_eq!((inbox(&world), before.len()), (before.clone(), 1));
    play(
        &world,
        &[json!({"do": "edit", "from": "+12025550161", "target": "a", "text": "airship"})],
    );
    assert_eq!(["zeppelin", "airship"].map(|word| found(&world, word)), [0, 1]);
    world.cli(&["sending", "on"]).ok();
    world.cli(&["config", "set", "send.min_gap", "0s"]).ok();
    world.cli(&["send", "Dr Lee", "hello", "--first-contact"]).ok();
    world.cli(&["send", "Choir", "hello"]).ok();
    assert_eq!(inbox(&world).len(), 3);
}

#[test]
fn a_send_waits_out_a_cut_and_an_unlink_during_one_is_seen_by_the_time_play_returns() {
    let world = demo();
    world.cli(&["sending", "on"]).ok();
    play(&world, &[json!({"do": "drop"})]);
    world.cli(&["send", ANA, "right after the cut"]).ok();

    play(&world, &[json!({"do": "drop"}), json!({"do": "unlink"})]);
    world.script(&["status"]).says("logged out");
    world.script(&["demo"]).exits(0).says("delivered");
}

#[tokio::test]
async fn events_wait_for_a_service_that_is_down() {
    let world = demo();
    kill(&world, "waxwing.pid").await;
    world.file("plan.pdf", "%PDF-1.4");
    let events = [
        json!({"do": "say", "from": ANA, "text": "zeppelin at 8", "ref": "a"}),
        json!({"do": "say", "from": ANA, "file": "plan.pdf", "text": "blueprint"}),
    ];
    let events = world.file("events", format!("\u{feff}{}\r\n\r\n{}\r\n", events[0], events[1]));
    Output::of(world.command(&["demo", "play"]).stdin(File::open(events).unwrap())).ok();
    assert!(!is_held(&File::open(world.home.pid_file()).unwrap()), "playing starts no service");

    world.file(
        "later",
        json!({"do": "edit", "from": ANA, "target": "a", "text": "airship"}).to_string(),
    );
    world.script(&["demo", "play", "later", "--wait"]).ok();
    assert_eq!(["zeppelin", "airship", "blueprint"].map(|word| found(&world, word)), [0, 1, 1]);

    world.file("bad", "{\"do\":\"drop\"}\n{\"do\":\"dance\"}");
    world.script(&["demo", "play", "bad"]).exits(1).says("line 2");
}

#[tokio::test]
async fn beside_a_real_account_it_touches_nothing_and_neither_is_assumed() {
    let world = World::linked().await;
    world.script(&["demo"]).exits(0).says("--account demo");

    world.cli(&["chats"]).exits(3).says("--account");
    assert_eq!(world.owner_of("default").await.message_count().await, 0);
    assert_eq!(world.cli(&["audit", "--account", "default", "--json"]).json(), json!({}));
}

#[test]
fn a_backup_restored_under_another_name_leaves_the_demo_alone() {
    let world = demo();
    world.script(&["backup", "demo.tar"]).ok();
    world.script(&["restore", "demo.tar", "--account", "copy"]).ok();
    assert_eq!(found(&world, "Sun after all"), 1);
}

#[test]
fn a_home_too_deep_for_a_socket_is_refused_with_the_remedy() {
    let world = World::stopped(Settings::default());
    world.script(&["--home", &"deep/".repeat(30), "status"]).exits(1).says("shorter --home");
}

#[tokio::test]
async fn importing_clears_a_leftover_demo_away() {
    let world = demo();
    let simulator = File::open(world.home.demo().join("simulator.pid")).unwrap();
    world.file("WhatsApp Chat with Kofi.txt", "25/01/2020, 09:00 - Kofi: hello\n");
    world.script(&["import", "WhatsApp Chat with Kofi.txt"]).ok();

    assert_eq!(world.owner().await.status().await.name, "default");
    until("the simulator has exited", async || (!is_held(&simulator)).then_some(())).await;
    world.script(&["demo", "inbox"]).exits(1).says("waxwing demo");
}
