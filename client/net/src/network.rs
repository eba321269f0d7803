//! The one HTTP client behind every connection, and the requests that concern the web app.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Upgraded, Url};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::{Endpoint, NetError, proxy};

/// How long a server may stay silent before a request is given up.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Twice the largest Noise frame.
const MAX_SOCKET_MESSAGE: usize = 32 << 20;
const MAX_REDIRECTS: usize = 3;
const MAX_SCRIPT: usize = 16 << 20;

/// The site serves its script only to what looks like a browser.
const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36";

pub type Socket = WebSocketStream<Upgraded>;

/// The answer to a `media_conn` query.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct MediaHosts {
    pub hosts: Vec<String>,
    /// Needed only to upload.
    pub auth: String,
}

impl fmt::Debug for MediaHosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MediaHosts").field("hosts", &self.hosts).finish_non_exhaustive()
    }
}

/// Cheap to clone; clones share their connections.
#[derive(Debug, Clone)]
pub struct Network {
    endpoint: Endpoint,
    pub(crate) client: Client,
}

impl Network {
    /// Dials nothing yet. Unless the endpoint is on loopback, this reads the platform's root
    /// certificates and the variables `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.
    pub fn new(endpoint: Endpoint) -> Result<Self, NetError> {
        let origin = (header::ORIGIN, HeaderValue::from_static("https://web.whatsapp.com"));
        let builder = Client::builder()
            .http1_only()
            .http1_title_case_headers()
            .connect_timeout(PATIENCE)
            .referer(false)
            .default_headers(HeaderMap::from_iter([origin]));
        let builder = if endpoint.is_loopback() {
            let localhost = [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
            builder.no_proxy().redirect(Policy::none()).resolve_to_addrs("localhost", &localhost)
        } else {
            proxy::check_setting()?;
            let service = endpoint.clone();
            builder.https_only(true).redirect(Policy::custom(move |redirect| {
                match redirect.previous().len() <= MAX_REDIRECTS && service.owns(redirect.url()) {
                    true => redirect.follow(),
                    false => redirect.stop(),
                }
            }))
        };
        // The demo has to run on a machine that has no root certificates.
        let builder =
            if endpoint.url().starts_with("ws:") { builder.tls_certs_only([]) } else { builder };
        Ok(Self { endpoint, client: builder.build()? })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Opens the WebSocket.
    pub async fn connect(&self) -> Result<Socket, NetError> {
        let key = generate_key();
        let request = self
            .client
            .get(self.endpoint.http_url())
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        let response = send(request, StatusCode::SWITCHING_PROTOCOLS).await?;
        let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
        if accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
            return Err(NetError::Unexpected("a WebSocket"));
        }
        let limit = Some(MAX_SOCKET_MESSAGE);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        Ok(WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, Some(config))
            .await)
    }

    /// The version of the web app that the endpoint serves now, such as `[2, 3000, 1045649367]`.
    pub async fn web_version(&self) -> Result<[u32; 3], NetError> {
        let request = self
            .client
            .get(self.endpoint.http_origin() + "/sw.js")
            .header(header::USER_AGENT, BROWSER)
            .header("sec-fetch-site", "none");
        let script = read_start(send(request, StatusCode::OK).await?, MAX_SCRIPT).await?;
        let revision = revision(&String::from_utf8_lossy(&script));
        Ok([2, 3000, revision.ok_or(NetError::Unexpected("a script that names its revision"))?])
    }

    /// Where to try a transfer, in order.
    pub(crate) fn media_origins(&self, media: &MediaHosts) -> Vec<String> {
        if self.endpoint.is_loopback() {
            return vec![self.endpoint.http_origin()];
        }
        let origins = media.hosts.iter().map(|host| format!("https://{host}"));
        // WhatsApp may name any host, but a simulator must not lead to a real one.
        let is_allowed = |origin: &String| {
            !self.endpoint.is_simulated()
                || Url::parse(origin).is_ok_and(|url| self.endpoint.owns(&url))
        };
        origins.filter(is_allowed).collect()
    }
}

pub(crate) fn no_media_host() -> NetError {
    NetError::Unexpected("a list of media hosts")
}

pub(crate) async fn send(
    request: RequestBuilder,
    expected: StatusCode,
) -> Result<Response, NetError> {
    with_status(timeout(PATIENCE, request.send()).await??, expected)
}

pub(crate) fn with_status(response: Response, expected: StatusCode) -> Result<Response, NetError> {
    match response.status() {
        status if status == expected => Ok(response),
        status => Err(NetError::Status(status.as_u16())),
    }
}

/// Reads a body until it ends or has passed `limit`.
pub(crate) async fn read_start(mut response: Response, limit: usize) -> Result<Vec<u8>, NetError> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = timeout(PATIENCE, response.chunk()).await??
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The script holds its settings as JSON inside a string, so the quoting around the name varies.
fn revision(script: &str) -> Option<u32> {
    script.split("client_revision").skip(1).find_map(|rest| {
        let value = rest.trim_start_matches(['\\', '"', '\'', ':', ' ']);
        value.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}
