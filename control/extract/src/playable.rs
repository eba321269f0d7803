//! Reads from a video's or a sound's header what a phone needs in order to show it.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use lofty::config::ParseOptions;
use lofty::file::{AudioFile, FileType, TaggedFileExt};
use lofty::probe::Probe;
use re_mp4::{BoxHeader, BoxType, MoovBox, ReadBox, skip_box};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

const LARGEST_HEADER: u64 = 64 << 20;
const OPUS: &str = "audio/ogg; codecs=opus";

#[derive(Serialize, Deserialize)]
pub enum Playable {
    Video { width: u32, height: u32, seconds: u32 },
    Audio { seconds: u32, voice: bool, mime: String },
}

/// A file that the service has open.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub path: PathBuf,
    /// Its device and inode, in case the path has come to mean another file.
    pub identity: (u64, u64),
    pub is_movie: bool,
}

/// `None` if a phone would not play it.
pub(crate) fn read(recording: &Recording) -> io::Result<Option<Playable>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK;
    let file = File::from(rustix::fs::open(&recording.path, flags, Mode::empty())?);
    let found = file.metadata()?;
    if (found.dev(), found.ino()) != recording.identity {
        return Err(io::Error::other("it was replaced while it was being read"));
    }
    Ok(if recording.is_movie { video(&file, found.len()) } else { audio(&file) })
}

fn from_start(mut file: &File) -> Option<BufReader<&File>> {
    file.rewind().ok().map(|()| BufReader::new(file))
}

fn video(file: &File, size: u64) -> Option<Playable> {
    let movie = movie_header(file, size)?;
    let Some(track) =
        movie.traks.iter().find(|track| track.mdia.hdlr.handler_type.value == *b"vide")
    else {
        return audio(file);
    };
    let (width, height) = (track.tkhd.width.value().into(), track.tkhd.height.value().into());
    let is_turned = track.tkhd.matrix.b != 0;
    let (width, height) = if is_turned { (height, width) } else { (width, height) };
    let seconds =
        whole_seconds(movie.mvhd.duration as f64 / f64::from(movie.mvhd.timescale.max(1)));
    Some(Playable::Video { width, height, seconds })
}

fn audio(file: &File) -> Option<Playable> {
    let probe = Probe::new(from_start(file)?).options(ParseOptions::new().read_tags(false));
    let sound = probe.guess_file_type().ok()?.read().ok()?;
    let mime = match sound.file_type() {
        FileType::Opus => OPUS,
        FileType::Mpeg => "audio/mpeg",
        FileType::Mp4 => "audio/mp4",
        FileType::Aac => "audio/aac",
        _ => return None,
    };
    let voice = mime == OPUS && sound.properties().channels() == Some(1);
    let seconds = whole_seconds(sound.properties().duration().as_secs_f64());
    Some(Playable::Audio { seconds, voice, mime: mime.to_owned() })
}

/// The header alone. Reading the whole movie would list as many samples as the file claims to have.
fn movie_header(file: &File, length: u64) -> Option<MoovBox> {
    let mut file = from_start(file)?;
    loop {
        match BoxHeader::read(&mut file)
            .ok()
            .filter(|header| (8..=length).contains(&header.size))?
        {
            BoxHeader { name: BoxType::MoovBox, size: size @ ..=LARGEST_HEADER } => {
                return MoovBox::read_box(&mut file, size).ok();
            }
            BoxHeader { size, .. } => skip_box(&mut file, size).ok()?,
        }
    }
}

fn whole_seconds(seconds: f64) -> u32 {
    (seconds.round() as u32).max(1)
}
