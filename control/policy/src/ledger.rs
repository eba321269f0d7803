//! The record of each send that became pending or was let out, and of the approvals that wait.
//!
//! A pending send's text is kept only until it is settled.

use rusqlite::{Connection, Params, Row};
use waxwing_api::{Guard, SendState};

use crate::Caller;
use crate::clock::Tick;
use crate::usage::Digest;

#[derive(Clone)]
pub struct Record {
    pub id: String,
    pub caller: Caller,
    pub key: Option<String>,
    pub address: String,
    pub content: Digest,
    /// Covers all that a key or an approval binds, apart from the recipient.
    pub fingerprint: Digest,
    pub time: i64,
    pub standing: Standing,
    /// The message's id on the wire.
    pub wire_id: Option<String>,
    pub waiting: Option<Waiting>,
}

#[derive(Clone, Default)]
pub struct Standing {
    pub state: SendState,
    pub guard: Guard,
    pub error_code: u32,
    pub reason: String,
}

impl Standing {
    pub fn new(state: SendState, reason: impl Into<String>) -> Self {
        Self { state, reason: reason.into(), ..Self::default() }
    }

    pub fn refused(guard: Guard, reason: impl Into<String>) -> Self {
        Self { guard, ..Self::new(SendState::Refused, reason) }
    }
}

/// What is kept while the owner has not answered.
#[derive(Clone)]
pub struct Waiting {
    /// An encoded `SendRequest`.
    pub request: Vec<u8>,
    pub preview: String,
    pub file_sha256: String,
    pub lapses: Tick,
    pub dialog_id: Option<String>,
    /// The wire id of the prompt on the owner's phone, and their reaction to it.
    pub prompt_id: Option<String>,
    pub prompt_answer: Option<String>,
}

impl Record {
    /// Whether it is the send that `fingerprint` describes. Once its message is erased, any could be.
    pub fn fits(&self, fingerprint: &Digest) -> bool {
        [fingerprint, &Digest::default()].contains(&&self.fingerprint)
    }

    pub fn by_id(conn: &Connection, id: &str) -> rusqlite::Result<Option<Self>> {
        Ok(select(conn, "id = ?", [id])?.pop())
    }

    pub fn by_key(conn: &Connection, caller: &Caller, key: &str) -> rusqlite::Result<Option<Self>> {
        Ok(select(conn, "caller = ? AND key = ?", (caller.to_string(), key))?.pop())
    }

    pub fn by_wire_id(conn: &Connection, wire_id: &str) -> rusqlite::Result<Option<Self>> {
        Ok(select(conn, "wa_id = ?", [wire_id])?.pop())
    }

    /// Oldest first, those whose time has run out included.
    pub fn unanswered(conn: &Connection) -> rusqlite::Result<Vec<Self>> {
        select(conn, "lapses IS NOT NULL ORDER BY lapses", [])
    }

    /// Those that can still be approved, oldest first.
    pub fn pending(conn: &Connection, now: Tick) -> rusqlite::Result<Vec<Self>> {
        select(conn, "lapses > ? ORDER BY lapses", [now])
    }

    /// Stores it, leaving alone the receipt and the phone's answer, which the archive writes.
    pub fn save(&self, conn: &Connection) -> rusqlite::Result<()> {
        let (standing, waiting) = (&self.standing, self.waiting.as_ref());
        conn.execute(
            "INSERT INTO send (id, caller, key, address, content, fingerprint, time, state, guard, error_code,
                               reason, wa_id, request, preview, file_sha256, lapses, dialog_id, prompt_id)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)
             ON CONFLICT (id) DO UPDATE SET
                 key = ?3, state = ?8, guard = ?9, error_code = ?10, reason = ?11, wa_id = ?12, request = ?13,
                 preview = ?14, file_sha256 = ?15, lapses = ?16, dialog_id = ?17, prompt_id = coalesce(prompt_id, ?18)",
            rusqlite::params![
                self.id,
                self.caller.to_string(),
                self.key,
                self.address,
                self.content,
                self.fingerprint,
                self.time,
                standing.state as i32,
                standing.guard as i32,
                standing.error_code,
                standing.reason,
                self.wire_id,
                waiting.map(|waiting| &waiting.request),
                waiting.map(|waiting| &waiting.preview),
                waiting.map(|waiting| &waiting.file_sha256),
                waiting.map(|waiting| waiting.lapses),
                waiting.and_then(|waiting| waiting.dialog_id.as_ref()),
                waiting.and_then(|waiting| waiting.prompt_id.as_ref()),
            ],
        )
        .map(drop)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let standing = match row.get("receipt")? {
            1 => Standing::new(SendState::Delivered, ""),
            2 => Standing::new(SendState::Read, ""),
            _ => Standing {
                state: row.get::<_, i32>("state")?.try_into().unwrap_or(SendState::Uncertain),
                guard: row.get::<_, i32>("guard")?.try_into().unwrap_or_default(),
                error_code: row.get("error_code")?,
                reason: row.get("reason")?,
            },
        };
        let waiting = |lapses| -> rusqlite::Result<_> {
            Ok(Waiting {
                request: row.get("request")?,
                preview: row.get("preview")?,
                file_sha256: row.get("file_sha256")?,
                lapses,
                dialog_id: row.get("dialog_id")?,
                prompt_id: row.get("prompt_id")?,
                prompt_answer: row.get("prompt_answer")?,
            })
        };
        Ok(Self {
            id: row.get("id")?,
            caller: Caller::from_label(&row.get::<_, String>("caller")?),
            key: row.get("key")?,
            address: row.get("address")?,
            content: row.get("content")?,
            fingerprint: row.get("fingerprint")?,
            time: row.get("time")?,
            standing,
            wire_id: row.get("wa_id")?,
            waiting: row.get::<_, Option<Tick>>("lapses")?.map(waiting).transpose()?,
        })
    }
}

/// Whether a send of ours has reached `address`. Those by `send.command` are in no archive.
pub fn has_reached(conn: &Connection, address: &str) -> rusqlite::Result<bool> {
    conn.prepare_cached("SELECT 1 FROM send WHERE address = ? AND (state = ? OR receipt > 0)")?
        .exists((address, SendState::Sent as i32))
}

fn select(
    conn: &Connection,
    condition: &str,
    params: impl Params,
) -> rusqlite::Result<Vec<Record>> {
    conn.prepare_cached(&format!("SELECT * FROM send WHERE {condition}"))?
        .query_map(params, Record::from_row)?
        .collect()
}
