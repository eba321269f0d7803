//! What becomes of a send: keys, lost acknowledgements, retries and the server's refusals.

use tonic::Code;
use waxwing_api::{
    GetSendRequest, GetSendingRequest, Guard, LinkState, SendReply, SendRequest, SendState,
};
use waxwing_scenarios::{World, until};
use waxwing_simulator::{Addressing, GroupChange, Say};

use crate::cast::*;

fn keyed(to: &str, words: &str) -> SendRequest {
    SendRequest { key: "booking".to_owned(), ..text(to, words) }
}

async fn until_state(world: &World, id: &str, state: SendState) -> SendReply {
    let owner = world.owner().await;
    until("the send is settled", async || {
        let reply = owner
            .sending()
            .get_send(GetSendRequest { id: id.to_owned(), key: String::new() })
            .await;
        Some(reply.unwrap().into_inner()).filter(|reply| reply.state() == state)
    })
    .await
}

#[tokio::test]
async fn one_key_makes_one_delivery() {
    let mut world = ready().await;
    let owner = world.owner().await;
    let sent = send(&owner, keyed("Ilse", "table is booked")).await;
    assert_eq!(sent.state(), SendState::Sent);
    assert_eq!(send(&owner, keyed(ILSE, "table is booked")).await.id, sent.id);

    restart(&mut world).await;
    let owner = world.owner().await;
    until_state(&world, &sent.id, SendState::Delivered).await;
    let repeat = send(&owner, keyed("Ilse", "table is booked")).await;
    assert_eq!(
        (repeat.state(), repeat.repeated, repeat.message),
        (SendState::Delivered, true, sent.message.clone())
    );
    for other in [keyed("Ilse", "table is cancelled"), keyed("Kofi", "table is booked")] {
        assert_eq!(owner.sending().send(other).await.unwrap_err().code(), Code::AlreadyExists);
    }
    assert_eq!(guard(&send(&owner, text("Ilse", "table is booked")).await), Guard::Duplicate);
    assert_eq!(inbox(&world), ["table is booked"]);
    assert_eq!(owner.messages("Ilse").await.last().unwrap().id, sent.message);
}

#[tokio::test]
async fn a_lost_acknowledgement_is_uncertain_until_a_receipt_comes() {
    let world = ready().await;
    let owner = world.owner().await;
    world
        .sim
        .configure(|settings| (settings.loses_next_ack, settings.sends_receipts) = (true, false));
    let reply = send(&owner, text("Ilse", "did this arrive")).await;
    assert_eq!(reply.state(), SendState::Uncertain);
    world.cli(&["outcome", &reply.id]).exits(5);
    assert_eq!(guard(&send(&owner, text("Ilse", "did this arrive")).await), Guard::Duplicate);

    let got = last_for(&world, ILSE).sent;
    world.sim.send_receipt(ILSE, &got, None).unwrap();
    until_state(&world, &reply.id, SendState::Delivered).await;
    world.sim.send_receipt(ILSE, &got, Some("read")).unwrap();
    until_state(&world, &reply.id, SendState::Read).await;
    assert_eq!(
        world
            .sim
            .transcript()
            .iter()
            .filter(|node| node.attr("id") == Some(&got.id) && node.tag == "message")
            .count(),
        1
    );
    assert_eq!(inbox(&world), ["did this arrive"]);
}

#[tokio::test]
async fn a_send_while_offline_fails_spends_nothing_and_is_not_queued() {
    let world = ready().await;
    let owner = world.owner().await;
    world.sim.configure(|settings| {
        settings.login_failure = [("reason".to_owned(), "503".to_owned())].into()
    });
    world.sim.drop_connection();
    owner.until_state(LinkState::Connecting).await;
    world.cli(&["send", "Ilse", "now or never", "--key", "booking"]).exits(1).says("offline");

    world.sim.configure(|settings| settings.login_failure.clear());
    owner.until_state(LinkState::Connected).await;
    assert_eq!(send(&owner, keyed("Ilse", "later")).await.state(), SendState::Sent);
    assert_eq!(inbox(&world), ["later"]);
    assert_eq!(
        owner
            .sending()
            .get_sending(GetSendingRequest {})
            .await
            .unwrap()
            .into_inner()
            .day
            .unwrap()
            .used,
        1
    );
}

