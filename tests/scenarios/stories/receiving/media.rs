//! Files: what downloads by itself, and what happens when the media host has lost one.

use std::os::unix::fs::PermissionsExt;

use tonic::Status;
use waxwing_api::{GetFileRequest, Message};
use waxwing_simulator::File;

use super::*;

/// A photo that does not download by itself.
async fn photo(world: &World, api: &Api, mark: u16) -> (Message, Vec<u8>) {
    world.cli(&["config", "set", "media.auto", "[]"]).ok();
    let bytes = [&b"\xff\xd8\xff\xe0"[..], &mark.to_be_bytes()].concat();
    let sent = world.say(Say::new(
        KOFI,
        world.sim.attach(&File { bytes: bytes.clone(), ..Default::default() }),
    ));
    let has_reason = |message: &Message| {
        message.attachment.as_ref().is_some_and(|file| !file.absent_reason.is_empty())
    };
    (
        api.until_message(KOFI, |message| message.whatsapp_id == sent.id && has_reason(message))
            .await,
        bytes,
    )
}

async fn fetch(api: &Api, message: &Message) -> Result<Vec<u8>, Status> {
    let file = api
        .files()
        .get_file(GetFileRequest { message: message.id.clone(), ..Default::default() })
        .await?;
    Ok(std::fs::read(file.into_inner().path).unwrap())
}

#[tokio::test]
async fn a_document_downloads_by_itself_under_its_hash_and_its_name_is_only_a_label() {
    let (world, api) = linked().await;
    let file = File {
        bytes: b"#!/bin/sh".into(),
        name: Some("../../run.sh".into()),
        ..Default::default()
    };
    world.say(Say::new(KOFI, world.sim.attach(&file)));
    let message =
        api.until_message(KOFI, |message| message.attachment.as_ref().unwrap().stored).await;

    let path = world
        .home
        .accounts()
        .join(format!("default/media/{}.bin", message.attachment.as_ref().unwrap().sha256));
    assert_eq!(world.cli(&["media", &message.id]).ok().trim(), path.to_str().unwrap());
    assert_eq!(
        (std::fs::read(&path).unwrap(), path.metadata().unwrap().permissions().mode() & 0o777),
        (file.bytes, 0o600)
    );
}

