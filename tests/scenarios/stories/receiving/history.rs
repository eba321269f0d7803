//! The past: history syncs, backfill, and saying what is missing.

use waxwing_api::{
    BackfillProgress, BackfillRequest, GapReason, LinkState, backfill_progress::Outcome,
};

use super::*;

async fn backfill(api: &Api, chat: &str) -> BackfillProgress {
    let request = BackfillRequest { chat: chat.into(), ..Default::default() };
    let mut reports = api.accounts().backfill(request).await.unwrap().into_inner();
    let mut last = None;
    while let Some(report) = reports.message().await.unwrap() {
        last = Some(report);
    }
    last.unwrap()
}

fn many(chat: &Jid, numbers: std::ops::Range<i64>) -> Vec<wa::WebMessageInfo> {
    numbers
        .map(|number| {
            past(chat, &format!("{number:08X}"), 1_700_000_000 + number, &format!("line {number}"))
        })
        .collect()
}

#[tokio::test]
async fn a_long_history_resumes_after_a_kill_while_live_messages_arrive() {
    let (mut world, api) = linked().await;
    let ilse = world.address(ILSE);
    for number in 0..25 {
        // Chunks overlap.
        let messages = many(&ilse, 400 * number..(400 * number + 450).min(10_000));
        world.sim.send_history(&wa::HistorySync {
            progress: Some(4 * number as u32 + 4),
            chunk_order: Some(number as u32),
            ..chunk(&ilse, messages)
        });
    }
    world.say(Say::text(KOFI, "meanwhile"));
    assert_eq!(shown(&api, KOFI).await, ["meanwhile"]);
    until("some of it is in", async || (api.message_count().await > 1).then_some(())).await;

    world.kill();
    world.start().await;

    let api = world.owner().await;
    until("all of it is in", async || (api.message_count().await >= 10_001).then_some(())).await;
    until("nothing is missing", async || coverage(&api, ILSE).await.gaps.is_empty().then_some(()))
        .await;
    assert_eq!(api.message_count().await, 10_001);
    assert_eq!(coverage(&api, ILSE).await.complete_since.unwrap().seconds, 1_700_000_000);
}

#[tokio::test]
#[ignore = "takes minutes in a debug build"]
async fn memory_stays_flat_through_half_a_million_messages_in_25_chunks() {
    const CHUNK: i64 = 20_000;
    let (world, api) = linked().await;
    let ilse = world.address(ILSE);
    let mut resident_kb = Vec::new();
    for number in 0..25 {
        let sync = chunk(&ilse, many(&ilse, CHUNK * number..CHUNK * (number + 1)));
        world.sim.send_history(&wa::HistorySync { progress: Some(4 * number as u32 + 4), ..sync });
        world.say(Say::text(KOFI, "meanwhile"));
        let expected = ((CHUNK + 1) * (number + 1)).unsigned_abs();
        until("the chunk is in", async || (api.message_count().await == expected).then_some(()))
            .await;
        let ps = std::process::Command::new("ps")
            .args(["-o", "rss=", "-p", &world.pid().to_string()])
            .output();
        resident_kb
            .push(String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse::<u64>().unwrap());
    }
    println!("resident after each chunk, in kB: {resident_kb:?}");
    // By the fifteenth chunk the page caches are full.
    let (early, late) = resident_kb.split_at(15);
    assert!(*late.iter().max().unwrap() < early.iter().max().unwrap() + 10_000);
}

#[tokio::test]
async fn a_sync_in_progress_shows_in_status_and_in_every_read() {
    let (world, api) = linked().await;
    let ilse = world.address(ILSE);
    world
        .sim
        .send_history(&wa::HistorySync { progress: Some(40), ..chunk(&ilse, many(&ilse, 0..3)) });
    until("status shows it", async || {
        (api.status().await.history_percent == Some(40)).then_some(())
    })
    .await;
    assert_eq!(coverage(&api, ILSE).await.gaps[0].reason(), GapReason::Syncing);
}

