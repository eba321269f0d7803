//! The look-ups that readers and the writer share.

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, ToSql};

use crate::{ChatRow, Flags, MessageCode, MessageRow, WireId};

/// The person or chat that has this address: a JID without device, by number or LID.
pub fn chat_by_address(db: &Connection, address: &str) -> rusqlite::Result<Option<ChatRow>> {
    db.prepare_cached("SELECT chat FROM address WHERE address = ?1")?
        .query_row([address], |row| row.get(0))
        .optional()
}

/// The message with this public id, or that it became one with. It may be hidden.
pub fn message_by_code(db: &Connection, code: MessageCode) -> rusqlite::Result<Option<MessageRow>> {
    db.prepare_cached("SELECT id FROM message WHERE code = ?1 UNION ALL SELECT message FROM alias WHERE code = ?1")?
        .query_row([code], |row| row.get(0))
        .optional()
}

/// The message that `sender` wrote in `chat` under `id`. It may be hidden.
pub fn message_by_key(
    db: &Connection,
    chat: ChatRow,
    sender: ChatRow,
    id: &WireId,
) -> rusqlite::Result<Option<MessageRow>> {
    Ok(with_wire_id(db, chat, id)?
        .into_iter()
        .find(|&(_, author)| author == sender)
        .map(|(row, _)| row))
}

/// The oldest message in `chat` with this id and its sender, for sources that do not name one.
pub fn message_by_wire_id(
    db: &Connection,
    chat: ChatRow,
    id: &WireId,
) -> rusqlite::Result<Option<(MessageRow, ChatRow)>> {
    Ok(with_wire_id(db, chat, id)?.into_iter().min())
}

/// Every message in `chat` that has `id` as its real id, with its sender.
pub(crate) fn with_wire_id(
    db: &Connection,
    chat: ChatRow,
    id: &WireId,
) -> rusqlite::Result<Vec<(MessageRow, ChatRow)>> {
    let codes = MessageCode::of_wire_id(id);
    db.prepare_cached(
        "SELECT id, sender FROM message INDEXED BY message_by_code
         WHERE code BETWEEN ?1 AND ?2 AND chat = ?3 AND wire_id = ?4 AND NOT flags & ?5",
    )?
    .query_map((codes.start(), codes.end(), chat, id, Flags::MADE_UP_ID), |row| row.try_into())?
    .collect()
}

/// `chat.history_end`: what the phone said about the time before `chat.synced_from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistoryEnd {
    Unknown = 0,
    MoreOnPhone = 1,
    /// The phone has more, and does not give it to linked devices.
    Withheld = 2,
    StartOfChat = 3,
}

/// The rows of the `setting` table. All but `Salt` hold integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// The version of the tokenizer that built the search index.
    Tokenizer,
    /// 1 while the search index still holds the words of messages that were removed in bulk.
    IndexHoldsRemoved,
    /// Present once the search index has had an [`IndexKey`](crate::IndexKey) of a crowded second.
    IndexHasCrowded,
    /// Changes whenever a person or chat comes or goes, changes its kind, address or names, or is
    /// mentioned for the first time.
    NamesVersion,
    /// When the account was last linked. Absent if it never was.
    LinkedAt,
    /// When that link ended. Absent while it lasts.
    UnlinkedAt,
    /// Whatever the server held at this time has been stored.
    SyncedAt,
    /// How far the history sync of this link has got; 100 when it is over.
    HistoryPercent,
    /// 1 if the phone takes a chat out of its archive when someone writes in it.
    UnarchivesChats,
    /// Changes up to this `change.id` were dropped for their age, so an older cursor has a gap.
    ChangesDroppedTo,
    /// The import that is being undone, or -1, and the `message.id` that this has reached.
    UndoneImport,
    UndoneTo,
    /// Random bytes that go into every stored hash of what was sent.
    Salt,
}

impl Setting {
    pub fn get<T: FromSql>(self, db: &Connection) -> rusqlite::Result<Option<T>> {
        db.prepare_cached("SELECT value FROM setting WHERE name = ?1")?
            .query_row([self.name()], |row| row.get(0))
            .optional()
    }

    pub(crate) fn set(self, db: &Connection, value: impl ToSql) -> rusqlite::Result<()> {
        db.prepare_cached("REPLACE INTO setting VALUES (?1, ?2)")?
            .execute((self.name(), value))
            .map(drop)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tokenizer => "tokenizer",
            Self::IndexHoldsRemoved => "index_holds_removed",
            Self::IndexHasCrowded => "index_has_crowded",
            Self::NamesVersion => "names_version",
            Self::LinkedAt => "linked_at",
            Self::UnlinkedAt => "unlinked_at",
            Self::SyncedAt => "synced_at",
            Self::HistoryPercent => "history_percent",
            Self::UnarchivesChats => "unarchives_chats",
            Self::ChangesDroppedTo => "changes_dropped_to",
            Self::UndoneImport => "undone_import",
            Self::UndoneTo => "undone_to",
            Self::Salt => "salt",
        }
    }
}
