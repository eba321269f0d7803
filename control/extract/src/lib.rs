//! Turns voice notes and documents into text, and reads what sending needs of pictures and videos.
//!
//! The files come from strangers and the parsers are large, so this runs only in a worker process:
//! the service writes a [`Job`] a line to its standard input and reads an answer a line back.

mod documents;
pub mod picture;
pub mod playable;
mod speech;

use std::{
    io::{self, BufRead, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use rustix::process::{Resource, Rlimit, setpriority_process, setrlimit};
use serde::{Deserialize, Serialize};

pub use speech::MODEL_FILES;
use speech::Transcriber;

/// The hidden command that runs [`work`].
pub const COMMAND: &str = "extract-worker";

const NICENESS: i32 = 10;
/// What a worker may allocate, besides a model.
const MEMORY: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// `label` is the sender's name for the file.
    Document {
        file: PathBuf,
        label: String,
    },
    Speech {
        file: PathBuf,
        model: PathBuf,
    },
    /// Answered with a [`picture::Picture`] or a [`Failure`].
    Picture {
        bytes: picture::Bytes,
        purpose: picture::Purpose,
    },
    /// Answered with a [`playable::Playable`], none, or a [`Failure`].
    Playable(playable::Recording),
}

/// A document's pages, or a transcript as one page.
pub type Answer = Result<Vec<String>, Failure>;

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// Trying this file again would not help.
    #[error("{0}")]
    File(String),
    /// It is no fault of the file.
    #[error("the speech model cannot be used: {0}")]
    Model(String),
}

impl Failure {
    fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::File(format!("the file is damaged or not of its stated type ({cause})"))
    }

    fn model(cause: impl std::fmt::Display) -> Self {
        Self::Model(cause.to_string())
    }
}

/// Answers jobs until standard input ends. A panic or a want of memory ends the process instead.
pub fn work() -> ExitCode {
    setpriority_process(None, NICENESS).ok();
    // A core file would hold the document.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).ok();
    match answer_jobs() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn answer_jobs() -> io::Result<()> {
    let mut loaded = None;
    for line in io::stdin().lock().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Job::Document { file, label } => {
                limit_memory(MEMORY);
                serde_json::to_string(&documents::pages(&file, &label))
            }
            Job::Speech { file, model } => {
                serde_json::to_string(&transcribe(&mut loaded, &file, model).map(|text| [text]))
            }
            Job::Picture { bytes, purpose } => {
                limit_memory(2 * MEMORY);
                serde_json::to_string(
                    &picture::prepare(&bytes.0, purpose).map_err(Failure::damaged),
                )
            }
            Job::Playable(recording) => {
                limit_memory(MEMORY);
                let failed = |error: io::Error| Failure::File(error.to_string());
                serde_json::to_string(&playable::read(&recording).map_err(failed))
            }
        };
        writeln!(io::stdout(), "{}", answer?)?;
    }
    Ok(())
}

fn transcribe(
    loaded: &mut Option<(PathBuf, Transcriber)>,
    file: &Path,
    model: PathBuf,
) -> Result<String, Failure> {
    let weights = model.join(speech::WEIGHTS).metadata().map_or(0, |file| file.len());
    limit_memory(MEMORY + 2 * weights);
    let samples = speech::decode_opus(file)?;
    let transcriber = match loaded.take().filter(|(folder, _)| *folder == model) {
        Some((_, transcriber)) => transcriber,
        None => Transcriber::load(&model)?,
    };
    Ok(loaded.insert((model, transcriber)).1.transcribe(&samples))
}

/// Linux counts every private mapping against this limit. macOS does not enforce it.
fn limit_memory(bytes: u64) {
    let maximum = rustix::process::getrlimit(Resource::Data).maximum;
    setrlimit(
        Resource::Data,
        Rlimit { current: Some(bytes.min(maximum.unwrap_or(bytes))), maximum },
    )
    .ok();
}
