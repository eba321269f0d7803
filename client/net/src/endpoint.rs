//! Which service an account belongs to: where it is, and the key by which it proves itself.

use std::net::IpAddr;

use reqwest::Url;
use serde::{Deserialize, Serialize};

const WHATSAPP_URL: &str = "wss://web.whatsapp.com/ws/chat";
const WHATSAPP_DOMAINS: [&str; 3] = [".whatsapp.net", ".whatsapp.com", ".fbcdn.net"];
const FILE_HOSTS: [&str; 2] = ["mmg.whatsapp.net", "static.whatsapp.net"];
const FILE_DOMAINS: [&str; 2] = [".cdn.whatsapp.net", ".fna.whatsapp.net"];
const WHATSAPP_ROOT_KEY: &str = "142375574d0a587166aae71ebe516437c4a28b73e3695c6ce1f7f9545da8ee6b";

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    #[error("an endpoint is a wss:// URL, or a ws:// URL on loopback, with no user name")]
    NotAWebSocket,
    #[error("ws:// is not encrypted, so it is allowed only to loopback; use wss://")]
    Unencrypted,
    #[error("a root key is 64 hexadecimal digits")]
    BadRootKey,
}

/// WhatsApp's by default.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Endpoint {
    url: Url,
    root_key: [u8; 32],
}

impl Endpoint {
    pub fn new(url: &str, root_key: [u8; 32]) -> Result<Self, EndpointError> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| url.username().is_empty() && url.password().is_none());
        let endpoint = Self { url: url.ok_or(EndpointError::NotAWebSocket)?, root_key };
        match endpoint.url.scheme() {
            "ws" if !endpoint.is_loopback() => Err(EndpointError::Unencrypted),
            "ws" | "wss" => Ok(endpoint),
            _ => Err(EndpointError::NotAWebSocket),
        }
    }

    /// Takes the root key in hexadecimal.
    pub fn parse(url: &str, root_key: &str) -> Result<Self, EndpointError> {
        Self::new(
            url,
            hex::FromHex::from_hex(root_key.trim()).map_err(|_| EndpointError::BadRootKey)?,
        )
    }

    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The key that must have signed the server's certificate chain.
    pub fn root_key(&self) -> &[u8; 32] {
        &self.root_key
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host == "localhost"
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Whether it is on loopback or under `.test`, a domain that is never given out.
    pub fn is_simulated(&self) -> bool {
        self.is_loopback() || is_under(&self.url, ".test")
    }

    /// Whether `url` is within this service's own domains, so that a redirect may lead to it.
    pub(crate) fn owns(&self, url: &Url) -> bool {
        let is_own = match self.is_simulated() {
            true => is_under(url, ".test"),
            false => url.port().is_none() && WHATSAPP_DOMAINS.iter().any(|own| is_under(url, own)),
        };
        is_own && url.scheme() == "https" && url.username().is_empty()
    }

    /// Whether `url` is on a host that serves only files, so that a sender may name it.
    pub(crate) fn serves_files_at(&self, url: &Url) -> bool {
        let is_file_host = url.domain().is_some_and(|name| FILE_HOSTS.contains(&name))
            || FILE_DOMAINS.iter().any(|domain| is_under(url, domain));
        self.owns(url) && (self.is_simulated() || is_file_host)
    }

    /// The WebSocket's URL with `http` in place of `ws`.
    pub(crate) fn http_url(&self) -> String {
        self.url().replacen("ws", "http", 1)
    }

    /// Scheme, host and port, with no slash after them.
    pub(crate) fn http_origin(&self) -> String {
        self.url.origin().ascii_serialization().replacen("ws", "http", 1)
    }
}

fn is_under(url: &Url, domain: &str) -> bool {
    url.domain().is_some_and(|name| name.ends_with(domain))
}

impl Default for Endpoint {
    fn default() -> Self {
        Self::parse(WHATSAPP_URL, WHATSAPP_ROOT_KEY).expect("the constants are well formed")
    }
}

#[derive(Serialize, Deserialize)]
struct Written {
    url: String,
    root_key: String,
}

impl From<Endpoint> for Written {
    fn from(endpoint: Endpoint) -> Self {
        Self { url: endpoint.url.into(), root_key: hex::encode(endpoint.root_key) }
    }
}

impl TryFrom<Written> for Endpoint {
    type Error = EndpointError;

    fn try_from(written: Written) -> Result<Self, EndpointError> {
        Self::parse(&written.url, &written.root_key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_can_name_only_a_host_of_files() {
        let may_name = |url: &str| Endpoint::default().serves_files_at(&url.parse().unwrap());
        assert!(may_name("https://static.whatsapp.net/a"));
        assert!(may_name("https://media-lhr8-1.cdn.whatsapp.net/a"));
        for url in [
            "https://l.whatsapp.com/?u=elsewhere",
            "https://external.fbcdn.net/a",
            "https://mmg.whatsapp.net.example.com/a",
            "https://mmg.whatsapp.net:8443/a",
            "http://mmg.whatsapp.net/a",
        ] {
            assert!(!may_name(url), "{url}");
        }
    }
}
