//! History leaves the archive: as an export, as a backup, or for good.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use waxwing_scenarios::World;
use waxwing_simulator::Settings;

const ANA: &str = "+12025550101";
const BEN: &str = "+12025550102";

async fn with_two_chats() -> World {
    let world = World::linked().await;
    world.play(
        r#"{"do":"say","from":"+12025550101","name":"Ana","text":"the zeppelin \u001b[2J leaves at six"}
           {"do":"say","from":"+12025550102","name":"Ben","text":"a private matter"}"#,
    );
    world.owner().await.until_message(BEN, |message| message.text == "a private matter").await;
    world
}

fn any_file_holds(directory: &Path, text: &str) -> bool {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        match fs::read(&path) {
            Ok(bytes) => bytes.windows(text.len()).any(|window| window == text.as_bytes()),
            Err(_) => path.is_dir() && any_file_holds(&path, text),
        }
    })
}

#[tokio::test]
async fn a_restricted_script_exports_only_what_assistants_may_see() {
    let world = with_two_chats().await;
    world.cli(&["allow", ANA]).ok();

    for format in ["jsonl", "csv", "txt", "html"] {
        world.script(&["export", "--format", format]).exits(4).says("scripts.trusted");
        let seen = world.script(&["export", ANA, "--format", format]).ok();
        assert!(
            seen.contains("zeppelin") && !seen.contains("private") && !seen.contains("Ben"),
            "{format}"
        );
    }
    let file = world.path("ben.html");
    world.script(&["export", BEN, "--output", file.to_str().unwrap()]).exits(3);
    assert!(!file.exists());

    world.cli(&["export", BEN, "--output", file.to_str().unwrap()]).ok();
    assert!(fs::read_to_string(&file).unwrap().starts_with("<!doctype html>"));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_page_holds_a_photo_that_had_not_been_downloaded() {
    let world = World::linked().await;
    let photo = world.file("photo.jpg", b"\xff\xd8\xff\xe0 a photo");
    world.play(&serde_json::json!({"do": "say", "from": ANA, "file": photo}).to_string());
    let page = world.script(&["export", "--format", "html"]).ok();
    assert!(page.contains("src=\"data:image/jpeg;base64,/9j/4CBhIHBob3Rv\""));
}

#[tokio::test]
async fn jsonl_keeps_who_the_owner_is_until_a_link_says_otherwise() {
    let world = World::new().await;
    let line = r#"{"chat":"12025550102@s.whatsapp.net","sender":"12025550101@s.whatsapp.net","senderName":"Ana","fromMe":true,"time":"2026-12-01T09:00:00Z","text":"hello"}"#;
    world.cli(&["import", world.file("ana.jsonl", line).to_str().unwrap()]).ok();
    let api = world.owner().await;
    let own = api.messages(BEN).await.remove(0);
    assert_eq!((&*own.sender, &*own.sender_name), ("12025550101@s.whatsapp.net", "Ana"));

    world.link().await;
    world.play(r#"{"do":"say","from":"+12025550101","text":"from Ana herself"}"#);
    assert!(!api.search("herself").await[0].from_me);
}

#[tokio::test]
async fn an_erased_chat_is_in_no_file_and_an_ignored_one_stays_out() {
    let world = with_two_chats().await;
    let accounts = world.home.root().join("accounts");
    assert!(any_file_holds(&accounts, "zeppelin"));

    assert_ne!(world.script(&["erase", ANA]).code, 0, "a script may not destroy");
    world.cli(&["erase", "An"]).exits(3);
    world.cli(&["erase", ANA]).exits(0).says("Erased 1 message");
    world.cli(&["ignore", ANA]).ok();
    world.play(
        r#"{"do":"say","from":"+12025550101","text":"another zeppelin"}
           {"do":"say","from":"+12025550102","text":"afterwards"}"#,
    );
    let api = world.owner().await;
    api.until_message(BEN, |message| message.text == "afterwards").await;
    assert!(api.search("zeppelin").await.is_empty());
    waxwing_scenarios::until("no file has it", async || {
        (!any_file_holds(&accounts, "zeppelin")).then_some(())
    })
    .await;

    world.cli(&["ignore"]).exits(0).says("12025550101");
    world.cli(&["ignore", ANA, "--undo"]).ok();
    world.play(r#"{"do":"say","from":"+12025550101","text":"back again"}"#);
    api.until_message(ANA, |message| message.text == "back again").await;
}

#[tokio::test]
async fn a_backup_restored_on_a_new_machine_carries_on_after_a_new_link() {
    let old = with_two_chats().await;
    old.cli(&["allow", ANA]).ok();
    let (backup, passphrase) =
        (old.path("waxwing.age"), old.file("passphrase", "correct horse\r\n"));
    let (backup, passphrase) = (backup.to_str().unwrap(), passphrase.to_str().unwrap());
    old.cli(&["backup", backup, "--passphrase-file", passphrase]).ok();
    let restore = ["restore", backup, "--passphrase-file", passphrase];
    old.cli(&restore).exits(1).says("empty account");

    // With the same seed, the simulator would give new messages the ids of the old ones.
    let mut new = World::stopped(Settings { seed: 2026, ..Settings::default() });
    new.start().await;
    new.script(&["restore", backup]).exits(1).says("passphrase");
    new.cli(&restore).exits(0).says("Sending is off");
    new.link().await;
    new.play(r#"{"do":"say","from":"+12025550101","text":"on the new machine"}"#);

    let assistant = new.assistant("helper").await;
    assistant.until_message(ANA, |message| message.text == "on the new machine").await;
    assert_eq!(assistant.search("zeppelin").await.len(), 1);
    assert!(assistant.search("private").await.is_empty());
    assert_eq!(new.owner().await.search("private").await.len(), 1);
}
