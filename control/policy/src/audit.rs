//! The log of every attempt and change of policy. It holds no bodies, and loses nothing but
//! the salted hash of a message that is erased.

use rusqlite::Connection;
use waxwing_api::{AuditEntry, ListAuditReply, ListAuditRequest};

use crate::Caller;
use crate::usage::Digest;

const DEFAULT_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 10_000;

#[derive(Default)]
pub struct Entry<'a> {
    /// `None` is the service itself.
    pub caller: Option<&'a Caller>,
    pub action: &'a str,
    pub address: &'a str,
    pub outcome: &'a str,
    pub detail: &'a str,
    pub content: Option<Digest>,
    pub send: &'a str,
}

impl Entry<'_> {
    pub fn record(&self, conn: &Connection) -> rusqlite::Result<()> {
        let caller = self.caller.map_or("service".to_owned(), Caller::to_string);
        conn.execute(
            "INSERT INTO audit (time, caller, action, address, outcome, detail, content, send)
             VALUES (unixepoch(), ?, ?, ?, ?, ?, ?, ?)",
            (caller, self.action, self.address, self.outcome, self.detail, self.content, self.send),
        )
        .map(drop)
    }
}

pub fn list(conn: &Connection, request: &ListAuditRequest) -> rusqlite::Result<ListAuditReply> {
    let limit = if request.limit == 0 { DEFAULT_PAGE } else { request.limit.min(LARGEST_PAGE) };
    let before =
        i64::try_from(request.before).ok().filter(|before| *before > 0).unwrap_or(i64::MAX);
    let mut select = conn.prepare_cached(
        "SELECT id, time, caller, action, address, outcome, detail, lower(hex(nullif(content, zeroblob(32)))), send
         FROM (SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?) ORDER BY id",
    )?;
    let entries = select.query_map((before, limit), |row| {
        Ok(AuditEntry {
            sequence: row.get(0)?,
            time: Some(waxwing_api::time::from_seconds(row.get(1)?)),
            caller: row.get(2)?,
            action: row.get(3)?,
            chat: row.get(4)?,
            outcome: row.get(5)?,
            detail: row.get(6)?,
            content_sha256: row.get(7)?,
            send: row.get(8)?,
        })
    })?;
    Ok(ListAuditReply { entries: entries.collect::<Result<_, _>>()? })
}
