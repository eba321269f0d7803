//! Mistakes that a client can make and a lenient server would forgive, checked on the wire.

use prost::Message as _;
use waxwing_core::{LinkStep, MessageRef, SendOutcome};
use waxwing_simulator::{Addressing, Fault, GroupChange, Say, Sent, Settings};
use waxwing_store::{Event, Space, Undecryptable};
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node};

use crate::rig::{ANA, BEN, Rig, is_retry, jid};

fn last_message(rig: &Rig) -> Node {
    rig.said(|stanza| stanza.tag == "message" && stanza.attr("category").is_none()).pop().unwrap()
}

fn recipients(message: &Node) -> Vec<Jid> {
    message
        .children_named("participants")
        .flat_map(Node::children)
        .map(|to| to.jid("jid").unwrap())
        .collect()
}

async fn sent(rig: &Rig, chat: &Jid, text: &str) -> Node {
    let outcome = rig.send(chat.clone(), text).await;
    assert!(matches!(outcome, SendOutcome::Acknowledged { .. }), "{outcome:?}");
    let message = last_message(rig);
    rig.sim.wait_acknowledged().unwrap();
    message
}

#[tokio::test]
async fn the_qr_code_has_five_fields_and_is_redrawn_with_a_new_secret_on_request() {
    let rig = Rig::new(Settings::without_chats());
    let mut steps = rig.client.link(rig.link_request());
    let mut next_code = async || loop {
        if let LinkStep::Qr { text, .. } = steps.recv().await.unwrap().unwrap() {
            break text;
        }
    };
    let first = next_code().await;
    let refresh = Node::new("notification")
        .with("id", "1")
        .with("from", Jid::whatsapp())
        .with("type", "companion_reg_refresh");
    rig.sim.inject(refresh.with_child(Node::new("companion_reg_refresh")));
    let second = next_code().await;

    assert!(first.starts_with("https://wa.me/settings/linked_devices#") && first.ends_with(",9"));
    let unchanged: Vec<_> =
        first.split(',').zip(second.split(',')).map(|(old, new)| old == new).collect();
    assert_eq!(unchanged, [true, true, true, false, true]);
    rig.sim.scan_qr(&second).unwrap();
    rig.until(|state| state.connection.is_logged_in()).await;
}

#[tokio::test]
async fn the_account_key_is_left_out_when_pairing_and_sent_with_a_first_message() {
    let rig = Rig::linked().await;
    rig.sim.save_contact(ANA, "Ana").unwrap();
    let has_account_key = |node: &Node| {
        wa::AdvSignedDeviceIdentity::decode(node.bytes()).unwrap().account_signature_key.is_some()
    };
    let pairing = rig.said(|stanza| stanza.child("pair-device-sign").is_some()).remove(0);
    assert!(!has_account_key(
        pairing.descendant(&["pair-device-sign", "device-identity"]).unwrap()
    ));
    assert!(has_account_key(
        sent(&rig, &jid(ANA), "hello").await.child("device-identity").unwrap()
    ));
}

#[tokio::test]
async fn whatever_is_unknown_or_senseless_is_answered_and_blocks_nothing() {
    let rig = Rig::linked_with(Settings { adds_unknowns: true, ..Settings::without_chats() }).await;
    let (ana, _) = rig.sim.addresses(ANA).unwrap();
    let from =
        |tag, id| Node::new(tag).with("id", id).with("from", ana.with_device(3)).with("t", "soon");
    let enc = |kind| Node::new("enc").with("type", kind).with("v", 2).with_bytes([0x33; 70]);
    for stanza in [
        from("notification", "a").with("type", "not-invented-yet"),
        from("notification", "b").with("type", "w:gp2").with_child(Node::new("create")),
        from("receipt", "c").with("type", "glanced"),
        from("receipt", "d").with("type", "retry"),
        from("call", "e").with_child(Node::new("offer")),
        from("message", "f"),
        from("message", "g").with_child(enc("msmsg")),
        from("message", "h").with("from", Jid::group("1")).with_child(enc("skmsg")),
        from("status", "i").with("from", Jid::status()).with("participant", &ana),
    ] {
        rig.sim.inject(stanza);
    }
    rig.sim.say(Say::text(ANA, "still here")).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.texts(), ["still here"]);
    let nack = |id| {
        rig.said(|stanza| stanza.tag == "ack" && stanza.attr("id") == Some(id))
            .remove(0)
            .attr("error")
            .map(str::to_owned)
    };
    assert_eq!(["a", "g", "h"].map(nack), [None, Some("495".into()), Some("487".into())]);
}

