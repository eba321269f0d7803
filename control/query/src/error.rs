//! Why a read gave no answer. These go to the caller and never to a log, so they may hold names.

use tonic::{Code, Status};
use waxwing_api::error::with_reason;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No such thing, or several where one is needed. The text lists any candidates.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}; run `waxwing doctor`")]
    Storage(#[from] waxwing_archive::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Storage(error.into())
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(text) => with_reason(Code::NotFound, "NO_SINGLE_MATCH", text),
            Error::Invalid(text) => Self::invalid_argument(text),
            Error::Storage(ref cause) => storage_status(cause, error.to_string()),
        }
    }
}

/// The status for a failure of the archive, whichever call met it.
pub fn storage_status(cause: &waxwing_archive::Error, text: String) -> Status {
    let code = match cause {
        waxwing_archive::Error::Damaged(_) => Code::DataLoss,
        waxwing_archive::Error::DiskFull => Code::ResourceExhausted,
        _ => Code::Internal,
    };
    with_reason(code, "ARCHIVE_UNUSABLE", text)
}

/// A name or argument as it may stand in an error: on one line, short, and in quotes that it cannot close.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut short: String =
        text.chars().take(LONGEST).map(|next| if next.is_control() { ' ' } else { next }).collect();
    if text.chars().nth(LONGEST).is_some() {
        short.push('…');
    }
    serde_json::Value::from(short).to_string()
}
