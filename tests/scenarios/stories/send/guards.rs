//! Each guard, through the executable.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use waxwing_api::{GetSendingRequest, Guard, SendRequest, SendState};
use waxwing_scenarios::World;
use waxwing_simulator::{Addressing, Say};

use crate::cast::*;

fn first(to: &str, words: &str) -> SendRequest {
    SendRequest { first_contact: true, ..text(to, words) }
}

#[tokio::test]
async fn the_switch_the_pause_file_and_a_broken_configuration_each_stop_everything() {
    let world = World::linked().await;
    world.play(r#"{"do":"say","from":"+12025550141","text":"hello"}"#);
    world.cli(&["send", ILSE, "hi"]).exits(4).says("waxwing sending on");
    world.cli(&["sending", "on"]).ok();

    fs::write(world.home.paused(), "").unwrap();
    world.cli(&["send", ILSE, "hi"]).exits(4).says("PAUSED");
    fs::remove_file(world.home.paused()).unwrap();

    world.cli(&["config", "set", "send.per_day", "201"]).says("ceiling");
    fs::write(world.home.config(), "[send]\nper_day = 201\n").unwrap();
    world.cli(&["send", ILSE, "hi"]).exits(4).says("config.toml");
    fs::remove_file(world.home.config()).unwrap();
    assert!(inbox(&world).is_empty());

    world.cli(&["send", ILSE, "hi", "--dry-run"]).ok();
    world.cli(&["send", ILSE, "hi"]).ok();
    world.cli(&["send", ILSE, "again at once"]).exits(4).says("send.min_gap");
    assert_eq!(inbox(&world), ["hi"]);
}

#[tokio::test]
async fn never_send_bars_a_person_under_every_name_and_fails_closed() {
    let world = ready().await;
    set(&world, "default_country", "US");
    let lid = world.sim.addresses(ILSE).unwrap().1;
    world.sim.set_addressing(ILSE, Addressing::Lid).unwrap();
    world.play(r#"{"do":"say","from":"+12025550141","text":"from my LID"}"#);
    fs::write(world.home.never_send(), "\u{feff}# Do not write to\r\n(202) 555-0141 # Ilse\r\n")
        .unwrap();

    let owner = world.owner().await;
    for name in [ILSE, "202.555.0141", "Ilse", lid.as_str()] {
        assert_eq!(guard(&send(&owner, text(name, "hi")).await), Guard::NeverSend, "{name}");
    }
    world.cli(&["draft", "Ilse", "hi"]).says("never-send.txt");
    world.cli(&["send", "Kofi", "one"]).ok();

    fs::remove_file(world.home.never_send()).unwrap();
    fs::create_dir(world.home.never_send()).unwrap();
    world.cli(&["send", "Kofi", "two"]).exits(4).says("cannot be read");
    assert_eq!(inbox(&world), ["one"]);
}

#[tokio::test]
async fn hiding_a_number_does_not_escape_never_send() {
    let world = ready().await;
    let [barred, other] = ["+12025550151", "+12025550152"].map(|number| {
        world.sim.set_addressing(number, Addressing::LidOnly).unwrap();
        world.sim.say(Say::text(number, "guess who")).unwrap();
        world.sim.addresses(number).unwrap().1.to_string()
    });
    world.sim.wait_acknowledged().unwrap();
    fs::write(world.home.never_send(), "+1 202 555 0151").unwrap();
    world.cli(&["send", &barred, "one"]).exits(4).says("never-send.txt");
    world.cli(&["send", &other, "two"]).ok();
    assert_eq!(inbox(&world), ["two"]);
}

#[tokio::test]
async fn the_guards_apply_to_the_address_that_the_server_returns() {
    let world = ready().await;
    let owner = world.owner().await;
    world.sim.add_alias("+551155500123", "+5511955500123").unwrap();
    world.sim.add_alias("+447700900123", "+447700900999").unwrap();
    fs::write(world.home.never_send(), "+447700900123").unwrap();

    assert_eq!(guard(&send(&owner, first("+447700900999", "hi")).await), Guard::NeverSend);
    assert_eq!(guard(&send(&owner, first("+12025550199", "hi")).await), Guard::Unregistered);
    assert_eq!(guard(&send(&owner, text("+55 11 95550 0123", "olá")).await), Guard::FirstContact);
    let reply = send(&owner, first("+55 11 95550 0123", "olá")).await;
    assert_eq!(reply.recipient.unwrap().number, "+551155500123");
    assert_eq!(guard(&send(&owner, text("+551155500123", "olá")).await), Guard::Duplicate);
    assert_eq!(
        world.sim.inbox().into_iter().map(|seen| seen.to).collect::<Vec<_>>(),
        ["+551155500123"]
    );
}

#[tokio::test]
async fn fifty_strangers_are_stopped_after_a_few() {
    let mut world = ready().await;
    let strangers: Vec<_> = (0..50).map(|index| format!("+4477009001{index:02}")).collect();
    let owner = world.owner().await;
    world.cli(&["allow", "--all", "--send", "--no-confirm"]).ok();
    for number in &strangers {
        world.sim.addresses(number).unwrap();
        send(&owner, first(number, "hello")).await;
    }
    assert_eq!(inbox(&world).len(), 5);

    restart(&mut world).await;
    world.cli(&["send", &strangers[9], "hello", "--first-contact"]).exits(4).says("try again");
    world.cli(&["limits", "reset"]).ok();
    world.script(&["send", &strangers[9], "hello", "--first-contact"]).exits(4).says("names them");
    assert_eq!(inbox(&world).len(), 5);
}

#[tokio::test]
async fn caps_survive_a_kill_and_spare_reactions_and_revokes() {
    let mut world = ready().await;
    set(&world, "send.per_day", "2");
    let owner = world.owner().await;
    let sent = send(&owner, text("Ilse", "one")).await;
    assert_eq!(
        send(&owner, SendRequest { dry_run: true, ..text("Ilse", "two") }).await.state(),
        SendState::WouldSend
    );
    send(&owner, text("Ilse", "two")).await;

    world.kill();
    restart(&mut world).await;
    let owner = world.owner().await;
    let refused = send(&owner, text("Kofi", "three")).await;
    assert_eq!(guard(&refused), Guard::DayCap);
    assert!(refused.refusal.unwrap().retry_at.is_some());
    world.cli(&["react", &owner.messages("Ilse").await[0].id, "👍"]).ok();
    world.cli(&["revoke", &sent.message]).ok();
    let state = owner.sending().get_sending(GetSendingRequest {}).await.unwrap().into_inner();
    assert_eq!((state.day.unwrap().used, state.reactions.unwrap().used), (2, 1));

    world.cli(&["limits", "reset"]).ok();
    world.cli(&["send", "Ilse", "two"]).ok();
    let audit = world.cli(&["audit", "--jsonl"]).ok();
    assert!(
        audit.contains("day cap") && audit.contains("limits reset") && audit.contains("sending on")
    );
    assert!(!audit.contains("three") && audit.contains("contentSha256"));
}

#[tokio::test]
async fn sends_at_the_same_moment_cannot_share_the_last_of_a_cap() {
    let world = ready().await;
    set(&world, "send.per_day", "3");
    let mut sends = tokio::task::JoinSet::new();
    for index in 0..12 {
        let owner = world.owner().await;
        sends.spawn(async move { send(&owner, text("Ilse", &index.to_string())).await.state() });
    }
    let states = sends.join_all().await;
    assert_eq!(states.iter().filter(|state| **state == SendState::Sent).count(), 3);
    assert_eq!(inbox(&world).len(), 3);
}

#[tokio::test]
async fn hours_follow_the_owners_zone() {
    let world = ready().await;
    let hour = jiff::Timestamp::now().as_second() / 3600;
    set(&world, "send.hours", &format!("{}:00-{}:00", (hour + 22) % 24, (hour + 3) % 24));
    world.cli(&["send", "Ilse", "by day"]).ok();
    set(&world, "timezone", "Asia/Tokyo");
    world.cli(&["send", "Ilse", "by night"]).exits(4).says("send.hours");
}

#[tokio::test]
async fn a_duplicate_is_known_under_both_addresses_and_only_the_owner_repeats_it() {
    let world = ready().await;
    world.cli(&["allow", "Ilse", "--send", "--no-confirm"]).ok();
    world.cli(&["send", "Ilse", "table is booked"]).ok();
    world
        .cli(&["send", world.sim.addresses(ILSE).unwrap().1.as_str(), "table is booked "])
        .exits(4)
        .says("--again");
    world.script(&["send", "Ilse", "table is booked", "--again"]).exits(4).says("duplicate");
    for variant in ["Table is BOOKED", "table  is\nbooked", "table\u{a0}is booked\u{200b}"] {
        world.cli(&["send", "Ilse", variant]).exits(4).says("duplicate");
    }
    world.cli(&["send", "Kofi", "table is booked"]).ok();
    world.cli(&["send", "Ilse", "table is booked", "--again"]).ok();
    assert_eq!(inbox(&world).len(), 3);
}

#[tokio::test]
async fn part_of_a_name_or_a_self_chosen_one_only_suggests() {
    let world = ready().await;
    world.sim.set_push_name("+12025550166", "Mum").unwrap();
    world.sim.say(Say::text("+12025550166", "my new number")).unwrap();
    world.sim.wait_acknowledged().unwrap();
    world.cli(&["send", "Mum", "the code is 4471"]).exits(3).says("+12025550166");
    world.cli(&["allow", "Mum"]).exits(3);
    world.cli(&["send", "Ils", "hi"]).exits(3).says("Ilse");
    world.cli(&["send", "0141", "hi"]).exits(3);
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_draft_needs_no_account() {
    let world = World::new().await;
    let link = world.script(&["draft", "+44 7700 900123", "tea & cake?"]).ok();
    assert_eq!(link.trim(), "https://wa.me/447700900123?text=tea%20%26%20cake%3F");
}

#[tokio::test]
async fn send_command_gets_guarded_text_as_it_is() {
    let world = ready().await;
    let relay = world.file(
        "my relay",
        "#!/bin/sh\nprintf '%s|%s\\n' \"$WA_TO\" \"$WA_MSG\" >> \"$0.out\"\n\
         case $WA_MSG in fail) exit 3;; hang) exec sleep 600;; esac\n",
    );
    fs::set_permissions(&relay, fs::Permissions::from_mode(0o700)).unwrap();
    set(&world, "send.command", relay.to_str().unwrap());

    world.cli(&["send", "Ilse", "$(date); `id`"]).ok();
    world.cli(&["send", "Ilse", "$(date); `id`"]).exits(4);
    world.cli(&["send", "Ilse", "fail"]).exits(1);
    world.cli(&["send", "Ilse", "--location", "1,2"]).says("only plain text");
    let relayed = fs::read_to_string(world.path("my relay.out")).unwrap();
    assert_eq!(relayed, "+12025550141|$(date); `id`\n+12025550141|fail\n");

    set(&world, "send.command_timeout", "100ms");
    world.cli(&["send", "Ilse", "hang"]).exits(5);
    assert!(inbox(&world).is_empty());
}