#[tokio::test]
async fn history_counts_only_from_the_owners_own_phone() {
    let (world, api) = linked().await;
    let ilse = world.address(ILSE);
    world.sim.configure(|settings| settings.inlines_history = true);
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(
        &mut packed,
        &prost::Message::encode_to_vec(&chunk(&ilse, many(&ilse, 0..3))),
    )
    .unwrap();
    let notification = wa::HistorySyncNotification {
        initial_hist_bootstrap_inline_payload: packed.finish().ok(),
        ..Default::default()
    };
    let protocol = wa::ProtocolMessage {
        r#type: Some(wa::ProtocolType::HistorySyncNotification.into()),
        history_sync_notification: Some(notification),
        ..Default::default()
    };
    world.say(Say::new(
        KOFI,
        wa::Message { protocol_message: Some(protocol.into()), ..Default::default() },
    ));

    world.sim.send_history(&chunk(&ilse, many(&ilse, 7..8)));
    api.until_message(ILSE, |message| message.text == "line 7").await;
    assert_eq!(api.message_count().await, 1);
}

#[tokio::test]
async fn a_relink_keeps_old_rows_adds_no_duplicates_and_shows_what_it_could_not_recover() {
    let (world, api) = linked().await;
    let (ilse, kofi) = (world.address(ILSE), world.address(KOFI));
    let before = world.say(Say::text(ILSE, "before").at(now() - DAY));
    world.say(Say::text(KOFI, "not in the new history").at(now() - DAY));
    world.sim.unlink();
    let unlinked = api.until_state(LinkState::LoggedOut).await.since.unwrap().seconds;
    assert_eq!(coverage(&api, ILSE).await.gaps[0].reason(), GapReason::LoggedOut);
    until("time has passed", async || (now() > unlinked + 1).then_some(())).await;

    let missed = |chat| past(chat, "MISSED", now(), "while unlinked");
    world.sim.set_history(vec![
        chunk(&ilse, vec![past(&ilse, &before.id, before.time, "before"), missed(&ilse)]),
        chunk(&kofi, vec![missed(&kofi)]),
    ]);
    world.link().await;
    api.until_message(KOFI, |message| message.text == "while unlinked").await;

    assert_eq!(shown(&api, ILSE).await, ["before", "while unlinked"]);
    assert_eq!(shown(&api, KOFI).await, ["not in the new history", "while unlinked"]);
    let has_gap = async |chat| {
        coverage(&api, chat).await.gaps.iter().any(|gap| gap.reason() == GapReason::Relinked)
    };
    assert_eq!((has_gap(ILSE).await, has_gap(KOFI).await), (false, true));

    // A read across all chats has the gap for as long as one of them does.
    assert!(has_gap("").await);
    world.sim.send_history(&chunk(&kofi, vec![past(&kofi, "OLD", now() - 2 * DAY, "older")]));
    until("the gap is closed", async || (!has_gap("").await).then_some(())).await;
}

#[tokio::test]
async fn backfill_moves_past_an_ignored_anchor_to_the_start_of_the_chat() {
    let (world, api) = linked_and_impatient().await;
    let ilse = world.address(ILSE);
    world.sim.send_history(&chunk(&ilse, many(&ilse, 120..123)));
    world.sim.set_older_history(ILSE, many(&ilse, 0..123)).unwrap();
    api.until_message(ILSE, |_| true).await;
    assert!(!coverage(&api, ILSE).await.reaches_start);
    world.sim.configure(|settings| settings.ignored_history_requests = 1);

    let report = backfill(&api, ILSE).await;

    assert_eq!(
        (report.outcome(), report.added, api.message_count().await),
        (Outcome::StartOfChat, 120, 123)
    );
    assert!(coverage(&api, ILSE).await.reaches_start);
    assert_eq!(until_chat(&api, ILSE, |_| true).await.unread, 0);
}

#[tokio::test]
async fn backfill_says_when_the_phone_did_not_answer() {
    let (world, api) = linked_and_impatient().await;
    world.say(Say::text(ILSE, "the only anchor"));
    world.sim.configure(|settings| settings.phone_online = false);
    assert_eq!(backfill(&api, ILSE).await.outcome(), Outcome::NoAnswer);
    assert!(!coverage(&api, ILSE).await.reaches_start);
}

#[tokio::test]
async fn a_read_while_offline_gives_the_time_of_the_last_sync() {
    let (world, api) = linked().await;
    world.sim.create_group("Rowing crew", &[ILSE, "me"]).unwrap();
    world.say(Say::text(ILSE, "oars at six").to("Rowing crew"));
    world.sim.configure(|settings| settings.answers_handshakes = false);
    world.sim.drop_connection();
    api.until_state(LinkState::Connecting).await;

    let gap = coverage(&api, "Rowing crew").await.gaps.remove(0);
    assert!(gap.reason() == GapReason::Offline && gap.start_time.is_some());
    world.cli(&["read", "Rowing crew"]).exits(0).says("oars at six").says("may be missing");
}
