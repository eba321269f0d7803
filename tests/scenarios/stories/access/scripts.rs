//! An assistant with a shell gains nothing by running the CLI.

use std::fs;

use waxwing_api::{DoctorRequest, GetChatRequest, GetStatusRequest, SearchRequest};
use waxwing_scenarios::Api;
use waxwing_simulator::Say;
use waxwing_whatsapp as wa;

use crate::cast::*;

#[tokio::test]
async fn scripts_are_restricted_once_an_assistant_is_installed() {
    let mut world = ready().await;
    world.script(&["export", "--output", "night.jsonl"]).ok();
    world.script(&["mcp", "install", "--client", "cursor", "--print"]).ok();
    world.script(&["read", "Kofi"]).ok();
    world.stop().await;
    world.script(&["mcp", "install", "--client", "cursor"]).says("scripts are restricted");
    world.start().await;

    world.script(&["read", "Kofi"]).exits(3);
    world.cli(&["doctor"]).says("restricted to what assistants see");
    world.script(&["export", "--output", "night.jsonl"]).exits(4).says("scripts.trusted");
    assert!(fs::read_to_string(world.path("night.jsonl")).unwrap().contains("hello from Kofi"));
    set(&world, "scripts.trusted", "true");
    world.script(&["read", "Kofi"]).ok();
}

#[tokio::test]
async fn scripts_are_restricted_for_good_once_an_assistant_has_connected() {
    let mut world = ready().await;
    world.assistant("claude").await.chats().await;
    world.script(&["read", "Kofi"]).exits(3);
    restart(&mut world).await;
    world.script(&["read", "Kofi"]).exits(3);
}

#[tokio::test]
async fn a_restricted_script_cannot_read_a_chat_by_way_of_another_account() {
    let world = ready().await;
    world.script(&["backup", "before.tar"]).ok();
    world.cli(&["--account", "copy", "restore", "before.tar"]).ok();
    world.cli(&["--account", "default", "deny", "Kofi"]).ok();
    let archive = world.home.accounts().join("default/archive.db");
    world
        .script(&["--account", "x", "import", archive.to_str().unwrap(), "--table", "message"])
        .exits(4);
    world.script(&["--account", "x", "restore", "before.tar"]).exits(4);
    world.script(&["--account", "copy", "read", "Kofi"]).exits(3);
}

#[tokio::test]
async fn the_owners_name_for_a_denied_person_does_not_show_in_an_allowed_group() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    world.sim.save_contact(KOFI, "Divorce Lawyer").unwrap();
    world.sim.set_push_name(KOFI, "Mensah").unwrap();
    world.sim.create_group("Choir", &[KOFI, ILSE, "me"]).unwrap();
    let said = world.sim.say(Say::text(KOFI, "altos at six").to("Choir")).unwrap();
    world.sim.say(Say::text(ILSE, "fine").to("Choir").reply_to(&said)).unwrap();
    let mentioned_jid = vec![world.sim.addresses(KOFI).unwrap().0.to_string()];
    let mention = wa::ContextInfo { mentioned_jid, ..Default::default() };
    world.sim.say(Say::text(ILSE, "ask @12025550142").to("Choir").context(mention)).unwrap();
    owner.until_message("Choir", |message| message.text == "ask @Divorce Lawyer").await;
    world.cli(&["allow", "Choir"]).ok();
    world.cli(&["deny", KOFI]).ok();

    let details = assistant.reading().get_chat(GetChatRequest { chat: "Choir".into() }).await;
    let shown = format!("{:?} {details:?}", assistant.messages("Choir").await);
    assert!(shown.contains("ask @Mensah") && !shown.contains("Lawyer"), "{shown}");
    assert!(assistant.search("lawyer").await.is_empty());
    assert!(assistant.search("mensah").await.iter().any(|message| message.text == "ask @Mensah"));
    let by_sender = SearchRequest { sender: "Divorce Lawyer".into(), ..Default::default() };
    assistant.reading().search(by_sender).await.unwrap_err();
}

#[tokio::test]
async fn only_the_owner_is_shown_a_broken_line_of_the_configuration() {
    let world = ready().await;
    let assistant = world.assistant("claude").await;
    fs::write(world.home.config(), "send.command = ['relay', 'hunter2'\n").unwrap();
    world.cli(&["status"]).says("hunter2");
    let told = format!(
        "{:?} {:?} {:?} {:?}",
        assistant.accounts().get_status(GetStatusRequest {}).await,
        assistant.daemon().doctor(DoctorRequest::default()).await,
        world.script(&["config", "get"]),
        world.script(&["doctor"]),
    );
    assert!(told.contains("config.toml cannot be used") && !told.contains("hunter2"), "{told}");
}

#[tokio::test]
async fn an_imported_chat_with_a_denied_persons_name_is_hidden_too() {
    let world = ready().await;
    world.file("WhatsApp Chat with Noor.txt", "27/03/2022, 10:00 - Noor: the diagnosis\n");
    world.cli(&["import", "WhatsApp Chat with Noor.txt"]).ok();
    world.sim.save_contact("+12025550143", "Noor").unwrap();
    world.sim.say(Say::text("+12025550143", "hello")).unwrap();
    world.owner().await.until_message("+12025550143", |it| it.sender_name == "Noor").await;
    world.cli(&["allow", "--all"]).ok();
    let assistant = world.assistant("claude").await;
    assert_eq!(assistant.search("diagnosis").await.len(), 1);
    world.cli(&["deny", "+12025550143"]).ok();
    assert!(assistant.search("diagnosis").await.is_empty());
    world.sim.save_contact("+12025550143", "Old GP").unwrap();
    world.owner().await.until_message("+12025550143", |it| it.sender_name == "Old GP").await;
    assert!(assistant.search("diagnosis").await.is_empty());
}

#[tokio::test]
async fn a_private_reply_shows_an_assistant_no_words_from_a_hidden_chat() {
    let world = ready().await;
    let (owner, assistant) = (world.owner().await, world.assistant("claude").await);
    let group = world.sim.create_group("Patients", &[ILSE, KOFI, "me"]).unwrap();
    let original = world.sim.say(Say::text(KOFI, "a zugzwang").to("Patients")).unwrap();
    world.sim.say(Say::text(ILSE, "did you see").reply_to(&original)).unwrap();
    world.sim.wait_acknowledged().unwrap();
    let quoted = async |api: &Api| api.messages(ILSE).await.pop().unwrap().reply_to.unwrap().text;

    world.cli(&["allow", ILSE]).ok();
    assert_eq!([quoted(&owner).await, quoted(&assistant).await], ["a zugzwang", ""]);
    world.cli(&["allow", group.as_str()]).ok();
    assert_eq!(quoted(&assistant).await, "a zugzwang");

    let outsiders = world.sim.say(Say::text(KOFI, "a zwischenzug")).unwrap();
    world.sim.say(Say::text("me", "look").to(ILSE).reply_to(&outsiders)).unwrap();
    world.sim.wait_acknowledged().unwrap();
    assert_eq!([quoted(&owner).await, quoted(&assistant).await], ["a zwischenzug", ""]);
}
