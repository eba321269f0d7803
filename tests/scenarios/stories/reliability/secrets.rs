//! Keys and words stay where they belong, and go when they are erased.

use std::{
    collections::HashSet,
    fs::{self, File, Permissions},
    os::unix::{
        fs::{FileExt, PermissionsExt},
        process::CommandExt,
    },
};

use base64::prelude::*;
use rand::RngExt;
use waxwing_api::WatchRequest;
use waxwing_scenarios::{Output, World, until};
use waxwing_simulator::{Change, Fault, Say, Settings};
use waxwing_whatsapp as wa;

use super::{ledger::*, support::*};

const NEEDLE: usize = 16;

/// Every stretch of the keys that `sql` selects, as bytes, hexadecimal, base64 and `Debug` spell it.
fn spellings(world: &World, sql: &str) -> HashSet<Vec<u8>> {
    let keys = column::<Vec<u8>>(&database(world), sql);
    let is_random = |part: &&[u8]| {
        part.iter().filter(|byte| !byte.is_ascii()).count() >= 5 && !holds(part, [0, 0])
    };
    let spell = |part: &[u8]| {
        let texts = [
            hex::encode(part),
            hex::encode_upper(part),
            BASE64_STANDARD.encode(part),
            BASE64_URL_SAFE.encode(part),
            format!("{part:?}")[1..].to_owned(),
        ];
        texts.map(|text| text.as_bytes()[..NEEDLE].to_vec()).into_iter().chain([part.to_vec()])
    };
    keys.iter().flat_map(|key| key.windows(NEEDLE)).filter(is_random).flat_map(spell).collect()
}

fn shows(output: &[u8], spellings: &HashSet<Vec<u8>>) -> bool {
    output.windows(NEEDLE).any(|window| spellings.contains(window))
}

#[tokio::test]
async fn no_key_is_in_the_finest_log_the_api_an_export_or_a_backup() {
    let (mut world, mut ledger) = (World::stopped(Settings::without_chats()), Ledger::default());
    loosen_guards(&world);
    world.serve_arguments =
        ["--log-level", "trace", "--trace", "trace.txt"].map(String::from).into();
    world.start().await;
    world.link().await;
    ledger.introduce(&world);
    let api = world.owner().await;
    world.sim.save_contact(ILSE, "Ilse Zugzwang").unwrap();
    let file = waxwing_simulator::File {
        bytes: b"ordeal".into(),
        name: Some("ordeal.txt".into()),
        ..Default::default()
    };
    world.sim.say(Say::new(KOFI, world.sim.attach(&file))).unwrap();
    world.sim.say(ledger.line().fault(Fault::Corrupt)).unwrap();
    world.sim.say(Say::text(KOFI, "ordeal").extra_bytes(&[0xff])).unwrap();
    for to in [ILSE, CHOIR] {
        world.cli(&["send", to, "ordeal reply"]).ok();
    }
    let document =
        api.until_message(KOFI, |it| it.attachment.as_ref().is_some_and(|file| file.stored)).await;
    world.sim.wait_acknowledged().unwrap();

    // The device, its first prekeys, sessions, sender keys and app-state keys.
    let device = spellings(
        &world,
        "SELECT value FROM protocol_state WHERE space IN (1, 3, 5, 13)
        UNION ALL SELECT * FROM (SELECT value FROM protocol_state WHERE space = 2 LIMIT 20)",
    );
    let content =
        spellings(&world, "SELECT media_key FROM media UNION ALL SELECT secret FROM secret");
    let media = format!("media {}", document.id);
    let commands = [
        "status",
        "doctor",
        "chats",
        "contacts",
        "audit",
        "sending",
        "search ordeal",
        "read Choir",
        &format!("read {KOFI}"),
        &media,
    ];
    let mut outputs = Vec::from_iter(commands.map(|command| format!("{command} --json")));
    outputs
        .extend(["jsonl", "csv", "txt", "html"].map(|format| format!("export --format {format}")));
    for command in outputs {
        let printed = world.cli(&Vec::from_iter(command.split(' '))).stdout.into_bytes();
        assert!(
            !printed.is_empty() && !shows(&printed, &device) && !shows(&printed, &content),
            "{command}"
        );
    }
    world.cli(&["backup", "backup.tar"]).ok();
    let backup = fs::read(world.path("backup.tar")).unwrap();
    assert!(
        !shows(&backup, &device) && shows(&backup, &content),
        "a backup has the keys of files alone"
    );

    world.stop().await;
    assert!(
        shows(&fs::read(account_file(&world, "archive.db")).unwrap(), &device),
        "the search finds keys"
    );
    let logs = [world.log().into_bytes(), fs::read(world.path("trace.txt")).unwrap()].concat();
    assert!(holds(&logs, "could not decrypt") && !shows(&logs, &device) && !shows(&logs, &content));
    for private in ["ordeal", "Zugzwang", CHOIR, &ILSE[1..], &KOFI[1..], "12025550100"] {
        assert!(!holds(&logs, private), "{private} is in the log");
    }
}

