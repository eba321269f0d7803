//! Each kind of message, as the recipient's phone decrypts it.

use std::path::Path;

use waxwing_api::MessageKind;
use waxwing_scenarios::World;
use waxwing_simulator::{Change, File, Say};
use waxwing_whatsapp as wa;

use crate::cast::*;

const PDF: &[u8] = b"%PDF-1.4\n% a lease\n";

/// Tones and test patterns made with ffmpeg.
fn sample(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/scenarios/stories/send/samples")
        .join(name)
        .display()
        .to_string()
}

fn sends(world: &World, arguments: &[&str]) -> wa::Message {
    world.cli(arguments).ok();
    last_for(world, ILSE).message
}

#[tokio::test]
async fn a_document_keeps_its_name_type_and_bytes() {
    let world = ready().await;
    world.file("private folder/Mietvertrag März.pdf", PDF);
    let message = sends(
        &world,
        &["send", "Ilse", "the lease", "--file", "private folder/Mietvertrag März.pdf"],
    );
    let document = message.document_message.as_ref().unwrap();
    assert_eq!(
        (document.file_name(), document.mimetype()),
        ("Mietvertrag März.pdf", "application/pdf")
    );
    assert_eq!((document.caption(), document.file_length()), ("the lease", PDF.len() as u64));
    assert_eq!(world.sim.download(&message).unwrap(), PDF);
    assert!(!String::from_utf8_lossy(&last_for(&world, ILSE).bytes).contains("private folder"));
}

#[tokio::test]
async fn a_file_of_several_pieces_arrives_whole_and_one_too_large_is_refused() {
    let world = ready().await;
    let bytes: Vec<u8> = (0..150_001u32).flat_map(u32::to_le_bytes).collect();
    world.file("data.bin", &bytes);
    let message = sends(&world, &["send", "Ilse", "--file", "data.bin"]);
    assert!(world.sim.download(&message).unwrap() == bytes);

    std::fs::File::create(world.path("huge.bin")).unwrap().set_len((2 << 30) + 1).unwrap();
    world.cli(&["send", "Ilse", "--file", "huge.bin"]).says("2 GiB");
}

#[tokio::test]
async fn every_new_message_of_a_script_shows_the_robot() {
    let world = ready().await;
    world.cli(&["allow", "Ilse", "--send", "--no-confirm"]).ok();
    set(&world, "send.attach_dirs", &sample(""));
    let sends = |arguments: &[&str]| {
        world.script(arguments).ok();
        last_for(&world, ILSE).message
    };
    let note = sample("mono.ogg");
    world.script(&["send", "Ilse", "--voice", "--file", &note]).says("only the owner");
    assert_eq!(sends(&["send", "Ilse", "--file", &note]).document_message.unwrap().caption(), "🤖");
    let card =
        sends(&["send", "Ilse", "--contact", KOFI, "--name", "Kofi"]).contact_message.unwrap();
    assert!(card.display_name() == "🤖 Kofi" && card.vcard().contains("\nFN:Kofi\n"));
    let poll = sends(&["poll", "Ilse", "Lunch?", "yes", "no"]).poll_creation_message_v3.unwrap();
    assert_eq!(poll.name(), "🤖 Lunch?");
    assert_eq!(
        sends(&["send", "Ilse", "--location", "1,2"]).location_message.unwrap().name(),
        "🤖"
    );
}

#[tokio::test]
async fn media_carries_what_phones_need_and_is_never_mislabelled() {
    let world = ready().await;
    let file = |name: &str| sends(&world, &["send", "Ilse", "--file", &sample(name)]);

    let note = file("mono.ogg").audio_message.unwrap();
    assert_eq!((note.ptt(), note.mimetype(), note.seconds()), (true, "audio/ogg; codecs=opus", 3));
    world.cli(&["send", "Ilse", "--voice", "--file", &sample("tone.mp3")]).says("ffmpeg");
    let song = file("tone.mp3").audio_message.unwrap();
    assert_eq!((song.ptt(), song.mimetype(), song.seconds()), (false, "audio/mpeg", 2));
    let clip = file("clip.mp4").video_message.unwrap();
    assert_eq!((clip.width(), clip.height(), clip.seconds()), (64, 48, 2));

    // Stored on its side, with Exif data that says so and names a place.
    let message = file("turned.jpg");
    let photo = message.image_message.as_ref().unwrap();
    assert_eq!((photo.width(), photo.height(), photo.mimetype()), (48, 64, "image/jpeg"));
    assert!(photo.jpeg_thumbnail().starts_with(&[0xff, 0xd8]));
    let names_the_place = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("Elm Street");
    assert!(names_the_place(std::fs::read(sample("turned.jpg")).unwrap()));
    assert!(!names_the_place(world.sim.download(&message).unwrap()));
    assert_eq!(world.sim.inbox().len(), 4);
}

