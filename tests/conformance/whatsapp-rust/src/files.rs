//! Uploading and downloading every kind of file.

use std::path::Path;

use whatsapp_rust::anyhow::{Context, Result, bail};
use whatsapp_rust::media::{self, AudioOptions, DocumentOptions, ImageOptions, VideoOptions};
use whatsapp_rust::prelude::*;
use whatsapp_rust::wacore::download::{Downloadable, MediaType};
use whatsapp_rust::{MediaRetryResult, MediaReuploadRequest};

use crate::Request;

/// Returns the message that refers to the uploaded file.
pub async fn upload(client: &Client, request: &Request) -> Result<wa::Message> {
    let path = Path::new(request.text("path")?);
    let mimetype = Some(request.text("mimetype")?.to_owned());
    let bytes = std::fs::read(path)?;
    let upload = |kind| client.upload(bytes, kind, Default::default());
    Ok(match request.text("kind")? {
        "image" => {
            let options = ImageOptions { mimetype, ..Default::default() };
            media::image_message(upload(MediaType::Image).await?, options)
        }
        "video" => {
            let options = VideoOptions { mimetype, ..Default::default() };
            media::video_message(upload(MediaType::Video).await?, options)
        }
        kind @ ("audio" | "voice") => {
            let options =
                AudioOptions { mimetype, ptt: Some(kind == "voice"), ..Default::default() };
            media::audio_message(upload(MediaType::Audio).await?, options)
        }
        "document" => {
            let file_name = path.file_name().map(|name| name.to_string_lossy().into());
            let options = DocumentOptions { mimetype, file_name, ..Default::default() };
            media::document_message(upload(MediaType::Document).await?, options)
        }
        "sticker" => {
            let file = upload(MediaType::Sticker).await?;
            let sticker = wa::message::StickerMessage {
                url: Some(file.url),
                direct_path: Some(file.direct_path),
                media_key: Some(file.media_key.into()),
                file_sha256: Some(file.file_sha256.into()),
                file_enc_sha256: Some(file.file_enc_sha256.into()),
                file_length: Some(file.file_length),
                mimetype,
                ..Default::default()
            };
            wa::Message { sticker_message: Some(sticker).into(), ..Default::default() }
        }
        other => bail!("no kind of file named {other}"),
    })
}

/// The kind and content of a message's file, if it has one.
pub async fn download(
    client: &Client,
    message: &wa::Message,
    info: &MessageInfo,
) -> Result<Option<(&'static str, Vec<u8>)>> {
    let is_voice = message.audio_message.ptt == Some(true);
    let files: [(_, Option<&dyn Downloadable>); 5] = [
        ("image", message.image_message.as_option().map(|it| it as _)),
        ("video", message.video_message.as_option().map(|it| it as _)),
        (
            if is_voice { "voice" } else { "audio" },
            message.audio_message.as_option().map(|it| it as _),
        ),
        ("document", message.document_message.as_option().map(|it| it as _)),
        ("sticker", message.sticker_message.as_option().map(|it| it as _)),
    ];
    let Some((kind, file)) = files.into_iter().find_map(|(kind, file)| Some((kind, file?))) else {
        return Ok(None);
    };
    let bytes = match (client.download(file).await, message.image_message.as_option()) {
        (Err(_), Some(image)) => client.download(&uploaded_again(client, image, info).await?).await,
        (outcome, _) => outcome,
    };
    Ok(Some((kind, bytes?)))
}

/// The stories let only an image in a 1:1 chat expire.
async fn uploaded_again(
    client: &Client,
    image: &wa::message::ImageMessage,
    info: &MessageInfo,
) -> Result<wa::message::ImageMessage> {
    let request = MediaReuploadRequest {
        msg_id: &info.id,
        chat_jid: &info.source.chat,
        media_key: image.media_key.as_deref().context("the image has no key")?,
        is_from_me: info.source.is_from_me,
        participant: None,
    };
    match client.media_reupload().request(&request).await? {
        MediaRetryResult::Success { direct_path } => {
            Ok(wa::message::ImageMessage { direct_path: Some(direct_path), ..image.clone() })
        }
        other => bail!("the phone answered {other:?}"),
    }
}
