//! Stores the record of a send so that an erasure finds all that it holds.

use waxwing_api::MessageKind;
use waxwing_archive::{WireId, forget_prompt};
use waxwing_policy::ledger::Record;

use crate::Result;
use crate::error::ensure;
use crate::view::View;

impl View<'_> {
    /// Stores `record`, and drops its prompt if it waits no more.
    pub fn save(&self, record: &Record) -> Result<()> {
        record.save(self.db)?;
        if record.waiting.is_none() {
            forget_prompt(self.db, &record.id)?;
        }
        Ok(())
    }

    /// Ties a saved send to the message with the id `about`, whose erasure then reaches it. It fails
    /// if that has been erased already.
    pub fn tie(&self, record: &Record, about: Option<&str>) -> Result<()> {
        let Some(about) = about else { return Ok(()) };
        let found = self.reader().locate(about)?;
        let (id, author, kind): (WireId, Option<i64>, i32) = self.db.query_row(
            "SELECT wire_id, nullif(sender, 0), kind FROM message WHERE id = ?",
            [found.row],
            |row| row.try_into(),
        )?;
        let tie = "UPDATE send SET (about, about_author) = (?, ?) WHERE id = ?";
        self.db.execute(tie, (id, author, &record.id))?;
        ensure(kind != MessageKind::Revoked as i32, "that message was deleted")
    }
}
