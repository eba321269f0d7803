//! What has been read of the `chat` table, kept from one call to the next while it holds.
//!
//! It is of every chat, whoever asked: the scope is applied to what is taken from it.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use waxwing_archive::Setting;

use crate::{Entry, Reader, Result};

/// One archive's names, for [`Reader::keeping`].
#[derive(Default)]
pub struct KeptNames(Mutex<Option<(i64, Arc<Directory>)>>);

impl KeptNames {
    /// Gives their memory back.
    pub fn forget(&self) {
        self.0.lock().take();
    }

    fn of_version(&self, version: i64) -> Arc<Directory> {
        let mut kept = self.0.lock();
        kept.take_if(|(other, _)| *other != version);
        kept.get_or_insert_with(|| (version, Arc::default())).1.clone()
    }
}

#[derive(Default)]
pub(crate) struct Directory {
    pub by_row: Mutex<HashMap<i64, Arc<Entry>>>,
    /// In the order of [`Entry::sort_key`].
    pub everyone: OnceLock<Vec<Arc<Entry>>>,
    /// Each term in the names of those who have been mentioned, with their row. Sorted.
    pub mentioned: OnceLock<Vec<(String, i64)>>,
}

/// The value in `cell`, which `read` gives if there is none yet.
pub(crate) fn once<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => read().map(|value| cell.get_or_init(|| value)),
    }
}

impl Reader<'_> {
    /// Shares names with other calls, unless the connection could change them while it reads.
    pub fn keeping(mut self, names: &KeptNames) -> Result<Self> {
        if self.db.is_readonly(rusqlite::MAIN_DB)?
            && let Some(version) = Setting::NamesVersion.get(self.db)?
        {
            self.directory = names.of_version(version);
        }
        Ok(self)
    }
}
