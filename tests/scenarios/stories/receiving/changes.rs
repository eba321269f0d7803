//! Edits, revokes, reactions, votes, receipts and timers.

use waxwing_api::{Delivery, MessageKind};
use waxwing_simulator::{Fault, File};

use super::*;

#[tokio::test]
async fn only_the_author_edits_in_either_form_and_even_before_the_original_arrives() {
    let (world, api) = linked().await;
    world.sim.create_group("Trip", &[NOOR, KOFI, "me"]).unwrap();
    world.say(Say::text(KOFI, "hello").to("Trip"));
    for edit in [Change::Edit, Change::SecretEdit] {
        for early in [false, true] {
            let original = Say::text(KOFI, "gate 12").to("Trip");
            let sent = world.say(if early { original.fault(Fault::Hold) } else { original });
            world.amend(KOFI, &sent, edit("gate 21".into()));
            world.amend(NOOR, &sent, edit("gate 99".into()));
            world.sim.release();

            let message = api.until_message("Trip", |message| message.whatsapp_id == sent.id).await;
            assert_eq!((message.text.as_str(), message.edited), ("gate 21", true));
            assert_eq!(
                Vec::from_iter(message.earlier_versions.iter().map(|version| &version.text)),
                ["gate 12"]
            );
        }
    }
    assert_eq!(shown(&api, "Trip").await, ["hello", "gate 21", "gate 21", "gate 21", "gate 21"]);
    assert_eq!((api.search("gate 21").await.len(), api.search("gate 12").await.len()), (4, 0));
}

#[tokio::test]
async fn a_deleted_message_leaves_a_marker_and_nothing_else_even_after_a_history_replay() {
    let (world, api) = linked().await;
    let sent = world.say(Say::text(KOFI, "door code 4471"));
    world.say(Say::text("me", "thanks").to(KOFI).reply_to(&sent));
    assert!(world.on_disk("door code 4471"));

    world.amend(KOFI, &sent, Change::Revoke);
    let kofi = world.address(KOFI);
    world.sim.send_history(&chunk(
        &kofi,
        vec![
            past(&kofi, "OLD", sent.time - DAY, "hi"),
            past(&kofi, &sent.id, sent.time, "door code 4471"),
        ],
    ));
    api.until_message(KOFI, |message| message.text == "hi").await;

    assert_eq!(shown(&api, KOFI).await, ["hi", "<Revoked>", "thanks"]);
    assert_eq!(api.messages(KOFI).await[2].reply_to.as_ref().unwrap().text, "");
    assert!(api.search("4471").await.is_empty());
    until("it has left the disk", async || (!world.on_disk("door code")).then_some(())).await;
}

#[tokio::test]
async fn in_a_group_an_admin_may_revoke_but_no_member_can_revoke_or_overwrite_anothers_message() {
    let (world, api) = linked().await;
    world.sim.create_group("Trip", &[NOOR, KOFI, ILSE, "me"]).unwrap();
    let sent = world.say(Say::text(KOFI, "mine").to("Trip"));
    world.say(Say::text(ILSE, "same id").to("Trip").id(&sent.id));
    world.amend(ILSE, &sent, Change::Revoke);
    assert_eq!(shown(&api, "Trip").await, ["mine", "same id"]);

    world.amend(NOOR, &sent, Change::Revoke);
    assert_eq!(shown(&api, "Trip").await, ["<Revoked>", "same id"]);
}

#[tokio::test]
async fn a_reaction_that_is_changed_and_then_removed_leaves_none() {
    let (world, api) = linked().await;
    let sent = world.say(Say::text("me", "booked").to(KOFI));
    for (change, expected) in [
        (Change::React("👍".into()), "👍"),
        (Change::SecretReact("🎉".into()), "🎉"),
        (Change::React(String::new()), ""),
    ] {
        world.amend(KOFI, &sent, change);
        let [message] = &api.messages(KOFI).await[..] else { panic!("a reaction is no message") };
        assert_eq!(
            String::from_iter(message.reactions.iter().map(|reaction| reaction.emoji.as_str())),
            expected
        );
        assert_eq!(message.reactions.is_empty(), expected.is_empty());
    }
}

