//! Keeps the search index and the chats' summaries in step with the message rows.
//!
//! Code that is about to change or delete a row calls [`Tx::unsettle`], which takes the row out of
//! both. [`Tx::settle`] then puts in whatever those rows have become, in key order, because FTS5
//! starts a new segment each time that a key is lower than the one before.

use std::collections::BTreeMap;
use std::mem;

use foldhash::HashMap;
use rusqlite::{OptionalExtension, Row};
use waxwing_api::MessageKind;

use crate::content::{has_file, kind_of};
use crate::index::{append_stored_terms, append_terms};
use crate::people::SeenName;
use crate::{ChatRow, Flags, IndexKey, MessageCode, MessageRow, Result, Tx};

/// How many rows may wait to be settled, which bounds a large transaction's memory.
const BATCH: usize = 25_000;

const SELECT: &str = "SELECT chat, sender, text, extra, kind, id, flags, code FROM message WHERE id = ?1 AND NOT hidden";

#[derive(Default)]
pub(crate) struct Unsettled {
    /// A row that has not changed since it was inserted need not be read back.
    rows: BTreeMap<IndexKey, Option<Unchanged>>,
    /// Where terms are written before they are kept at their exact size.
    scratch: String,
    /// The terms under which rows are still indexed.
    old_terms: BTreeMap<IndexKey, String>,
    chats: HashMap<ChatRow, Difference>,
    pub names: HashMap<ChatRow, SeenName>,
}

struct Unchanged {
    message: Summarised,
    terms: Box<str>,
}

/// What the summaries and the log of changes need of a message that is not hidden.
#[derive(Clone, Copy)]
pub(crate) struct Summarised {
    pub code: MessageCode,
    pub chat: ChatRow,
    pub sender: ChatRow,
    pub kind: MessageKind,
    pub flags: Flags,
}

impl Summarised {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            chat: row.get(0)?,
            sender: row.get(1)?,
            kind: kind_of(row.get(4)?),
            flags: row.get(6)?,
            code: row.get(7)?,
        })
    }
}

/// What the unsettled rows add to a chat's summary.
#[derive(Default)]
struct Difference {
    media: i64,
    undecrypted: i64,
    speakers: HashMap<ChatRow, i64>,
    /// Rows that count as unread if they lie after the read mark, with 1 to add or -1 to take away.
    unread: Vec<(MessageRow, i64)>,
    read_mark_moved: bool,
    first: Option<MessageRow>,
    last: Option<MessageRow>,
    last_own: Option<MessageRow>,
}

