//! The one routine that files a message, be it live, from history, sent from here or imported.
//!
//! A message is identified by its chat, its sender and the id that the sender chose. A second copy
//! can only add to the first: fill a placeholder, confirm an import, or report a revoke.

use waxwing_api::{ChangeKind, ChatKind, Delivery, MessageKind};

use crate::content::{kind_of, non_empty};
use crate::lookup::with_wire_id;
use crate::settle::Summarised;
use crate::upkeep::SECRET_LIFE;
use crate::vacancy::Vacancy;
use crate::{ChatRow, Content, Flags, MessageRow, Result, Tx, WireId};

pub struct NewMessage {
    pub chat: ChatRow,
    /// [`ChatRow::ME`] for the owner, [`ChatRow::NOBODY`] for a notice.
    pub sender: ChatRow,
    pub wire_id: WireId,
    pub time: i64,
    pub origin: Origin,
    pub content: Content,
    /// Any of `STARRED`, `EDITED`, `MADE_UP_ID` and `SIDE_UNKNOWN`.
    pub flags: Flags,
    pub delivery: Delivery,
    /// When its timer erases it.
    pub expires: Option<i64>,
}

impl NewMessage {
    pub fn new(
        chat: ChatRow,
        sender: ChatRow,
        wire_id: WireId,
        time: i64,
        origin: Origin,
        content: Content,
    ) -> Self {
        let (flags, delivery) = (Flags::default(), Delivery::Unspecified);
        Self { chat, sender, wire_id, time, origin, content, flags, delivery, expires: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It has just arrived: it counts as unread, and watchers are told.
    Live,
    /// This device is about to send it. Watchers are told once that is confirmed.
    Sending,
    History,
    /// It comes from the import with this id.
    Import(i64),
}

impl Origin {
    pub(crate) fn import(self) -> Option<i64> {
        match self {
            Self::Import(import) => Some(import),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filed {
    Added(MessageRow),
    /// The archive had it already, perhaps only as a tombstone.
    Known(MessageRow),
    /// Its chat is ignored, or was erased after it was sent.
    Ignored,
}

impl Filed {
    pub fn row(self) -> Option<MessageRow> {
        match self {
            Self::Added(row) | Self::Known(row) => Some(row),
            Self::Ignored => None,
        }
    }
}

/// A message row, as far as the rules for changing it need it.
pub(crate) struct Stored {
    pub row: MessageRow,
    pub chat: ChatRow,
    pub sender: ChatRow,
    pub wire_id: WireId,
    pub kind: MessageKind,
    pub flags: Flags,
    pub import: Option<i64>,
}

/// How much a copy of this kind tells. A better copy replaces a worse one.
pub(crate) fn worth(kind: MessageKind) -> u8 {
    match kind {
        MessageKind::Undecrypted => 0,
        MessageKind::Unsupported => 1,
        MessageKind::ViewOnce => 3,
        MessageKind::Revoked => 4,
        _ => 2,
    }
}

impl Tx<'_> {
    pub fn file(&mut self, message: &NewMessage) -> Result<Filed> {
        let facts = self.facts(message.chat)?;
        let erased = message.origin == Origin::History && message.time <= facts.erased_to;
        let ignored_status = facts.kind == ChatKind::Status && self.facts(message.sender)?.ignored;
        if facts.ignored || erased || ignored_status {
            return Ok(Filed::Ignored);
        }
        let vacancy = self.vacancy(&message.wire_id, message.time)?;
        if message.flags.has(Flags::MADE_UP_ID) {
            return self.file_loose(message, &vacancy);
        }
        if !facts.has_keyed {
            self.update_chat(message.chat, "has_keyed = ?2", true)?;
        }
        // The phone's call log reaches further back than its messages, and says nothing of them.
        let is_synced =
            message.origin.import().is_none() && message.content.kind != MessageKind::Call;
        if is_synced && facts.synced_from.is_none_or(|from| message.time < from) {
            self.update_chat(message.chat, "synced_from = ?2", message.time)?;
        }

        let known = if vacancy.is_contested { self.earlier_copy(message)? } else { None };
        let (row, is_news) = match known {
            Some(row) => (row, self.improve(row, message)?),
            None => (self.insert(message, &vacancy)?, true),
        };
        self.keep_secret(row, message, known.is_some())?;
        let paired = is_news && facts.has_loose && self.absorb_loose_copy(row)?;
        if is_news && message.origin == Origin::Live {
            self.log(ChangeKind::Message, row, None)?;
            if !matches!(message.content.kind, MessageKind::System | MessageKind::Call) {
                if message.sender == ChatRow::ME {
                    self.mark_read(message.chat, row)?;
                } else {
                    self.unarchive_if_phone_does(message.chat)?;
                }
            }
        }
        if vacancy.is_awaited {
            self.release_held_for(&message.wire_id)?;
        }
        Ok(if known.is_some() || paired { Filed::Known(row) } else { Filed::Added(row) })
    }

    /// Some sources give a message's real id without saying who wrote it. Such a copy is the same
    /// message as anyone's with that id, and learns its sender from it.
    fn earlier_copy(&mut self, message: &NewMessage) -> Result<Option<MessageRow>> {
        let copies = with_wire_id(self.db, message.chat, &message.wire_id)?;
        if let Some(&(row, _)) = copies.iter().find(|&&(_, sender)| sender == message.sender) {
            return Ok(Some(row));
        }
        for (row, sender) in copies {
            if message.origin.import().is_some() && self.is_unidentified(message.sender)? {
                return Ok(Some(row));
            }
            if self.is_unidentified(sender)? && self.stored(row)?.import.is_some() {
                return self.set_sender(row, message.sender).map(|()| Some(row));
            }
        }
        Ok(None)
    }

    /// Whether `person` is nobody, or someone whom an import knows only by name.
    pub(crate) fn is_unidentified(&mut self, person: ChatRow) -> Result<bool> {
        Ok(person == ChatRow::NOBODY || person != ChatRow::ME && self.facts(person)?.is_made_up())
    }

    /// Corrects who wrote an imported message.
    pub fn set_sender(&mut self, row: MessageRow, sender: ChatRow) -> Result<()> {
        self.unsettle(row)?;
        self.run(
            "UPDATE message SET sender = ?2, flags = flags & ~?3 WHERE id = ?1",
            (row, sender, Flags::SIDE_UNKNOWN),
        )
        .map(drop)
    }

    pub(crate) fn insert(&mut self, message: &NewMessage, vacancy: &Vacancy) -> Result<MessageRow> {
        let NewMessage { chat, sender, wire_id, content, .. } = message;
        let facts = self.facts(*chat)?;
        // The owner's address is left out, as it is not known before the first link.
        let author = if *sender == ChatRow::ME { None } else { Some(self.facts(*sender)?) };
        let code = self.free_code(
            vacancy,
            wire_id,
            &facts.address,
            author.as_ref().map_or("", |author| &author.address),
        )?;
        let cleared = match message.origin {
            Origin::History => message.time <= facts.cleared_to,
            Origin::Live => message.time < facts.cleared_to,
            Origin::Sending | Origin::Import(_) => false,
        };
        let flags = self.flags_of(message)?
            | Flags::HIDDEN.when(cleared && !message.flags.has(Flags::STARRED));
        let row = self.free_row(vacancy, wire_id)?;
        let (text, extra) = (non_empty(&content.text), content.extra());
        let summarised =
            Summarised { code, chat: *chat, sender: *sender, kind: content.kind, flags };
        self.unsettle_new(row, summarised, [text, extra.as_deref()])?;
        self.repeated(
            "INSERT OR FAIL INTO message VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
        )?
        .execute((
            row,
            code,
            chat,
            sender,
            wire_id,
            content.kind as i32,
            flags,
            message.delivery as i32,
            message.origin.import(),
            text,
            extra,
        ))?;
        self.write_content(*chat, row, content)?;
        self.set_expiry(row, message)?;
        if content.kind == MessageKind::Revoked {
            self.erase_traces(*chat, *sender, wire_id)?;
        }
        Ok(row)
    }

    fn flags_of(&mut self, message: &NewMessage) -> Result<Flags> {
        let unread = message.origin == Origin::Live
            && message.sender != ChatRow::ME
            && !matches!(
                message.content.kind,
                MessageKind::System | MessageKind::Revoked | MessageKind::Call
            )
            && self.facts(message.chat)?.kind != ChatKind::Status;
        Ok(message.flags
            | Flags::CAME_UNREAD.when(unread)
            | Flags::FORWARDED.when(message.content.forwarded))
    }

    /// Adds to `row` what another copy of it knows. Returns whether its content was replaced.
    fn improve(&mut self, row: MessageRow, copy: &NewMessage) -> Result<bool> {
        let stored = self.stored(row)?;
        let confirmed = stored.import.is_some() && copy.origin.import().is_none();
        let replaces = match (stored.kind, copy.content.kind) {
            (MessageKind::Revoked, _) => false,
            (_, MessageKind::Revoked) => {
                return self.erase_content(&stored, MessageKind::Revoked).map(|()| false);
            }
            (_, MessageKind::ViewOnce) if stored.kind != MessageKind::ViewOnce => {
                return self.erase_content(&stored, MessageKind::ViewOnce).map(|()| true);
            }
            (old, new) => worth(new) > worth(old) || (confirmed && worth(new) == worth(old)),
        };
        if replaces {
            self.unsettle(row)?;
            self.run("DELETE FROM raw WHERE message = ?1", [row])?;
            self.run(
                "UPDATE message SET kind = ?2, text = iif(flags & ?5, text, ?3), extra = ?4 WHERE id = ?1",
                (row, copy.content.kind as i32, non_empty(&copy.content.text), copy.content.extra(), Flags::EDITED),
            )?;
            self.write_content(copy.chat, row, &copy.content)?;
            self.add_transcript_to_extra(row)?;
        }
        if stored.kind != MessageKind::Revoked {
            self.set_expiry(row, copy)?;
            // A copy that did not replace the text does not make it an edited one.
            let gained =
                self.flags_of(copy)?.0 & !stored.flags.0 & !Flags::EDITED.when(!replaces).0;
            if gained != 0 {
                self.set_flag(row, Flags(gained), true)?;
            }
        }
        if confirmed {
            self.run("UPDATE message SET import = NULL WHERE id = ?1", [row])?;
        }
        self.run(
            "UPDATE message SET state = ?2 WHERE id = ?1 AND state < ?2",
            (row, copy.delivery as i32),
        )?;
        Ok(replaces)
    }

    fn set_expiry(&self, row: MessageRow, message: &NewMessage) -> Result<()> {
        if let Some(due) = message.expires {
            self.run("INSERT OR IGNORE INTO expiry (message, due) VALUES (?1, ?2)", (row, due))?;
        }
        Ok(())
    }

    fn keep_secret(&mut self, row: MessageRow, message: &NewMessage, is_copy: bool) -> Result<()> {
        let Some(secret) = &message.content.secret else { return Ok(()) };
        // Most of a history is messages whose secrets the next pruning would drop.
        let spent = message.origin == Origin::History
            && message.time < self.now() - SECRET_LIFE
            && !matches!(message.content.kind, MessageKind::Poll | MessageKind::Event)
            && !self.facts(message.chat)?.announce;
        let is_erased = is_copy && self.kind(row)? == MessageKind::Revoked;
        if !spent && !is_erased {
            self.repeated("INSERT OR IGNORE INTO secret VALUES (?1, ?2)")?
                .execute((row, secret))?;
        }
        Ok(())
    }

    pub(crate) fn stored(&self, row: MessageRow) -> Result<Stored> {
        let (chat, sender, wire_id, kind, flags, import) = self
            .row(
                "SELECT chat, sender, wire_id, kind, flags, import FROM message WHERE id = ?1",
                [row],
            )?
            .ok_or(rusqlite::Error::QueryReturnedNoRows)?;
        Ok(Stored { row, chat, sender, wire_id, kind: kind_of(kind), flags, import })
    }
}
