//! Everything that dials: the WebSocket, the version check and media transfers.
//!
//! All of it goes through one [`Network`], made for one [`Endpoint`]. For a loopback endpoint every
//! URL has the endpoint's own host and port and neither proxies nor redirects are followed, so an
//! account linked to a simulator cannot be led anywhere else. Any other endpoint takes the
//! way to WhatsApp, with TLS and proxies; one under `.test` is never led out of that domain.

mod download;
mod endpoint;
mod error;
mod network;
mod proxy;
mod upload;

pub use endpoint::{Endpoint, EndpointError};
pub use error::NetError;
pub use network::{MediaHosts, Network, Socket};
pub use upload::Uploaded;