#[tokio::test]
async fn the_servers_ping_is_answered() {
    let rig = Rig::linked().await;
    rig.sim.inject(
        Node::new("iq")
            .with("id", "p1")
            .with("from", Jid::whatsapp())
            .with("type", "get")
            .with("xmlns", "urn:xmpp:ping"),
    );
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.said(|stanza| stanza.attr("id") == Some("p1"))[0].attr("type"), Some("result"));
}

#[tokio::test]
async fn own_devices_get_their_own_kinds_of_receipt() {
    let rig = Rig::linked().await;
    let typed = rig.sim.say(Say::text("me", "from my phone").to(ANA)).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    let receipt = rig.said(|stanza| stanza.attr("id") == Some(&typed.id)).remove(0);
    assert!(
        receipt.attr("type") == Some("sender") && receipt.attr("recipient").is_some(),
        "{receipt}"
    );
    for kind in ["peer_msg", "hist_sync"] {
        assert!(!rig.said(|stanza| stanza.attr("type") == Some(kind)).is_empty(), "no {kind}");
    }
}

#[tokio::test]
async fn repeats_second_opening_messages_and_late_ones_need_no_retry() {
    let rig = Rig::linked().await;
    rig.sim.create_group("Choir", &[ANA, "me"]).unwrap();
    for chat in ["me", "Choir"] {
        rig.sim.say(Say::text(ANA, "twice").to(chat).fault(Fault::Twice)).unwrap();
        rig.sim.say(Say::text(ANA, "late").to(chat).fault(Fault::Hold)).unwrap();
        rig.sim.say(Say::text(ANA, "next").to(chat)).unwrap();
        rig.sim.wait_acknowledged().unwrap();
        rig.sim.release();
        rig.sim.wait_acknowledged().unwrap();
    }
    assert_eq!(rig.texts(), ["twice", "next", "late", "twice", "next", "late"]);
    assert_eq!((rig.client.counters().duplicates, rig.said(is_retry)), (2, vec![]));
}

#[tokio::test]
async fn retries_bring_keys_from_the_second_and_stop_at_the_fifth() {
    let rig =
        Rig::linked_with(Settings { answers_retries: false, ..Settings::without_chats() }).await;
    for _ in 0..7 {
        rig.sim.say(Say::text(ANA, "garbled").id("SAME").fault(Fault::Corrupt)).unwrap();
        rig.sim.wait_acknowledged().unwrap();
    }
    let describe = |receipt: &Node| {
        (
            receipt.child("retry").unwrap().required::<u8>("count").unwrap(),
            receipt.child("keys").is_some(),
        )
    };
    let retries: Vec<_> = rig.said(is_retry).iter().map(describe).collect();
    assert_eq!(retries, [(1, false), (2, true), (3, true), (4, true), (5, true)]);
}

#[tokio::test]
async fn view_once_content_is_not_asked_for() {
    let rig = Rig::linked().await;
    let message =
        Node::new("message").with("id", "once").with("from", jid(ANA)).with("type", "media");
    rig.sim.inject(message.with_child(Node::new("unavailable").with("type", "view_once")));
    rig.sim.wait_acknowledged().unwrap();
    assert!(rig.store.events.lock().iter().any(|event| matches!(
        event,
        Event::Undecryptable { reason: Undecryptable::ViewOnce, .. }
    )));
    assert!(rig.keys(Space::Retry, "").is_empty());
}

