//! Takes content out of the archive: for good, or only from view.

use waxwing_api::MessageKind;

use crate::filing::Stored;
use crate::{Action, ChatRow, Flags, MessageCode, MessageRow, Result, Setting, Tx, WireId};

/// The side tables that hold, or tell of, what a message said.
const CONTENT_TABLES: [&str; 11] = [
    "detail", "media", "page", "quote", "mention", "version", "reaction", "vote", "secret", "raw",
    "expiry",
];

impl Tx<'_> {
    /// Leaves a tombstone of `kind`, which keeps a later copy from bringing the content back.
    pub(crate) fn erase_content(&mut self, message: &Stored, kind: MessageKind) -> Result<()> {
        self.unsettle(message.row)?;
        self.doom_file(message.row)?;
        for table in CONTENT_TABLES {
            self.run(&format!("DELETE FROM {table} WHERE message = ?1"), [message.row])?;
        }
        let unread = Flags::CAME_UNREAD.when(kind == MessageKind::Revoked);
        // The tombstone is no longer owed to an import: undoing that must not lift it.
        self.run(
            "UPDATE message SET kind = ?2, text = NULL, extra = NULL, import = NULL, flags = flags & ~?3 WHERE id = ?1",
            (message.row, kind as i32, Flags::EDITED | Flags::FORWARDED | Flags::STARRED | unread),
        )?;
        self.erase_traces(message.chat, message.sender, &message.wire_id)
    }

    /// Erases what other rows repeat of a message, which itself need not be in the archive.
    pub(crate) fn erase_traces(
        &mut self,
        chat: ChatRow,
        author: ChatRow,
        id: &WireId,
    ) -> Result<()> {
        self.erased = true;
        self.run(
            "UPDATE quote SET text = NULL WHERE wire_id = ?1 AND sender = ?2 AND text NOT NULL",
            (id, author),
        )?;
        self.run(
            "DELETE FROM held WHERE wire_id = ?1 AND chat = ?2 AND author = ?3 AND until NOT NULL",
            (id, chat, author),
        )?;
        self.run("DELETE FROM outgoing WHERE about = ?1 AND chat = ?2", (id, chat))?;
        if author == ChatRow::ME {
            self.run("DELETE FROM outgoing WHERE wire_id = ?1", [id])?;
        }
        self.erase_sends_of(author, id)
    }

    /// A reply may have quoted `author` under one address, and the revoke have come under the other.
    pub(crate) fn erase_quotes_of_revoked(&mut self, author: ChatRow) -> Result<()> {
        let copies = "SELECT q.message, q.wire_id, iif(q.elsewhere, NULL, m.chat)
                      FROM quote q CROSS JOIN message m ON m.id = q.message WHERE q.sender = ?1 AND q.text NOT NULL";
        for (reply, id, chat) in
            self.rows::<(MessageRow, WireId, Option<ChatRow>)>(copies, [author])?
        {
            if self.is_revoked(chat, author, &id)? {
                self.run("UPDATE quote SET text = NULL WHERE message = ?1", [reply])?;
                self.erased = true;
            }
        }
        Ok(())
    }

    /// Whether `author`'s message in `chat`, or with `None` in any, is one whose content is not kept.
    pub(crate) fn is_revoked(
        &self,
        chat: Option<ChatRow>,
        author: ChatRow,
        id: &WireId,
    ) -> Result<bool> {
        let codes = MessageCode::of_wire_id(id);
        let found = self.value::<bool>(
            "SELECT 1 FROM message INDEXED BY message_by_code
             WHERE code BETWEEN ?4 AND ?5 AND wire_id = ?1 AND sender = ?2 AND chat = coalesce(?3, chat) AND kind IN (?6, ?7)
             UNION ALL SELECT 1 FROM held WHERE wire_id = ?1 AND author = ?2 AND chat = coalesce(?3, chat) AND action = ?8",
            (
                id,
                author,
                chat,
                codes.start(),
                codes.end(),
                MessageKind::Revoked as i32,
                MessageKind::ViewOnce as i32,
                Action::Revoke,
            ),
        )?;
        Ok(found.is_some())
    }

    pub(crate) fn revoke_is_held(
        &self,
        chat: ChatRow,
        author: ChatRow,
        id: &WireId,
    ) -> Result<bool> {
        let held =
            "SELECT 1 FROM held WHERE wire_id = ?1 AND chat = ?2 AND author = ?3 AND action = ?4";
        Ok(self.value::<bool>(held, (id, chat, author, Action::Revoke))?.is_some())
    }

    /// Removes a message and leaves nothing, so that another copy would be filed anew.
    pub(crate) fn delete(&mut self, row: MessageRow) -> Result<()> {
        self.unsettle(row)?;
        self.doom_file(row)?;
        self.erased = true;
        self.run("DELETE FROM message WHERE id = ?1", [row]).map(drop)
    }

    /// Removes every message of `chat` for good, with its index entries and media, and returns how
    /// many were visible. A history sync does not bring them back. An import by the owner does,
    /// except those that were revoked or had expired, of which the ids are kept.
    pub fn erase_chat(&mut self, chat: ChatRow) -> Result<u64> {
        self.settle()?;
        let visible = self.value("SELECT messages FROM chat WHERE id = ?1", [chat])?;
        self.run("DELETE FROM held WHERE chat = ?1 AND action != ?2", (chat, Action::Revoke))?;
        self.run(
            "INSERT INTO held SELECT NULL, chat, sender, wire_id, sender, 0, 0, NULL, ?2 FROM message
             WHERE chat = ?1 AND kind = ?3 AND sender != 0 AND NOT flags & ?4",
            (chat, Action::Revoke, MessageKind::Revoked as i32, Flags::MADE_UP_ID),
        )?;
        let rows = "SELECT id, sender, wire_id FROM message WHERE chat = ?1";
        let mut newest = self.now();
        for (row, sender, id) in self.rows::<(MessageRow, ChatRow, WireId)>(rows, [chat])? {
            self.erase_traces(chat, sender, &id)?;
            self.delete(row)?;
            newest = newest.max(row.time());
        }
        self.settle()?;
        self.erased = true;
        self.erase_sends_to(chat)?;
        self.run("UPDATE quote SET text = NULL WHERE home = ?1 AND text NOT NULL", [chat])?;
        for table in ["change", "outgoing", "speaker", "member", "tag", "chat_label", "refill"] {
            self.run(&format!("DELETE FROM {table} WHERE chat = ?1"), [chat])?;
        }
        // The row stays, as access rules and other chats may refer to it.
        self.update_chat(
            chat,
            "erased_to = ?2, listed = 0, subject = NULL, description = NULL, marked_unread = 0, read_to = 0,
             synced_from = NULL, history_end = 0, has_loose = 0, has_keyed = 0,
             saved_name = iif(address LIKE '%@import' AND NOT EXISTS (SELECT 1 FROM speaker WHERE person = ?1), NULL, saved_name)",
            newest,
        )?;
        Ok(visible.unwrap_or(0))
    }

    /// Removes up to `limit` of the messages that only `import` brought, leaving no tombstones,
    /// and returns how many. Call it until that is less than `limit`.
    pub fn undo_import(&mut self, import: i64, limit: usize) -> Result<usize> {
        // Rows go in id order, and a setting marks how far, so that no call scans them again.
        let undoing = Setting::UndoneImport.get::<i64>(self.db)? == Some(import);
        let after = if undoing { Setting::UndoneTo.get::<i64>(self.db)?.unwrap_or(0) } else { 0 };
        if !undoing {
            self.run("DELETE FROM alias WHERE import = ?1", [import])?;
            // Where it replaced another import's copy, the message is now owed to that one.
            self.run(
                "UPDATE message SET import = (SELECT min(import) FROM alias WHERE message = message.id)
                 WHERE id IN (SELECT message FROM alias WHERE import NOT NULL) AND import = ?1",
                [import],
            )?;
        }
        let rows = self.rows::<(MessageRow,)>(
            "SELECT id FROM message WHERE id > ?1 AND import = ?2 ORDER BY id LIMIT ?3",
            (after, import, limit),
        )?;
        for &(row,) in &rows {
            self.delete(row)?;
        }
        self.erased = true;
        let unfinished = rows.last().filter(|_| rows.len() == limit);
        self.purges_later = unfinished.is_some();
        Setting::UndoneImport.set(self.db, unfinished.map_or(-1, |_| import))?;
        Setting::UndoneTo.set(self.db, unfinished.map_or(0, |(row,)| row.0))?;
        Ok(rows.len())
    }

    /// From now on nothing of `chat` is stored or downloaded, or with `false` it is again. What the
    /// archive holds of it stays until [`Tx::erase_chat`].
    pub fn set_ignored(&mut self, chat: ChatRow, ignored: bool) -> Result<()> {
        self.update_chat(chat, "ignored_at = iif(ignored, ignored_at, ?2)", self.now())?;
        self.update_chat(chat, "ignored = ?2", ignored)
    }

    /// Hides the messages up to `time`, as the owner did on their phone.
    pub(crate) fn clear_chat(
        &mut self,
        chat: ChatRow,
        time: i64,
        keep_starred: bool,
    ) -> Result<()> {
        self.update_chat(chat, "cleared_to = max(cleared_to, ?2)", time)?;
        // What only an import has is not on the phone, so the phone does not clear it.
        for (row,) in self.rows::<(MessageRow,)>(
            "SELECT id FROM message WHERE chat = ?1 AND id <= ?2 AND (NOT hidden OR flags & ?4)
                 AND NOT (starred AND ?3) AND import IS NULL",
            (chat, MessageRow::last_at(time), keep_starred, Flags::TIMED_OUT),
        )? {
            self.hide(row)?;
        }
        Ok(())
    }
}
