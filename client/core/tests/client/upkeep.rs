//! What only happens after weeks: keys run out or grow old, and queues expire.

use waxwing_core::{Connection, Halt};
use waxwing_simulator::{Fault, Say};
use waxwing_store::{Event, GapCause, Space};
use waxwing_whatsapp::{HistorySync, HistorySyncType};
use waxwing_wire::{Jid, Node};

use crate::rig::{ANA, BEN, Rig, is_retry};

const DAY: i64 = 86_400;

fn age(time: &mut serde_json::Value, days: i64) {
    *time = (time.as_i64().unwrap() - days * DAY).into();
}

#[tokio::test]
async fn the_signed_prekey_is_rotated_and_the_old_one_still_opens_late_messages() {
    let mut rig = Rig::linked().await;
    rig.sim.say(Say::text(ANA, "made for the old key").fault(Fault::Hold)).unwrap();
    for rotations in 1..=3 {
        rig.client.stop().await;
        rig.edit(Space::PreKey, "current", |current| age(&mut current["since"], 28));
        rig.start_online().await;
        let adopted = format!("\"id\":{}", rotations + 1);
        let current = || rig.store.entries.lock()[&(Space::PreKey, "current".to_owned())].to_vec();
        rig.sim
            .wait_until("it rotates", |_| String::from_utf8(current()).unwrap().contains(&adopted))
            .unwrap();
        if rotations == 1 {
            rig.sim.release();
            rig.sim.say(Say::text(BEN, "made for the new key")).unwrap();
            rig.sim.wait_acknowledged().unwrap();
        }
    }
    assert_eq!(rig.texts(), ["made for the old key", "made for the new key"]);
    assert_eq!(rig.said(is_retry), []);
    assert_eq!(rig.said(|stanza| stanza.child("rotate").is_some()).len(), 3);
    assert_eq!(rig.keys(Space::PreKey, "signed/"), ["signed/2", "signed/3", "signed/4"]);
}

#[tokio::test]
async fn a_used_prekey_is_deleted_and_more_are_uploaded_when_the_server_runs_low() {
    let rig = Rig::linked().await;
    let before = rig.keys(Space::PreKey, "once/").len();
    rig.sim.say(Say::text(ANA, "hello")).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.keys(Space::PreKey, "once/").len(), before - 1);

    let low = Node::new("notification")
        .with("id", "low")
        .with("from", Jid::whatsapp())
        .with("type", "encrypt");
    rig.sim.inject(low.with_child(Node::new("count").with("value", 9)));
    let uploads = || rig.said(|stanza| stanza.child("skey").is_some());
    rig.sim.wait_until("it uploads", |_| uploads().len() == 2).unwrap();
    let keys =
        uploads().into_iter().flat_map(|upload| upload.child("list").unwrap().children().to_vec());
    let ids: std::collections::BTreeSet<_> =
        keys.map(|key| key.child("id").unwrap().number().unwrap()).collect();
    assert_eq!(ids.len(), 2 * 812, "no id is used twice");
}

#[tokio::test]
async fn a_phone_that_stops_short_is_not_waited_for_for_ever() {
    let mut rig = Rig::linked().await;
    let recent = HistorySync {
        sync_type: Some(HistorySyncType::Recent.into()),
        progress: Some(80),
        ..Default::default()
    };
    rig.sim.send_history(&recent);
    assert!(rig.until(|state| state.history.percent == Some(80)).await.history.in_progress());
    rig.client.stop().await;
    rig.edit(Space::History, "progress", |progress| age(&mut progress["updated"], 3));
    rig.start();
    assert!(!rig.client.state().history.in_progress());
}

#[tokio::test]
async fn an_expired_history_chunk_is_asked_for_again_and_then_given_up_as_a_gap() {
    let mut rig = Rig::linked().await;
    rig.client.stop().await;
    rig.sim.send_history(&HistorySync {
        sync_type: Some(HistorySyncType::Full.into()),
        ..Default::default()
    });
    rig.sim.configure(|settings| settings.phone_online = false);
    rig.sim.edit_media(|file| file.status = 410);
    rig.start();
    let requests = |rig: &Rig| rig.said(|stanza| stanza.attr("type") == Some("server-error")).len();
    rig.sim.wait_until("it asks the phone", |_| requests(&rig) == 1).unwrap();
    rig.client.stop().await;

    let chunk = rig.keys(Space::History, "chunk/").remove(0);
    rig.edit(Space::History, &chunk, |chunk| {
        (chunk["failures"], chunk["not_before"]) = (2.into(), 0.into())
    });
    rig.start();
    rig.until(|state| state.history.pending_chunks == 0).await;
    let is_loss =
        |event: &Event| matches!(event, Event::Gap(gap) if gap.cause == GapCause::HistoryLost);
    assert!(rig.store.events.lock().iter().any(is_loss));
    assert_eq!(requests(&rig), 1);
}

#[tokio::test]
async fn a_history_chunk_that_the_phone_uploads_again_is_imported() {
    let mut rig = Rig::linked().await;
    rig.client.stop().await;
    rig.sim.send_history(&HistorySync {
        sync_type: Some(HistorySyncType::Full.into()),
        progress: Some(77),
        ..Default::default()
    });
    rig.sim.edit_media(|file| file.status = 404);
    rig.start();
    rig.until(|state| state.history.percent == Some(77)).await;
    assert!(!rig.store.events.lock().iter().any(|event| matches!(event, Event::Gap(_))));
}

#[tokio::test]
async fn being_away_for_longer_than_the_server_keeps_messages_is_a_gap() {
    let mut rig = Rig::linked().await;
    for (days, expected) in [(20, vec![]), (45, vec![(GapCause::Offline, 15)])] {
        rig.client.stop().await;
        rig.edit(Space::Account, "synced", |time| age(time, days));
        rig.edit(Space::Device, "addresses", |device| age(&mut device["linked_at"], days));
        rig.start_online().await;
        let gap = |event: &Event| {
            if let Event::Gap(gap) = event {
                Some((gap.cause, (gap.until - gap.from) / DAY))
            } else {
                None
            }
        };
        assert_eq!(rig.store.events.lock().iter().filter_map(gap).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn unlinking_leaves_no_key_behind() {
    let rig = Rig::linked().await;
    rig.sim.say(Say::text(ANA, "hello")).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.client.unlink().await, Ok(true));
    assert!(!rig.sim.info().linked);
    assert_eq!(rig.client.state().connection, Connection::Unlinked);
    assert!(rig.store.entries.lock().keys().all(|(space, _)| *space == Space::Account));
}

#[tokio::test]
async fn damaged_keys_are_reported_and_nothing_is_dialled() {
    let mut rig = Rig::linked().await;
    rig.client.stop().await;
    let connections = rig.sim.connections();
    rig.store.entries.lock().get_mut(&(Space::Device, "noise".to_owned())).unwrap().truncate(7);
    rig.start();
    assert!(matches!(
        rig.client.state().connection,
        Connection::Stopped { cause: Halt::DamagedKeys, .. }
    ));
    rig.client.stop().await;
    assert_eq!(rig.sim.connections(), connections);
}
