//! One of each kind of message and chat.

use waxwing_api::ChatKind;
use waxwing_simulator::{File, GroupChange};
use waxwing_wire::Node;

use super::*;

macro_rules! message {
    ($field:ident: $kind:ident { $($name:ident: $value:expr),* }) => {{
        let mut content = Box::<wa::$kind>::default();
        $(content.$name = $value;)*
        wa::Message { $field: Some(content), ..Default::default() }
    }};
}

fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

#[tokio::test]
async fn each_kind_reads_sensibly_and_an_unknown_one_is_labelled() {
    let (world, api) = linked().await;
    let photo = || message!(image_message: ImageMessage { caption: some("for your eyes") });
    let button =
        wa::HydratedUrlButton { display_text: some("Track"), url: some("https://example.com/7") };
    let template = wa::HydratedFourRowTemplate {
        hydrated_content_text: some("Your parcel is on its way"),
        hydrated_buttons: vec![wa::HydratedTemplateButton {
            url_button: Some(button),
            ..Default::default()
        }],
        ..Default::default()
    };
    let choice = wa::Button {
        button_id: None,
        button_text: Some(wa::ButtonText { display_text: some("Yes") }),
    };
    let kinds = [
        (message!(image_message: ImageMessage { width: Some(640) }), "<Image>"),
        (message!(video_message: VideoMessage { caption: some("the finish") }), "the finish"),
        (message!(ptv_message: VideoMessage { seconds: Some(4) }), "<Video>"),
        (message!(audio_message: AudioMessage { ptt: Some(true), seconds: Some(40) }), "<Voice>"),
        (message!(audio_message: AudioMessage { seconds: Some(180) }), "<Audio>"),
        (
            message!(document_message: DocumentMessage { file_name: some("lease.pdf") }),
            "<Document>",
        ),
        (message!(sticker_message: StickerMessage { width: Some(512) }), "<Sticker>"),
        (
            message!(location_message: LocationMessage { degrees_latitude: Some(52.5), name: some("Boathouse") }),
            "<Location>",
        ),
        (
            message!(contact_message: ContactMessage { display_name: some("Plumber"), vcard: some("BEGIN:VCARD") }),
            "<Contact>",
        ),
        (
            message!(event_message: EventMessage { name: some("Regatta"), start_time: Some(1_900_000_000) }),
            "Regatta",
        ),
        (message!(album_message: AlbumMessage { expected_image_count: Some(2) }), "<Album>"),
        (
            message!(template_message: TemplateMessage { hydrated_template: Some(template.into()) }),
            "Your parcel is on its way\n[Track] https://example.com/7",
        ),
        (
            message!(buttons_message: ButtonsMessage { content_text: some("Confirm?"), buttons: vec![choice] }),
            "Confirm?\n[Yes]",
        ),
        (
            message!(view_once_message_v2: FutureProofMessage { message: Some(photo().into()) }),
            "<ViewOnce>",
        ),
    ];
    let mut expected = Vec::new();
    for (message, reading) in kinds {
        world.say(Say::new(KOFI, message));
        expected.push(reading);
    }
    world.say(Say::new(KOFI, wa::Message::default()).extra_bytes(b"\xba\x3e\x0afrom later"));
    world.say(Say::text(KOFI, "broken").extra_bytes(&[0xff; 3]));
    world.say(Say::text(KOFI, "still flowing"));
    expected.extend(["<Unsupported>", "<Unsupported>", "still flowing"]);

    assert_eq!(shown(&api, KOFI).await, expected);
    assert!(world.on_disk("from later") && !world.on_disk("for your eyes"));
    assert_eq!(api.search("boathouse").await[0].location.as_ref().unwrap().latitude, 52.5);
    assert_eq!(api.search("lease").await[0].attachment.as_ref().unwrap().file_name, "lease.pdf");
    assert_eq!(api.search("plumber").await[0].contact_cards[0].vcard, "BEGIN:VCARD");
    assert_eq!(
        api.search("regatta").await[0].event.as_ref().unwrap().start_time.unwrap().seconds,
        1_900_000_000
    );
    world.cli(&["read", KOFI]).exits(0).says("Boathouse").says("lease.pdf").says("Plumber");
}

