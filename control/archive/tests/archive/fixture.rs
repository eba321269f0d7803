//! An archive with a clock to turn, and short ways to look at its rows and files.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use rusqlite::types::ValueRef;
use waxwing_archive::{Archive, Error, IndexKey, MessageRow, Tx};
use waxwing_store::{Batch, Event, Store};

pub use crate::traffic::*;

pub struct Fixture {
    pub archive: Archive,
    pub directory: tempfile::TempDir,
    clock: Arc<AtomicI64>,
}

impl Fixture {
    pub fn new() -> Self {
        let (directory, clock) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(NOW)));
        let reading = clock.clone();
        let microseconds = Arc::new(move || reading.load(Ordering::Relaxed) * 1_000_000);
        let fixture = Self {
            archive: Archive::open_with_clock(directory.path(), microseconds).unwrap(),
            directory,
            clock,
        };
        fixture.commit([Event::Linked {
            phone: jid(ME),
            lid: jid("880000000000100@lid"),
            time: NOW,
        }]);
        fixture
    }

    pub fn with(events: impl IntoIterator<Item = Event>) -> Self {
        let fixture = Self::new();
        fixture.commit(events);
        fixture
    }

    /// Also indexes at once what would have waited for that.
    pub fn commit(&self, events: impl IntoIterator<Item = Event>) {
        self.commit_only(events);
        self.write(|tx| tx.index_waiting());
    }

    pub fn commit_only(&self, events: impl IntoIterator<Item = Event>) {
        self.archive
            .commit(Batch { writes: Vec::new(), events: events.into_iter().collect() })
            .unwrap();
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut Tx<'_>) -> Result<T, Error>) -> T {
        self.archive.write(work).unwrap()
    }

    pub fn wait(&self, seconds: i64) {
        self.clock.fetch_add(seconds, Ordering::Relaxed);
    }

    /// Each row of the answer, with `|` between its columns.
    pub fn select(&self, sql: &str) -> Vec<String> {
        let show = |value: ValueRef<'_>| match value {
            ValueRef::Integer(number) => number.to_string(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
            ValueRef::Blob(bytes) => hex::encode_upper(bytes),
            ValueRef::Null | ValueRef::Real(_) => String::new(),
        };
        let rows = self.archive.read::<_, Error>(|db| {
            let mut select = db.prepare(sql)?;
            let columns = select.column_count();
            let rows = select.query_map([], |row| {
                Ok((0..columns)
                    .map(|at| show(row.get_ref_unwrap(at)))
                    .collect::<Vec<_>>()
                    .join("|"))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        });
        rows.unwrap()
    }

    /// The visible messages in order, each as its text or else its kind.
    pub fn texts(&self) -> Vec<String> {
        let rows = self.select("SELECT kind, text FROM message WHERE NOT hidden ORDER BY id");
        let show = |row: &String| match row.split_once('|').unwrap() {
            (kind, "") => format!(
                "<{:?}>",
                waxwing_api::MessageKind::try_from(kind.parse::<i32>().unwrap()).unwrap()
            ),
            (_, text) => text.to_owned(),
        };
        rows.iter().map(show).collect()
    }

    pub fn chat(&self, address: &str, columns: &str) -> String {
        self.select(&format!("SELECT {columns} FROM chat WHERE id = (SELECT chat FROM address WHERE address = '{address}')")).concat()
    }

    pub fn hits(&self, word: &str) -> usize {
        self.write(|tx| tx.index_waiting());
        self.select(&format!("SELECT rowid FROM message_index WHERE message_index MATCH '{word}'"))
            .len()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.archive.media_directory())
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    /// Whether `bytes` are anywhere in the database file or its log.
    pub fn on_disk(&self, bytes: impl AsRef<[u8]>) -> bool {
        ["archive.db", "archive.db-wal"].iter().any(|name| {
            let file = std::fs::read(self.directory.path().join(name)).unwrap_or_default();
            memchr::memmem::find(&file, bytes.as_ref()).is_some()
        })
    }

    /// Checks the summaries and the index against the rows that they are derived from.
    #[track_caller]
    pub fn assert_consistent(&self) {
        let of = |what: &str, condition: &str| {
            format!(
                "(SELECT {what} FROM message m WHERE m.chat = chat.id AND NOT hidden {condition})"
            )
        };
        let derived = [
            of("count(*)", ""),
            of("count(*)", "AND kind BETWEEN 2 AND 7"),
            of("count(*)", "AND kind = 16"),
            of("count(*)", "AND flags & 4 AND id > read_to"),
            of("min(id)", ""),
            of("max(id)", ""),
            of("max(id)", "AND from_me AND NOT notice"),
            of(
                "min(id)",
                "AND NOT from_me AND kind NOT IN (12, 13, 14) AND id > coalesce(last_own, 0)",
            ),
        ];
        assert_eq!(
            self.select("SELECT messages, media, undecrypted, unread, first_message, last_message, last_own, waiting_since FROM chat ORDER BY id"),
            self.select(&format!("SELECT {} FROM chat ORDER BY id", derived.join(", "))),
        );
        assert_eq!(
            self.select("SELECT chat, person, messages FROM speaker WHERE messages != 0 ORDER BY 1, 2"),
            self.select("SELECT chat, sender, count(*) FROM message WHERE NOT hidden GROUP BY 1, 2 ORDER BY 1, 2"),
        );
        let mut expected = Vec::new();
        for row in self.select(
            "SELECT id, chat, sender, concat_ws(' ', text, extra) FROM message WHERE NOT hidden",
        ) {
            let [id, chat, sender, words] = row.splitn(4, '|').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let mut terms = format!(
                "{} {} ",
                waxwing_text::chat_term(chat.parse().unwrap()),
                waxwing_text::sender_term(sender.parse().unwrap())
            );
            waxwing_text::index_terms(words, &mut terms);
            expected.extend(
                terms
                    .split_whitespace()
                    .map(|term| (term.to_owned(), IndexKey::of(MessageRow(id.parse().unwrap())))),
            );
        }
        expected.sort();
        expected.dedup();
        let indexed = self.write(|tx| {
            tx.index_waiting()?;
            tx.rows::<(String, IndexKey)>("SELECT term, doc FROM message_terms ORDER BY 1, 2", [])
        });
        assert_eq!(indexed, expected);
        assert_eq!(self.select("PRAGMA foreign_key_check"), [""; 0]);
    }
}
