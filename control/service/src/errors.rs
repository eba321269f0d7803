//! Turns the lower crates' errors into statuses that also name the remedy.

use tonic::{Code, Status};
use waxwing_api::error::with_reason;

/// What work on the archive fails with, so that `?` takes any of its sources.
pub struct Failure(Status);

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl From<waxwing_query::Error> for Failure {
    fn from(error: waxwing_query::Error) -> Self {
        Self(error.into())
    }
}

impl From<waxwing_archive::Error> for Failure {
    fn from(error: waxwing_archive::Error) -> Self {
        Self(waxwing_query::storage_status(&error, error.to_string()))
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        waxwing_archive::Error::from(error).into()
    }
}

pub fn from_client(error: waxwing_core::Error) -> Status {
    use waxwing_core::Error;
    let (code, reason) = match error {
        Error::Offline | Error::Interrupted => (Code::Unavailable, "NOT_CONNECTED"),
        Error::PhoneSilent => (Code::Unavailable, "PHONE_SILENT"),
        Error::Timeout => (Code::Unavailable, "SERVER_SILENT"),
        Error::GoneFromPhone => (Code::FailedPrecondition, "FILE_GONE"),
        Error::Storage(_) => (Code::Internal, "ARCHIVE_UNUSABLE"),
        _ => (Code::FailedPrecondition, "SERVER_REFUSED"),
    };
    with_reason(code, reason, error.to_string())
}
