//! Whether a source is of a chat that the archive has. A name never shows that; shared messages do.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use rusqlite::Connection;
use waxwing_api::MessageKind;
use waxwing_archive::{ChatRow, MessageRow, chat_by_address};

use crate::error::Result;
use crate::known::{Known, Probe, SLACK, TELLING_BYTES, WIDEST};
use crate::record::made_up_address;

/// How many messages from the start of a source or a chat are compared.
pub(crate) const OPENING: usize = 20;
/// One telling text may have gone to several people at once.
const ENOUGH_TELLING: usize = 2;
const ENOUGH_SHORT: usize = 3;
const QUARTER: i64 = 15 * 60;

/// What a chat export offers for comparison.
pub(crate) struct Sample<'a> {
    /// Telling texts from both of its ends.
    pub probes: &'a [Probe<'a>],
    /// Its first messages, however short.
    pub opening: &'a [Probe<'a>],
    /// The [`fingerprint`] of each of its telling texts.
    pub texts: &'a HashSet<u64>,
    /// How many messages and notices it has.
    pub entries: usize,
}

pub(crate) fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// The messages that a source and a chat have in common.
#[derive(Clone, Copy, Default)]
struct Shared {
    count: usize,
    /// One is not the owner's, who may have written the same to several people.
    has_theirs: bool,
}

/// Whether the message `m` is from the other side of its chat.
const IS_THEIRS: &str =
    "m.sender = m.chat OR m.sender > 1 AND (SELECT kind FROM chat WHERE id = m.chat) != 1";

impl Shared {
    fn add(&mut self, is_theirs: bool) {
        self.count += 1;
        self.has_theirs |= is_theirs;
    }

    /// Of `offered` messages, `enough` will do, or all if they are fewer. The owner's alone must be most.
    fn is_enough(self, offered: usize, enough: usize) -> bool {
        let least =
            if self.has_theirs { enough.min(offered) } else { ENOUGH_SHORT.max(offered / 2 + 1) };
        self.count >= least
    }
}

/// Those of `probes` that are in `chat` at their time, or with `any_zone` at that time in some zone.
fn found(db: &Connection, chat: ChatRow, probes: &[Probe], any_zone: bool) -> Result<Shared> {
    let mut select = db.prepare_cached(&format!(
        "SELECT id, {IS_THEIRS} FROM message m
         WHERE chat = ?1 AND id BETWEEN ?2 AND ?3 AND coalesce(text, '') = ?4 AND NOT notice",
    ))?;
    let width = if any_zone { WIDEST } else { 0 };
    let (mut rows, mut shared) = (HashSet::new(), Shared::default());
    for Probe { seconds, text, .. } in probes {
        let first = MessageRow::first_at(seconds - width - SLACK.1);
        let last = MessageRow::last_at(seconds + width + SLACK.1);
        for row in select.query_map((chat, first, last, text), |row| row.try_into())? {
            let (row, is_theirs): (MessageRow, bool) = row?;
            if (seconds - row.time() + SLACK.1).rem_euclid(QUARTER) <= 2 * SLACK.1
                && rows.insert(row)
            {
                shared.add(is_theirs);
                break;
            }
        }
    }
    Ok(shared)
}

impl Known<'_> {
    /// Whether the chat at `address` holds enough of the source's messages to be the same.
    pub fn shares_messages(&self, address: &str, sample: &Sample) -> Result<bool> {
        self.archive.read(|db| match chat_by_address(db, address)? {
            Some(chat) => shares_messages(db, chat, sample),
            None => Ok(false),
        })
    }

    /// Where to keep a chat that is known only as `name`: with an earlier import of that name that
    /// shares its messages, and otherwise apart from them all.
    pub fn address_for_name(&self, name: &str, sample: &Sample) -> Result<String> {
        self.archive.read(|db| {
            let mut has_messages = db.prepare("SELECT 1 FROM message WHERE chat = ?1")?;
            let mut has_words =
                db.prepare("SELECT 1 FROM message WHERE chat = ?1 AND NOT notice AND kind != ?2")?;
            let (mut address, mut vacant, mut namesakes) = (made_up_address(name), None, 0);
            while let Some(chat) = chat_by_address(db, &address)? {
                if !has_messages.exists([chat])? {
                    vacant.get_or_insert(address);
                } else if shares_messages(db, chat, sample)?
                    // Notices and calls are nobody's words, and leave nothing to compare.
                    || sample.opening.is_empty() && !has_words.exists((chat, MessageKind::Call as i32))?
                {
                    return Ok(address);
                }
                namesakes += 1;
                address = made_up_address(&format!("{name}\n{namesakes}"));
            }
            Ok(vacant.unwrap_or(address))
        })
    }

    /// The one chat called `name` that holds enough of these telling texts, for a source without times to go by.
    pub fn namesake_with_texts(&self, name: &str, texts: &[String]) -> Result<Option<String>> {
        let sql = format!(
            "SELECT max({IS_THEIRS}) FROM message m
             WHERE chat = (SELECT chat FROM address WHERE address = ?1) AND text = ?2"
        );
        let mut fitting = Vec::new();
        for address in self.namesakes(name)? {
            let shared = self.archive.read(|db| -> Result<Shared> {
                let (mut select, mut shared) = (db.prepare_cached(&sql)?, Shared::default());
                for text in texts {
                    let held: Option<bool> =
                        select.query_one((&address, text), |row| row.get(0))?;
                    held.into_iter().for_each(|is_theirs| shared.add(is_theirs));
                }
                Ok(shared)
            })?;
            fitting.extend(shared.is_enough(texts.len(), ENOUGH_SHORT).then_some(address));
        }
        Ok(fitting.pop().filter(|_| fitting.is_empty()))
    }
}

fn shares_messages(db: &Connection, chat: ChatRow, sample: &Sample) -> Result<bool> {
    let Sample { probes, opening, texts, entries } = sample;
    // The chat may hold only a few messages, or only some from the middle of the source.
    let mut select = db.prepare_cached(
        "SELECT coalesce(text, '') FROM message WHERE chat = ?1 AND sender != 0 AND NOT notice ORDER BY id LIMIT ?2",
    )?;
    let own: Vec<String> =
        select.query_map((chat, 10 * OPENING), |row| row.get(0))?.collect::<Result<_, _>>()?;
    let telling: HashSet<_> = own.iter().filter(|text| text.len() >= TELLING_BYTES).collect();
    let in_source = telling.iter().filter(|text| texts.contains(&fingerprint(text))).count();
    let (at_their_time, first) = (found(db, chat, probes, true)?, found(db, chat, opening, false)?);
    let adds_nothing = (1..OPENING).contains(&opening.len()) && first.count == opening.len();
    // The survey can take a notice for a message, and miss which of a repeated hour is meant.
    let rows: usize =
        db.query_row("SELECT messages FROM chat WHERE id = ?1", [chat], |row| row.get(0))?;
    let is_the_same =
        rows == *entries && !own.is_empty() && found(db, chat, opening, true)?.count == own.len();
    Ok(adds_nothing
        || is_the_same
        || at_their_time.is_enough(probes.len().min(telling.len()), ENOUGH_TELLING)
        || first.count > 1 && first.is_enough(opening.len().min(own.len()), ENOUGH_SHORT)
        || in_source >= ENOUGH_SHORT && in_source * 10 >= telling.len() * 9)
}
