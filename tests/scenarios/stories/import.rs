//! People bring the history that they already have, with or without a linked account.

use std::fmt::Write;

use waxwing_api::{ImportRequest, SyncRequest};
use waxwing_scenarios::{World, until};

const EXPORT: &str = "01/12/2026, 09:00 - Ana: shall we take the ferry?
01/12/2026, 09:01 - Sam: it leaves at six
01/12/2026, 09:01 - Sam: ok
01/12/2026, 09:01 - Sam: ok
";

#[tokio::test]
async fn an_export_is_searchable_without_a_link_and_can_be_taken_back() {
    let world = World::new().await;
    let file = world.file("WhatsApp Chat with Ana.txt", EXPORT);
    let path = file.to_str().unwrap();

    world.script(&["import", path]).exits(1).says("--date-order dmy");
    assert!(!world.home.root().join("accounts/default").exists());

    let import = ["import", path, "--date-order", "dmy", "--json"];
    assert_eq!(world.script(&import).exits(0).json()["added"], "4");
    assert_eq!(world.script(&import).exits(0).json()["duplicates"], "4");
    let api = world.owner().await;
    assert_eq!(api.search("ferry").await[0].sender_name, "Ana");
    assert!(api.search("six").await[0].from_me);

    assert_ne!(world.script(&["import", "--undo"]).code, 0, "a script may not destroy");
    world.cli(&["import", "--undo"]).exits(0).says("Removed 4 messages");
    assert!(api.chats().await.is_empty());
}

#[tokio::test]
async fn an_import_from_before_the_link_becomes_one_with_what_whatsapp_delivers() {
    let world = World::new().await;
    let file = world.file("WhatsApp Chat with Ana.txt", EXPORT);
    world.cli(&["import", file.to_str().unwrap(), "--date-order", "dmy", "--timezone", "UTC"]).ok();

    world.link().await;
    world.play(
        r#"{"do":"say","from":"+12025550101","text":"shall we take the ferry?","at":"2026-12-01T09:00:20Z"}
           {"do":"say","from":"me","to":"+12025550101","text":"it leaves at six","at":"2026-12-01T09:01:05Z"}
           {"do":"say","from":"me","to":"+12025550101","text":"ok","at":"2026-12-01T09:01:30Z"}"#,
    );

    let api = world.owner().await;
    until("the two chats are one", async || {
        let (ferry, oks) = (api.search("ferry").await, api.search("ok").await);
        let delivered = oks.iter().filter(|message| !message.imported).count();
        (ferry.len() == 1 && oks.len() == 2 && delivered == 1).then_some(())
    })
    .await;
    assert_eq!(api.texts("+12025550101").await.len(), 4);
}

#[tokio::test]
async fn a_crash_halfway_through_an_import_leaves_none_of_it() {
    const MESSAGES: u64 = 40_000;
    let mut world = World::new().await;
    let mut text = String::new();
    (0..MESSAGES).for_each(|n| {
        writeln!(text, "27/03/2022, {}:{:02} - Ana: n{n}", n / 2400, n / 40 % 60).unwrap()
    });
    let request = ImportRequest {
        path: world.file("big.txt", text).to_str().unwrap().into(),
        ..<_>::default()
    };

    let mut steps = world.owner().await.transfer().import(request).await.unwrap().into_inner();
    while steps.message().await.unwrap().is_some_and(|step| step.total == 0 || step.done == 0) {}
    world.kill();
    world.start().await;

    // The kill may, on a very uneven machine, have come after the end.
    let api = world.owner().await;
    let finished = api.transfer().list_imports(waxwing_api::ListImportsRequest {}).await.unwrap();
    assert_eq!(api.message_count().await, MESSAGES * finished.get_ref().imports.len() as u64);
    assert!(!world.home.root().join("accounts/default/transfer").exists());
}

#[tokio::test]
async fn an_assistant_can_refresh_a_source_but_learns_nothing_of_it() {
    let world = World::new().await;
    let file = world.file("WhatsApp Chat with Ana.txt", EXPORT);
    let path = file.to_str().unwrap();
    world.cli(&["import", path, "--date-order", "dmy", "--register"]).ok();
    std::fs::write(&file, format!("{EXPORT}02/12/2026, 10:00 - Ana: we made it")).unwrap();

    let assistant = world.assistant("helper").await;
    let reply = assistant.transfer().sync(SyncRequest {}).await.unwrap().into_inner();
    assert_eq!((reply.sources, reply.failed, reply.imports.len()), (1, 0, 0));
    assert_eq!(world.owner().await.search("made").await.len(), 1);
    let own_import =
        assistant.transfer().import(ImportRequest { path: path.into(), ..<_>::default() }).await;
    assert_eq!(own_import.unwrap_err().code(), tonic::Code::PermissionDenied);

    world.cli(&["sync", "--remove", path]).ok();
    world.cli(&["sync"]).exits(0).says("No source is registered");
}

#[tokio::test]
async fn an_import_clears_away_only_a_demo_that_nobody_has_added_to_and_says_so() {
    for is_added_to in [false, true] {
        let world = World::new().await;
        world.script(&["demo"]).ok();
        if is_added_to {
            world.script(&["demo", "say", "--from", "+12025550101", "mine"]).ok();
        }
        world.file("WhatsApp Chat with Ana.txt", "27/03/2022, 10:00 - Ana: hello\n");
        let said = if is_added_to { "The demo is kept" } else { "The demo was removed" };
        world.script(&["import", "WhatsApp Chat with Ana.txt"]).exits(0).says(said);
        assert_eq!(world.home.accounts().join("demo").exists(), is_added_to);
    }
}
