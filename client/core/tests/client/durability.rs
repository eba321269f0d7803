//! Commit, then speak: what the server may hear when storage fails.

use waxwing_core::{Connection, Error, Interruption, LinkError, LinkStep, SendOutcome};
use waxwing_simulator::{Say, Settings};
use waxwing_store::{Event, Space, StoreError, Write};

use crate::rig::{ANA, BEN, Rig, is_retry, jid};

fn refuse(rig: &Rig, kind: &'static str) {
    *rig.store.gate.lock() = Some(Box::new(move |batch| {
        let full = batch.events.iter().any(|event| event.kind() == kind);
        if full { Err(StoreError("disk full".into())) } else { Ok(()) }
    }));
}

async fn until_storage_fails(rig: &Rig) {
    rig.until(|state| {
        matches!(state.connection, Connection::Waiting { cause: Interruption::Storage(_), .. })
    })
    .await;
}

#[tokio::test]
async fn a_message_that_was_not_stored_is_not_answered_and_decrypts_when_it_comes_again() {
    let rig = Rig::linked().await;
    refuse(&rig, "Message");
    let sent = rig.sim.say(Say::text(ANA, "first words")).unwrap();
    until_storage_fails(&rig).await;
    assert_eq!(rig.said(|stanza| stanza.attr("id") == Some(&sent.id)), []);

    *rig.store.gate.lock() = None;
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.texts(), ["first words"]);
    assert_eq!(rig.said(is_retry), [], "the ratchet in memory was thrown away with the batch");
}

#[tokio::test]
async fn a_session_that_cannot_be_read_is_not_taken_for_a_missing_one() {
    let rig = Rig::linked().await;
    *rig.store.unreadable.lock() = Some(Space::Session);
    rig.sim.say(Say::text(ANA, "hello")).unwrap();
    until_storage_fails(&rig).await;
    assert!(rig.texts().is_empty());

    *rig.store.unreadable.lock() = None;
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!((rig.texts(), rig.said(is_retry)), (vec!["hello".to_owned()], vec![]));
}

#[tokio::test]
async fn a_send_that_was_not_stored_never_leaves() {
    let rig = Rig::linked().await;
    rig.sim.save_contact(ANA, "Ana").unwrap();
    refuse(&rig, "Outgoing");
    assert_eq!(rig.send(jid(ANA), "lost").await, SendOutcome::NeverLeft(Error::Offline));
    assert_eq!(rig.said(|stanza| stanza.tag == "message"), []);
}

#[tokio::test]
async fn a_send_whose_answer_was_not_stored_is_uncertain() {
    let rig = Rig::linked().await;
    rig.sim.save_contact(ANA, "Ana").unwrap();
    refuse(&rig, "SendResult");
    assert_eq!(rig.send(jid(ANA), "gone").await, SendOutcome::Uncertain);
    assert_eq!(rig.sim.inbox().len(), 1);
}

#[tokio::test]
async fn keys_that_were_not_stored_are_not_confirmed_to_the_phone() {
    let rig = Rig::new(Settings::without_chats());
    refuse(&rig, "Linked");
    let mut steps = rig.client.link(rig.link_request());
    let Some(Ok(LinkStep::Qr { text, .. })) = steps.recv().await else { panic!("no QR code") };
    rig.sim.scan_qr(&text).unwrap();
    assert!(matches!(
        steps.recv().await,
        Some(Err(LinkError::Interrupted(Interruption::Storage(_))))
    ));
    assert!(!rig.sim.info().linked);
    assert_eq!(rig.client.state().connection, Connection::Unlinked);
}

#[tokio::test]
async fn a_client_that_dies_between_pairing_and_its_first_login_logs_in_later() {
    let mut rig = Rig::new(Settings::without_chats());
    let mut paired = false;
    *rig.store.gate.lock() = Some(Box::new(move |batch| {
        let dead = std::mem::replace(&mut paired, true) && !batch.is_empty();
        if dead { Err(StoreError("dead".into())) } else { Ok(()) }
    }));
    let mut steps = rig.client.link(rig.link_request());
    let Some(Ok(LinkStep::Qr { text, .. })) = steps.recv().await else { panic!("no QR code") };
    rig.sim.scan_qr(&text).unwrap();
    until_storage_fails(&rig).await;
    rig.client.stop().await;
    assert!(rig.sim.logins().iter().all(|login| login.payload.username.is_none()));

    *rig.store.gate.lock() = None;
    rig.start_online().await;
    assert_eq!(rig.sim.clients().len(), 1);
}

#[tokio::test]
async fn a_backlog_shares_commits_and_each_writes_a_session_once() {
    let mut rig = Rig::linked().await;
    rig.sim.create_group("Choir", &[ANA, BEN, "me"]).unwrap();
    rig.client.stop().await;
    let texts: Vec<_> = (0..900).map(|number| number.to_string()).collect();
    for (number, text) in texts.iter().enumerate() {
        let say = Say::text([ANA, BEN][number % 2], text);
        rig.sim.say(if number % 3 == 0 { say.to("Choir") } else { say }).unwrap();
    }
    let (writes, counted) = std::sync::mpsc::channel();
    *rig.store.gate.lock() = Some(Box::new(move |batch| {
        let sessions = batch
            .writes
            .iter()
            .filter(|write| matches!(write, Write::Put { space: Space::Session, .. }));
        let messages = batch.events.iter().filter(|event| matches!(event, Event::Message { .. }));
        writes.send((sessions.count(), messages.count())).ok();
        Ok(())
    }));
    rig.start_online().await;
    rig.sim.wait_acknowledged().unwrap();

    assert_eq!(rig.texts(), texts, "in the order in which they were sent");
    let (sessions, messages) = counted.try_iter().max_by_key(|(_, messages)| *messages).unwrap();
    assert!(messages > 3 && sessions <= 3, "{sessions} sessions for {messages} messages");
    assert_eq!(rig.said(is_retry), []);
}

#[tokio::test]
async fn what_is_decrypted_during_a_commit_that_fails_is_neither_stored_nor_answered() {
    let mut rig =
        Rig::linked_with(Settings { streams_backlog: true, ..Settings::without_chats() }).await;
    rig.sim.configure(|settings| settings.varies_encoding = false);
    rig.client.stop().await;
    let texts: Vec<_> = (0..10_000).map(|number| number.to_string()).collect();
    for (number, text) in texts.iter().enumerate() {
        rig.sim.say(Say::text([ANA, BEN][number % 2], text)).unwrap();
    }
    // The client's own thread has a name, and the one that commits beside it has none.
    let (failures, failed) = std::sync::mpsc::channel();
    let mut overlapped = 0;
    *rig.store.gate.lock() = Some(Box::new(move |_| {
        let is_overlapped = std::thread::current().name().is_none();
        overlapped += usize::from(is_overlapped);
        if is_overlapped && overlapped == 1 {
            failures.send(()).ok();
            return Err(StoreError("disk full".into()));
        }
        Ok(())
    }));
    rig.start_online().await;
    rig.sim.wait_acknowledged().unwrap();

    assert_eq!(failed.try_iter().count(), 1);
    assert_eq!(rig.texts(), texts);
    assert_eq!(rig.said(is_retry), []);
}