#[tokio::test]
async fn text_and_files_carry_the_current_timer() {
    let world = ready().await;
    world.file("lease.pdf", PDF);
    for seconds in [604_800, 86_400] {
        let kind = Some(wa::ProtocolType::EphemeralSetting.into());
        let timer = wa::ProtocolMessage {
            r#type: kind,
            ephemeral_expiration: Some(seconds),
            ..Default::default()
        };
        world
            .sim
            .say(Say::new(
                ILSE,
                wa::Message { protocol_message: Some(timer.into()), ..Default::default() },
            ))
            .unwrap();
        world.sim.wait_acknowledged().unwrap();
        let text = sends(&world, &["send", "Ilse", "hi", "--again"]).extended_text_message.unwrap();
        let file = sends(&world, &["send", "Ilse", "--file", "lease.pdf", "--again"])
            .document_message
            .unwrap();
        assert_eq!(
            [text.context_info, file.context_info].map(|context| context.unwrap().expiration()),
            [seconds; 2]
        );
    }
}

#[tokio::test]
async fn replies_mentions_reactions_edits_and_revokes_find_their_target() {
    let world = ready().await;
    let owner = world.owner().await;
    world.sim.create_group("Choir", &["me", ILSE, KOFI]).unwrap();
    let asked = world.sim.say(Say::text(KOFI, "who has the key?").to("Choir")).unwrap();
    let question =
        owner.until_message("Choir", |message| message.text == "who has the key?").await.id;

    let reply = sends(
        &world,
        &["send", "Choir", "@Ilse does", "--reply-to", &question, "--mention", "Ilse"],
    );
    let reply = reply.extended_text_message.unwrap();
    let context = reply.context_info.as_ref().unwrap();
    let is = |who, address: &str| {
        world
            .sim
            .addresses(who)
            .is_ok_and(|(pn, lid)| [pn.as_str(), lid.as_str()].contains(&address))
    };
    assert!(
        context.stanza_id() == asked.id
            && is(KOFI, context.participant())
            && is(ILSE, &context.mentioned_jid[0])
    );
    assert_eq!(
        reply.text(),
        format!("@{} does", context.mentioned_jid[0].split('@').next().unwrap())
    );
    world.cli(&["send", "Ilse", "leak", "--reply-to", &question]).says("another chat");

    let reaction = sends(&world, &["react", &question, "👍🏽"]).reaction_message.unwrap();
    assert_eq!((reaction.text(), reaction.key.as_ref().unwrap().id()), ("👍🏽", asked.id.as_str()));
    world.cli(&["react", &question, "yes"]).says("one emoji");
    world.cli(&["revoke", &question]).says("own messages");

    let own = send(&owner, text("Ilse", "gate 12")).await.message;
    world.cli(&["edit", &own, "gate 21"]).ok();
    assert_eq!(inbox(&world).last().unwrap(), "gate 21");
    assert!(
        owner
            .messages("Ilse")
            .await
            .last()
            .is_some_and(|message| message.edited && message.text == "gate 21")
    );
    world.cli(&["revoke", &own]).ok();
    assert_eq!(world.sim.inbox().last().unwrap().kind, "revoked");
    assert!(owner.search("gate").await.is_empty());
}

#[tokio::test]
async fn places_cards_polls_and_votes() {
    let world = ready().await;
    let owner = world.owner().await;
    let place =
        sends(&world, &["send", "Ilse", "--location", "38.8893,-77.0502", "--name", "Memorial"])
            .location_message
            .unwrap();
    assert_eq!(
        (place.degrees_latitude(), place.degrees_longitude(), place.name()),
        (38.8893, -77.0502, "Memorial")
    );
    world.cli(&["send", "Ilse", "--location", "91,0"]).says("latitude");
    let card = sends(&world, &["send", "Ilse", "--contact", KOFI, "--name", "Kofi; A"])
        .contact_message
        .unwrap();
    assert!(card.vcard().contains("FN:Kofi\\; A\n") && card.vcard().contains("waid=12025550142:"));

    world.cli(&["poll", "Ilse", "Soup or salad?", "Soup", "Salad"]).ok();
    let poll = last_for(&world, ILSE).sent;
    world
        .sim
        .say(world.sim.amend(ILSE, &poll, Change::Vote(vec!["Salad".into()])).unwrap())
        .unwrap();
    let id = owner.until_message("Ilse", |message| message.kind() == MessageKind::Poll).await.id;
    world.cli(&["vote", &id, "stew"]).says("not one of the options");
    assert!(sends(&world, &["vote", &id, "soup"]).poll_update_message.is_some());
    let one_each =
        |poll: &waxwing_api::Poll| poll.options.iter().all(|option| option.voters.len() == 1);
    owner.until_message("Ilse", |message| message.poll.as_ref().is_some_and(one_each)).await;
}

#[tokio::test]
async fn a_forward_is_marked_and_brings_its_file() {
    let world = ready().await;
    let owner = world.owner().await;
    let file =
        File { bytes: PDF.to_vec(), name: Some("plan.pdf".into()), caption: None, voice: false };
    world.sim.say(Say::new(KOFI, world.sim.attach(&file))).unwrap();
    let document =
        owner.until_message("Kofi", |message| message.kind() == MessageKind::Document).await.id;
    world.cli(&["media", &document]).ok();

    let message = sends(&world, &["forward", &document, "Ilse"]);
    assert_eq!(world.sim.download(&message).unwrap(), PDF);
    assert_eq!(message.document_message.unwrap().file_name(), "plan.pdf");
    let words = sends(&world, &["forward", &owner.messages("Kofi").await[0].id, "Ilse"])
        .extended_text_message
        .unwrap();
    assert!(words.text() == "hello from Kofi" && words.context_info.unwrap().is_forwarded());
}