#[tokio::test]
async fn a_restriction_pauses_first_contacts_and_leaves_replies() {
    let mut world = ready().await;
    world.sim.configure(|settings| settings.demands_tokens = true);
    world.sim.give_token(ILSE).unwrap();
    world.play(
        r#"{"do":"contact","from":"+12025550151"}
        {"do":"contact","from":"+12025550152"}"#,
    );
    let reply = send(
        &world.owner().await,
        SendRequest { first_contact: true, ..text("+12025550151", "hello") },
    )
    .await;
    assert_eq!((reply.state(), reply.error_code), (SendState::Failed, 463));

    restart(&mut world).await;
    world.cli(&["limits", "reset"]).ok();
    world.cli(&["sending"]).says("463");
    for stranger in ["+12025550151", "+12025550152"] {
        world.cli(&["send", stranger, "hello", "--first-contact"]).exits(4).says("463");
    }
    world.cli(&["send", "Ilse", "a reply"]).ok();
    assert_eq!(inbox(&world), ["a reply"]);
}

#[tokio::test]
async fn the_servers_refusals_are_named_and_leave_no_duplicate() {
    let world = ready().await;
    for (code, words) in [
        (400, "address"),
        (403, "may not write"),
        (429, "how fast"),
        (479, "malformed"),
        (475, "cap"),
    ] {
        world.sim.configure(|settings| settings.next_ack_error = Some(code));
        world.cli(&["send", "Ilse", "hi"]).exits(1).says(words).says(&code.to_string());
    }
    assert!(inbox(&world).is_empty());
}

#[tokio::test]
async fn a_retry_after_a_restart_is_answered_to_the_recipient_alone() {
    let mut world = ready().await;
    world.cli(&["send", "Ilse", "the ferry leaves at six"]).ok();
    let sent = last_for(&world, ILSE).sent;
    restart(&mut world).await;

    world.sim.set_addressing(ILSE, Addressing::Lid).unwrap();
    world.sim.send_receipt(KOFI, &sent, Some("retry")).unwrap();
    world.sim.send_receipt(ILSE, &sent, Some("retry")).unwrap();
    let readers = || {
        let copies =
            world.sim.received().into_iter().filter(|received| received.sent.id == sent.id);
        copies.map(|received| format!("+{}", received.reader.user())).collect::<Vec<_>>()
    };
    world
        .sim
        .wait_until("Ilse has it again", |_| {
            readers().iter().filter(|reader| *reader == ILSE).count() == 2
        })
        .unwrap();
    assert!(!readers().contains(&KOFI.to_owned()));
    assert_eq!(inbox(&world), ["the ferry leaves at six"]);
}

#[tokio::test]
async fn a_new_device_gets_what_follows_and_a_former_member_does_not() {
    let world = ready().await;
    world.sim.create_group("Choir", &["me", ILSE, KOFI]).unwrap();
    world.sim.say(Say::text(ILSE, "rehearsal?").to("Choir")).unwrap();
    world.owner().await.until_message("Choir", |message| message.text == "rehearsal?").await;
    world.cli(&["send", "Choir", "at seven"]).ok();

    world.sim.add_device(ILSE).unwrap();
    world.sim.change_group("Choir", KOFI, GroupChange::Remove(KOFI)).unwrap();
    world.sim.wait_acknowledged().unwrap();
    // The simulator fails the test if the sender key that Kofi holds is used again.
    for to in ["Choir", "Ilse"] {
        world.cli(&["send", to, "at eight"]).ok();
        let id = last_for(&world, ILSE).sent.id;
        let copies = world.sim.received().into_iter().filter(|received| received.sent.id == id);
        let readers: Vec<_> =
            copies.map(|received| format!("+{}", received.reader.user())).collect();
        assert_eq!(readers.iter().filter(|reader| *reader == ILSE).count(), 2, "{to}");
        assert!(!readers.contains(&KOFI.to_owned()));
    }
}