#[tokio::test]
async fn one_ratchet_serves_a_number_and_its_lid() {
    let rig = Rig::linked().await;
    let (number, lid) = rig.sim.addresses(ANA).unwrap();
    rig.sim.say(Say::text(ANA, "by number").without("sender_lid")).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.keys(Space::Session, number.as_str()).len(), 1);

    let reply = sent(&rig, &number, "my reply").await;
    let copy = reply
        .child("participants")
        .unwrap()
        .children()
        .iter()
        .find(|to| to.jid("jid").unwrap() == lid)
        .unwrap();
    assert_eq!(
        copy.child("enc").unwrap().attr("type"),
        Some("msg"),
        "on the session that she opened"
    );
    rig.sim.set_addressing(ANA, Addressing::Lid).unwrap();
    rig.sim.say(Say::text(ANA, "by LID")).unwrap();
    rig.sim.wait_acknowledged().unwrap();

    assert_eq!(rig.texts(), ["by number", "by LID"]);
    assert_eq!([number, lid].map(|name| rig.keys(Space::Session, name.as_str()).len()), [0, 1]);
    assert_eq!(rig.said(is_retry), []);
}

#[tokio::test]
async fn an_account_that_has_not_moved_to_lids_dials_numbers() {
    let rig = Rig::linked_with(Settings { lid_migrated: false, ..Settings::without_chats() }).await;
    let (number, lid) = rig.sim.addresses(ANA).unwrap();
    rig.client.resolve(number.user()).await.unwrap();
    let message = sent(&rig, &lid, "hello").await;
    assert_eq!(message.jid("to").unwrap(), number);
    assert!(recipients(&message).iter().all(Jid::is_pn));
}

#[tokio::test]
async fn every_other_own_device_gets_a_wrapped_copy_also_of_a_note_to_self() {
    let rig = Rig::linked().await;
    rig.sim.add_device("me").unwrap();
    rig.sim.add_device(ANA).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    let (me, _) = rig.sim.addresses("me").unwrap();
    assert_eq!(recipients(&sent(&rig, &jid(ANA), "hello").await).len(), 4);
    assert_eq!(recipients(&sent(&rig, &me, "a note").await).len(), 2);
    let copies: Vec<_> =
        rig.sim.received().into_iter().filter(|copy| copy.message.conversation.is_some()).collect();
    assert_eq!(copies.len(), 6);
    for copy in copies {
        let outer = wa::Message::decode(copy.bytes.as_slice()).unwrap();
        assert_eq!(outer.device_sent_message.is_some(), copy.reader.same_user(&me));
        assert!(
            outer.message_context_info.is_some_and(|context| context.message_secret().len() == 32)
        );
    }
}

#[tokio::test]
async fn a_direct_message_carries_their_token_and_earns_them_ours_once() {
    let rig = Rig::linked().await;
    rig.sim.give_token(ANA).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert!(sent(&rig, &jid(ANA), "one").await.child("tctoken").is_some());
    rig.sim.wait_until("ours is issued", |_| !rig.keys(Space::Token, "ours/").is_empty()).unwrap();
    sent(&rig, &jid(ANA), "two").await;

    let salt = wa::NctSaltSyncAction { salt: Some(vec![7; 32]) };
    rig.sim.app_state(
        "regular_high",
        &["nct_salt_sync"],
        1,
        wa::SyncActionValue { nct_salt_sync_action: Some(salt), ..Default::default() },
    );
    rig.sim.addresses(BEN).unwrap();
    rig.sim
        .wait_until("the salt is stored", |_| !rig.keys(Space::Token, "salt").is_empty())
        .unwrap();
    assert!(sent(&rig, &jid(BEN), "three").await.child("cstoken").is_some());
    rig.sim.wait_until("his is issued", |_| rig.keys(Space::Token, "ours/").len() == 2).unwrap();
    assert_eq!(rig.said(|stanza| stanza.child("tokens").is_some()).len(), 2);
}

