//! A disk that is full, read-only or failing, and files that must not be touched.

use std::fs;

use rustix::io::Errno;
use waxwing_api::LinkState;
use waxwing_scenarios::World;
use waxwing_simulator::Settings;

use super::{faults::Faults, ledger::*, support::*};

pub async fn on_a_faulty_disk() -> (World, Faults, Ledger) {
    let mut world = World::stopped(Settings::without_chats());
    loosen_guards(&world);
    let (faults, mut ledger) = (Faults::new(&world), Ledger::default());
    world.start_with(|service| faults.install(service)).await;
    world.link().await;
    ledger.introduce(&world);
    (world, faults, ledger)
}

#[tokio::test]
async fn while_writes_fail_nothing_is_acknowledged_or_sent_and_status_says_why() {
    let (world, faults, mut ledger) = on_a_faulty_disk().await;
    let api = world.owner().await;
    let export = world.file("WhatsApp Chat with Ana.txt", "27/03/2022, 10:00 - Ana: hello\n");
    for (lever, error, words) in [
        ("write", Errno::NOSPC, "is full"),
        ("write", Errno::IO, "I/O error"),
        ("sync", Errno::IO, "I/O error"),
        ("write", Errno::ROFS, "I/O error"),
    ] {
        faults.set(lever, error.raw_os_error().into());
        let text = ledger.text();
        ledger.send(&api, ILSE, &text).await;
        let said = ledger.say(&world, 5);
        api.until_state(LinkState::StorageFailed).await;
        world.cli(&["status"]).says(words);
        world.cli(&["search", "ordeal"]).exits(0).says("ordeal 1");
        world.cli(&["import", export.to_str().unwrap()]).exits(1);
        let answers = world.sim.transcript();
        assert!(!said.iter().any(|sent| answers.iter().any(|it| it.attr("id") == Some(&sent.id))));
        assert!(world.sim.pending() >= said.len() && world.sim.inbox().is_empty());

        faults.set(lever, 0);
        if error == Errno::NOSPC {
            world.sim.wait_acknowledged().unwrap();
        }
        hurry(&api, "it has caught up", || world.sim.pending() == 0).await;
        ledger.check(&world).await;
    }
    assert_nothing_was_asked_for_again(&world);
}

#[tokio::test]
async fn a_service_that_starts_on_a_bad_disk_says_so_and_carries_on_when_it_clears() {
    let (mut world, faults, mut ledger) = on_a_faulty_disk().await;
    let accounts = world.home.accounts();
    for (lever, error) in [("write", Errno::NOSPC), ("open", Errno::ROFS), ("read", Errno::IO)] {
        world.kill();
        ledger.say(&world, 5);
        faults.set(lever, error.raw_os_error().into());
        // The account's directory alone is at fault: a read-only home has no room for the sockets.
        world
            .start_with(|service| {
                faults.install(service);
                service.env("FAULTS_DISK", &accounts);
            })
            .await;
        let api = world.owner().await;
        let status = api.until_state(LinkState::StorageFailed).await;
        assert!(!status.summary.contains("damaged") && world.sim.pending() >= 5, "{status:?}");
        faults.set(lever, 0);
        world.sim.wait_acknowledged().unwrap();
        api.until_state(LinkState::Connected).await;
        ledger.check(&world).await;
    }
}

#[tokio::test]
async fn a_damaged_or_newer_archive_is_reported_and_no_command_touches_it() {
    let mut world = World::linked().await;
    Ledger::default().introduce(&world);
    world.stop().await;
    let path = account_file(&world, "archive.db");
    let (sound, connections) = (fs::read(&path).unwrap(), world.sim.connections());
    let export = world.file("WhatsApp Chat with Ana.txt", "27/03/2022, 10:00 - Ana: hello\n");
    type Spoiler = fn(&mut Vec<u8>);
    let spoilers: [(Spoiler, &str); 3] = [
        (|file| file[63] = 99, "Upgrade waxwing"),
        (|file| file.clear(), "damaged"),
        (|file| file[8192..20480].fill(0xff), "damaged"),
    ];
    for (spoil, words) in spoilers {
        let mut spoiled = sound.clone();
        spoil(&mut spoiled);
        fs::write(&path, &spoiled).unwrap();
        world.start().await;
        world.cli(&["status"]).says(words);
        for command in [&["link"][..], &["import", export.to_str().unwrap()], &["chats"]] {
            world.cli(command).exits(1).says(words);
        }
        world.stop().await;
        assert!(fs::read(&path).unwrap() == spoiled, "{words}");
    }
    assert_eq!(world.sim.connections(), connections);
}

#[tokio::test]
async fn the_log_of_an_archive_that_was_moved_away_is_not_replayed_into_a_new_one() {
    let mut world = World::linked().await;
    let mut ledger = Ledger::default();
    ledger.introduce(&world);
    world.kill();
    let (path, away) = (account_file(&world, "archive.db"), world.path("archive.db"));
    fs::rename(&path, &away).unwrap();
    world.start().await;
    world.cli(&["status"]).says("left over");
    fs::rename(away, path).unwrap();
    world.owner().await.until_state(LinkState::Connected).await;
    ledger.check(&world).await;
}

#[tokio::test]
async fn a_full_disk_is_reported_as_such_by_the_outbox() {
    let (world, faults, _) = on_a_faulty_disk().await;
    let api = world.owner().await;
    faults.set("write", Errno::NOSPC.raw_os_error().into());
    let refused = api.sending().send(crate::cast::text(ILSE, "hi")).await.unwrap_err();
    assert_eq!(refused.code(), tonic::Code::ResourceExhausted, "{refused}");
    faults.set("write", 0);
}
