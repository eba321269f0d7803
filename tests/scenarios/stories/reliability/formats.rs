//! An archive of each format, as its release wrote it, opens whole and decrypts its next messages.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use rusqlite::Connection;
use waxwing_archive::{Archive, Setting};
use waxwing_scenarios::{World, until};
use waxwing_simulator::{Say, Settings};
use waxwing_wire::Node;

use super::{ledger::*, support::*};

const NEXT: [(&str, &str, &str); 3] = [
    (ILSE, "me", "next in a session"),
    (KOFI, CHOIR, "next in a group"),
    ("+12025550143", "me", "next by a prekey"),
];

const STORY: &str = r#"{"do":"contact","from":"+12025550141","name":"Ilse"}
{"do":"say","from":"+12025550141","text":"the ferry leaves at six","ref":"a"}
{"do":"edit","from":"+12025550141","target":"a","text":"the ferry leaves at seven"}
{"do":"react","from":"me","target":"a","emoji":"👍"}
{"do":"say","from":"+12025550142","group":"Choir","text":"北京 tonight"}
{"do":"say","from":"+12025550142","text":"never mind","ref":"b"}
{"do":"revoke","from":"+12025550142","target":"b"}"#;

/// Without its comments and spacing, which may change within a format.
fn schema(world: &World) -> Vec<String> {
    let sql = "SELECT coalesce(sql, name) FROM sqlite_schema ORDER BY name";
    let bare = |definition: String| {
        let code = definition.lines().filter_map(|line| line.split("--").next());
        code.flat_map(str::split_whitespace).collect()
    };
    column(&database(world), sql).into_iter().map(bare).collect()
}

fn fixture(format: u32, name: &str) -> PathBuf {
    PathBuf::from(format!(
        "{}/../../tests/scenarios/formats/{format}/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
}

fn unpack(format: u32, path: &Path) {
    let mut archive = GzDecoder::new(fs::File::open(fixture(format, "archive.db.gz")).unwrap());
    io::copy(&mut archive, &mut fs::File::create(path).unwrap()).unwrap();
}

fn current_format(world: &World) -> u32 {
    column(&database(world), "PRAGMA user_version")[0]
}

/// What must read the same in every later release.
fn transcript(world: &World) -> String {
    let lines = world.cli(&["export", "--format", "jsonl"]).ok();
    let essentials = |line| {
        let message: serde_json::Value = serde_json::from_str(line).unwrap();
        let fields = ["id", "chat", "sender", "senderName", "time", "kind", "text", "edited"]
            .map(|field| message[field].to_string());
        format!("{} {}\n", fields.join(" "), message["reactions"][0]["emoji"])
    };
    lines.lines().map(essentials).collect()
}

#[tokio::test]
#[ignore = "run once for each new format, to add its fixture"]
async fn record_the_current_format() {
    let mut world = World::linked().await;
    world.play(STORY);
    world.cli(&["sending", "on"]).ok();
    world.cli(&["send", ILSE, "see you there"]).ok();
    world.sim.wait_acknowledged().unwrap();
    let (format, transcript) = (current_format(&world), transcript(&world));
    world.stop().await;
    for (from, to, text) in NEXT {
        world.sim.say(Say::text(from, text).to(to)).unwrap();
    }
    let mut archive = GzEncoder::new(Vec::new(), Compression::best());
    archive.write_all(&fs::read(account_file(&world, "archive.db")).unwrap()).unwrap();
    let next =
        waxwing_wire::encode(&Node::new("queue").with_children(world.sim.unanswered())).unwrap();
    fs::create_dir(fixture(format, "")).expect("a format is recorded only once");
    for (name, content) in [
        ("archive.db.gz", archive.finish().unwrap()),
        ("next.bin", next),
        ("transcript.txt", transcript.into()),
    ] {
        fs::write(fixture(format, name), content).unwrap();
    }
}

#[tokio::test]
async fn every_format_opens_whole_and_decrypts_what_comes_next() {
    // This server never saw the fixtures' keys, so it is not to judge what is signed with them.
    let mut world = World::stopped(Settings { fails_on_violation: false, ..Default::default() });
    world.start().await;
    world.link().await;
    world.sim.wait_acknowledged().unwrap();
    let (current, fresh) = (current_format(&world), schema(&world));
    world.stop().await;
    let (path, linked) = (account_file(&world, "archive.db"), world.path("linked.db"));
    fs::rename(&path, &linked).unwrap();

    for format in 1..=current {
        unpack(format, &path);
        // It borrows the address of this server and a login that it knows, and nothing else.
        let borrow = "INSERT OR REPLACE INTO main.protocol_state SELECT * FROM linked.protocol_state WHERE key IN ('endpoint', 'noise')";
        let attach = format!("ATTACH '{}' AS linked; {borrow}", linked.display());
        Connection::open(&path).unwrap().execute_batch(&attach).unwrap();

        world.start().await;
        assert_eq!(
            transcript(&world),
            fs::read_to_string(fixture(format, "transcript.txt")).unwrap()
        );
        assert_eq!(column::<String>(&database(&world), "PRAGMA integrity_check"), ["ok"]);
        assert!(schema(&world) == fresh, "the schema changed without a new format");
        let api = world.owner().await;
        assert_eq!(api.search("北京").await.len(), 1);
        let next = waxwing_wire::decode(fs::read(fixture(format, "next.bin")).unwrap()).unwrap();
        next.children().iter().for_each(|stanza| world.sim.inject(stanza.clone()));
        until("they are decrypted", async || {
            (api.search("next").await.len() == NEXT.len()).then_some(())
        })
        .await;
        assert_nothing_was_asked_for_again(&world);
        world.stop().await;
    }
}

#[tokio::test]
async fn a_copy_in_the_first_format_is_restored_whole_and_searchable() {
    let mut world = World::stopped(Settings::without_chats());
    let (copy, account) = (world.path("copy.db"), world.home.accounts().join("default"));
    unpack(1, &copy);
    waxwing_archive::forget_link(&Connection::open(&copy).unwrap()).unwrap();
    let archive = Archive::open(&account).unwrap();
    archive.replace_with(&copy).unwrap();
    // Opening it again would hide an index that the restore had left to be rebuilt.
    let tokenizer =
        archive.read(|db| waxwing_archive::Result::<_>::Ok(Setting::Tokenizer.get::<i64>(db)?));
    assert!(tokenizer.unwrap().is_some());
    drop(archive);

    world.start().await;
    assert_eq!(transcript(&world), fs::read_to_string(fixture(1, "transcript.txt")).unwrap());
    assert_eq!(world.owner().await.search("北京").await.len(), 1);
}
