//! The local gRPC contract, package `waxwing.v1`, and how to reach it.
//!
//! The generated types and stubs are at this crate's root.

mod connect;
pub mod error;
mod home;
pub mod json;
pub mod time;

pub use connect::{ConnectError, Connection, Identity, Socket, connect, connect_running};
pub use generated::*;
pub use home::{Home, NoHome};

#[allow(
    clippy::large_enum_variant,
    clippy::doc_lazy_continuation,
    clippy::doc_overindented_list_items
)]
mod generated {
    tonic::include_proto!("waxwing.v1");
}

/// The encoded descriptor set with its comments, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The release that this build belongs to.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The account that `waxwing demo` links.
pub const DEMO_ACCOUNT: &str = "demo";

/// The gRPC metadata keys that say who is calling, and about which account.
pub mod metadata {
    pub const ACCOUNT: &str = "waxwing-account";
    pub const ASSISTANT: &str = "waxwing-assistant";
    pub const CALLER: &str = "waxwing-caller";
    /// The value of [`CALLER`] when no person is at a terminal.
    pub const SCRIPT: &str = "script";
    /// In a reply: the call was answered as for an assistant, although it came on `owner.sock`.
    pub const RESTRICTED: &str = "waxwing-restricted";
    /// In a reply: the `timezone` setting, if it is set.
    pub const ZONE: &str = "waxwing-timezone";
}
