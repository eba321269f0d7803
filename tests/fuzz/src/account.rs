//! A temporary archive that is emptied for each input, and the checks that it must always pass.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;
use tempfile::TempDir;
use waxwing_api::{ExportFormat, ExportRequest};
use waxwing_archive::{Archive, Error};
use waxwing_query::{Scope, Settings};
use waxwing_transfer::Viewer;

use crate::NOW;

pub struct Account {
    pub archive: Archive,
    pub settings: Settings,
    /// Statements that bring back the rows of a new archive.
    resets: Vec<String>,
    directory: TempDir,
}

impl Account {
    pub fn create() -> Self {
        let directory = crate::directory();
        let clock = Arc::new(|| NOW * 1_000_000);
        let archive = Archive::open_with_clock(&directory.path().join("account"), clock).unwrap();
        let resets = archive.write::<_, Error>(|tx| {
            let tables = tx.rows::<(String,)>(
                "SELECT name FROM pragma_table_list
                 WHERE schema = 'main' AND type = 'table' AND name != 'sqlite_schema'",
                [],
            )?;
            let mut resets =
                vec!["INSERT INTO message_index (message_index) VALUES ('delete-all')".to_owned()];
            resets.extend(tables.iter().map(|(table,)| format!("DELETE FROM \"{table}\"")));
            for (table,) in &tables {
                if tx.value::<i64>(&format!("SELECT 1 FROM \"{table}\""), [])?.is_some() {
                    // Unlike `*`, this leaves out generated columns.
                    let columns = "SELECT group_concat(name) FROM pragma_table_info(?1)";
                    let columns = tx.value::<String>(columns, [table])?.unwrap();
                    tx.run(
                        &format!("CREATE TEMP TABLE new_{table} AS SELECT {columns} FROM {table}"),
                        [],
                    )?;
                    resets.push(format!("INSERT INTO {table} SELECT * FROM new_{table}"));
                }
            }
            Ok(resets)
        });
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let settings = Settings { zone, ..Settings::default() };
        Self { archive, settings, resets: resets.unwrap(), directory }
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Keeps a finding from depending on earlier inputs, at far less cost than a new archive.
    pub fn empty(&self) {
        let emptied = self.archive.write::<_, Error>(|tx| {
            tx.execute_batch("PRAGMA defer_foreign_keys = ON")?;
            self.resets.iter().try_for_each(|reset| tx.run(reset, []).map(drop))
        });
        emptied.unwrap();
        for file in self.archive.media_directory().read_dir().unwrap() {
            std::fs::remove_file(file.unwrap().path()).unwrap();
        }
    }

    /// Whatever was filed has to be readable.
    pub fn export(&self, format: ExportFormat) -> String {
        let scope = &|_: &_| Ok(Scope::everything());
        let viewer =
            Viewer { archive: &self.archive, settings: &self.settings, scope, fetch: &drop };
        let request = ExportRequest { chat: String::new(), format: format.into() };
        let mut bytes = Vec::new();
        waxwing_transfer::export(&viewer, &request, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    /// Indexes what waits for it, and checks each chat's summary against its messages.
    pub fn assert_consistent(&self) {
        let wrong = self.archive.write::<_, Error>(|tx| {
            tx.index_waiting()?;
            tx.rows::<(String,)>(
                "SELECT address FROM chat WHERE (messages, first_message, last_message) IS NOT
                 (SELECT count(*), min(id), max(id) FROM message m
                  WHERE m.chat = chat.id AND NOT hidden)",
                [],
            )
        });
        assert_eq!(wrong.unwrap(), [], "a summary differs from its chat's messages");
    }
}
