//! One person under two addresses, their names, and the settings that devices share.

use waxwing_api::{GetMessageRequest, ListContactsRequest, NameSource, SearchRequest};
use waxwing_simulator::{Addressing, Damage, Mutation};

use super::*;

#[tokio::test]
async fn one_chat_holds_what_went_by_number_and_by_lid() {
    let (world, api) = linked().await;
    world.sim.set_push_name(ILSE, "Ilse").unwrap();
    for text in ["one", "two", "three"] {
        world.say(Say::text(ILSE, text));
    }
    world.sim.set_addressing(ILSE, Addressing::Lid).unwrap();
    for text in ["four", "five"] {
        world.say(Say::text("me", text).to(ILSE));
    }
    for chat in ["Ilse", "+1 202 555 0141", world.sim.addresses(ILSE).unwrap().1.as_str()] {
        assert_eq!(shown(&api, chat).await, ["one", "two", "three", "four", "five"], "{chat}");
    }
    assert_eq!(api.chats().await.len(), 1);
}

#[tokio::test]
async fn a_late_mapping_merges_two_chats_with_their_ids_and_rules() {
    let (world, api) = linked().await;
    let (number, lid) = world.sim.addresses(ILSE).unwrap();
    world.sim.send_history(&chunk(&number, vec![past(&number, "OLD", now() - DAY, "by number")]));
    api.until_message(ILSE, |_| true).await;
    world.cli(&["allow", "--all"]).ok();
    // A new rule looks up the LID, which would make the mapping an early one.
    world.sim.configure(|settings| settings.query_errors.insert("usync".into(), 500));
    world.cli(&["deny", ILSE]).ok();
    world.sim.set_addressing(ILSE, Addressing::LidOnly).unwrap();
    for _ in 0..4 {
        world.say(Say::text(ILSE, "by lid"));
    }
    let assistant = world.assistant("helper").await;
    let before = api.messages(lid.as_str()).await;
    assert_eq!((before.len(), api.chats().await.len()), (4, 2));
    assert!(assistant.chats().await.is_empty());

    world.sim.set_addressing(ILSE, Addressing::Lid).unwrap();
    world.say(Say::text(ILSE, "with both"));

    assert_eq!((shown(&api, lid.as_str()).await.len(), api.chats().await.len()), (6, 1));
    for message in before {
        let found =
            api.reading().get_message(GetMessageRequest { message: message.id }).await.unwrap();
        assert_eq!(found.into_inner().message.unwrap().chat, number.as_str());
    }
    assert!(assistant.chats().await.is_empty() && assistant.search("lid").await.is_empty());
}

#[tokio::test]
async fn the_address_book_names_old_messages_and_people_without_a_chat() {
    let (world, api) = linked().await;
    world.say(Say::text(KOFI, "hello").without("notify"));
    assert_eq!(api.messages(KOFI).await[0].sender_name_source(), NameSource::Number);
    world.sim.set_push_name(KOFI, "K.").unwrap();
    world.say(Say::text(KOFI, "again"));
    let first = api.messages(KOFI).await.remove(0);
    assert_eq!(
        (first.sender_name.as_str(), first.sender_name_source()),
        ("K.", NameSource::SelfChosen)
    );

    world.sim.save_contact(NOOR, "Zoë Marsh").unwrap();
    world.sim.save_contact(KOFI, "Kofi Mensah").unwrap();

    let named = api
        .until_message(KOFI, |message| {
            message.text == "hello" && message.sender_name == "Kofi Mensah"
        })
        .await;
    assert_eq!(named.sender_name_source(), NameSource::AddressBook);
    let request = ListContactsRequest { query: "zoe".into(), ..Default::default() };
    assert_eq!(
        api.reading().list_contacts(request).await.unwrap().into_inner().contacts[0].name,
        "Zoë Marsh"
    );
    assert_eq!(api.chats().await.len(), 1);
}

#[tokio::test]
async fn a_groups_history_may_name_its_senders_only_in_the_outer_field() {
    let (world, api) = linked().await;
    let group = world.sim.create_group("Rowing crew", &[ILSE, KOFI, NOOR, "me"]).unwrap();
    let line = |who: &str| wa::WebMessageInfo {
        participant: Some(world.sim.addresses(who).unwrap().1.to_string()),
        ..past(&group, "SAME", now() - DAY, &format!("stroke by {who}"))
    };
    world.sim.wait_acknowledged().unwrap();
    world.sim.send_history(&chunk(&group, [ILSE, KOFI, NOOR].map(line).into()));
    until("the history is in", async || (api.search("stroke").await.len() == 3).then_some(()))
        .await;

    for who in [ILSE, KOFI, NOOR] {
        let request =
            SearchRequest { query: "stroke".into(), sender: who.into(), ..Default::default() };
        let [hit] = &api.reading().search(request).await.unwrap().into_inner().messages[..] else {
            panic!("one line each")
        };
        assert_eq!(hit.text, format!("stroke by {who}"));
    }
}