#[tokio::test]
async fn erased_words_leave_every_file_while_the_service_runs() {
    let world = World::linked().await;
    let _stalled = world.owner().await.reading().watch(WatchRequest::default()).await.unwrap();
    let file = waxwing_simulator::File {
        bytes: b"xylophone".into(),
        name: Some("notes.txt".into()),
        ..Default::default()
    };
    world.sim.say(Say::new(KOFI, world.sim.attach(&file))).unwrap();
    let revoked = world.sim.say(Say::text(ILSE, "zugzwang")).unwrap();
    world.sim.say(Say::text(KOFI, "quixotic")).unwrap();
    until("the document is read", async || world.owner().await.search("xylophone").await.pop())
        .await;
    let are_on_disk =
        || ["zugzwang", "quixotic", "xylophone"].map(|word| !files_with(&world, word).is_empty());
    world.sim.wait_acknowledged().unwrap();
    assert_eq!(are_on_disk(), [true; 3]);

    world.sim.say(world.sim.amend(ILSE, &revoked, Change::Revoke).unwrap()).unwrap();
    world.cli(&["erase", KOFI]).ok();
    until("the words are gone", async || (are_on_disk() == [false; 3]).then_some(())).await;
}

/// Whether the heap or a stack of the service, which is this test's child, holds `bytes`.
fn in_memory(world: &World, bytes: &[u8]) -> bool {
    let memory = File::open(format!("/proc/{}/mem", world.pid())).unwrap();
    let maps = fs::read_to_string(format!("/proc/{}/maps", world.pid())).unwrap();
    maps.lines().filter(|line| line.contains(" rw-p ")).any(|line| {
        let mut bounds = line.split(['-', ' ']).map(|hex| u64::from_str_radix(hex, 16).unwrap());
        let (start, end) = (bounds.next().unwrap(), bounds.next().unwrap());
        let mut region = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut region, start).is_ok() && holds(&region, bytes)
    })
}

#[tokio::test]
async fn a_key_that_passed_through_a_protobuf_is_not_left_in_memory() {
    let (world, key) = (World::linked().await, seeded().random::<[u8; 32]>());
    // From a contact it is decoded and dropped, so no copy has a reason to stay.
    let key_data =
        Some(wa::AppStateSyncKeyData { key_data: Some(key.repeat(40)), ..Default::default() });
    let share = wa::ProtocolMessage {
        r#type: Some(wa::ProtocolType::AppStateSyncKeyShare.into()),
        app_state_sync_key_share: Some(wa::AppStateSyncKeyShare {
            keys: vec![wa::AppStateSyncKey { key_id: None, key_data }],
        }),
        ..Default::default()
    };
    world.sim.say(Say::text(ILSE, "a word that is stored")).unwrap();
    world
        .sim
        .say(Say::new(
            ILSE,
            wa::Message { protocol_message: Some(share.into()), ..Default::default() },
        ))
        .unwrap();
    world.sim.wait_acknowledged().unwrap();
    assert!(in_memory(&world, b"a word that is stored"));
    assert!(!in_memory(&world, &key.repeat(8)));
}

#[tokio::test]
async fn another_user_is_refused_even_when_the_files_let_them_in() {
    const NOBODY: u32 = 65_534;
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root can run a command as another user");
    }
    let world = World::new().await;
    for path in [
        world.path(""),
        world.home.root().to_owned(),
        world.home.socket(waxwing_api::Socket::Owner),
    ] {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    match world.command(&["--version"]).uid(NOBODY).output() {
        Ok(_) => drop(
            Output::of(world.command(&["status"]).uid(NOBODY))
                .exits(1)
                .says("only the user who runs"),
        ),
        Err(error) => eprintln!("skipped: another user cannot run the executable: {error}"),
    }
}
