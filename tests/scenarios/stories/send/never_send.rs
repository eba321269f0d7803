//! never-send.txt bars whom it names, or else everyone.

use std::fs;

use waxwing_api::Guard;
use waxwing_scenarios::World;
use waxwing_simulator::{GroupChange, Say};

use crate::cast::*;

const ZORA: &str = "+12025550171";

async fn with_zora() -> World {
    let world = ready().await;
    world.sim.save_contact(ZORA, "Zora Quill").unwrap();
    world.sim.say(Say::text(ZORA, "hello")).unwrap();
    world.owner().await.until_message(ZORA, |it| it.sender_name == "Zora Quill").await;
    world
}

async fn group(world: &World, subject: &str) -> String {
    let group = world.sim.create_group(subject, &[KOFI, "me"]).unwrap().to_string();
    world.sim.say(Say::text(KOFI, "hello").to(&group)).unwrap();
    world.owner().await.until_message(&group, |message| message.chat_name == subject).await;
    group
}

#[tokio::test]
async fn an_entry_as_people_write_it_bars_that_chat_alone() {
    let world = with_zora().await;
    let (family, flat) = (group(&world, "Mum, Dad & us").await, group(&world, "Flat #3").await);
    let list = "Name,Phone\n+12025550171 zora@example.com\nMum, Dad & us\nFlat #3\n- Kofi\n";
    fs::write(world.home.never_send(), list).unwrap();
    for to in [ZORA, &family, &flat, KOFI] {
        world.cli(&["send", to, "hi"]).exits(4).says("is listed");
    }
    world.cli(&["send", "Ilse", "hi"]).ok();
    assert_eq!(inbox(&world), ["hi"]);
    for command in ["sending", "doctor"] {
        world.cli(&[command]).says("Zora Quill").says("Mum, Dad & us").says("Flat #3");
    }
}

#[tokio::test]
async fn an_entry_that_fits_nobody_stops_everything_and_is_shown_to_the_owner_alone() {
    let world = with_zora().await;
    world.cli(&["allow", "Ilse", "--send", "--no-confirm"]).ok();
    let assistant = world.assistant("claude").await;
    for entry in ["4.477009E+11", "+1 202 555 017", "\"Smith, John\"", "Zora Quil"] {
        fs::write(world.home.never_send(), format!("# mine\n{entry}")).unwrap();
        world.cli(&["send", "Ilse", "hi"]).exits(4).says("line 2");
    }
    for command in [&["send", "Ilse", "hi"][..], &["sending"], &["doctor"], &["status"]] {
        world.cli(command).says("Zora Quill");
        let told = world.script(command);
        assert!(!format!("{told:?}").contains("Zora"), "{told:?}");
    }
    let refused = send(&assistant, text("Ilse", "hi")).await;
    assert!(guard(&refused) == Guard::NeverSend && !format!("{refused:?}").contains("Zora"));
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_name_stays_bound_through_a_rename_an_erasure_and_a_restart() {
    let mut world = with_zora().await;
    let (owner, choir) = (world.owner().await, group(&world, "Choir").await);
    let patients = group(&world, "Patients").await;
    fs::write(world.home.never_send(), "Zora Quill\nChoir\nPatients").unwrap();
    world.cli(&["erase", "Patients"]).ok();
    world.sim.change_group("Choir", KOFI, GroupChange::Subject("Singers".into())).unwrap();
    world.sim.save_contact(ZORA, "Z").unwrap();
    owner.until_message(ZORA, |message| message.sender_name == "Z").await;
    owner.until_message(&choir, |message| message.chat_name == "Singers").await;
    restart(&mut world).await;

    for to in [ZORA, &choir, &patients] {
        world.cli(&["send", to, "hi"]).exits(4).says("is listed");
    }
    world.cli(&["send", "Ilse", "one"]).ok();
    fs::write(world.home.never_send(), "Choir").unwrap();
    world.cli(&["send", ZORA, "two"]).ok();
    assert_eq!(inbox(&world), ["one", "two"]);
}

#[tokio::test]
async fn a_name_from_one_account_bars_that_person_in_another() {
    let world = with_zora().await;
    let work = world.sim.account("+12025550190").unwrap();
    world.link_account("work", &work).await;
    for number in [ZORA, ILSE] {
        work.say(Say::text(number, "hello")).unwrap();
    }
    work.wait_acknowledged().unwrap();
    fs::write(world.home.never_send(), "Zora Quill").unwrap();
    world.cli(&["--account", "work", "sending", "on"]).ok();
    world.cli(&["--account", "work", "send", ZORA, "hi"]).exits(4).says("is listed");
    world.cli(&["--account", "work", "send", ILSE, "hi"]).ok();
}