impl Tx<'_> {
    pub(crate) fn unsettle(&mut self, row: MessageRow) -> Result<()> {
        self.make_room()?;
        self.withdraw(row)
    }

    /// For a change to two rows at once, such as giving one the other's id or side rows.
    pub(crate) fn unsettle_both(&mut self, one: MessageRow, other: MessageRow) -> Result<()> {
        self.unsettle(one)?;
        self.withdraw(other)
    }

    fn withdraw(&mut self, row: MessageRow) -> Result<()> {
        let (key, mut terms) = (IndexKey::of(row), String::new());
        if self.unsettled.rows.insert(key, None).is_none()
            && let Some(message) = self.read_back(row, &mut terms)?
        {
            self.count(row, message, -1);
            if self.run("DELETE FROM unindexed WHERE message = ?1", [row])? == 0 {
                self.unsettled.old_terms.insert(key, terms);
            }
        }
        Ok(())
    }

    /// Announces a row that is about to be inserted, with its `text` and `extra`.
    pub(crate) fn unsettle_new(
        &mut self,
        row: MessageRow,
        message: Summarised,
        words: [Option<&str>; 2],
    ) -> Result<()> {
        self.make_room()?;
        let Unsettled { rows, scratch, .. } = &mut self.unsettled;
        let unchanged = (!message.flags.has(Flags::HIDDEN)).then(|| {
            scratch.clear();
            append_terms(message.chat, message.sender, words, scratch);
            Unchanged { message, terms: scratch.as_str().into() }
        });
        rows.insert(IndexKey::of(row), unchanged);
        Ok(())
    }

    /// `None` for a row that is gone or hidden.
    pub(crate) fn summarised(&self, row: MessageRow) -> Result<Option<Summarised>> {
        Ok(match self.unsettled.rows.get(&IndexKey::of(row)) {
            Some(Some(unchanged)) => Some(unchanged.message),
            _ => {
                self.db.prepare_cached(SELECT)?.query_one([row], Summarised::from_row).optional()?
            }
        })
    }

    /// As [`Self::summarised`], and appends the row's terms.
    fn read_back(&self, row: MessageRow, terms: &mut String) -> Result<Option<Summarised>> {
        let found = self.db.prepare_cached(SELECT)?.query_row([row], |found| {
            append_stored_terms(self.db, found, terms)?;
            Summarised::from_row(found)
        });
        Ok(found.optional()?)
    }

    fn make_room(&mut self) -> Result<()> {
        if self.unsettled.rows.len() >= BATCH { self.settle() } else { Ok(()) }
    }

    /// Marks everything in `chat` up to `row` as read.
    pub fn mark_read(&mut self, chat: ChatRow, row: MessageRow) -> Result<()> {
        self.run(
            "UPDATE chat SET read_to = max(read_to, ?2), marked_unread = 0 WHERE id = ?1",
            (chat, row),
        )?;
        self.recount_unread(chat);
        Ok(())
    }

    pub(crate) fn recount_unread(&mut self, chat: ChatRow) {
        self.unsettled.chats.entry(chat).or_default().read_mark_moved = true;
    }

    /// Brings the search index and the summaries up to date, for SQL that reads them before the commit.
    pub fn settle(&mut self) -> Result<()> {
        for (person, seen) in mem::take(&mut self.unsettled.names) {
            self.settle_name(person, &seen)?;
        }
        let old_terms = mem::take(&mut self.unsettled.old_terms);
        self.unindex(old_terms)?;
        let rows = mem::take(&mut self.unsettled.rows);
        let bytes =
            rows.values().map(|row| row.as_ref().map(|it| it.terms.len())).sum::<Option<_>>();
        let waits = bytes.map_or(Ok(false), |bytes| self.may_wait(rows.len(), bytes))?;
        let mut read_terms = String::new();
        for (&key, unchanged) in &rows {
            read_terms.clear();
            let (message, terms) = match unchanged {
                Some(Unchanged { message, terms }) => (Some(*message), &**terms),
                None => (self.read_back(key.row(), &mut read_terms)?, &*read_terms),
            };
            if let Some(message) = message {
                self.count(key.row(), message, 1);
                if waits {
                    self.run("INSERT OR FAIL INTO unindexed VALUES (?1)", [key.row()])?;
                } else {
                    self.index(key, terms)?;
                }
            }
        }
        for (chat, difference) in mem::take(&mut self.unsettled.chats) {
            self.summarise(chat, &difference, &rows)?;
        }
        Ok(())
    }

    /// Adds `row` to its chat's difference, or with a `sign` of -1 takes it away.
    fn count(&mut self, row: MessageRow, message: Summarised, sign: i64) {
        let Summarised { chat, sender, kind, flags, .. } = message;
        let difference = self.unsettled.chats.entry(chat).or_default();
        *difference.speakers.entry(sender).or_default() += sign;
        difference.media += sign * i64::from(has_file(kind));
        difference.undecrypted += sign * i64::from(kind == MessageKind::Undecrypted);
        if flags.has(Flags::CAME_UNREAD) {
            difference.unread.push((row, sign));
        }
        if sign > 0 {
            difference.first = Some(difference.first.map_or(row, |first| first.min(row)));
            difference.last = difference.last.max(Some(row));
            if sender == ChatRow::ME && kind != MessageKind::System {
                difference.last_own = difference.last_own.max(Some(row));
            }
        }
    }

    fn summarise(
        &self,
        chat: ChatRow,
        difference: &Difference,
        touched: &BTreeMap<IndexKey, Option<Unchanged>>,
    ) -> Result<()> {
        type Ends = (Option<MessageRow>, Option<MessageRow>, Option<MessageRow>, MessageRow, i64);
        let Some((first, last, last_own, read_to, unread)) = self.row::<Ends>(
            "SELECT first_message, last_message, last_own, read_to, unread FROM chat WHERE id = ?1",
            [chat],
        )?
        else {
            return Ok(());
        };
        // An end that was touched may be gone, and is looked for again.
        let confirm = |end: Option<MessageRow>, search: &str| match end {
            Some(row) if touched.contains_key(&IndexKey::of(row)) => self.value(search, [chat]),
            _ => Ok(end),
        };
        let first = confirm(
            first,
            "SELECT id FROM message WHERE chat = ?1 AND NOT hidden ORDER BY id LIMIT 1",
        )?;
        let first = first.into_iter().chain(difference.first).min();
        let last = confirm(
            last,
            "SELECT id FROM message WHERE chat = ?1 AND NOT hidden ORDER BY id DESC LIMIT 1",
        )?;
        let last_own = confirm(
            last_own,
            "SELECT id FROM message WHERE chat = ?1 AND from_me AND NOT notice AND NOT hidden ORDER BY id DESC LIMIT 1",
        )?
        .max(difference.last_own);
        let waiting_since: Option<MessageRow> = self.value(
            "SELECT id FROM message WHERE chat = ?1 AND id >= ?2 AND NOT from_me AND NOT notice AND NOT hidden
                 AND kind NOT IN (?3, ?4) ORDER BY id LIMIT 1",
            (chat, last_own.or(first), MessageKind::Call as i32, MessageKind::Revoked as i32),
        )?;
        let unread = if difference.read_mark_moved {
            let count = "SELECT count(*) FROM message WHERE chat = ?1 AND id > ?2 AND flags & ?3 AND NOT hidden";
            self.value(count, (chat, read_to, Flags::CAME_UNREAD))?.unwrap_or(0)
        } else {
            unread
                + difference
                    .unread
                    .iter()
                    .filter(|(row, _)| *row > read_to)
                    .map(|(_, sign)| sign)
                    .sum::<i64>()
        };
        self.run(
            "UPDATE chat SET messages = messages + ?2, media = media + ?3, undecrypted = undecrypted + ?4, unread = ?5,
                 first_message = ?6, last_message = ?7, last_own = ?8, waiting_since = ?9, listed = listed OR ?7 NOT NULL
             WHERE id = ?1",
            (
                chat,
                difference.speakers.values().sum::<i64>(),
                difference.media,
                difference.undecrypted,
                unread,
                first,
                last.max(difference.last),
                last_own,
                waiting_since,
            ),
        )?;
        for (person, messages) in &difference.speakers {
            self.run(
                "INSERT INTO speaker VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET messages = messages + ?3",
                (chat, person, messages),
            )?;
        }
        Ok(())
    }
}
