//! Bots' replies, and the things that people share other than words and files.

use waxwing_simulator::BotReply;

use super::*;

fn words(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn answer(parts: Vec<wa::AiRichResponseSubMessage>) -> wa::Message {
    let answer = wa::AiRichResponseMessage { submessages: parts, ..Default::default() };
    wa::Message { rich_response_message: Some(answer.into()), ..Default::default() }
}

fn paragraph(text: &str) -> wa::AiRichResponseSubMessage {
    wa::AiRichResponseSubMessage { message_text: words(text), ..Default::default() }
}

#[tokio::test]
async fn each_kind_reads_as_words_and_can_be_found() {
    let (world, api) = linked().await;
    let rows = vec![wa::AiRichResponseTableRow { items: vec!["High".into(), "06:12".into()] }];
    let table_metadata = Some(wa::AiRichResponseTableMetadata { rows, title: None });
    let mut messages = [(); 7].map(|()| wa::Message::default());
    let [rich, unified, pack, history, results, invite, music] = &mut messages;
    *rich = answer(vec![
        paragraph("Tides:"),
        wa::AiRichResponseSubMessage { table_metadata, ..Default::default() },
    ]);
    let data = br#"{"sections":[{"view_model":{"primitive":{"text":"Bring boots."}}}]}"#.to_vec();
    unified.rich_response_message.get_or_insert_default().unified_response =
        Some(wa::AiRichResponseUnifiedResponse { data: Some(data) });
    let pack = pack.sticker_pack_message.get_or_insert_default();
    (pack.name, pack.publisher) = (words("Puffins"), words("Kofi"));
    history.message_history_bundle.get_or_insert_default().message_history_metadata =
        Some(wa::MessageHistoryMetadata { message_count: Some(25) });
    let results = results.poll_result_snapshot_message.get_or_insert_default();
    results.name = words("Lunch?");
    results
        .poll_votes
        .push(wa::PollResult { option_name: words("Soup"), option_vote_count: Some(3) });
    invite.event_invite_message.get_or_insert_default().event_title = words("Regatta");
    music.music_message.get_or_insert_default().embedded_music =
        Some(wa::EmbeddedMusic { author: words("The Terns"), title: words("Ebb") });
    messages.into_iter().for_each(|message| drop(world.say(Say::new(ILSE, message))));

    let expected = [
        "Tides:\nHigh | 06:12",
        "Bring boots.",
        "Sticker pack: Puffins, by Kofi",
        "Shared earlier messages (25) with new members",
        "Poll results: Lunch?\nSoup: 3",
        "Regatta",
        "Music: Ebb, by The Terns",
    ];
    assert_eq!(shown(&api, ILSE).await, expected);
    assert_eq!(api.search("regatta").await[0].kind(), MessageKind::Event);
    world.say(Say::new(KOFI, answer(Vec::new())));
    assert_eq!(shown(&api, KOFI).await, ["<Unsupported>"], "with no words its bytes are kept");
}

#[tokio::test]
async fn a_bots_reply_opens_with_the_questions_secret_also_within_one_backlog() {
    let (mut world, _) = linked().await;
    world.sim.create_group("Walk", &[KOFI, "me"]).unwrap();
    world.stop().await;
    for (asker, chat) in [("me", ILSE), (KOFI, "Walk")] {
        let question = world.sim.say(Say::text(asker, "@Meta AI how far?").to(chat)).unwrap();
        let reply = |text, continues: Option<&str>| {
            let message = answer(vec![paragraph(text)]);
            world.sim.reply_as_bot(&BotReply { question: &question, message, continues }).unwrap()
        };
        let first = reply("About", None);
        reply("About nine", Some(&first));
        reply("About nine miles.", Some(&first));
    }
    let secret = Some(vec![7; 32]);
    let unseen = Sent {
        id: "LOST".into(),
        author: world.address("me"),
        chat: world.address(KOFI),
        time: now(),
        secret,
    };
    let message = answer(vec![paragraph("never read")]);
    world.sim.reply_as_bot(&BotReply { question: &unseen, message, continues: None }).unwrap();
    world.start().await;
    world.sim.wait_acknowledged().unwrap();

    let api = world.owner().await;
    for chat in [ILSE, "Walk"] {
        assert_eq!(shown(&api, chat).await, ["@Meta AI how far?", "About nine miles."]);
    }
    assert_eq!(shown(&api, KOFI).await, ["WhatsApp shows this message only on the phone."]);
}
