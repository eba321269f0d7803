//! Why a call got no reply. A guard's refusal and a failed send are replies, not errors.
//!
//! These go to the caller and never to a log, so they may hold names and paths.

use tonic::Status;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("this key already belongs to another message or recipient; use a new key")]
    KeyInUse,
    #[error("only the owner can do this, at a terminal")]
    NotOwner,
    #[error(
        "assistants and scripts can look up only a number that a rule names; the owner can run `waxwing allow NUMBER`"
    )]
    NotNamed,
    #[error(
        "at most {} numbers are looked up in an hour; try later",
        waxwing_policy::look_ups::PER_HOUR
    )]
    TooManyLookUps(jiff::SignedDuration),
    #[error("{0}; see `waxwing status`")]
    Client(#[from] waxwing_core::Error),
    #[error(transparent)]
    Query(#[from] waxwing_query::Error),
    #[error(transparent)]
    Storage(#[from] waxwing_archive::Error),
    #[error("the service is stopping or met a bug; see its log")]
    Task(#[from] tokio::task::JoinError),
}

impl Error {
    pub(crate) fn invalid(text: impl Into<String>) -> Self {
        Self::Invalid(text.into())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Storage(error.into())
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            Error::Invalid(_) => Self::invalid_argument(text),
            Error::NotFound(_) => Self::not_found(text),
            Error::KeyInUse => Self::already_exists(text),
            Error::NotOwner => Self::permission_denied(text),
            Error::Client(_) => Self::failed_precondition(text),
            Error::Query(error) => error.into(),
            Error::Storage(cause) => waxwing_query::storage_status(&cause, text),
            Error::NotNamed => Self::permission_denied(text),
            Error::TooManyLookUps(_) => Self::resource_exhausted(text),
            Error::Task(_) => Self::internal(text),
        }
    }
}

pub fn ensure(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::invalid(otherwise)) }
}
