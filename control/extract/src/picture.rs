//! Decodes pictures upright and within a memory limit, and writes them as JPEG.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const THUMBNAIL_SIDE: u32 = 72;

/// Bytes that travel between the service and the worker.
#[derive(Clone, Default)]
pub struct Bytes(pub Vec<u8>);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Purpose {
    /// To be shown, with no side above this many pixels.
    Preview(u32),
    Sending,
}

#[derive(Serialize, Deserialize)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// The preview, or a thumbnail for sending.
    pub small: Bytes,
    /// For sending: a JPEG to go in place of the original, if that must not.
    pub replacement: Option<Bytes>,
}

pub(crate) fn prepare(bytes: &[u8], purpose: Purpose) -> ImageResult<Picture> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_webp = reader.format() == Some(ImageFormat::WebP);
    let mut decoder = reader.into_decoder()?;
    Limits::default().reserve(decoder.total_bytes())?;
    let has_metadata = decoder.exif_metadata()?.is_some() || decoder.xmp_metadata()?.is_some();
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);

    let (width, height) = (picture.width(), picture.height());
    let (small, replacement) = match purpose {
        Purpose::Preview(side) if width.max(height) <= side => (jpeg(&picture, 80)?, None),
        Purpose::Preview(side) => (jpeg(&picture.thumbnail(side, side), 80)?, None),
        // Metadata can say where a photo was taken, and WebP is for stickers.
        Purpose::Sending => (
            jpeg(&picture.thumbnail(THUMBNAIL_SIDE, THUMBNAIL_SIDE), 60)?,
            (has_metadata || is_webp).then(|| jpeg(&picture, 90)).transpose()?,
        ),
    };
    Ok(Picture { width, height, small, replacement })
}

fn jpeg(picture: &DynamicImage, quality: u8) -> ImageResult<Bytes> {
    let mut bytes = Vec::new();
    picture.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
    Ok(Bytes(bytes))
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map(Self).map_err(serde::de::Error::custom)
    }
}
