//! Creates, checks and upgrades the database file.

use std::fs;
use std::path::Path;

use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::NamedTempFile;

use crate::{Error, Key, Result, Setting, decode, encryption, sends};

/// "WXWG", which marks a SQLite file as an archive.
const APPLICATION_ID: i32 = 0x5758_5747;

/// Larger files take too long to check on every start, and report damage where they meet it.
const CHECKED_ON_OPENING: u64 = 16 << 20;

/// The statements that make format 1, then those that turn each format into the next.
const FORMATS: &[&str] = &[
    concat!(
        include_str!("../schema/account.sql"),
        include_str!("../schema/chats.sql"),
        include_str!("../schema/messages.sql"),
        include_str!("../schema/sending.sql"),
        include_str!("../schema/service.sql"),
        include_str!("../schema/transfer.sql"),
    ),
    include_str!("../schema/format-2.sql"),
    include_str!("../schema/format-3.sql"),
];

/// The start of the name of a file that is to become the archive.
pub(crate) const UNFINISHED: &str = ".new-";

/// Makes an empty archive at `path`. It appears whole, so that a partial file is always damage.
pub(crate) fn create(path: &Path, key: Option<&Key>) -> Result<()> {
    // SQLite would replay another archive's log into the new one.
    let log = path.with_extension("db-wal");
    if fs::metadata(&log).is_ok_and(|log| log.len() > 0) {
        return Err(Error::StrayLog(log));
    }
    let file = unfinished(path)?;
    let mut db = encryption::open(file.path(), OpenFlags::default(), key)?;
    db.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = {APPLICATION_ID}"
    ))?;
    upgrade(&mut db)?;
    // A later switch would use a rollback journal, and one left by a crash blocks `inspect` for good.
    db.pragma_update(None, "journal_mode", "WAL")?;
    drop(db);
    file.as_file().sync_all()?;
    file.persist_noclobber(path).map_err(|failure| failure.error)?;
    Ok(())
}

/// Readies an existing file to be opened with `key`. A plain one is encrypted, in one step.
pub(crate) fn admit(path: &Path, key: Option<&Key>) -> Result<()> {
    match (encryption::is_encrypted(path)?, key) {
        (true, None) => Err(Error::Encrypted),
        (false, Some(key)) => inspect(path, None).and_then(|()| encrypt(path, key)),
        _ => inspect(path, key),
    }
}

fn encrypt(path: &Path, key: &Key) -> Result<()> {
    let plain = Connection::open(path)?;
    check(&plain)?;
    // The plain log must be empty before the encrypted file takes the name beside it.
    if plain.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        return Err(std::io::Error::other("another program has the archive open").into());
    }
    let file = unfinished(path)?;
    encryption::export(&plain, file.path(), key)?;
    drop(plain);
    file.as_file().sync_all()?;
    file.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

fn unfinished(path: &Path) -> Result<NamedTempFile> {
    Ok(tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(path.with_file_name(""))?)
}

/// Refuses a file that is damaged, foreign or newer than this release, without writing to it.
fn inspect(path: &Path, key: Option<&Key>) -> Result<()> {
    let size = fs::metadata(path)?.len();
    // SQLite would take an empty file for a new database, and delete the log beside it.
    if size == 0 {
        return Err(Error::Damaged("the file is empty".into()));
    }
    let db = encryption::open(path, OpenFlags::SQLITE_OPEN_READ_ONLY, key)?;
    match db.pragma_query_value(None, "application_id", |row| row.get(0)) {
        Ok(APPLICATION_ID) => {}
        Ok(_) => return Err(Error::Damaged("the file is not a waxwing archive".into())),
        Err(error)
            if key.is_some() && error.sqlite_error_code() == Some(ErrorCode::NotADatabase) =>
        {
            return Err(Error::WrongKey);
        }
        Err(error) => return Err(error.into()),
    }
    let (found, known) = (format(&db)?, FORMATS.len() as u32);
    if found > known {
        return Err(Error::Newer { path: path.to_owned(), found, known });
    }
    if size <= CHECKED_ON_OPENING {
        check(&db)?;
    }
    Ok(())
}

pub(crate) fn check(db: &Connection) -> Result<()> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(Error::Damaged(verdict.replace('\n', " "))) }
}

pub(crate) fn upgrade(db: &mut Connection) -> Result<()> {
    let pure = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_DIRECTONLY;
    db.create_scalar_function("salted", 2, pure, |call| {
        Ok(sends::with_salt(&call.get::<Vec<u8>>(0)?, &call.get::<Vec<u8>>(1)?).to_vec())
    })?;
    db.create_scalar_function("without_quotes", 1, pure, |call| {
        Ok(decode::take_context(&call.get::<Vec<u8>>(0)?).0)
    })?;
    upgrade_through(db, FORMATS)
}

