//! How the server and the phones behave. All but `seed` can be changed while it runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Fault;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Fixes keys, ids and variation, so the simulator must never guard anything of value.
    pub seed: u64,
    /// Panic, when the last handle is dropped, if a violation has not been taken.
    pub fails_on_violation: bool,
    /// Keep every stanza that clients send.
    pub keeps_transcript: bool,

    /// Mix wire spellings and compression, and split and merge frames.
    pub varies_encoding: bool,
    /// Add attributes, children, stanzas and protobuf fields that no client knows.
    pub adds_unknowns: bool,
    /// Otherwise a Noise IK hello gets the XX fallback.
    pub accepts_ik: bool,
    /// Otherwise new connections are accepted and never spoken to.
    pub answers_handshakes: bool,
    /// Clients of an earlier revision get failure 405. Also what `/sw.js` announces, if higher.
    pub oldest_revision: u32,
    /// Every login gets a `<failure>` with these attributes, unless there are none.
    pub login_failure: BTreeMap<String, String>,
    /// Queries in these namespaces get this error code, or with 0 no answer.
    pub query_errors: BTreeMap<String, u16>,
    /// Send the whole backlog after the first request for a batch.
    pub streams_backlog: bool,
    /// Announce the end of a backlog only once all of it has been answered.
    pub delays_backlog_end: bool,
    /// The names that are announced as media hosts. With none, it is the simulator's own address.
    pub media_hosts: Vec<String>,

    /// Linking stops at the passkey step.
    pub demands_passkey: bool,
    /// Otherwise a direct message to the LID of someone whose number is known gets error 400.
    pub lid_migrated: bool,
    /// A direct message without the recipient's privacy token gets error 463.
    pub demands_tokens: bool,
    /// The next message from a client is refused with this ack error.
    pub next_ack_error: Option<u16>,
    /// The next message from a client is delivered, and its connection cut before the ack.
    pub loses_next_ack: bool,
    /// Befalls the next message from a client to a client of another account.
    pub next_client_fault: Option<Fault>,

    /// Contacts send delivery receipts.
    pub sends_receipts: bool,
    /// Simulated devices send a message again when asked to.
    pub answers_retries: bool,
    /// Otherwise an account's phone ignores requests for history, messages, keys and media.
    pub phone_online: bool,
    /// The phone ignores this many more requests for older history.
    pub ignored_history_requests: u32,
    /// Otherwise the phone says that expired media is gone.
    pub phone_keeps_media: bool,
    /// The first chunk of history travels inside its notification.
    pub inlines_history: bool,
    /// Otherwise a new client has to ask for the app-state key.
    pub volunteers_app_state_key: bool,
    /// App-state snapshots are served with a wrong MAC.
    pub damages_snapshots: bool,
}

/// For tests: strict, varied and repeatable.
impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 1,

            fails_on_violation: true,
            keeps_transcript: true,
            varies_encoding: true,
            adds_unknowns: false,
            accepts_ik: true,
            answers_handshakes: true,
            oldest_revision: 0,
            login_failure: BTreeMap::new(),
            query_errors: BTreeMap::new(),
            streams_backlog: false,
            delays_backlog_end: false,
            media_hosts: Vec::new(),
            demands_passkey: false,
            lid_migrated: true,
            demands_tokens: false,
            next_ack_error: None,
            loses_next_ack: false,
            next_client_fault: None,
            sends_receipts: true,
            answers_retries: true,
            phone_online: true,
            ignored_history_requests: 0,
            phone_keeps_media: true,
            inlines_history: true,
            volunteers_app_state_key: true,
            damages_snapshots: false,
        }
    }
}

impl Settings {
    /// For a process that may run for days and be handed a large backlog.
    pub fn demo() -> Self {
        Self {
            seed: rand::random(),
            fails_on_violation: false,
            keeps_transcript: false,
            varies_encoding: false,
            streams_backlog: true,
            ..Self::default()
        }
    }
}
