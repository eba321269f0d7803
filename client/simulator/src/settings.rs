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
    /// Otherwise that variation never splits a frame, which whatsmeow would put together wrongly.
    pub splits_frames: bool,
    /// Otherwise it never writes an address as plain text, which whatsmeow would refuse.
    pub spells_out_addresses: bool,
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
    /// Send the whole backlog without any request, as whatsmeow needs.
    pub pushes_backlog: bool,
    /// Announce the end of a backlog only once all of it has been answered.
    pub delays_backlog_end: bool,
    /// The names that are announced as media hosts. With none, it is the simulator's own address.
    pub media_hosts: Vec<String>,

    /// Otherwise a backlog just stops, with no `<offline>` after it.
    pub announces_backlog_end: bool,
    /// An account that asks for groups' details more often gets error 429.
    pub group_queries_per_minute: usize,
    /// Everyone who is named from now on has a listed companion that no longer exists.
    pub lists_stale_devices: bool,
    /// One such device makes a whole request for keys fail, and not only its own part.
    pub refuses_whole_key_request: bool,

    /// Opening Linked Devices on the phone sends notifications that lead nowhere.
    pub sends_strays_while_linking: bool,
    /// How long the server keeps a connection whose code has not been used.
    pub linking_seconds: u64,
    /// The next scan fails on the phone, and the server retires the QR code's secret.
    pub fails_next_scan: bool,
    /// Linking needs the account's passkey.
    pub demands_passkey: bool,
    /// The page on which the passkey must be used.
    pub passkey_origin: String,
    /// The passkey's relying party.
    pub passkey_domain: String,
    /// Otherwise a client has to ask for the passkey's options.
    pub volunteers_passkey_options: bool,

    /// Prekey bundles are served with a wrong signature.
    pub damages_prekey_signatures: bool,
    /// Privacy tokens must be issued to LIDs, as feature flag 14303 then says.
    pub issues_tokens_to_lids: bool,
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
    /// Otherwise the server acknowledges a message to oneself, and does not deliver it.
    pub delivers_notes_to_self: bool,
    /// Otherwise an account's phone sleeps: it sends no more history, and ignores requests for
    /// history, messages, keys and media.
    pub phone_online: bool,
    /// The phone falls asleep, until `phone_online` is set, after this many more chunks of history.
    pub phone_sleeps_after_chunks: Option<u32>,
    /// How many times shorter than in life the phone's pauses between chunks of history are.
    #[serde(default = "as_in_life")]
    pub phone_speed: u32,
    /// A new client finds a chat that is known only by LID, and a channel that posts.
    pub has_odd_chats: bool,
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

fn as_in_life() -> u32 {
    1
}

/// Strict, varied, repeatable and as awkward as life, except that the phone's minutes pass in a
/// tenth of a second.
impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 1,

            fails_on_violation: true,
            keeps_transcript: true,
            varies_encoding: true,
            splits_frames: true,
            spells_out_addresses: true,
            adds_unknowns: false,
            accepts_ik: true,
            answers_handshakes: true,
            oldest_revision: 0,
            login_failure: BTreeMap::new(),
            query_errors: BTreeMap::new(),
            streams_backlog: false,
            pushes_backlog: false,
            delays_backlog_end: false,
            media_hosts: Vec::new(),
            announces_backlog_end: true,
            group_queries_per_minute: 60,
            lists_stale_devices: true,
            refuses_whole_key_request: false,
            sends_strays_while_linking: true,
            linking_seconds: 160,
            fails_next_scan: false,
            demands_passkey: false,
            passkey_origin: "https://web.whatsapp.com".to_owned(),
            passkey_domain: "whatsapp.com".to_owned(),
            volunteers_passkey_options: true,
            damages_prekey_signatures: false,
            issues_tokens_to_lids: false,
            lid_migrated: true,
            demands_tokens: false,
            next_ack_error: None,
            loses_next_ack: false,
            next_client_fault: None,
            sends_receipts: true,
            answers_retries: true,
            delivers_notes_to_self: true,
            phone_online: true,
            phone_sleeps_after_chunks: None,
            phone_speed: 600,
            has_odd_chats: true,
            ignored_history_requests: 0,
            phone_keeps_media: true,
            inlines_history: true,
            volunteers_app_state_key: true,
            damages_snapshots: false,
        }
    }
}

impl Settings {
    /// For tests that count what an account holds, and so give it every chat themselves.
    pub fn without_chats() -> Self {
        Self { has_odd_chats: false, ..Self::default() }
    }

    /// For a process that may run for days and be handed a large backlog. It keeps nobody waiting.
    pub fn demo() -> Self {
        Self {
            seed: rand::random(),
            fails_on_violation: false,
            keeps_transcript: false,
            varies_encoding: false,
            streams_backlog: true,
            group_queries_per_minute: 1_000_000,
            lists_stale_devices: false,
            phone_speed: u32::MAX,
            has_odd_chats: false,
            ..Self::default()
        }
    }
}
