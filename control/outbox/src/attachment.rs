//! A file to send: its hash, and what phones need in order to show it.
//!
//! The form follows from the content, so that nothing is mislabelled. What a phone would not play
//! or show in the chat goes as a document.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest as _, Sha256};
use waxwing_api::OutgoingFile;
use waxwing_api::outgoing_file::Form as Asked;
use waxwing_extract::picture::Picture;
use waxwing_extract::playable::{Playable, Recording};
use waxwing_policy::usage::Digest;

use crate::{Decoder, Error};

pub const LARGEST_FILE: u64 = 2 << 30;
/// Photos are read whole; everything else passes through in pieces.
const LARGEST_IN_MEMORY: u64 = 64 << 20;
const PIECE: usize = 256 << 10;

pub struct Attachment {
    source: Arc<Source>,
    /// Of what is sent.
    pub size: u64,
    /// Of the file as it was on disk.
    pub sha256: Digest,
    pub name: String,
    pub mime: String,
    pub form: Form,
}

enum Source {
    /// Kept open, so that its path cannot come to mean another file.
    Disk(File),
    Photo(Vec<u8>),
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Photo { width: u32, height: u32, thumbnail: Vec<u8> },
    Video { width: u32, height: u32, seconds: u32 },
    Audio { seconds: u32, voice: bool },
    Document,
}

impl Form {
    pub fn takes_caption(&self) -> bool {
        !matches!(self, Self::Audio { .. })
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::Photo { .. } => "photo",
            Self::Video { .. } => "video",
            Self::Audio { voice: true, .. } => "voice note",
            Self::Audio { voice: false, .. } => "audio",
            Self::Document => "document",
        }
    }
}

/// Opens any plain file, as only the owner may.
pub fn open(path: &Path) -> Result<File, Error> {
    let unreadable = |error| Error::Invalid(format!("cannot read {}: {error}", path.display()));
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(Error::Invalid(format!("{} is not a plain file", path.display())));
    }
    File::open(path).map_err(unreadable)
}

impl Attachment {
    pub fn read(file: File, asked: &OutgoingFile, decoder: &dyn Decoder) -> Result<Self, Error> {
        let unreadable = |error| Error::Invalid(format!("cannot read {}: {error}", asked.path));
        let found = file.metadata().map_err(unreadable)?;
        let (size, path) = (found.len(), PathBuf::from(&asked.path));
        if !(1..=LARGEST_FILE).contains(&size) {
            let problem = if size == 0 { "is empty" } else { "is larger than the limit of 2 GiB" };
            return Err(Error::Invalid(format!("{} {problem}", asked.path)));
        }
        let named = if asked.name.is_empty() { &asked.path } else { &asked.name };
        let name = Path::new(named).file_name().unwrap_or("file".as_ref()).to_string_lossy();
        let mime = type_of(&file, &name).map_err(unreadable)?;
        let (name, asked) = (name.into_owned(), asked.form());
        if asked == Asked::Unspecified && ["image/jpeg", "image/png", "image/webp"].contains(&mime)
        {
            let unfit = |why| Error::Invalid(format!("the picture {why}; send it as a document"));
            if size > LARGEST_IN_MEMORY {
                return Err(unfit("is larger than 64 MiB".to_owned()));
            }
            let mut bytes = Vec::new();
            let sha256 = copy(&file, size, &mut bytes).map_err(unreadable)?;
            let picture = decoder
                .picture(bytes.clone())
                .map_err(|error| unfit(format!("cannot be read: {error}")))?;
            return Ok(Self::photo(bytes, picture, sha256, name, mime));
        }
        let is_movie = ["video/mp4", "video/x-m4v"].contains(&mime);
        let playable = if asked != Asked::Document && (is_movie || mime.starts_with("audio/")) {
            let recording = Recording { path, identity: (found.dev(), found.ino()), is_movie };
            let unfit = |why| Error::Invalid(format!("{name}: {why}; send it as a document"));
            decoder.playable(recording).map_err(unfit)?
        } else {
            None
        };
        let (form, mime) = match playable {
            Some(Playable::Video { width, height, seconds }) => {
                (Form::Video { width, height, seconds }, "video/mp4".to_owned())
            }
            Some(Playable::Audio { seconds, voice, mime }) => {
                (Form::Audio { seconds, voice }, mime)
            }
            None => (Form::Document, mime.to_owned()),
        };
        if asked == Asked::Voice && !matches!(form, Form::Audio { voice: true, .. }) {
            return Err(Error::Invalid(
                "a voice note must be mono Ogg Opus; convert the file with \
                 `ffmpeg -i FILE -ac 1 -c:a libopus note.ogg`, or send it as plain audio"
                    .to_owned(),
            ));
        }
        let sha256 = copy(&file, size, &mut io::sink()).map_err(unreadable)?;
        let source = Source::Disk(file).into();
        Ok(Self { source, size, sha256, name, mime, form })
    }

    fn photo(bytes: Vec<u8>, picture: Picture, sha256: Digest, name: String, mime: &str) -> Self {
        let Picture { width, height, small, replacement } = picture;
        let (bytes, mime) = replacement.map_or((bytes, mime), |jpeg| (jpeg.0, "image/jpeg"));
        let form = Form::Photo { width, height, thumbnail: small.0 };
        let (size, source) = (bytes.len() as u64, Source::Photo(bytes).into());
        Self { source, size, sha256, name, mime: mime.to_owned(), form }
    }

    /// Writes what is to be sent to `path`. It fails unless those are the bytes that were judged.
    pub async fn save(&self, path: PathBuf) -> io::Result<()> {
        let (source, size, judged) = (self.source.clone(), self.size, self.sha256);
        let save = move || {
            let mut out =
                File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
            match &*source {
                Source::Photo(bytes) => out.write_all(bytes),
                Source::Disk(file) if copy(file, size, &mut out)? == judged => Ok(()),
                Source::Disk(_) => {
                    Err(io::Error::other("the file changed while it was being sent"))
                }
            }
        };
        tokio::task::spawn_blocking(save).await?
    }
}

/// Copies the first `size` bytes, and returns their hash.
fn copy(file: &File, size: u64, out: &mut impl Write) -> io::Result<Digest> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; PIECE]);
    for offset in (0..size).step_by(PIECE) {
        let piece = &mut buffer[..(size - offset).min(PIECE as u64) as usize];
        file.read_exact_at(piece, offset)?;
        hash.update(&*piece);
        out.write_all(piece)?;
    }
    Ok(hash.finalize().into())
}

fn type_of(file: &File, name: &str) -> io::Result<&'static str> {
    let mut start = Vec::new();
    file.take(PIECE as u64).read_to_end(&mut start)?;
    let by_name = mime_guess::from_path(name).first_raw();
    Ok(match infer::get(&start) {
        // Many formats are a zip, an OLE file or plain text inside, which only the name tells apart.
        Some(kind)
            if ["zip", "msi"].contains(&kind.extension())
                || kind.matcher_type() == infer::MatcherType::Text =>
        {
            by_name.unwrap_or(kind.mime_type())
        }
        Some(kind) => kind.mime_type(),
        None => by_name.unwrap_or("application/octet-stream"),
    })
}
