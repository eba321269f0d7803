//! The search index, which has no content of its own: a row leaves it by naming its terms again.

use std::collections::BTreeMap;

use rusqlite::Connection;
use waxwing_api::MessageKind;

use crate::{ChatRow, IndexKey, MessageRow, Result, Setting, Tx};

/// Cutting one message's words out of the index costs about as much as rewriting the entries of
/// this many, so beyond that share of the archive it is quicker to rewrite the whole index.
const REWRITES_PER_CUT: usize = 500;
const FEW: usize = 50;

/// Indexing a lone message costs as much as filing it, and far less when it is one of many.
const WAITING_AT_ONCE: usize = 4;
const WAITING_BYTES: usize = 4096;
const MOST_WAITING: usize = 256;

/// How many messages are not in the index yet.
pub(crate) fn waiting(db: &Connection) -> rusqlite::Result<usize> {
    db.prepare_cached("SELECT count(*) FROM unindexed")?.query_one([], |row| row.get(0))
}

impl Tx<'_> {
    pub(crate) fn index(&self, key: IndexKey, terms: &str) -> Result<()> {
        if key.is_crowded() && Setting::IndexHasCrowded.get::<bool>(self.db)?.is_none() {
            Setting::IndexHasCrowded.set(self.db, true)?;
        }
        let insert = "INSERT INTO message_index (rowid, tokens) VALUES (?1, ?2)";
        Ok(self.repeated(insert)?.execute((key, terms)).map(drop)?)
    }

    /// Whether `rows` with `bytes` of terms may wait in `unindexed`, where every search reads them.
    pub(crate) fn may_wait(&self, rows: usize, bytes: usize) -> Result<bool> {
        Ok((1..=WAITING_AT_ONCE).contains(&rows)
            && bytes <= WAITING_BYTES
            && waiting(self.db)? < MOST_WAITING)
    }

    /// Indexes the messages that wait for it.
    pub fn index_waiting(&mut self) -> Result<()> {
        self.settle()?;
        self.index_stored("WHERE id IN (SELECT message FROM unindexed)")?;
        self.run("DELETE FROM unindexed", []).map(drop)
    }

    fn index_stored(&self, filter: &str) -> Result<()> {
        let sql =
            format!("SELECT chat, sender, text, extra, kind, id FROM message {filter} ORDER BY id");
        let mut select = self.db.prepare_cached(&sql)?;
        let (mut rows, mut terms) = (select.query([])?, String::new());
        while let Some(row) = rows.next()? {
            terms.clear();
            append_stored_terms(self.db, row, &mut terms)?;
            self.index(IndexKey::of(row.get(5)?), &terms)?;
        }
        Ok(())
    }

    pub(crate) fn unindex(&mut self, rows: BTreeMap<IndexKey, String>) -> Result<()> {
        let in_bulk = rows.len() > FEW
            && (Setting::IndexHoldsRemoved.get(self.db)? == Some(true)
                || rows.len() * REWRITES_PER_CUT
                    > self.value("SELECT sum(messages) FROM chat", [])?.unwrap_or(0));
        let cut_out =
            "INSERT INTO message_index (message_index, rank) VALUES ('secure-delete', ?1)";
        if in_bulk {
            self.run(cut_out, [false])?;
        }
        for (key, terms) in rows {
            self.run("INSERT INTO message_index (message_index, rowid, tokens) VALUES ('delete', ?1, ?2)", (key, terms))?;
        }
        if in_bulk {
            self.run(cut_out, [true])?;
            self.erased = true;
            Setting::IndexHoldsRemoved.set(self.db, true)?;
        }
        Ok(())
    }

    /// Rewrites the index without the words that a bulk removal has only marked as deleted.
    pub(crate) fn purge_index(&mut self) -> Result<()> {
        if Setting::IndexHoldsRemoved.get(self.db)? == Some(true) {
            self.run("INSERT INTO message_index (message_index) VALUES ('optimize')", [])?;
            self.erased = true;
            Setting::IndexHoldsRemoved.set(self.db, false)?;
        }
        Ok(())
    }

    /// Rebuilds the index if another version of the tokenizer made it.
    pub(crate) fn reindex_if_outdated(&mut self) -> Result<()> {
        if Setting::Tokenizer.get(self.db)? == Some(waxwing_text::TOKENIZER_VERSION) {
            return Ok(());
        }
        if self.value::<bool>("SELECT 1 FROM message", [])?.is_some() {
            tracing::info!("rebuilding the search index");
        }
        self.run("INSERT INTO message_index (message_index) VALUES ('delete-all')", [])?;
        self.run("DELETE FROM unindexed", [])?;
        self.index_stored("WHERE NOT hidden")?;
        Ok(Setting::Tokenizer.set(self.db, waxwing_text::TOKENIZER_VERSION)?)
    }
}

pub(crate) fn append_terms(
    chat: ChatRow,
    sender: ChatRow,
    words: [Option<&str>; 2],
    terms: &mut String,
) {
    waxwing_text::place_terms(chat.0, sender.0, terms);
    words.into_iter().flatten().for_each(|text| waxwing_text::index_terms(text, terms));
}

/// `row` starts with the columns chat, sender, text, extra, kind and id.
pub(crate) fn append_stored_terms(
    db: &Connection,
    row: &rusqlite::Row<'_>,
    terms: &mut String,
) -> rusqlite::Result<()> {
    let words = [row.get_ref(2)?.as_str_or_null()?, row.get_ref(3)?.as_str_or_null()?];
    append_terms(row.get(0)?, row.get(1)?, words, terms);
    if row.get::<_, i32>(4)? == MessageKind::Document as i32 {
        let mut select =
            db.prepare_cached("SELECT text FROM page WHERE message = ?1 ORDER BY number")?;
        let mut pages = select.query([row.get::<_, MessageRow>(5)?])?;
        while let Some(page) = pages.next()? {
            waxwing_text::index_terms(page.get_ref(0)?.as_str()?, terms);
        }
    }
    Ok(())
}
