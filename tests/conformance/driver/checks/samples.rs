//! A small real file of each kind, a place and a contact card, with the calls that send them.

use image::{GrayImage, ImageFormat};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use waxwing_simulator::{File, Simulator};
use waxwing_whatsapp as wa;

/// Those that all four clients send. The sixth is `sticker`.
pub const KINDS: [&str; 5] = ["image", "video", "audio", "voice", "document"];

/// The text of the event for what [`location_for`] sends.
pub const LOCATION: &str = "52.5 -4.25";
pub const CARD: &str = "Cy";

macro_rules! recording {
    ($name:literal) => {
        include_bytes!(concat!("../../../scenarios/stories/send/samples/", $name)).to_vec()
    };
}

pub struct Sample {
    pub kind: &'static str,
    pub bytes: Vec<u8>,
    pub file: NamedTempFile,
    mimetype: &'static str,
}

impl Sample {
    pub fn new(kind: &'static str) -> Self {
        let (suffix, mimetype, bytes) = match kind {
            "image" => (".png", "image/png", picture(ImageFormat::Png)),
            "sticker" => (".webp", "image/webp", picture(ImageFormat::WebP)),
            "video" => (".mp4", "video/mp4", recording!("clip.mp4")),
            "audio" => (".mp3", "audio/mpeg", recording!("tone.mp3")),
            "voice" => (".ogg", "audio/ogg; codecs=opus", recording!("mono.ogg")),
            "document" => (".txt", "text/plain", b"The ferry leaves at six.\n".to_vec()),
            _ => panic!("no kind of file named {kind}"),
        };
        let file = NamedTempFile::with_suffix(suffix).unwrap();
        std::fs::write(&file, &bytes).unwrap();
        Self { kind, bytes, file, mimetype }
    }

    /// The arguments of `send_file`.
    pub fn sent_to(&self, chat: &str) -> Value {
        json!({ "chat": chat, "kind": self.kind, "path": self.file.path(), "mimetype": self.mimetype })
    }

    /// Uploads it as a simulated phone would.
    pub fn attached(&self, sim: &Simulator) -> wa::Message {
        let name = Some("timetable.txt".into());
        let voice = self.kind == "voice";
        let mut message =
            sim.attach(&File { bytes: self.bytes.clone(), name, caption: None, voice });
        if let Some(image) = message.image_message.take_if(|_| self.kind == "sticker") {
            message.sticker_message = Some(Box::new(wa::StickerMessage {
                url: image.url,
                direct_path: image.direct_path,
                mimetype: image.mimetype,
                media_key: image.media_key,
                file_sha256: image.file_sha256,
                file_enc_sha256: image.file_enc_sha256,
                file_length: image.file_length,
                ..Default::default()
            }));
        }
        message
    }
}

/// No two are alike, so that waxwing cannot take one from a file that it already has.
fn picture(format: ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    GrayImage::from_fn(8, 6, |_, _| [rand::random()].into()).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// The arguments of `send_location`.
pub fn location_for(chat: &str) -> Value {
    json!({ "chat": chat, "latitude": 52.5, "longitude": -4.25 })
}

/// The arguments of `send_card`. waxwing writes the card itself, from the number.
pub fn card_for(chat: &str) -> Value {
    let number = "+12025550103";
    let vcard = format!("BEGIN:VCARD\nVERSION:3.0\nFN:{CARD}\nTEL:{number}\nEND:VCARD");
    json!({ "chat": chat, "text": CARD, "number": number, "vcard": vcard })
}