#[tokio::test]
async fn a_sender_key_goes_out_once_and_is_replaced_when_someone_leaves() {
    let rig = Rig::linked().await;
    let group = rig.sim.create_group("Choir", &["me", ANA, BEN]).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(recipients(&sent(&rig, &group, "one").await).len(), 3);
    assert_eq!(recipients(&sent(&rig, &group, "two").await).len(), 0);
    rig.sim.change_group("Choir", "me", GroupChange::Remove(BEN)).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(recipients(&sent(&rig, &group, "three").await).len(), 2);
}

#[tokio::test]
async fn a_member_who_joined_later_cannot_ask_for_an_earlier_message() {
    let rig = Rig::linked().await;
    let group = rig.sim.create_group("Choir", &["me", ANA]).unwrap();
    rig.sim.wait_acknowledged().unwrap();
    let id = sent(&rig, &group, "before Ben").await.required("id").unwrap();
    let earlier =
        Sent { id, author: rig.sim.addresses("me").unwrap().0, chat: group, time: 0, secret: None };
    rig.sim.change_group("Choir", "me", GroupChange::Add(BEN)).unwrap();
    for (asker, answers) in [(BEN, 0), (ANA, 1)] {
        rig.sim.send_receipt(asker, &earlier, Some("retry")).unwrap();
        rig.sim.wait_acknowledged().unwrap();
        assert_eq!(rig.client.counters().retries_answered, answers);
    }
}

#[tokio::test]
async fn a_stranger_cannot_plant_keys() {
    let rig = Rig::linked().await;
    let before = rig.keys(Space::AppStateKey, "");
    let key = wa::AppStateSyncKey {
        key_id: Some(wa::AppStateSyncKeyId { key_id: Some(vec![9]) }),
        key_data: Some(wa::AppStateSyncKeyData {
            key_data: Some(vec![9; 32]),
            ..Default::default()
        }),
    };
    let share = wa::ProtocolMessage {
        r#type: Some(wa::ProtocolType::AppStateSyncKeyShare.into()),
        app_state_sync_key_share: Some(wa::AppStateSyncKeyShare { keys: vec![key] }),
        ..Default::default()
    };
    rig.sim
        .say(Say::new(
            ANA,
            wa::Message { protocol_message: Some(share.into()), ..Default::default() },
        ))
        .unwrap();
    rig.sim.wait_acknowledged().unwrap();
    assert_eq!(rig.keys(Space::AppStateKey, ""), before);
    assert_eq!(rig.client.counters().messages_received, 0);
}

#[tokio::test]
async fn downloaded_history_and_a_key_that_must_be_asked_for_both_arrive() {
    let settings = Settings {
        inlines_history: false,
        volunteers_app_state_key: false,
        ..Settings::without_chats()
    };
    let rig = Rig::linked_with(settings).await;
    assert_eq!(rig.said(|stanza| stanza.attr("push_priority") == Some("high")).len(), 1);
    rig.until(|state| state.stale_collections.is_empty()).await;
}

#[tokio::test]
async fn read_receipts_leave_only_on_request_and_name_each_author() {
    let rig = Rig::linked().await;
    let group = rig.sim.create_group("Choir", &[ANA, BEN, "me"]).unwrap();
    let say = |from| rig.sim.say(Say::text(from, "hello").to("Choir")).unwrap();
    let reference = |said: Sent| MessageRef {
        chat: group.clone(),
        id: said.id,
        from_me: false,
        sender: Some(said.author),
        time: said.time,
    };
    let messages = [ANA, BEN, ANA].map(say).map(reference).to_vec();
    rig.sim.wait_acknowledged().unwrap();
    let reads = || rig.said(|stanza| stanza.attr("type") == Some("read"));
    assert_eq!(reads(), []);

    rig.client.send_read_receipts(messages).await.unwrap();
    let named: Vec<_> = reads()
        .iter()
        .map(|read| (read.jid("participant").unwrap(), read.child("list").is_some()))
        .collect();
    let lid = |who| rig.sim.addresses(who).unwrap().1;
    assert_eq!(named, [(lid(ANA), true), (lid(BEN), false)]);
}
