//! Disappearing messages: hidden by this machine's clock, and erased by the server's.
//!
//! The clock may be wrong, and a "keep in chat" may still wait on the server. Hiding can be undone.

use rusqlite::Connection;
use waxwing_api::MessageKind;

use crate::{Flags, MediaState, MessageRow, Result, Setting, Tx};

/// When the first timer ran out of those whose messages are hidden and not yet erased.
pub fn next_erasure(db: &Connection) -> rusqlite::Result<Option<i64>> {
    first_due(db, true)
}

/// When the next timer runs out.
pub(crate) fn next_hiding(db: &Connection) -> rusqlite::Result<Option<i64>> {
    first_due(db, false)
}

fn first_due(db: &Connection, passed: bool) -> rusqlite::Result<Option<i64>> {
    db.prepare_cached("SELECT min(due) FROM expiry WHERE NOT kept AND passed = ?1")?
        .query_row([passed], |row| row.get(0))
}

/// The time before which nothing can come from the server any more.
fn certain_until(db: &Connection, now: i64) -> rusqlite::Result<i64> {
    let is_linked = Setting::LinkedAt.get::<i64>(db)?.is_some()
        && Setting::UnlinkedAt.get::<i64>(db)?.is_none();
    Ok(if is_linked { Setting::SyncedAt.get(db)?.unwrap_or(0) } else { now })
}

/// Whether [`Tx::expire`] would change anything.
pub(crate) fn has_work(db: &Connection, now: i64) -> rusqlite::Result<bool> {
    db.prepare_cached(
        "SELECT 1 FROM expiry WHERE NOT kept AND passed = 0 AND due <= max(?1, ?2)
         UNION ALL SELECT 1 FROM expiry WHERE NOT kept AND passed = 1 AND due <= ?2
         UNION ALL SELECT 1 FROM expiry WHERE NOT kept AND passed = 1 AND due > ?1",
    )?
    .exists((now, certain_until(db, now)?))
}

impl Tx<'_> {
    /// Erases, hides or shows again each message as its timer says, and returns when the next runs out.
    pub fn expire(&mut self) -> Result<Option<i64>> {
        let now = self.now();
        for (row,) in self.rows::<(MessageRow,)>(
            "SELECT message FROM expiry WHERE NOT kept AND passed IN (0, 1) AND due <= ?1",
            [certain_until(self, now)?],
        )? {
            let message = self.stored(row)?;
            self.erase_content(&message, MessageKind::Revoked)?;
            self.hide(row)?;
        }
        for (row,) in self.rows::<(MessageRow,)>(
            "UPDATE expiry SET passed = 1 WHERE NOT kept AND passed = 0 AND due <= ?1 RETURNING message",
            [now],
        )? {
            if !self.stored(row)?.flags.has(Flags::HIDDEN) {
                self.set_flag(row, Flags::HIDDEN | Flags::TIMED_OUT, true)?;
            }
        }
        for (row,) in self.rows::<(MessageRow,)>(
            "SELECT message FROM expiry WHERE NOT kept AND passed = 1 AND due > ?1",
            [now],
        )? {
            self.undo_time_out(row)?;
        }
        Ok(next_hiding(self)?)
    }

    /// Shows a message again, if its timer was all that hid it.
    pub(crate) fn undo_time_out(&mut self, row: MessageRow) -> Result<()> {
        self.run("UPDATE expiry SET passed = 0 WHERE message = ?1", [row])?;
        if self.stored(row)?.flags.has(Flags::TIMED_OUT) {
            self.set_flag(row, Flags::HIDDEN | Flags::TIMED_OUT, false)?;
            // The downloader passes over what is hidden.
            self.run(
                "UPDATE media SET state = ?2 WHERE message = ?1 AND state = ?3 AND direct_path NOT NULL",
                (row, MediaState::New as i32, MediaState::Absent as i32),
            )?;
        }
        Ok(())
    }

    /// Hides a message for good.
    pub(crate) fn hide(&mut self, row: MessageRow) -> Result<()> {
        self.set_flag(row, Flags::HIDDEN, true)?;
        self.set_flag(row, Flags::TIMED_OUT, false)
    }
}
