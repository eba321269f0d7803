//! Reads the log of changes from a cursor on. A cursor is a time, so it counts nothing hidden.

use std::collections::HashMap;

use waxwing_api::{Change, ChangeKind, WatchRequest};
use waxwing_archive::{MessageCode, MessageRow, Setting};

use crate::place::{Located, bad_cursor};
use crate::selection::Chats;
use crate::{Error, Reader, Result};

const BATCH: usize = 256;

/// Where one stream of changes stands. Each batch is read under the rules of its own moment.
pub struct Watch {
    after: i64,
    /// An address, since the chat's row can change in a merge.
    chat: Option<String>,
    with_status: bool,
}

/// A change to a message that the caller may see.
pub(crate) struct Logged {
    pub id: i64,
    pub kind: ChangeKind,
    pub message: Located,
}

impl Reader<'_> {
    pub fn watch(&self, request: &WatchRequest) -> Result<Watch> {
        let after = match request.after.trim() {
            "" => self.last_change(&Chats::AllBut(Vec::new()))?,
            cursor => cursor.parse().map_err(|_| bad_cursor())?,
        };
        if !request.after.is_empty() && after != 0 && after < self.dropped_to()? {
            return Err(Error::Invalid("changes that old are no longer on record; read since that time, then watch after cursor 0".to_owned()));
        }
        let chat = (!request.chat.is_empty()).then(|| self.chat(&request.chat)).transpose()?;
        Ok(Watch {
            after,
            chat: chat.map(|chat| chat.address.clone()),
            with_status: request.include_status,
        })
    }

    /// The next changes. None means that there are no more until the archive's next commit.
    pub fn changes(&self, watch: &mut Watch) -> Result<Vec<Change>> {
        let chats = match &watch.chat {
            Some(address) => {
                Chats::These(Vec::from_iter(self.entry_at(address)?.map(|chat| chat.row)))
            }
            None => self.visible(watch.with_status)?,
        };
        let mut logged = Vec::new();
        self.each_change(&chats, watch.after, |change| {
            logged.push(change);
            Ok(logged.len() < BATCH)
        })?;
        let mut rows: Vec<MessageRow> = Vec::new();
        for change in &logged {
            if !rows.contains(&change.message.row) {
                rows.push(change.message.row);
            }
        }
        let messages: HashMap<MessageRow, _> =
            rows.iter().copied().zip(self.messages(&rows)?).collect();
        let changes = logged.iter().map_while(|change| {
            let message = Some(messages.get(&change.message.row)?.clone());
            watch.after = change.id;
            Some(Change { cursor: change.id.to_string(), kind: change.kind.into(), message })
        });
        let changes: Vec<Change> = changes.collect();
        if changes.is_empty() {
            // What happened elsewhere need not be passed over again.
            watch.after = watch.after.max(self.last_change(&Chats::AllBut(Vec::new()))?);
        }
        Ok(changes)
    }

    /// Visits the changes in `chats` after the id `after`, in order, while `visit` returns true.
    pub(crate) fn each_change(
        &self,
        chats: &Chats,
        mut after: i64,
        mut visit: impl FnMut(Logged) -> Result<bool>,
    ) -> Result<()> {
        let (among, rows) = chats.sql();
        let sql = format!(
            "SELECT id, kind, message FROM change WHERE chat {among} AND id > ?2 ORDER BY id LIMIT {BATCH}"
        );
        loop {
            let batch =
                self.rows(&sql, (&rows, after), |row| <(i64, i32, MessageCode)>::try_from(row))?;
            for &(id, kind, code) in &batch {
                after = id;
                if let Some(message) =
                    self.located(code..=code)?.pop().filter(|message| !message.hidden)
                    && !visit(Logged {
                        id,
                        kind: ChangeKind::try_from(kind).unwrap_or_default(),
                        message,
                    })?
                {
                    return Ok(());
                }
            }
            if batch.len() < BATCH {
                return Ok(());
            }
        }
    }

    /// The id of the latest change in `chats`, or 0.
    pub(crate) fn last_change(&self, chats: &Chats) -> Result<i64> {
        let (among, rows) = chats.sql();
        let sql = format!("SELECT id FROM change WHERE chat {among} ORDER BY id DESC LIMIT 1");
        Ok(self.rows(&sql, [rows], |row| row.get(0))?.pop().unwrap_or(0))
    }

    pub(crate) fn dropped_to(&self) -> Result<i64> {
        Ok(Setting::ChangesDroppedTo.get(self.db)?.unwrap_or(0))
    }
}
