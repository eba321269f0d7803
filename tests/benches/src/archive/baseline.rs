//! The baseline archive: filling it, and its reads.

use std::path::Path;
use std::time::Instant;

use rusqlite::types::Value;
use rusqlite::{Connection, Params};

use crate::corpus::{Corpus, Line, address};
use crate::measure::Process;
use crate::report::Rounds;

pub const COLUMNS: &str = "chat_jid, chat_name, msg_id, sender_jid, sender_name, ts, from_me, text";
/// A commit for each of a million messages takes minutes, so it is timed at this many stages of
/// the archive's growth, on one message in [`TIMED_SHARE`] for each round. The rest go in in bulk.
const STAGES: usize = 10;
const TIMED_SHARE: usize = 100;

pub fn insert(db: &Connection, table: &str, corpus: &Corpus, lines: &[Line]) {
    let insert = format!("INSERT INTO {table} ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    let mut insert = db.prepare_cached(&insert).unwrap();
    for Line { chat, sender, id, time, text } in lines {
        let (chat, name) = (&corpus.chats[*chat], sender.map(|sender| &corpus.names[sender]));
        let author = sender.map(address);
        insert
            .execute((&chat.address, &chat.name, id, author, name, time, sender.is_none(), text))
            .unwrap();
    }
}

pub struct Baseline(Connection);

impl Baseline {
    /// Also returns the microseconds that a message with its own commit took.
    pub fn fill(path: &Path, corpus: &Corpus, rounds: usize) -> (Self, Rounds) {
        let db = Connection::open(path).unwrap();
        db.execute_batch(include_str!("baseline.sql")).unwrap();
        db.execute_batch(&format!("CREATE TEMP TABLE staged ({COLUMNS})")).unwrap();
        let in_bulk = |lines| {
            db.execute_batch("PRAGMA cache_size = -400000; BEGIN").unwrap();
            insert(&db, "staged", corpus, lines);
            db.execute_batch(&format!(
                "INSERT INTO messages ({COLUMNS}) SELECT * FROM staged; DELETE FROM staged; COMMIT;
                 PRAGMA cache_size = -2000; PRAGMA wal_checkpoint(TRUNCATE)"
            ))
            .unwrap();
        };
        let this = Process(std::process::id());
        let mut totals = vec![(0.0, 0.0, 0.0); rounds];
        for stage in corpus.lines.chunks(corpus.lines.len().div_ceil(STAGES)) {
            let each = stage.len() / TIMED_SHARE.max(rounds);
            let (untimed, timed) = stage.split_at(stage.len() - each * rounds);
            in_bulk(untimed);
            for (lines, (wall, cpu, count)) in timed.chunks(each).zip(&mut totals) {
                let (start, cpu_before) = (Instant::now(), this.cpu());
                insert(&db, "messages", corpus, lines);
                *wall += start.elapsed().as_secs_f64();
                *cpu += this.cpu() - cpu_before;
                *count += lines.len() as f64;
            }
        }
        db.execute_batch(
            "INSERT INTO chats SELECT chat_jid, chat_name, max(ts) FROM messages GROUP BY 1;
             PRAGMA wal_checkpoint(TRUNCATE)",
        )
        .unwrap();
        let mut times = Rounds::default();
        for (wall, cpu, count) in totals {
            times.add(wall * 1e6 / count, Some(cpu * 1e6 / count));
        }
        (Self(db), times)
    }

    /// Fetches every column of every row, and returns how many rows there are.
    fn rows(&self, sql: &str, params: impl Params) -> usize {
        let mut select = self.0.prepare_cached(sql).unwrap();
        let columns = select.column_count();
        let row = |row: &rusqlite::Row<'_>| (0..columns).map(|index| row.get(index)).collect();
        let rows: rusqlite::Result<Vec<Vec<Value>>> =
            select.query_map(params, row).unwrap().collect();
        rows.unwrap().len()
    }

    pub fn search(&self, word: &str, chat: Option<&str>) -> usize {
        self.rows(
            "SELECT m.* FROM words JOIN messages m ON m.rowid = words.rowid
             WHERE words MATCH ?1 AND (?2 IS NULL OR m.chat_jid = ?2) ORDER BY bm25(words) LIMIT 50",
            (word, chat),
        )
    }

    /// As wacli itself does, and as waxwing does, it also marks where the word is.
    pub fn search_with_snippets(&self, word: &str) -> usize {
        self.rows(
            "SELECT m.*, snippet(words, 0, '[', ']', '…', 12) FROM words JOIN messages m ON m.rowid = words.rowid
             WHERE words MATCH ?1 ORDER BY bm25(words) LIMIT 50",
            [word],
        )
    }

    pub fn read(&self, chat: &str) -> usize {
        self.rows("SELECT * FROM messages WHERE chat_jid = ?1 ORDER BY ts DESC LIMIT 50", [chat])
    }

    pub fn chats(&self) -> usize {
        self.rows("SELECT * FROM chats ORDER BY last_message_ts DESC LIMIT 50", [])
    }
}
