//! Failures, sorted by what can be done about them. None holds a URL, since those carry tokens.

use std::error::Error;
use std::{io, iter};

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("the server's name could not be resolved: {0}")]
    Dns(String),
    #[error("no secure connection could be made: {0}")]
    Tls(String),
    #[error("the connection failed: {0}")]
    Connection(String),
    #[error("the server did not answer in time")]
    Timeout,
    #[error("the server answered with HTTP status {0}")]
    Status(u16),
    #[error("the server's answer is not {0}")]
    Unexpected(&'static str),
    /// The phone may be able to upload it again.
    #[error("the file is no longer on the media host")]
    Expired,
    #[error("its message points to a server that is not one of WhatsApp's")]
    ForeignHost,
    #[error("the file fails its integrity check")]
    Corrupt,
    #[error("the file is larger than the limit of {limit} bytes")]
    TooLarge { limit: u64 },
    #[error("the file could not be read or written: {0}")]
    File(#[from] io::Error),
}

impl NetError {
    /// Whether the same request may succeed later, or on another host.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Dns(_)
                | Self::Tls(_)
                | Self::Connection(_)
                | Self::Timeout
                | Self::Status(408 | 429 | 500..)
        )
    }
}

impl From<reqwest::Error> for NetError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes =
            || iter::successors(Some(&error as &(dyn Error + 'static)), |error| cause(*error));
        let reason = causes().last().map(ToString::to_string).unwrap_or_default();
        if error.is_timeout() {
            Self::Timeout
        } else if error.is_dns() {
            Self::Dns(reason)
        } else if causes().any(|cause| cause.is::<rustls::Error>()) {
            Self::Tls(reason)
        } else {
            Self::Connection(reason)
        }
    }
}

impl From<tokio::time::error::Elapsed> for NetError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Timeout
    }
}

/// `io::Error::source` passes over the error that it wraps, which is where TLS failures are.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}
