//! Failures, sorted by what can be done about them. None holds a request's URL, since those carry tokens.

use std::error::Error;
use std::{io, iter};

use rustls::CertificateError;

/// An HTTP proxy's refusal has a private type, so it is known by its text.
const TUNNEL_ERROR: &str = "tunnel error";

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("the server's name could not be resolved: {0}")]
    Dns(String),
    #[error("no secure connection could be made: {0}")]
    Tls(String),
    #[error("the connection failed: {0}")]
    Connection(String),
    #[error("the proxy made no connection: {0}")]
    Proxy(String),
    #[error(
        "{0} is not an http://, https://, socks5:// or socks5h:// URL; correct it and restart the service"
    )]
    ProxySetting(&'static str),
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
                | Self::Proxy(_)
                | Self::Timeout
                | Self::Status(408 | 429 | 500..)
        )
    }

    /// Whether another media host might do better.
    pub(crate) fn is_hosts_fault(&self) -> bool {
        !matches!(self, Self::TooLarge { .. } | Self::File(_))
    }

    /// Which of two hosts' failures to report. One that may pass wins, so that the caller tries again.
    pub(crate) fn or_later(self, later: Self) -> Self {
        if self.is_transient() && !later.is_transient() { self } else { later }
    }
}

impl From<reqwest::Error> for NetError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes =
            || iter::successors(Some(&error as &(dyn Error + 'static)), |error| cause(*error));
        let reason = causes().last().map(ToString::to_string).unwrap_or_default();
        if let Some(proxy) = error.proxy_url() {
            // reqwest has taken the credentials out.
            Self::Proxy(format!("{}: {reason}", proxy.as_str().trim_end_matches('/')))
        } else if causes().any(|cause| cause.to_string().starts_with(TUNNEL_ERROR)) {
            Self::Proxy(reason)
        } else if error.is_timeout() {
            Self::Timeout
        } else if error.is_dns() {
            Self::Dns(reason)
        } else if let Some(failure) = causes().find_map(|cause| cause.downcast_ref()) {
            Self::Tls(explain(failure))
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

/// Adds the remedy to the two failures that are usually this machine's doing.
fn explain(failure: &rustls::Error) -> String {
    use CertificateError::{ExpiredContext, NotValidYetContext, UnknownIssuer};
    match failure {
        rustls::Error::InvalidCertificate(UnknownIssuer) => {
            "the server's certificate is not from an authority that this machine trusts; \
             if your network inspects TLS, name its authority's file in SSL_CERT_FILE"
                .into()
        }
        rustls::Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }) => {
            "the server's certificate has expired or is not valid yet; check this machine's clock"
                .into()
        }
        other => other.to_string(),
    }
}

/// `io::Error::source` passes over the error that it wraps, which is where TLS failures are.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}
