//! Has worker processes turn stored files into text, and records the text or why there is none.

mod automatic;
mod model;
mod worker;

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::Mutex;
use tonic::{Code, Status};
use waxwing_api::{Home, ModelDownload, error::with_reason};
use waxwing_archive::{MediaSource, MessageRow, Tx};
use waxwing_extract::{
    Answer, Failure, Job,
    picture::{Bytes, Picture, Purpose},
    playable::{Playable, Recording},
};

use self::worker::Worker;
pub use self::{
    automatic::{keep_reading_documents, keep_transcribing},
    model::Model,
};
use crate::account::Account;

const PICTURE_TIME: Duration = Duration::from_secs(60);
const DOCUMENT_TIME: Duration = Duration::from_secs(120);
/// A note gets this long, and a second more for each [`SPEECH_BYTES_A_SECOND`], up to the longest.
const SPEECH_TIME: Duration = Duration::from_secs(300);
const LONGEST_SPEECH_TIME: Duration = Duration::from_secs(4 * 60 * 60);
/// About a fifth of a second of a voice note.
const SPEECH_BYTES_A_SECOND: u64 = 500;

/// The `[transcribe]` section of config.toml.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TranscribeConfig {
    pub auto: bool,
    pub model: Model,
}

/// Shared by all accounts, so that there is at most one worker of each kind.
pub struct Extractor {
    home: Home,
    /// Looked up at the start: once an upgrade has replaced the file, the system no longer names it.
    program: PathBuf,
    documents: Worker,
    speech: Worker,
    pictures: Worker,
    downloading: Mutex<()>,
}

impl Extractor {
    pub fn new(home: Home) -> std::io::Result<Self> {
        let program = std::env::current_exe()?;
        Ok(Self {
            home,
            program,
            documents: Worker::default(),
            speech: Worker::default(),
            pictures: Worker::default(),
            downloading: Mutex::default(),
        })
    }

    pub fn retire_idle_workers(&self) {
        self.documents.retire_if_idle();
        self.speech.retire_if_idle();
        self.pictures.retire_if_idle();
    }

    /// The error is a sentence for the caller.
    pub async fn decode_picture(
        &self,
        bytes: Vec<u8>,
        purpose: Purpose,
    ) -> Result<Picture, String> {
        self.decode(Job::Picture { bytes: Bytes(bytes), purpose }).await
    }

    async fn decode<T: DeserializeOwned>(&self, job: Job) -> Result<T, String> {
        let answer = self.pictures.ask(&self.program, &job, PICTURE_TIME).await;
        answer.map_err(|status| status.message().to_owned())?.map_err(|failure| failure.to_string())
    }

    pub async fn fetch_model<F: Future<Output = Result<(), Status>>>(
        &self,
        model: &Model,
        report: impl Fn(ModelDownload) -> F,
    ) -> Result<(), Status> {
        let _downloading = self.downloading.lock().await;
        match model.plan(&self.home).await? {
            Some(download) => download.run(report).await,
            None => Ok(()),
        }
    }

    /// The inner error is the reason that was recorded with the file.
    pub async fn transcribe(
        &self,
        account: &Account,
        row: MessageRow,
        file: PathBuf,
        model: &Model,
    ) -> Result<Result<String, String>, Status> {
        let extra = Duration::from_secs(
            file.metadata().map_or(0, |file| file.len()) / SPEECH_BYTES_A_SECOND,
        );
        let job = Job::Speech { file, model: model.folder(&self.home) };
        let answer: Answer = self
            .speech
            .ask(&self.program, &job, LONGEST_SPEECH_TIME.min(SPEECH_TIME + extra))
            .await?;
        record(account, row, answer.map(|pages| pages.concat()), move |tx, text| {
            tx.set_transcript(row, text)
        })
        .await
    }

    async fn read_document(
        &self,
        account: &Account,
        source: MediaSource,
        file: PathBuf,
    ) -> Result<(), Status> {
        let (row, label) = (source.row, source.media.file_name.unwrap_or_default());
        let answer: Answer = self
            .documents
            .ask(&self.program, &Job::Document { file, label }, DOCUMENT_TIME)
            .await?;
        record(account, row, answer, move |tx, pages| tx.set_pages(row, pages)).await.map(drop)
    }
}

/// The extractor as an outbox calls it, from a thread that may block.
pub struct ForSending {
    pub extractor: Arc<Extractor>,
    pub runtime: tokio::runtime::Handle,
}

impl waxwing_outbox::Decoder for ForSending {
    fn picture(&self, bytes: Vec<u8>) -> Result<Picture, String> {
        self.runtime.block_on(self.extractor.decode_picture(bytes, Purpose::Sending))
    }

    fn playable(&self, recording: Recording) -> Result<Option<Playable>, String> {
        self.runtime.block_on(self.extractor.decode(Job::Playable(recording)))
    }
}

async fn record<T: Send + 'static>(
    account: &Account,
    row: MessageRow,
    answer: Result<T, Failure>,
    store: impl FnOnce(&mut Tx<'_>, &T) -> waxwing_archive::Result<()> + Send + 'static,
) -> Result<Result<T, String>, Status> {
    match answer {
        Ok(text) => account.write(move |tx| Ok(store(tx, &text).map(|()| Ok(text))?)).await,
        Err(Failure::File(reason)) => {
            account
                .write(move |tx| Ok(tx.set_unreadable(row, &reason).map(|()| Err(reason))?))
                .await
        }
        Err(failure @ Failure::Model(_)) => {
            Err(with_reason(Code::FailedPrecondition, "NO_MODEL", failure.to_string()))
        }
    }
}