fn upgrade_through(db: &mut Connection, formats: &[&str]) -> Result<()> {
    for (number, statements) in (1..).zip(formats).skip(format(db)? as usize) {
        let step = db.transaction()?;
        step.execute_batch(statements)?;
        step.pragma_update(None, "user_version", number)?;
        step.commit()?;
    }
    Ok(())
}

fn format(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// Wipes the device's keys and link from a copy of an archive, so that it cannot log in.
pub fn forget_link(copy: &Connection) -> Result<()> {
    copy.execute_batch("PRAGMA secure_delete = ON; DELETE FROM protocol_state; DELETE FROM outgoing; DELETE FROM backfill")?;
    // The copy has nothing later than its last sync, so that is where its link ends.
    if let (Some(linked), None) =
        (Setting::LinkedAt.get::<i64>(copy)?, Setting::UnlinkedAt.get::<i64>(copy)?)
    {
        Setting::UnlinkedAt.set(copy, Setting::SyncedAt.get(copy)?.unwrap_or(linked))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_archive_never_needs_a_rollback_journal() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("archive.db");
        create(&path, None).unwrap();
        let mode =
            Connection::open(path)
                .unwrap()
                .pragma_query_value(None, "journal_mode", |row| row.get(0));
        assert_eq!(mode, Ok("wal".to_owned()));
    }

    #[test]
    fn format_3_salts_hashes_and_drops_what_an_erasure_had_left_behind() {
        let mut db = Connection::open_in_memory().unwrap();
        upgrade_through(&mut db, &FORMATS[..2]).unwrap();
        db.execute_batch(
            "INSERT INTO chat (id, address, kind) VALUES (7, '12025550101@s.whatsapp.net', 1);
             INSERT INTO message (id, code, chat, sender, wire_id, kind, flags, state) VALUES
                 (1, 1, 7, 1, x'AA', 1, 0, 0), (2, 2, 7, 1, x'BB', 14, 0, 0), (3, 3, 7, 7, x'CC', 1, 0, 0);
             INSERT INTO quote VALUES (1, 7, x'CC', 1, 1, 'standing'), (3, 1, x'BB', 1, 1, 'revoked');
             INSERT INTO outgoing VALUES (x'AA', 7, 0, NULL, 1, x'01'), (x'DD', 1, 0, NULL, 1, x'02');
             INSERT INTO send (id, caller, address, content, fingerprint, time, state, wa_id) VALUES
                 ('kept', 'owner', '', x'01', x'01', 0, 1, 'AA'), ('revoked', 'owner', '', x'02', x'02', 0, 1, 'BB');
             INSERT INTO audit SELECT NULL, 0, caller, 'send', '', '', '', content, id FROM send",
        )
        .unwrap();
        upgrade(&mut db).unwrap();

        let all = |sql: &str| -> Vec<Option<Vec<u8>>> {
            let mut select = db.prepare(sql).unwrap();
            select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
        };
        let salt: Vec<u8> = Setting::Salt.get(&db).unwrap().unwrap();
        let salted = Some(sends::with_salt(&salt, &[1]).to_vec());
        assert_eq!(all("SELECT content FROM audit ORDER BY send"), [salted.clone(), None]);
        assert_eq!(all("SELECT fingerprint FROM send ORDER BY id"), [salted, Some(vec![0; 32])]);
        assert_eq!(all("SELECT CAST(text AS BLOB) FROM quote"), [Some(b"standing".into()), None]);
        assert_eq!(all("SELECT plaintext FROM outgoing"), [Some(vec![1])]);
    }

    #[test]
    fn an_upgrade_that_fails_halfway_leaves_the_earlier_format_whole() {
        let mut db = Connection::open_in_memory().unwrap();
        let first = "CREATE TABLE kept (word); INSERT INTO kept VALUES ('here')";
        upgrade_through(&mut db, &[first, "DELETE FROM kept; DROP TABLE absent"]).unwrap_err();
        let word: String = db.query_row("SELECT word FROM kept", [], |row| row.get(0)).unwrap();
        assert_eq!((format(&db).unwrap(), word.as_str()), (1, "here"));
        upgrade_through(&mut db, &[first, "DELETE FROM kept"]).unwrap();
        assert_eq!(format(&db).unwrap(), 2);
    }
}
