//! A write transaction, and what it remembers until it commits.

use std::cell::{Cell, RefCell, RefMut};
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use rusqlite::types::FromSql;
use rusqlite::{CachedStatement, Connection, OptionalExtension, Params, Row};
use waxwing_api::ChangeKind;

use crate::archive::run;
use crate::people::ChatFacts;
use crate::settle::{Summarised, Unsettled};
use crate::{ChatRow, Clock, MessageRow, Result};

/// The writer, inside a transaction. It derefs to the [`Connection`] for SQL of the caller's own.
///
/// The search index and the chats' summaries catch up when it commits, or on [`Tx::settle`].
pub struct Tx<'a> {
    pub(crate) db: &'a Connection,
    pub(crate) media_directory: &'a Path,
    clock: &'a Clock,
    pub(crate) unsettled: Unsettled,
    pub(crate) addresses: HashMap<String, ChatRow>,
    pub(crate) facts: HashMap<ChatRow, Rc<ChatFacts>>,
    /// [`crate::Setting::UnarchivesChats`], once it has been looked up.
    pub(crate) unarchives: Option<bool>,
    repeated: RefCell<Vec<(&'static str, CachedStatement<'a>)>>,
    /// The id of the latest change, once it has been looked up.
    last_change: Cell<Option<i64>>,
    /// Files put in the media directory, which go again unless this commits.
    pub(crate) new_files: Vec<PathBuf>,
    /// Content was erased, so the log and the media directory need clearing afterwards.
    pub(crate) erased: bool,
    /// It is a step of an undo, whose last step purges the search index for all.
    pub(crate) purges_later: bool,
}

impl Deref for Tx<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.db
    }
}

impl<'a> Tx<'a> {
    pub(crate) fn begin(
        db: &'a Connection,
        media_directory: &'a Path,
        clock: &'a Clock,
    ) -> Result<Self> {
        run(db, "BEGIN IMMEDIATE")?;
        Ok(Self {
            db,
            media_directory,
            clock,
            unsettled: Unsettled::default(),
            addresses: HashMap::default(),
            facts: HashMap::default(),
            unarchives: None,
            repeated: RefCell::default(),
            last_change: Cell::new(None),
            new_files: Vec::new(),
            erased: false,
            purges_later: false,
        })
    }

    /// Returns whether content was erased.
    pub(crate) fn commit(mut self) -> Result<bool> {
        self.settle()?;
        if self.erased && !self.purges_later {
            self.purge_index()?;
        }
        if !self.new_files.is_empty() {
            fs::File::open(self.media_directory)?.sync_all()?;
        }
        run(self.db, "COMMIT")?;
        self.new_files.clear();
        Ok(self.erased)
    }

    /// Unix seconds on the archive's clock.
    pub fn now(&self) -> i64 {
        (self.clock)() / 1_000_000
    }

    /// Runs a statement, keeping it prepared, and returns how many rows it changed.
    pub fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// For the few statements that every message runs, which even the cache would slow down.
    pub(crate) fn repeated(&self, sql: &'static str) -> Result<RefMut<'_, CachedStatement<'a>>> {
        let mut statements = self.repeated.borrow_mut();
        let place = statements.iter().position(|(known, _)| std::ptr::eq(*known, sql));
        if place.is_none() {
            statements.push((sql, self.db.prepare_cached(sql)?));
        }
        let place = place.unwrap_or(statements.len() - 1);
        Ok(RefMut::map(statements, |statements| &mut statements[place].1))
    }

    /// The first column of the first row; `None` if there is no row or it is NULL.
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row::<(Option<T>,)>(sql, params)?.and_then(|(value,)| value))
    }

    /// The first row, as a tuple.
    pub fn row<T>(&self, sql: &str, params: impl Params) -> Result<Option<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| T::try_from(row)).optional()?)
    }

    /// Every row, as tuples.
    pub fn rows<T>(&self, sql: &str, params: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        let mut select = self.db.prepare_cached(sql)?;
        let rows = select.query_map(params, |row| T::try_from(row))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Tells watchers about a message, unless it is hidden.
    pub(crate) fn log(
        &self,
        kind: ChangeKind,
        message: MessageRow,
        actor: Option<ChatRow>,
    ) -> Result<()> {
        let Some(Summarised { chat, code, .. }) = self.summarised(message)? else { return Ok(()) };
        let last = match self.last_change.get() {
            None => self.value("SELECT max(id) FROM change", [])?,
            known => known,
        };
        let id = (self.clock)().max(last.unwrap_or(0) + 1);
        self.last_change.set(Some(id));
        let log = "INSERT OR FAIL INTO change VALUES (?1, ?2, ?3, ?4, ?5)";
        Ok(self.repeated(log)?.execute((id, kind as i32, chat, code, actor)).map(drop)?)
    }

    /// Runs `work` so that, if it fails, the transaction goes on as if it had not been tried.
    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.settle()?;
        run(self.db, "SAVEPOINT attempt")?;
        let outcome = work(self).and_then(|value| self.settle().map(|()| value));
        // A storage fault may have ended the whole transaction.
        if self.db.is_autocommit() {
            return outcome;
        }
        if outcome.is_err() {
            run(self.db, "ROLLBACK TO attempt")?;
            self.unsettled = Unsettled::default();
            self.unarchives = None;
            self.forget_chats();
        }
        run(self.db, "RELEASE attempt")?;
        outcome
    }

    pub(crate) fn forget_chats(&mut self) {
        self.addresses.clear();
        self.facts.clear();
    }
}

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        if !self.db.is_autocommit()
            && let Err(error) = run(self.db, "ROLLBACK")
        {
            tracing::warn!(%error, "could not roll back");
        }
        for file in &self.new_files {
            if let Err(error) = fs::remove_file(file) {
                tracing::warn!(%error, "could not remove a media file that nothing refers to");
            }
        }
    }
}