#[tokio::test]
async fn replies_mentions_forwards_and_albums_keep_their_links() {
    let (world, api) = linked().await;
    world.sim.save_contact(ILSE, "Ilse Marsh").unwrap();
    let lid = world.sim.addresses(ILSE).unwrap().1;
    let question = world.say(Say::text("me", "who has the key?").to(KOFI));
    let context = wa::ContextInfo {
        mentioned_jid: vec![lid.to_string()],
        is_forwarded: Some(true),
        ..Default::default()
    };
    world.say(Say::text(KOFI, &format!("ask @{}", lid.user())).context(context));
    world.say(Say::text(KOFI, "not me").reply_to(&question));
    let association = wa::MessageAssociation {
        association_type: Some(wa::AssociationType::MediaAlbum.into()),
        parent_message_key: Some(wa::MessageKey { id: some("ALBUM"), ..Default::default() }),
        message_index: None,
    };
    let info =
        wa::MessageContextInfo { message_association: Some(association), ..Default::default() };
    let item = world.sim.attach(&File { bytes: b"\xff\xd8\xff\xe0".into(), ..Default::default() });
    world.say(Say::new(KOFI, wa::Message { message_context_info: Some(info.into()), ..item }));

    assert!(api.until_message(KOFI, |message| message.text == "ask @Ilse Marsh").await.forwarded);
    let messages = api.messages(KOFI).await;
    let quote = messages[2].reply_to.as_ref().unwrap();
    assert_eq!(
        (&quote.id, quote.text.as_str(), quote.from_me),
        (&messages[0].id, "who has the key?", true)
    );
    assert_eq!(messages[3].album, "ALBUM");
}

#[tokio::test]
async fn changes_to_a_group_show_in_its_chat_and_its_details() {
    let (world, api) = linked().await;
    world.sim.save_contact(NOOR, "Noor").unwrap();
    world.sim.save_contact(ILSE, "Ilse").unwrap();
    let group = world.sim.create_group("Trip", &[NOOR, KOFI, "me"]).unwrap().to_string();
    let timer = Node::new("ephemeral").with("expiration", 7 * DAY);
    for change in [
        GroupChange::Add(ILSE),
        GroupChange::Promote(ILSE),
        GroupChange::Remove(KOFI),
        GroupChange::Subject("Lisbon".into()),
        GroupChange::Setting(timer),
    ] {
        world.sim.change_group(&group, NOOR, change).unwrap();
    }
    api.until_message(&group, |message| message.text.contains("disappear after 7 days")).await;
    api.until_message(&group, |message| message.text == "Noor added Ilse").await;

    let details = details(&api, "Lisbon").await.unwrap();
    let mut admins = Vec::from_iter(
        details
            .members
            .iter()
            .filter(|member| member.admin)
            .map(|member| &member.contact.as_ref().unwrap().name),
    );
    admins.sort();
    assert_eq!((details.members.len(), admins), (3, vec![&"Ilse".to_owned(), &"Noor".to_owned()]));
    let chat = details.chat.unwrap();
    assert_eq!((chat.unread, i64::from(chat.disappearing_seconds)), (0, 7 * DAY));

    world.sim.change_group(&group, NOOR, GroupChange::Setting(Node::new("parent"))).unwrap();
    until_chat(&api, &group, |chat| chat.kind() == ChatKind::Community).await;
}

#[tokio::test]
async fn a_call_that_nobody_answers_is_one_missed_call() {
    let (world, api) = linked().await;
    let kofi = world.address(KOFI);
    for (number, step) in
        [Node::new("offer").with_child(Node::new("video")), Node::new("terminate")]
            .into_iter()
            .enumerate()
    {
        let step = step.with("call-id", "CALL1").with("call-creator", &kofi);
        world.sim.inject(
            Node::new("call")
                .with("from", &kofi)
                .with("id", format!("C{number}"))
                .with("t", now())
                .with_child(step),
        );
    }
    world.sim.wait_acknowledged().unwrap();
    assert_eq!(shown(&api, KOFI).await, ["Missed video call"]);
}

#[tokio::test]
async fn channels_broadcast_lists_and_status_posts_land_in_their_own_places() {
    let (world, api) = linked().await;
    let channel: Jid = "120363000000000900@newsletter".parse().unwrap();
    // `conversation` is field 1.
    let post = Node::new("plaintext").with_bytes(&b"\x0a\x0astorm news"[..]);
    world.sim.inject(
        Node::new("message")
            .with("from", &channel)
            .with("id", "N1")
            .with("server_id", 7)
            .with("t", now())
            .with("type", "text")
            .with_child(post),
    );
    world.say(Say::text(KOFI, "to my whole list").to("1700000000@broadcast"));
    world.say(Say::text(NOOR, "my day").to("status@broadcast"));

    assert_eq!(api.search("storm").await[0].chat_kind(), ChatKind::Channel);
    assert_eq!(shown(&api, KOFI).await, ["to my whole list"]);
    assert_eq!(shown(&api, "status@broadcast").await, ["my day"]);
    assert!(api.search("day").await.is_empty(), "status posts are searched only on request");
}
