//! Kills, full disks, floods and messages that do not decrypt.

use waxwing_api::{CatchUpRequest, GapReason, LinkState};
use waxwing_simulator::Fault;

use super::*;

#[tokio::test]
async fn twenty_kills_in_five_hundred_messages_lose_and_double_none() {
    let mut world = World::linked().await;
    world.sim.create_group("Choir", &[ILSE, KOFI, "me"]).unwrap();
    for round in 0..20 {
        world.sim.wait_online().unwrap();
        for number in 25 * round..25 * (round + 1) {
            let say = Say::text([ILSE, KOFI][number % 2], &format!("verse {number}"));
            world.sim.say(if number % 3 == 0 { say.to("Choir") } else { say }).unwrap();
            // The client is at work on the earlier ones, so each kill finds it somewhere else.
            if number % 25 == round * 7 % 25 {
                world.kill();
            }
        }
        world.start().await;
    }
    world.sim.wait_acknowledged().unwrap();

    let api = world.owner().await;
    let mut verses = Vec::new();
    for chat in [ILSE, KOFI, "Choir"] {
        verses.extend(
            shown(&api, chat)
                .await
                .iter()
                .map(|text| text.trim_start_matches("verse ").parse::<usize>().expect(text)),
        );
    }
    verses.sort_unstable();
    assert_eq!(verses, Vec::from_iter(0..500));
    assert_eq!(api.search("verse").await.len(), 500);
}

#[tokio::test]
async fn what_cannot_be_stored_is_not_acknowledged_and_comes_again() {
    let mut world = World::linked().await;
    world.say(Say::text(KOFI, "before"));
    world.stop().await;
    // No file may pass this size. The shell ignores the signal, so that writes fail as on a full disk.
    let serve = world.command(&[]);
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1024; exec \"$0\" serve"])
        .arg(serve.get_program());
    limited.env_clear().envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut limited = limited
        .stdin(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    world.sim.wait_online().unwrap();

    let long = "long ".repeat(12_000);
    for _ in 0..30 {
        world.sim.say(Say::text(KOFI, &long)).unwrap();
    }
    let api = world.owner().await;
    api.until_state(LinkState::StorageFailed).await;
    let stored = api.search("long").await.len();
    assert!(stored < 30 && world.sim.pending() >= 30 - stored);
    limited.kill().and_then(|()| limited.wait()).unwrap();

    world.start().await;
    world.sim.wait_acknowledged().unwrap();
    let api = world.owner().await;
    assert_eq!((api.search("long").await.len(), api.message_count().await), (30, 31));
}

#[tokio::test]
async fn a_resend_takes_the_place_of_its_placeholder() {
    let (world, api) = linked().await;
    world.say(Say::text(NOOR, "first").at(now() - 90));
    let lost = world.say(Say::text(NOOR, "second").at(now() - 60).fault(Fault::Corrupt));
    world.say(Say::text(NOOR, "third").fault(Fault::Twice));
    let message = api.until_message(NOOR, |message| message.text == "second").await;
    assert_eq!(message.time.unwrap().seconds, lost.time);
    assert_eq!(shown(&api, NOOR).await, ["first", "second", "third"]);
}

#[tokio::test]
async fn when_the_sender_does_not_resend_the_phone_is_asked() {
    let (world, api) = linked().await;
    world.sim.configure(|settings| settings.answers_retries = false);
    world.say(Say::text(NOOR, "damaged").fault(Fault::Corrupt));
    world.say(Say::text(NOOR, "withheld").fault(Fault::Unavailable));
    until("both are in", async || {
        (shown(&api, NOOR).await == ["damaged", "withheld"]).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_message_that_never_decrypts_stays_a_placeholder_and_a_gap() {
    let (world, api) = linked().await;
    world
        .sim
        .configure(|settings| (settings.answers_retries, settings.phone_online) = (false, false));
    world.say(Say::text(NOOR, "lost").fault(Fault::Corrupt));
    world.say(Say::text(KOFI, "other chats carry on"));

    assert_eq!(shown(&api, NOOR).await, ["<Undecrypted>"]);
    assert_eq!(coverage(&api, NOOR).await.gaps[0].reason(), GapReason::Undecrypted);
    assert!(coverage(&api, KOFI).await.gaps.is_empty());
    let retries =
        world.sim.transcript().iter().filter(|stanza| stanza.child("retry").is_some()).count();
    assert!((1..=5).contains(&retries), "{retries}");
}

#[tokio::test]
async fn a_flood_of_status_posts_during_searches_costs_no_direct_message() {
    let (world, api) = linked().await;
    for number in 0..300 {
        world.sim.say(Say::text(ILSE, "look at this").to("status@broadcast")).unwrap();
        if number % 60 == 0 {
            world.sim.say(Say::text(KOFI, "direct")).unwrap();
        }
    }
    until("all five are found", async || (api.search("direct").await.len() == 5).then_some(()))
        .await;
    world.sim.wait_acknowledged().unwrap();

    let changes =
        api.reading().catch_up(CatchUpRequest::default()).await.unwrap().into_inner().changes;
    assert_eq!(
        Vec::from_iter(changes.into_iter().map(|change| change.message.unwrap().text)),
        ["direct"; 5]
    );
    assert_eq!(shown(&api, "status@broadcast").await.len(), 300);
}
