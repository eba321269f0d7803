//! The media host's files, attaching one to a message, and the phone's uploading it again.

use bytes::Bytes;
use waxwing_cipher::media::{self, Encrypted, Kind};
use waxwing_cipher::media_retry;
use waxwing_signal::Secret;
use waxwing_whatsapp as wa;
use waxwing_wire::Node;

use super::leaf;
use crate::content;
use crate::error::{Verdict, violation};
use crate::people::DeviceId;
use crate::world::{World, now};

pub const AUTH: &str = "simulated";

pub struct HostedFile {
    /// `image`, `document`, `md-msg-hist` and so on.
    pub mms_type: String,
    /// As stored, so encrypted.
    pub bytes: Bytes,
    /// What a request for it gets. With 403, 404 or 410 it has expired.
    pub status: u16,
    pub requests: usize,
    /// Known for what a simulated phone uploaded.
    key: Option<Secret>,
}

/// A file to send. Its content decides between photo, video, audio and document.
#[derive(Clone, Default)]
pub struct File {
    pub bytes: Vec<u8>,
    /// What a document is called.
    pub name: Option<String>,
    pub caption: Option<String>,
    /// Send it as a voice note, whatever it holds.
    pub voice: bool,
}

impl World {
    pub(super) fn media_connection(&self) -> Node {
        let connection =
            Node::new("media_conn").with("auth", AUTH).with("ttl", 300).with("auth_ttl", 21_600);
        let own = std::slice::from_ref(&self.media_host);
        let named = &self.settings.media_hosts;
        let hosts = if named.is_empty() { own } else { named }.iter().enumerate();
        connection.with("max_buckets", 12).with_children(hosts.map(|(place, name)| {
            let kind = if place == 0 { "primary" } else { "fallback" };
            Node::new("host").with("hostname", name).with("type", kind)
        }))
    }

    /// Returns the direct path.
    pub fn host(&mut self, mms_type: &str, bytes: Bytes, key: Option<Secret>) -> String {
        let path = format!("/v/t62/{}.enc", self.new_id());
        let file =
            HostedFile { mms_type: mms_type.to_owned(), bytes, status: 200, requests: 0, key };
        self.files.insert(path.clone(), file);
        path + "?ccb=11-4"
    }

    pub fn upload(&mut self, kind: Kind, plaintext: &[u8]) -> (String, Encrypted) {
        let (stored, encrypted) = media::encrypt(kind, plaintext, &mut self.rng);
        (self.host(kind.mms_type(), stored.into(), Some(encrypted.key.clone())), encrypted)
    }

    /// Uploads a file and returns the message that refers to it.
    pub fn attach(&mut self, file: &File) -> wa::Message {
        let File { bytes, name, caption, voice } = file.clone();
        let guess =
            if str::from_utf8(&bytes).is_ok() { "text/plain" } else { "application/octet-stream" };
        let mime = infer::get(&bytes).map_or(guess, |known| known.mime_type());
        let (kind, mime) = match mime {
            _ if voice => (Kind::Audio, "audio/ogg; codecs=opus"),
            "image/jpeg" | "image/png" | "image/webp" => (Kind::Image, mime),
            "video/mp4" => (Kind::Video, mime),
            _ if mime.starts_with("audio/") => (Kind::Audio, mime),
            _ => (Kind::Document, mime),
        };
        let (path, encrypted) = self.upload(kind, &bytes);
        macro_rules! content {
            ($field:ident: $type:ident { $($rest:tt)* }) => {
                wa::Message {
                    $field: Some(Box::new(wa::$type {
                        url: Some(format!("https://{}{path}", self.media_host)),
                        direct_path: Some(path),
                        mimetype: Some(mime.to_owned()),
                        media_key: Some(encrypted.key.expose().to_vec()),
                        media_key_timestamp: Some(now()),
                        file_sha256: Some(encrypted.sha256.to_vec()),
                        file_enc_sha256: Some(encrypted.enc_sha256.to_vec()),
                        file_length: Some(encrypted.length),
                        $($rest)*,
                        ..Default::default()
                    })),
                    ..Default::default()
                }
            };
        }
        match kind {
            Kind::Image => content!(image_message: ImageMessage { caption }),
            Kind::Video => content!(video_message: VideoMessage { caption }),
            Kind::Audio => {
                content!(audio_message: AudioMessage { ptt: Some(voice), seconds: opus_seconds(&bytes) })
            }
            _ => content!(document_message: DocumentMessage { caption, file_name: name }),
        }
    }

    /// The file that a message refers to, if it refers to one.
    pub fn download(&self, message: &wa::Message) -> Option<Result<Vec<u8>, String>> {
        Some(content::attachment(message)?.map_err(|error| error.to_string()).and_then(
            |reference| {
                let path = reference.direct_path.split('?').next().unwrap_or_default();
                let file = self.files.get(path).ok_or("the file was never uploaded")?;
                media::decrypt(&reference, &file.bytes).map_err(|error| error.to_string())
            },
        ))
    }

    /// The phone's answer to a `server-error` receipt.
    pub(super) fn upload_again(&mut self, asker: DeviceId, receipt: &Node) -> Verdict {
        let id: String = receipt.required("id")?;
        let envelope = receipt.required_child("encrypt")?;
        let (payload, iv) =
            (envelope.required_child("enc_p")?.bytes(), envelope.required_child("enc_iv")?.bytes());
        let found = self.files.values().find_map(|file| {
            let key = file.key.clone()?;
            let request: wa::ServerErrorReceipt =
                media_retry::open(key.expose(), &id, payload, iv)?;
            (request.stanza_id() == id).then(|| (file.mms_type.clone(), file.bytes.clone(), key))
        });
        let (mms_type, bytes, key) =
            found.ok_or_else(|| violation("the request is sealed under no file's key"))?;
        if !self.settings.phone_online {
            return Ok(());
        }
        let outcome = if self.settings.phone_keeps_media {
            let result = wa::MediaRetryNotification {
                stanza_id: Some(id.clone()),
                direct_path: Some(self.host(&mms_type, bytes, Some(key.clone()))),
                result: Some(wa::MediaRetryResult::Success.into()),
            };
            let sealed = media_retry::seal(key.expose(), &id, &result, &mut self.rng);
            Node::new("encrypt")
                .with_children([leaf("enc_p", sealed.payload), leaf("enc_iv", sealed.iv)])
        } else {
            Node::new("error").with("code", 2)
        };
        let notification =
            self.notification(&self.address(asker, false).bare(), "mediaretry").with("id", id);
        self.enqueue(
            asker,
            notification.with_child(outcome).with_children(receipt.child("rmr").cloned()),
        );
        Ok(())
    }
}

/// The length of an Ogg Opus stream, whose last page counts its samples at 48 kHz.
fn opus_seconds(ogg: &[u8]) -> Option<u32> {
    let last_page = ogg.windows(4).rposition(|window| window == b"OggS")?;
    let samples = u64::from_le_bytes(*ogg.get(last_page + 6..)?.first_chunk()?);
    u32::try_from(samples / 48_000).ok()
}
