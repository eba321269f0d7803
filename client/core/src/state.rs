//! What the client is doing, and why. Each state's text names the cause; the service adds commands.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waxwing_store::UnixTime;
use waxwing_wire::Jid;

use crate::HistoryProgress;

/// The client's condition, as of one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub connection: Connection,
    /// Present while there are keys.
    pub account: Option<Account>,
    /// The last time at which nothing was waiting on the server.
    pub last_synced: Option<UnixTime>,
    /// The last time at which the owner's phone said anything. It must come online every two weeks.
    pub phone_last_seen: Option<UnixTime>,
    /// The server's clock less this machine's, in seconds, at the last login.
    pub clock_offset: Option<i64>,
    pub history: HistoryProgress,
    /// App-state collections that are out of date, such as `critical_unblock_low` (contacts).
    pub stale_collections: Vec<&'static str>,
    /// Messages to the owner's own chat that the phone has not confirmed, and when they left.
    pub unconfirmed_notes: Vec<(String, UnixTime)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    /// The owner's phone number, without a device.
    pub phone: Jid,
    pub lid: Jid,
    /// This device's number; the phone is 0.
    pub device: u16,
    pub push_name: Option<String>,
    pub linked_at: UnixTime,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Connection {
    /// There are no keys, and no connection is opened.
    #[default]
    Unlinked,
    Linking,
    Connecting,
    /// Logged in and taking the offline queue. Requests work.
    CatchingUp,
    Online,
    /// It tries again by itself at `retry_at`.
    Waiting {
        cause: Interruption,
        retry_at: UnixTime,
    },
    /// It does not try again until [`crate::Client::reconnect`], new settings or a new link. A
    /// ban with an end is tried again after it, and an outdated version every hour.
    Stopped {
        cause: Halt,
        since: UnixTime,
    },
}

impl Connection {
    pub fn is_logged_in(&self) -> bool {
        matches!(self, Self::CatchingUp | Self::Online)
    }
}

/// Why a connection ended, when another may succeed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Interruption {
    #[error("cannot reach WhatsApp: {0}")]
    Network(String),
    #[error("the server could not prove that it is WhatsApp: {0}")]
    Handshake(String),
    #[error("the connection was closed")]
    Closed,
    #[error("the server stopped answering")]
    Silent,
    #[error("this computer was asleep")]
    Slept,
    #[error("WhatsApp has a fault or is restarting (error {0})")]
    Server(u16),
    #[error("WhatsApp is limiting this account's requests (error 429)")]
    RateLimited,
    #[error("WhatsApp ended the connection: {0}")]
    Protocol(String),
    #[error("the archive cannot be written, so new messages stay on WhatsApp's server: {0}")]
    Storage(String),
}

/// Why the client has stopped connecting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Halt {
    /// The keys are erased; only a new link helps.
    #[error("logged out: this device was removed on the phone or by WhatsApp (error {code})")]
    LoggedOut { code: u16 },
    #[error("replaced: another program connected with this device's keys")]
    Replaced,
    /// With no `until`, WhatsApp named no end.
    #[error("banned by WhatsApp: {reason}")]
    Banned { reason: String, until: Option<UnixTime> },
    /// Fetching the current version did not help. The keys are kept.
    #[error("client outdated: WhatsApp refuses web version {version}")]
    Outdated { version: String },
    #[error("WhatsApp refused the login (error {code})")]
    Refused { code: u16 },
    #[error("this device's stored keys cannot be read")]
    DamagedKeys,
}

/// Totals since the client started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub logins: u64,
    pub messages_received: u64,
    pub messages_sent: u64,
    pub duplicates: u64,
    pub decryption_failures: u64,
    pub retries_answered: u64,
    pub commits: u64,
    pub failed_commits: u64,
    pub commit_time: Duration,
    /// Stanzas still waiting in the server's offline queue.
    pub backlog: u64,
}
