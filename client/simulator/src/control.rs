//! Drives a simulator in another process, over a Unix socket.
//!
//! A request is one line of JSON: a [`Request`], such as `{"do":"type-code","code":"ABCD-1234"}`,
//! with an optional `account` that says who `me` is. The answer is one line too, `{"ok":VALUE}` or
//! `{"error":TEXT}`. Protobufs and nodes are in base64.

mod client;
mod serve;

pub use client::Client;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Addressing, Change, Fault, Sent};

/// Most are the [`crate::Simulator`] method of the same name.
#[derive(Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub enum Request {
    Info,
    /// Changes the named [`crate::Settings`].
    Configure {
        settings: Map<String, Value>,
    },
    SeedDemo,
    TypeCode {
        code: String,
    },
    ScanQr {
        text: String,
    },
    /// Takes WebAuthn request options as JSON, and answers with a credential as JSON.
    SignWithPasskey {
        options: String,
    },
    /// Answers with a [`crate::ExportedPasskey`].
    ExportPasskey,
    /// Answers with the code that the phone shows after the passkey, or null.
    ConfirmationCode,
    /// Answers with the number of events.
    Play {
        events: String,
        #[serde(default)]
        directory: PathBuf,
        #[serde(default)]
        wait: bool,
    },
    /// Sends `text`, or an encoded `message`. Answers with a [`Sent`].
    Say {
        from: String,
        to: Option<String>,
        text: Option<String>,
        message: Option<String>,
        fault: Option<Fault>,
    },
    /// Sends a change such as `"revoke"` or `{"vote":["Soup"]}`. Answers with a [`Sent`].
    Amend {
        from: String,
        target: Sent,
        change: Change,
    },
    Release,
    SendReceipt {
        from: String,
        target: Sent,
        kind: Option<String>,
    },
    /// An encoded node, with its flag byte.
    Inject {
        node: String,
    },
    /// An encoded `HistorySync` for each chunk.
    SetHistory {
        chunks: Vec<String>,
    },
    CreateGroup {
        subject: String,
        members: Vec<String>,
    },
    /// Answers with the address under the number, and the LID.
    Addresses {
        who: String,
    },
    SetAddressing {
        who: String,
        addressing: Addressing,
    },
    AddDevice {
        who: String,
    },
    ForgetSessions {
        who: String,
    },
    GiveToken {
        who: String,
    },
    WaitOnline,
    WaitAcknowledged,
    Pending,
    Unanswered,
    Inbox,
    /// Answers with each decryption's `reader`, `sent` and `bytes`.
    Received,
    /// Answers with nodes as `tag`, `attrs`, and `children`, `bytes` or `text`.
    Transcript,
    /// Answers with each handshake's `headers`, `routing_hint` and `payload`.
    Logins,
    Violations,
    Stop,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Ok(T),
    Error(String),
}
