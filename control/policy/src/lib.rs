//! Decides who may see and send what.
//!
//! [`scope`] says what a caller sees, and [`guard::judge`] whether a send may go. The other modules
//! keep what those two go by, in the account's database. Nothing here can reach the network.

pub mod attach;
pub mod audit;
mod caller;
pub mod clock;
pub mod config;
pub mod guard;
pub mod guard_file;
pub mod ledger;
pub mod look_ups;
pub mod never_send;
pub mod rules;
pub mod switch;
pub mod usage;

pub use caller::Caller;
pub use config::{ScriptsConfig, SendConfig};
pub use rules::{Scripts, scope, scripts_restricted};
