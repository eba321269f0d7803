//! Files: what downloads by itself, and what happens when the media host has lost one.

use std::os::unix::fs::PermissionsExt;

use tonic::Status;
use waxwing_api::{GetFileRequest, Message};
use waxwing_simulator::File;

use super::*;

/// A photo, which does not download by itself.
async fn photo(world: &World, api: &Api, mark: u16) -> (Message, Vec<u8>) {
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
