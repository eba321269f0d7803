//! Access rules, as assistants and scripts meet them.

use tonic::Code;
use waxwing_api::send_request::Content;
use waxwing_api::{Guard, MarkReadRequest, OutgoingReaction, SendRequest, SendState, WatchRequest};
use waxwing_scenarios::{Api, until};
use waxwing_simulator::{Addressing, GroupChange, Say};
use waxwing_whatsapp as wa;

use crate::cast::*;

async fn names(api: &Api) -> Vec<String> {
    let mut names: Vec<_> = api.chats().await.into_iter().map(|chat| chat.name).collect();
    names.sort();
    names
}

#[tokio::test]
async fn without_a_send_grant_nobody_sends_reacts_or_marks_read() {
    let world = ready().await;
    world.script(&["send", "Ilse", "hi"]).exits(4).says("waxwing allow +12025550141 --send");
    let assistant = world.assistant("claude").await;
    assert!(names(&assistant).await.is_empty());

    world.cli(&["allow", "Ilse"]).ok();
    let message = assistant.messages("Ilse").await.remove(0).id;
    let reaction =
        Content::Reaction(OutgoingReaction { message: message.clone(), emoji: "👍".into() });
    for request in
        [text("Ilse", "hi"), SendRequest { content: Some(reaction), ..Default::default() }]
    {
        assert_eq!(guard(&send(&assistant, request).await), Guard::Access);
    }
    let marked = assistant.sending().mark_read(MarkReadRequest { chat: "Ilse".into() }).await;
    assert_eq!(marked.unwrap_err().code(), Code::PermissionDenied);
    world.script(&["react", &message, "👍"]).exits(4);
    world.script(&["mark", "Ilse", "read"]).says("terminal");
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_script_reads_as_the_owner_until_the_first_rule_and_never_widens() {
    let world = ready().await;
    world.script(&["read", "Kofi"]).says("hello from Kofi");
    world.script(&["metrics"]).says("messages_received_total{");
    world.cli(&["allow", "Ilse"]).ok();
    world.script(&["read", "Kofi"]).exits(3);
    assert!(!world.script(&["metrics"]).ok().contains("messages_received_total{"));
    world.script(&["sending", "off"]).ok();
    for command in [
        &["allow", "Kofi"][..],
        &["forget", "Ilse"],
        &["sending", "on"],
        &["limits", "reset"],
        &["config", "set", "scripts.trusted", "true"],
    ] {
        assert_ne!(world.script(command).says("terminal").code, 0);
    }
    world.cli(&["deny", "Kofi"]).ok();
    assert!(!world.script(&["access"]).ok().contains("0142"));
    world.cli(&["forget", "Ilse"]).ok();
    world.cli(&["forget", "Kofi"]).ok();
    world.script(&["read", "Kofi"]).exits(3);

    set(&world, "scripts.trusted", "true");
    world.cli(&["sending", "on"]).ok();
    world.cli(&["allow", "Ilse", "--send", "--no-confirm"]).ok();
    let private = world.script(&["read", "Kofi", "--json"]).json();
    world.script(&["forward", private["messages"][0]["id"].as_str().unwrap(), "Ilse"]).exits(4);
    world.script(&["send", "Kofi", "hi"]).exits(4);
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_denial_of_a_number_covers_its_lid() {
    let world = ready().await;
    let (owner, assistant, clinic) =
        (world.owner().await, world.assistant("claude").await, "+12025550151");
    world.sim.set_addressing(clinic, Addressing::LidOnly).unwrap();
    world.play(r#"{"do":"say","from":"+12025550151","text":"your results"}"#);
    world.cli(&["allow", "--all"]).ok();
    world.cli(&["allow", world.sim.addresses(clinic).unwrap().1.as_str(), "--send"]).ok();
    world.cli(&["deny", clinic]).ok();
    assert!(assistant.search("results").await.is_empty(), "the denial looks the pair up");

    world.sim.set_addressing(clinic, Addressing::Lid).unwrap();
    world.play(r#"{"do":"say","from":"+12025550151","text":"more results"}"#);
    assert_eq!(owner.texts(clinic).await, ["your results", "more results"]);
    assert!(assistant.search("results").await.is_empty());
    assert_eq!(assistant.message_count().await, 2);

    let id = owner.messages(clinic).await.remove(0).id;
    let forward = SendRequest { content: Some(Content::Forward(id)), ..text("Ilse", "") };
    assert_eq!(assistant.sending().send(forward).await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn renaming_gains_nothing_and_a_locked_chat_needs_its_name() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    for group in ["Choir", "Patients"] {
        world.sim.create_group(group, &[KOFI, "me"]).unwrap();
        world.sim.say(Say::text(KOFI, group).to(group)).unwrap();
        owner.until_message(group, |message| message.text == group).await;
    }
    world.cli(&["allow", "Choir"]).ok();
    world.sim.change_group("Choir", KOFI, GroupChange::Subject("Singers".into())).unwrap();
    world.sim.change_group("Patients", KOFI, GroupChange::Subject("Choir".into())).unwrap();
    world.sim.wait_acknowledged().unwrap();
    assert_eq!(names(&assistant).await, ["Singers"]);

    let lock = wa::LockChatAction { locked: Some(true) };
    let value = wa::SyncActionValue { lock_chat_action: Some(lock), ..Default::default() };
    world.sim.app_state("regular_low", &["lock", "12025550141@s.whatsapp.net"], 7, value);
    until("Ilse is locked", async || {
        owner.chats().await.iter().any(|chat| chat.locked).then_some(())
    })
    .await;
    world.cli(&["allow", "--all"]).ok();
    assert_eq!(names(&assistant).await, ["Choir", "Kofi", "Singers"]);
    world.cli(&["allow", "Ilse"]).ok();
    assert_eq!(assistant.texts("Ilse").await, ["hello from Ilse"]);
}

#[tokio::test]
async fn a_denial_reaches_an_open_stream() {
    let world = ready().await;
    world.cli(&["allow", "--all"]).ok();
    let request = WatchRequest { after: "0".into(), ..Default::default() };
    let mut stream =
        world.assistant("claude").await.reading().watch(request).await.unwrap().into_inner();
    let mut next =
        async || stream.message().await.unwrap().unwrap().message.unwrap_or_default().text;
    while next().await != "hello from Kofi" {}

    world.cli(&["deny", "Kofi"]).ok();
    world.play(
        r#"{"do":"say","from":"+12025550142","text":"private"}
        {"do":"say","from":"+12025550141","text":"public"}"#,
    );
    assert_eq!(next().await, "public");
}

#[tokio::test]
async fn a_rule_that_cannot_be_read_hides_everything() {
    let mut world = ready().await;
    world.cli(&["allow", "--all"]).ok();
    world.cli(&["deny", "Kofi"]).ok();
    world.stop().await;
    let archive = waxwing_archive::Archive::open(&world.home.accounts().join("default")).unwrap();
    archive.write(|tx| tx.run("UPDATE access_rule SET level = 99 WHERE level = 1", [])).unwrap();
    drop(archive);
    world.start().await;
    assert!(names(&world.assistant("claude").await).await.is_empty());
    world.cli(&["deny", "Kofi"]).ok();
    assert_eq!(names(&world.assistant("claude").await).await, ["Ilse"]);
}

#[tokio::test]
async fn an_assistant_meets_strangers_by_name_only_and_leaves_the_owners_words_alone() {
    let world = ready().await;
    let (assistant, stranger) = (world.assistant("claude").await, "+12025550151");
    world.sim.addresses(stranger).unwrap();
    world.cli(&["allow", "--all", "--send", "--no-confirm"]).ok();
    let hello = SendRequest { first_contact: true, ..text(stranger, "hello") };
    assert_eq!(guard(&send(&assistant, hello.clone()).await), Guard::FirstContact);
    world.cli(&["allow", stranger, "--send", "--no-confirm"]).ok();
    let own = send(&assistant, hello).await;
    assert_eq!(own.state(), SendState::Sent);

    let owners = send(&world.owner().await, text("Ilse", "mine")).await;
    let revoke = |id| SendRequest { content: Some(Content::Revoke(id)), ..Default::default() };
    assert_eq!(guard(&send(&assistant, revoke(owners.message)).await), Guard::Access);
    assert_eq!(inbox(&world), ["🤖 hello", "mine"]);
    assert_eq!(send(&assistant, revoke(own.message)).await.state(), SendState::Sent);
}

#[tokio::test]
async fn refused_attempts_erasing_and_unlinking_are_audited() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    world.script(&["allow", "--all"]).exits(4);
    assistant.sending().reset_limits(waxwing_api::ResetLimitsRequest {}).await.unwrap_err();
    world.cli(&["send", "Ilse", "hi"]).ok();
    let metrics = world.cli(&["metrics"]).ok();
    assert_eq!(metrics.matches("waxwing_sends_total{").count(), 1, "{metrics}");
    world.cli(&["erase", "Kofi"]).ok();
    world.cli(&["unlink"]).ok();

    let log = owner.sending().list_audit(waxwing_api::ListAuditRequest::default()).await.unwrap();
    let entries = log.get_ref().entries.iter();
    let lines: Vec<_> = entries
        .map(|entry| format!("{} {} {}", entry.caller, entry.action, entry.outcome))
        .collect();
    for line in [
        "script allow refused",
        "assistant:claude reset limits refused",
        "owner erase done",
        "owner unlink done",
    ] {
        assert!(lines.iter().any(|logged| logged == line), "no {line:?} in {lines:#?}");
    }
}