#[tokio::test]
async fn a_new_identity_key_is_noted_once_and_messages_go_on() {
    let (world, api) = linked().await;
    world.say(Say::text(KOFI, "old phone"));
    world.sim.remove_device(KOFI).unwrap();
    world.say(Say::text(KOFI, "new phone"));
    assert_eq!(shown(&api, KOFI).await, ["old phone", "new phone"]);
    assert_eq!(api.search("security code").await.len(), 1);
}

macro_rules! action {
    ($field:ident: $kind:ident { $($name:ident: $value:expr),* }) => {{
        let action = wa::$kind { $($name: Some($value)),* };
        wa::SyncActionValue { $field: Some(action), timestamp: Some(now() * 1000), ..Default::default() }
    }};
}

#[tokio::test]
async fn what_the_owner_sets_on_the_phone_shows_here() {
    let (world, api) = linked().await;
    let [cleared, deleted, starred] = [(9, "cleared"), (5, "deleted"), (2, "starred")]
        .map(|(age, text)| world.say(Say::text(KOFI, text).at(now() - age)));
    // The phone may spell the chat differently from its messages.
    let lid = world.sim.addresses(KOFI).unwrap().1;
    let (sim, chat) = (&world.sim, lid.as_str());
    let up_to = |sent: &Sent| wa::SyncActionMessageRange {
        last_message_timestamp: Some(sent.time),
        ..Default::default()
    };
    sim.app_state(
        "regular_high",
        &["mute", chat],
        2,
        action!(mute_action: MuteAction { muted: true, mute_end_timestamp: -1 }),
    );
    sim.app_state(
        "regular_low",
        &["pin_v1", chat],
        5,
        action!(pin_action: PinAction { pinned: true }),
    );
    sim.app_state(
        "regular_low",
        &["lock", chat],
        7,
        action!(lock_chat_action: LockChatAction { locked: true }),
    );
    sim.app_state("regular_low", &["markChatAsRead", chat], 3, action!(mark_chat_as_read_action: MarkChatAsReadAction { read: true, message_range: up_to(&starred) }));
    sim.app_state(
        "regular",
        &["label_jid", "1", chat],
        3,
        action!(label_association_action: LabelAssociationAction { labeled: true }),
    );
    sim.app_state("regular", &["label_edit", "1"], 3, action!(label_edit_action: LabelEditAction { name: "Paid".into(), color: 1, deleted: false }));
    sim.app_state(
        "regular_high",
        &["star", chat, &starred.id, "0", "0"],
        2,
        action!(star_action: StarAction { starred: true }),
    );
    sim.app_state("regular_high", &["deleteMessageForMe", chat, &deleted.id, "0", "0"], 3, action!(delete_message_for_me_action: DeleteMessageForMeAction { delete_media: false, message_timestamp: deleted.time }));
    sim.app_state(
        "regular_high",
        &["clearChat", chat, "0", "0"],
        6,
        action!(clear_chat_action: ClearChatAction { message_range: up_to(&cleared) }),
    );

    until_chat(&api, KOFI, |chat| {
        chat.muted
            && chat.pinned
            && chat.locked
            && chat.labels == ["Paid"]
            && (chat.unread, chat.message_count) == (0, 1)
    })
    .await;
    assert!(api.messages(KOFI).await[0].starred);
    assert!(api.search("cleared").await.is_empty() && api.search("deleted").await.is_empty());

    sim.app_state("regular_low", &["archive", chat], 3, action!(archive_chat_action: ArchiveChatAction { archived: true, message_range: up_to(&starred) }));
    until_chat(&api, KOFI, |chat| chat.archived).await;
}

#[tokio::test]
async fn a_bad_patch_stops_no_message_and_is_repaired_or_reported_without_unlinking() {
    let (world, api) = linked().await;
    let pin = |who| {
        let index = vec!["pin_v1".to_owned(), world.address(who).to_string()];
        world.say(Say::text(who, "hello"));
        [Mutation {
            operation: wa::SyncdOperation::Set,
            index,
            version: 5,
            value: action!(pin_action: PinAction { pinned: true }),
        }]
    };
    for (who, damage) in [(KOFI, Damage::LtHash), (NOOR, Damage::PatchMac)] {
        world.sim.patch("regular_low", &pin(who), damage);
        until_chat(&api, who, |chat| chat.pinned).await;
    }

    world
        .sim
        .configure(|settings| (settings.damages_snapshots, settings.phone_online) = (true, false));
    world.sim.patch("regular_low", &pin(ILSE), Damage::PatchMac);
    until("status says what is stale", async || api.status().await.warnings.pop()).await;
    world.say(Say::text(ILSE, "still flowing"));

    assert_eq!(shown(&api, ILSE).await, ["hello", "still flowing"]);
    assert!(api.status().await.linked && !until_chat(&api, ILSE, |_| true).await.pinned);
}
