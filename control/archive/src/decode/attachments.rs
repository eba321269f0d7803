//! Messages that carry a file.

use waxwing_api::MessageKind;
use waxwing_whatsapp as wa;

use super::content::WithContext;
use crate::{Content, NewMedia};

/// Every media message has these fields, under the same names but in a type of its own.
macro_rules! attachment {
    ($message:ident, $kind:expr, $caption:expr, { $($field:ident: $value:expr),* }) => {{
        let kind = $kind;
        let media = NewMedia {
            $($field: $value,)*
            mime: $message.mimetype,
            size: $message.file_length.and_then(|size| size.try_into().ok()),
            sha256: $message.file_sha256,
            enc_sha256: $message.file_enc_sha256,
            media_key: $message.media_key,
            direct_path: $message.direct_path,
            ..NewMedia::default()
        };
        let caption: Option<String> = $caption;
        (Content { media: Some(media), ..Content::new(kind, caption.unwrap_or_default()) }, $message.context_info)
    }};
}

pub(super) fn read(message: &mut wa::Message) -> Option<WithContext> {
    (message.image_message.take().map(|photo| image(*photo)))
        .or_else(|| {
            message.video_message.take().or(message.ptv_message.take()).map(|film| video(*film))
        })
        .or_else(|| message.audio_message.take().map(|sound| audio(*sound)))
        .or_else(|| message.document_message.take().map(|file| document(*file)))
        .or_else(|| message.sticker_message.take().map(|picture| sticker(*picture)))
}

fn unless_once(view_once: bool, kind: MessageKind) -> MessageKind {
    if view_once { MessageKind::ViewOnce } else { kind }
}

/// A channel's post may have only a URL.
fn path_or_url(path: Option<String>, url: Option<String>) -> Option<String> {
    path.filter(|path| !path.is_empty()).or(url)
}

pub(super) fn image(mut photo: wa::ImageMessage) -> WithContext {
    photo.direct_path = path_or_url(photo.direct_path, photo.static_url.take());
    let kind = unless_once(photo.view_once(), MessageKind::Image);
    attachment!(photo, kind, photo.caption, { width: photo.width, height: photo.height })
}

pub(super) fn video(mut film: wa::VideoMessage) -> WithContext {
    film.direct_path = path_or_url(film.direct_path, film.static_url.take());
    let kind = unless_once(film.view_once(), MessageKind::Video);
    attachment!(film, kind, film.caption, { width: film.width, height: film.height, seconds: film.seconds })
}

fn audio(sound: wa::AudioMessage) -> WithContext {
    let kind = unless_once(
        sound.view_once(),
        if sound.ptt() { MessageKind::Voice } else { MessageKind::Audio },
    );
    attachment!(sound, kind, None, { seconds: sound.seconds })
}

pub(super) fn document(file: wa::DocumentMessage) -> WithContext {
    attachment!(file, MessageKind::Document, file.caption, { file_name: file.file_name.or(file.title) })
}

fn sticker(picture: wa::StickerMessage) -> WithContext {
    attachment!(picture, MessageKind::Sticker, None, { width: picture.width, height: picture.height })
}