#[tokio::test]
async fn the_phone_uploads_an_expired_file_again() {
    let (world, api) = linked().await;
    for status in [403, 404, 410] {
        let (message, bytes) = photo(&world, &api, status).await;
        world.sim.edit_media(|file| file.status = status);
        assert_eq!(fetch(&api, &message).await.unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_damaged_file_a_lost_one_and_a_silent_phone_are_different_errors() {
    let (world, api) = linked_and_impatient().await;
    let (message, _) = photo(&world, &api, 1).await;
    let complaint = async || fetch(&api, &message).await.unwrap_err().message().to_owned();

    world.sim.edit_media(|file| file.bytes = vec![0; file.bytes.len()].into());
    let damaged = complaint().await;
    world.sim.edit_media(|file| file.status = 410);
    world.sim.configure(|settings| settings.phone_online = false);
    let silent = complaint().await;
    world
        .sim
        .configure(|settings| (settings.phone_online, settings.phone_keeps_media) = (true, false));
    let gone = complaint().await;

    assert!(
        silent.contains("answer") && gone.contains("phone") && gone != silent && damaged != gone,
        "{damaged}\n{silent}\n{gone}"
    );
    assert_eq!(api.messages(KOFI).await[0].attachment.as_ref().unwrap().absent_reason, gone);
    assert_eq!(world.home.accounts().join("default/media").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_channels_posts_are_edited_and_revoked_by_id_and_its_files_are_not_encrypted() {
    const CHANNEL: &str = "120363000000000777@newsletter";
    let (world, api) = linked().await;
    let post = |id: &str, edit: Option<&str>, message: wa::Message| {
        let content = waxwing_wire::Node::new("plaintext")
            .with_bytes(prost::Message::encode_to_vec(&message));
        let stanza = waxwing_wire::Node::new("message")
            .with("from", CHANNEL.parse::<Jid>().unwrap())
            .with("id", id)
            .with("t", now().to_string())
            .with("type", "text")
            .with_optional("edit", edit);
        world.sim.inject(stanza.with_child(content));
        world.sim.wait_acknowledged().unwrap();
    };
    let text = |words: &str| wa::Message { conversation: Some(words.into()), ..Default::default() };
    let bytes = b"\xff\xd8\xff\xe0 a poster".to_vec();
    let mut poster = world.sim.attach(&File { bytes: bytes.clone(), ..Default::default() });
    let image = poster.image_message.as_mut().unwrap();
    (image.media_key, image.file_enc_sha256) = (None, None);

    post("A", None, text("doors at six"));
    post("B", None, text("zugzwang"));
    post("C", None, poster);
    post("A", Some("3"), text("doors at seven"));
    post("B", Some("8"), wa::Message::default());
    assert_eq!(shown(&api, CHANNEL).await, ["doors at seven", "<Revoked>", "<Image>"]);

    let poster = api.messages(CHANNEL).await.pop().unwrap();
    assert_eq!(fetch(&api, &poster).await.unwrap_err().code(), tonic::Code::DataLoss);
    world.sim.edit_media(|file| file.bytes = bytes.clone().into());
    assert_eq!(fetch(&api, &poster).await.unwrap(), bytes);
}

#[tokio::test]
async fn a_posts_file_may_carry_a_needless_key_or_only_a_url_which_must_be_a_media_hosts() {
    let (world, api) = linked().await;
    let post = async |name: &str, change: &dyn Fn(&mut wa::ImageMessage)| {
        let bytes = [b"\xff\xd8\xff\xe0", name.as_bytes()].concat();
        let mut message = world.sim.attach(&File { bytes: bytes.clone(), ..Default::default() });
        change(message.image_message.as_mut().unwrap());
        let channel = world.sim.post_in_channel(name, &message);
        (api.until_message(channel.as_str(), |_| true).await, bytes)
    };
    let without_hash = |image: &mut wa::ImageMessage| image.file_enc_sha256 = None;
    let (encrypted, bytes) = post("encrypted all the same", &without_hash).await;
    assert_eq!(fetch(&api, &encrypted).await.unwrap(), bytes);
    let (plain, bytes) = post("plain", &without_hash).await;
    world.sim.edit_media(|file| file.bytes = bytes.clone().into());
    assert_eq!(fetch(&api, &plain).await.unwrap(), bytes);

    let by_url = |image: &mut wa::ImageMessage| {
        (image.direct_path, image.static_url) = (None, image.url.take())
    };
    let (kept, bytes) = post("by its URL", &by_url).await;
    assert_eq!(fetch(&api, &kept).await.unwrap(), bytes);
    let elsewhere = |image: &mut wa::ImageMessage| {
        (image.direct_path, image.static_url) = (None, Some("https://elsewhere.test/a.jpg".into()))
    };
    let refusal = fetch(&api, &post("elsewhere", &elsewhere).await.0).await.unwrap_err();
    assert!(refusal.message().contains("not one of WhatsApp's"), "{refusal}");
}

fn picture(world: &World, mark: u8) -> wa::Message {
    world.sim.attach(&File { bytes: vec![0xff, 0xd8, 0xff, 0xe0, mark], ..Default::default() })
}

async fn until_file(api: &Api, chat: &str, id: &str) -> waxwing_api::Attachment {
    let is_there = |message: &Message| {
        message.whatsapp_id == id && message.attachment.as_ref().is_some_and(|file| file.stored)
    };
    api.until_message(chat, is_there).await.attachment.unwrap()
}

#[tokio::test]
async fn every_recent_file_is_kept_but_for_status_posts() {
    let (world, api) = linked().await;
    world.say(Say::new(KOFI, picture(&world, 1)).to("status@broadcast"));
    let history = [("old", 40, 2), ("recent", 20, 3)].map(|(id, days, mark)| wa::WebMessageInfo {
        message: Some(picture(&world, mark).into()),
        ..past(&world.address(ILSE), id, now() - days * DAY, "")
    });
    world.sim.send_history(&chunk(&world.address(ILSE), history.into()));
    until_file(&api, ILSE, "recent").await;
    let film = [&b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom"[..], &[7; 4096]].concat();
    let film = world.sim.attach(&File { bytes: film, ..Default::default() });
    assert!(film.video_message.is_some());
    for message in [picture(&world, 4), film] {
        until_file(&api, KOFI, &world.say(Say::new(KOFI, message)).id).await;
    }
    assert_eq!(world.home.accounts().join("default/media").read_dir().unwrap().count(), 3);
}

#[tokio::test]
async fn files_that_find_no_room_are_reported_and_come_once_there_is_some() {
    let (world, api) = linked().await;
    for (mark, key, value) in [(1, "media.reserve_mb", "4000000000"), (2, "media.budget_mb", "0")] {
        let usual =
            world.cli(&["config", "get", key, "--json"]).json()["settings"][0]["value"].clone();
        world.cli(&["config", "set", key, value]).ok();
        let sent = world.say(Say::new(KOFI, picture(&world, mark)));
        until("status says so", async || api.status().await.warnings.pop()).await;
        world.cli(&["status"]).says("files are being missed").says(key);
        world.cli(&["doctor"]).says("files are being missed");
        assert!(world.assistant("claude").await.status().await.warnings.is_empty());

        world.cli(&["config", "set", key, usual.as_str().unwrap()]).ok();
        until_file(&api, KOFI, &sent.id).await;
        assert_eq!(api.status().await.warnings, [""; 0]);
    }
}

#[tokio::test]
async fn a_file_that_the_host_failed_to_give_is_tried_again_after_a_restart() {
    let (mut world, api) = linked_and_impatient().await;
    let message = picture(&world, 1);
    world.sim.edit_media(|file| file.status = 410);
    world.sim.configure(|settings| settings.phone_online = false);
    let sent = world.say(Say::new(KOFI, message));
    until("status says so", async || api.status().await.warnings.pop()).await;
    world.sim.configure(|settings| settings.phone_online = true);
    world.restart().await;
    until_file(&world.owner().await, KOFI, &sent.id).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_strangers_photo_is_decoded_outside_the_service() {
    use crate::reliability::support::memory;
    let (world, api) = linked().await;
    let mut bytes = std::io::Cursor::new(Vec::new());
    // Much memory in few pixels, which an unoptimised worker gets through quickly.
    let picture = image::DynamicImage::new_rgba16(2_000, 2_000);
    picture.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    let file = File { bytes: bytes.into_inner(), ..Default::default() };
    world.say(Say::new(KOFI, world.sim.attach(&file)));
    let (message, before) = (api.messages(KOFI).await.remove(0).id, memory(&world, "VmHWM"));
    let file = api.files().get_file(GetFileRequest { message, preview_pixels: 64 }).await.unwrap();
    assert_eq!(image::load_from_memory(&file.get_ref().preview_jpeg).unwrap().width(), 64);
    let grown = memory(&world, "VmHWM") - before;
    assert!(grown < 20_000, "{grown} kB, and the picture has 32,000");
}

#[tokio::test]
async fn forwarding_a_video_whose_header_asks_for_all_memory_costs_only_that_send() {
    let world = crate::cast::ready().await;
    let boxed = |name: &str, inner: &[u8]| {
        [&(inner.len() as u32 + 8).to_be_bytes()[..], name.as_bytes(), inner].concat()
    };
    let endless = |name: &str| {
        [&1u32.to_be_bytes()[..], name.as_bytes(), &(1u64 << 46).to_be_bytes()].concat()
    };
    let meta = boxed("meta", &[&[0; 4][..], &endless("hdlr"), &[0; 64]].concat());
    let bytes = [boxed("ftyp", b"mp42\0\0\0\0mp42isom"), boxed("moov", &meta)].concat();
    let film = world.file("film.mp4", bytes);
    world.play(&serde_json::json!({"do": "say", "from": KOFI, "file": film}).to_string());
    let message = world.owner().await.messages(KOFI).await.pop().unwrap().id;
    world.cli(&["media", &message]).ok();

    world.cli(&["forward", &message, ILSE]).exits(2).says("needs more memory");
    world.cli(&["send", ILSE, "still here"]).ok();
}
