//! What the server asks for only now and then, answered as the clients in daily use answer it.

use waxwing_core::SendOutcome;
use waxwing_simulator::{Fault, Say, Settings};
use waxwing_store::Event;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node};

use crate::rig::{ANA, Rig, is_retry, jid};

fn answers(rig: &Rig, id: &str) -> Vec<Node> {
    rig.sim.wait_acknowledged().unwrap();
    rig.said(|stanza| stanza.attr("id") == Some(id))
}

fn queries(rig: &Rig, child: &str) -> Vec<Node> {
    rig.said(|stanza| stanza.tag == "iq" && stanza.child(child).is_some())
}

#[tokio::test]
async fn an_own_message_that_cannot_be_read_still_leaves_the_queue() {
    let rig =
        Rig::linked_with(Settings { answers_retries: false, ..Settings::without_chats() }).await;
    let view_once = Node::new("unavailable").with("type", "view_once");
    let own = || Say::text("me", "from my phone").to(ANA);
    for say in [own().fault(Fault::Corrupt), own().fault(Fault::Unavailable).child(view_once)] {
        let answers = answers(&rig, &rig.sim.say(say).unwrap().id);
        assert!(answers.iter().any(|it| it.attr("type") == Some("sender")), "{answers:?}");
    }
    assert_eq!(rig.said(is_retry).len(), 1);
}

#[tokio::test]
async fn queued_status_posts_and_own_group_messages_are_answered_one_by_one() {
    let mut rig = Rig::linked().await;
    rig.sim.create_group("Choir", &["me", ANA]).unwrap();
    rig.client.stop().await;
    let say = |(from, chat)| rig.sim.say(Say::text(from, "hello").to(chat)).unwrap().id;
    let posts = [(ANA, "status@broadcast"); 2].map(say);
    let own = [("me", "Choir"); 2].map(say);
    rig.start_online().await;

    for id in posts {
        rig.sim.wait_until("both answers are in", |_| answers(&rig, &id).len() == 2).unwrap();
        let answers = answers(&rig, &id);
        assert_eq!([answers[0].attr("context"), answers[0].attr("type")], [Some("status"), None]);
        assert_eq!(answers[1].tag, "ack");
    }
    for id in own {
        assert_eq!(answers(&rig, &id)[0].attr("type"), Some("sender"));
    }
}

#[tokio::test]
async fn a_hosted_device_under_a_plain_address_gets_keys_with_the_first_retry() {
    let rig = Rig::linked().await;
    let enc = Node::new("enc").with("type", "msg").with("v", 2).with_bytes([0x33; 70]);
    let message = Node::new("message").with("id", "hosted").with("from", jid(ANA).with_device(99));
    rig.sim.inject(message.with_child(enc));
    assert!(answers(&rig, "hosted")[0].child("keys").is_some());
}

#[tokio::test]
async fn chats_move_to_lids_when_the_server_says_so_and_not_on_the_phones_word() {
    let rig = Rig::linked_with(Settings { lid_migrated: false, ..Settings::without_chats() }).await;
    let (number, lid) = rig.sim.addresses(ANA).unwrap();
    let mapping = |pn, lid| wa::LidMigrationMapping { pn, assigned_lid: lid, latest_lid: Some(0) };
    let mappings = vec![
        mapping(number.user().parse().ok(), lid.user().parse().ok()),
        mapping(Some(0), Some(7)),
    ];
    rig.sim.wait_until("the flags are read", |_| queries(&rig, "props").len() == 1).unwrap();

    for (checks, migrated, dialled) in [(2, false, &number), (3, true, &lid)] {
        rig.sim.configure(|settings| settings.lid_migrated = migrated);
        rig.sim.say(Say::lid_migration(mappings.clone())).unwrap();
        rig.sim.wait_until("it asks again", |_| queries(&rig, "props").len() == checks).unwrap();
        // Answers come in order, so the flags have been read by the time that this one has.
        rig.client.send_read_receipts(Vec::new()).await.unwrap();
        assert_eq!(&rig.client.addressing(number.clone()).await.unwrap().chat, dialled);
        let outcome = rig.send(number.clone(), "hello").await;
        assert!(matches!(outcome, SendOutcome::Acknowledged { .. }), "{outcome:?}");
    }
    let is_blank =
        |event: &Event| matches!(event, Event::Mapping { phone, .. } if phone.user() == "0");
    assert!(!rig.store.events.lock().iter().any(is_blank));
}

#[tokio::test]
async fn what_the_server_calls_dirty_is_fetched_again_and_then_called_clean() {
    let rig = Rig::linked().await;
    rig.sim.wait_until("the groups are listed", |_| !queries(&rig, "digest").is_empty()).unwrap();
    let dirty = Node::new("dirty").with("type", "groups").with("timestamp", 1234);
    rig.sim.inject(Node::new("ib").with("from", Jid::whatsapp()).with_child(dirty));
    rig.sim.wait_until("it is clean", |_| !queries(&rig, "clean").is_empty()).unwrap();

    assert_eq!(queries(&rig, "participating").len(), 2);
    let clean = queries(&rig, "clean").remove(0).children()[0].clone();
    assert_eq!([clean.attr("type"), clean.attr("timestamp")], [Some("groups"), Some("1234")]);
}

#[tokio::test]
async fn keys_that_the_server_has_lost_are_uploaded_again() {
    let rig = Rig::linked().await;
    rig.sim.wait_until("it checks its keys", |_| queries(&rig, "digest").len() == 1).unwrap();
    assert_eq!(queries(&rig, "skey").len(), 1);

    rig.sim.configure(|settings| settings.query_errors.insert("encrypt".into(), 404));
    let doubt = Node::new("notification").with("id", "d").with("from", Jid::whatsapp());
    rig.sim.inject(doubt.with("type", "encrypt").with_child(Node::new("digest")));
    rig.sim.wait_until("it uploads", |_| queries(&rig, "skey").len() == 2).unwrap();
}
