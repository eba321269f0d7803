//! Every read of the archive, answered in the API's own types.
//!
//! A [`Reader`] joins one connection, one [`Scope`] and the owner's [`Settings`] for the length of
//! one call. Nothing that it returns depends on a chat outside the scope: ids, cursors, counts and
//! errors are made only of what the caller may see.

mod catch_up;
mod chats;
mod coverage;
mod directory;
mod document;
mod entry;
mod error;
mod index;
mod message;
mod people;
mod place;
mod position;
mod read;
mod reference;
mod resolve;
mod scope;
mod search;
mod selection;
mod settings;
mod tags;
mod walk;
mod watch;

use std::sync::{Arc, OnceLock};

use rusqlite::{Connection, Params, Row};

pub use directory::KeptNames;
pub use entry::Entry;
pub use error::{Error, Result, storage_status};
pub use place::Located;
pub use position::Advance;
pub use resolve::{Target, comparable};
pub use scope::Scope;
pub use settings::{Behind, Settings, TagRegex};
pub use watch::Watch;

/// The length of a page whose request sets no limit.
const USUAL_PAGE: usize = 50;

pub struct Reader<'a> {
    db: &'a Connection,
    scope: &'a Scope,
    settings: &'a Settings,
    directory: Arc<directory::Directory>,
    status: OnceLock<Option<i64>>,
}

impl<'a> Reader<'a> {
    /// `db` should be inside a transaction, so that the whole answer is of one moment.
    pub fn new(db: &'a Connection, scope: &'a Scope, settings: &'a Settings) -> Self {
        Self { db, scope, settings, directory: Arc::default(), status: OnceLock::new() }
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<rusqlite::Result<_>>()?)
    }
}
