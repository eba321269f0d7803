//! The guards hold while their files are being saved, or have been moved away.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
};

use waxwing_api::{SendRequest, SendState};

use crate::cast::*;

fn closed_hours() -> String {
    let hour = jiff::Timestamp::now().as_second() / 3600;
    format!("{}:00-{}:00", (hour + 6) % 24, (hour + 8) % 24)
}

#[tokio::test]
async fn nothing_is_sent_from_a_home_that_was_renamed_or_replaced() {
    let world = ready().await;
    let (owner, away) = (world.owner().await, world.path("away"));
    fs::write(world.home.paused(), "").unwrap();
    fs::rename(world.home.root(), &away).unwrap();
    let moved = send(&owner, text("Ilse", "one")).await;
    fs::create_dir(world.home.root()).unwrap();
    let replaced = send(&owner, text("Ilse", "two")).await;
    fs::rename(&away, world.home.root()).unwrap();
    for reply in [moved, replaced] {
        assert!(reply.detail.contains("was moved"), "{reply:?}");
    }

    fs::remove_file(world.home.paused()).unwrap();
    world.cli(&["send", "Ilse", "three"]).ok();
    assert_eq!(inbox(&world), ["three"]);
}

#[tokio::test]
async fn an_emptied_configuration_is_not_the_defaults() {
    let world = ready().await;
    set(&world, "send.hours", &closed_hours());
    fs::write(world.home.config(), "").unwrap();
    world.cli(&["send", "Ilse", "hi"]).exits(4).says("config.toml");
    world.cli(&["status"]).says("is empty");
    fs::remove_file(world.home.config()).unwrap();
    world.cli(&["send", "Ilse", "hi"]).ok();
}

#[tokio::test]
async fn no_send_slips_through_while_a_file_is_saved_in_place() {
    for is_config in [true, false] {
        let world = ready().await;
        let owner = world.owner().await;
        let (path, start, end) = match is_config {
            true => (
                world.home.config(),
                "send.min_gap = '0s'\n",
                format!("send.hours = '{}'", closed_hours()),
            ),
            false => (world.home.never_send(), "Kofi\n", ILSE.to_owned()),
        };
        let whole = format!("{start}{end}");
        fs::write(&path, &whole).unwrap();
        let trial = SendRequest { dry_run: true, ..text("Ilse", "hi") };
        assert_eq!(send(&owner, trial.clone()).await.state(), SendState::Refused);

        let done = std::sync::Arc::new(AtomicBool::new(false));
        let is_done = done.clone();
        let editor = std::thread::spawn(move || {
            while !is_done.load(Ordering::Relaxed) {
                for text in ["", start, &whole] {
                    fs::write(&path, text).unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
            }
        });
        let mut states = Vec::new();
        for _ in 0..100 {
            states.push(send(&owner, trial.clone()).await.state());
        }
        done.store(true, Ordering::Relaxed);
        editor.join().unwrap();
        assert_eq!(states, [SendState::Refused; 100]);
    }
}
