//! History comes in stages, with pauses, from a phone that falls asleep.

use waxwing_api::{ChatKind, GapReason, ReadRequest};
use waxwing_scenarios::history::{chunk, past};
use waxwing_scenarios::{Api, World, until};
use waxwing_simulator::{OWNER, Settings};
use waxwing_whatsapp::{self as wa, HistorySyncType};

use super::ANA;

/// One message in each stage. The phone falls asleep after the list of chats.
async fn sleepy() -> World {
    let world = World::new().await;
    let ana = world.sim.addresses(ANA).unwrap().0;
    let stages = [
        (HistorySyncType::InitialBootstrap, "newest"),
        (HistorySyncType::Recent, "recent"),
        (HistorySyncType::Full, "oldest"),
    ];
    let stage = |((kind, text), age): ((HistorySyncType, &str), i64)| wa::HistorySync {
        sync_type: Some(kind.into()),
        ..chunk(&ana, vec![past(&ana, text, 1_700_000_000 - age, text)])
    };
    world.sim.set_history(stages.into_iter().zip(0..).map(stage).collect());
    world.sim.configure(|settings| settings.phone_sleeps_after_chunks = Some(1));
    world
}

fn wake_for_one_chunk(world: &World) {
    world.sim.configure(|it| (it.phone_online, it.phone_sleeps_after_chunks) = (true, Some(1)));
}

async fn until_status(world: &World, text: &str) {
    until(text, async || world.cli(&["status"]).ok().contains(text).then_some(())).await;
}

async fn warns(api: &Api) -> bool {
    let request = ReadRequest { chat: ANA.into(), ..Default::default() };
    let coverage = api.reading().read(request).await.unwrap().into_inner().coverage;
    coverage.unwrap_or_default().gaps.iter().any(|gap| gap.reason() == GapReason::Syncing)
}

#[tokio::test]
async fn link_status_and_reads_say_what_is_still_to_come_until_the_last_stage_is_in() {
    let world = sleepy().await;
    let mut link = world.session(&["link", "--phone", OWNER]);
    world.sim.type_code(&link.until("Your pairing code:").await).unwrap();
    link.until("Linked").await;
    let api = world.owner().await;
    api.until_message(ANA, |message| message.text == "newest").await;
    world.sim.wait_acknowledged().unwrap();
    assert!(warns(&api).await);
    until_status(&world, "recent messages at 0%, then older ones").await;
    world.cli(&["status"]).says("Keep WhatsApp open");
    world.cli(&["doctor", "--strict"]).exits(0).says("history: recent messages");

    wake_for_one_chunk(&world);
    until_status(&world, "recent messages are stored").await;
    assert!(warns(&api).await && !link.screen().contains("Stored"));

    wake_for_one_chunk(&world);
    link.until("Stored 3 messages in 1 chat.").await;
    link.exits(0).await;
    assert_eq!(api.texts(ANA).await, ["oldest", "recent", "newest"]);
    assert!(!warns(&api).await && api.status().await.remedy.is_empty());
}

#[tokio::test]
async fn link_lets_go_of_a_sleeping_phone_and_the_rest_comes_after_a_restart() {
    let mut world = sleepy().await;
    world.cli(&["config", "set", "connection.phone_timeout_seconds", "1"]).ok();
    let mut link = world.session(&["link", "--phone", OWNER]);
    world.sim.type_code(&link.until("Your pairing code:").await).unwrap();
    link.exits(0).await;
    link.until("the phone has paused").await;

    world.restart().await;
    until_status(&world, "recent messages at 0%").await;
    world.sim.configure(|settings| settings.phone_online = true);
    let api = world.owner().await;
    until("it is whole", async || api.status().await.history_percent.is_none().then_some(())).await;
    assert_eq!(api.texts(ANA).await.len(), 3);
}

#[tokio::test]
async fn a_chat_known_only_by_lid_and_a_channel_have_their_names() {
    let world = World::with(Settings::default()).await;
    world.link().await;
    let api = world.owner().await;
    api.until_message("Harbour News", |post| post.text.contains("north pier")).await;
    let mut chats = Vec::from_iter(api.chats().await.into_iter().map(|it| (it.kind(), it.name)));
    chats.sort();
    assert!(chats[0].0 == ChatKind::Direct && chats[0].1.ends_with("Odile Marsh"), "{chats:?}");

    let lid = waxwing_wire::Jid::lid("100000000000007");
    let mut by_username = chunk(&lid, vec![past(&lid, "A", 1_700_000_000, "hello")]);
    by_username.conversations[0].username = Some("tide.tables".to_owned());
    world.sim.send_history(&by_username);
    api.until_message("tide.tables", |message| message.text == "hello").await;
}
