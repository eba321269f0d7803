//! Joins two rows that are one person, and two rows that are one message.

use waxwing_api::MessageKind;

use crate::filing::worth;
use crate::{ChatRow, Flags, MessageRow, Result, Tx, chat_by_address, message_by_key};

impl Tx<'_> {
    /// Records that the addresses `phone` and `lid` are one person, and joins what each had.
    /// A number that was known with another LID has passed to someone else, and is first taken from them.
    /// A [`ChatRow`] obtained before this call may be gone after it.
    pub fn join(&mut self, phone: &str, lid: &str) -> Result<()> {
        if !phone.ends_with("@s.whatsapp.net") || !lid.ends_with("@lid") {
            return Ok(());
        }
        if let Some(former) = self.other_holder(phone, lid)? {
            self.take_number_from(former, phone)?;
        }
        match (chat_by_address(self.db, phone)?, chat_by_address(self.db, lid)?) {
            (Some(one), Some(other)) if one == other => Ok(()),
            (Some(one), Some(other)) => self.merge(one, other).map(drop),
            (None, Some(known)) => self.add_address(known, phone),
            (_, None) => {
                let known = self.chat(phone)?;
                self.add_address(known, lid)
            }
        }
    }

    /// Makes one row of two, with all that either had, and returns it.
    pub fn merge(&mut self, one: ChatRow, other: ChatRow) -> Result<ChatRow> {
        if one == other {
            return Ok(one);
        }
        self.settle()?;
        // Every message of the row that goes is indexed again, so the busier one stays.
        let weight = |chat: ChatRow| {
            let messages = "SELECT sum(messages) FROM speaker WHERE chat = ?1 OR person = ?1";
            self.value::<i64>(messages, [chat]).map(|messages| (chat == ChatRow::ME, messages))
        };
        let (kept, gone) = if weight(one)? >= weight(other)? { (one, other) } else { (other, one) };

        // Had the two been known as one, nothing would have been stored since either was ignored.
        for (row,) in self.rows::<(MessageRow,)>(
            "SELECT m.id FROM chat c CROSS JOIN message m ON m.chat = iif(c.id = ?1, ?2, ?1) AND m.time > c.ignored_at
             WHERE c.id IN (?1, ?2) AND c.ignored AND m.import IS NULL",
            (kept, gone),
        )? {
            self.delete(row)?;
        }
        self.run("INSERT INTO chat_merge VALUES (?1, ?2)", (kept, gone))?;
        self.run(include_str!("merge_chat.sql"), (kept, gone))?;
        for (table, column) in self.rows::<(String, String)>(
            "SELECT t.name, k.\"from\" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
             WHERE t.type = 'table' AND k.\"table\" = 'chat'",
            [],
        )? {
            self.db.execute(
                &format!("UPDATE OR IGNORE {table} SET {column} = ?1 WHERE {column} = ?2"),
                (kept, gone),
            )?;
            self.db.execute(&format!("DELETE FROM {table} WHERE {column} = ?1"), [gone])?;
        }
        self.forget_chats();
        self.move_messages(kept, gone)?;
        self.erase_quotes_of_revoked(kept)?;
        self.recount_unread(kept);
        self.settle()?;
        self.run("DELETE FROM speaker WHERE chat = ?1 OR person = ?1", [gone])?;
        self.run("DELETE FROM chat WHERE id = ?1", [gone])?;

        self.pair_loose_messages(kept)?;
        self.release_held_in(kept)?;
        Ok(kept)
    }

    fn move_messages(&mut self, kept: ChatRow, gone: ChatRow) -> Result<()> {
        let moved = |chat| if chat == gone { kept } else { chat };
        for (row,) in self.rows::<(MessageRow,)>(
            "SELECT id FROM message WHERE chat = ?1
             UNION SELECT m.id FROM speaker s CROSS JOIN message m ON m.chat = s.chat AND m.sender = ?1 WHERE s.person = ?1",
            [gone],
        )? {
            let message = self.stored(row)?;
            let (chat, sender) = (moved(message.chat), moved(message.sender));
            let twin = message_by_key(self.db, chat, sender, &message.wire_id)?;
            self.unsettle(row)?;
            self.run("UPDATE message SET chat = ?2, sender = ?3 WHERE id = ?1", (row, chat, sender))?;
            if let Some(twin) = twin {
                let rank = |kind, import: Option<i64>| (worth(kind), import.is_none());
                let other = self.stored(twin)?;
                let better = rank(message.kind, message.import) > rank(other.kind, other.import);
                if better { self.absorb(row, twin)? } else { self.absorb(twin, row)? }
            }
        }
        Ok(())
    }

    /// Deletes the message `gone`, after giving `kept` what was added to it and its public id.
    pub(crate) fn absorb(&mut self, kept: MessageRow, gone: MessageRow) -> Result<()> {
        let (stays, goes) = (self.stored(kept)?, self.stored(gone)?);
        self.unsettle(kept)?;
        self.run("UPDATE alias SET message = ?1 WHERE message = ?2", (kept, gone))?;
        self.run(
            "INSERT INTO alias SELECT code, ?1, iif(flags & ?3, wire_id, NULL), iif(flags & ?3, import, NULL)
             FROM message WHERE id = ?2",
            (kept, gone, Flags::MADE_UP_ID),
        )?;
        self.run(
            "UPDATE message SET flags = message.flags | (g.flags & ?3), state = max(message.state, g.state)
             FROM message g WHERE message.id = ?1 AND g.id = ?2",
            (kept, gone, Flags::HIDDEN | Flags::TIMED_OUT | Flags::STARRED | Flags::CAME_UNREAD),
        )?;
        if matches!(stays.kind, MessageKind::Revoked | MessageKind::ViewOnce) {
            self.erase_content(&stays, stays.kind)?;
        } else {
            self.unsettle_both(kept, gone)?;
            self.inherit_additions(kept, gone)?;
            self.add_transcript_to_extra(kept)?;
            if goes.flags.has(Flags::EDITED) && !goes.flags.has(Flags::MADE_UP_ID) {
                self.show_latest_version(kept)?;
            }
        }
        self.delete(gone)
    }

    fn inherit_additions(&self, kept: MessageRow, gone: MessageRow) -> Result<()> {
        for statement in [
            "INSERT INTO reaction SELECT ?1, person, at_ms, emoji FROM reaction WHERE message = ?2
             ON CONFLICT DO UPDATE SET (at_ms, emoji) = (excluded.at_ms, excluded.emoji)
             WHERE (excluded.at_ms, excluded.emoji) > (at_ms, emoji)",
            "INSERT INTO vote SELECT ?1, person, at_ms, choices FROM vote WHERE message = ?2
             ON CONFLICT DO UPDATE SET (at_ms, choices) = (excluded.at_ms, excluded.choices)
             WHERE (excluded.at_ms, excluded.choices) > (at_ms, choices)",
            "UPDATE media SET (state, reason, file, transcript, awaits_text, unread_reason)
                 = (g.state, NULL, g.file, g.transcript, g.awaits_text, g.unread_reason)
             FROM media g WHERE media.message = ?1 AND g.message = ?2 AND media.file IS NULL AND g.file NOT NULL",
        ] {
            self.run(statement, (kept, gone))?;
        }
        for table in ["version", "page", "mention", "receipt", "secret", "expiry"] {
            self.run(
                &format!("UPDATE OR IGNORE {table} SET message = ?1 WHERE message = ?2"),
                (kept, gone),
            )?;
        }
        Ok(())
    }
}