#[tokio::test]
async fn a_poll_is_tallied_by_name_across_a_restart() {
    let mut world = World::linked().await;
    for (who, name) in [(ILSE, "Ilse"), (KOFI, "Kofi"), (NOOR, "Noor")] {
        world.sim.set_push_name(who, name).unwrap();
    }
    world.sim.create_group("Lunch", &[ILSE, KOFI, NOOR, "me"]).unwrap();
    let options =
        ["soup", "salad"].map(|name| wa::PollOption { option_name: Some(name.into()) }).into();
    let poll = wa::PollCreationMessage {
        name: Some("Soup or salad".into()),
        options,
        ..Default::default()
    };
    let poll = world.say(
        Say::new(
            ILSE,
            wa::Message { poll_creation_message_v3: Some(poll.into()), ..Default::default() },
        )
        .to("Lunch"),
    );

    world.restart().await;
    for (who, choice) in [(ILSE, "soup"), (KOFI, "soup"), (NOOR, "soup"), (KOFI, "salad")] {
        world.amend(who, &poll, Change::Vote(vec![choice.into()]));
    }

    let api = world.owner().await;
    let options = api.search("salad").await.remove(0).poll.unwrap().options;
    let tally = Vec::from_iter(
        options
            .iter()
            .map(|option| Vec::from_iter(option.voters.iter().map(|voter| voter.name.as_str()))),
    );
    assert_eq!(tally, [vec!["Ilse", "Noor"], vec!["Kofi"]]);
}

#[tokio::test]
async fn receipts_move_the_owners_messages_on_and_reading_on_the_phone_lowers_the_unread_count() {
    let (world, api) = linked().await;
    world.sim.configure(|settings| settings.sends_receipts = false);
    let own = world.say(Say::text("me", "there?").to(KOFI));
    assert_eq!(api.messages(KOFI).await[0].delivery(), Delivery::Sent);
    for (kind, state) in
        [(None, Delivery::Delivered), (Some("read"), Delivery::Read), (None, Delivery::Read)]
    {
        world.sim.send_receipt(KOFI, &own, kind).unwrap();
        world.sim.wait_acknowledged().unwrap();
        assert_eq!(api.messages(KOFI).await[0].delivery(), state);
    }

    let theirs = ["one", "two", "three"].map(|text| world.say(Say::text(KOFI, text)));
    assert_eq!(until_chat(&api, KOFI, |_| true).await.unread, 3);
    world.sim.send_receipt("me", &theirs[1], Some("read")).unwrap();
    until_chat(&api, KOFI, |chat| chat.unread == 1).await;
    world.say(Say::text("me", "typed on the phone").to(KOFI));
    assert_eq!(until_chat(&api, KOFI, |_| true).await.unread, 0);
}

#[tokio::test]
async fn a_timer_erases_a_message_and_its_file_unless_it_is_kept_in_the_chat() {
    let (world, api) = linked().await;
    let timer = |seconds| wa::ContextInfo { expiration: Some(seconds), ..Default::default() };
    let document = world.sim.attach(&File {
        bytes: b"%PDF-1.4".into(),
        caption: Some("fleeting plan".into()),
        ..Default::default()
    });
    let overdue = |say: Say| say.context(timer(60)).at(now() - 100).fault(Fault::Hold);
    let (kept, lapsing) =
        (world.say(overdue(Say::text(KOFI, "kept"))), world.say(overdue(Say::new(KOFI, document))));
    world.amend(KOFI, &kept, Change::Keep(true));
    world.amend(KOFI, &lapsing, Change::Keep(true));
    world.sim.release();
    api.until_message(KOFI, |message| message.attachment.as_ref().is_some_and(|file| file.stored))
        .await;

    world.amend(KOFI, &lapsing, Change::Keep(false));

    let media = world.home.accounts().join("default/media");
    until("it is erased", async || {
        (!world.on_disk("fleeting plan") && media.read_dir().unwrap().count() == 0).then_some(())
    })
    .await;
    let [message] = &api.messages(KOFI).await[..] else { panic!("only the kept one stays") };
    assert_eq!(
        (message.text.as_str(), message.kind(), message.kept),
        ("kept", MessageKind::Text, true)
    );
}
