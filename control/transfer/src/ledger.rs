//! The record of imports and registered sources, and taking an import back.

use prost::Message;
use waxwing_api::{ImportRequest, ImportSummary, UndoImportResponse};
use waxwing_archive::{Archive, ChatRow, Tx};

use crate::error::{Error, Result};
use crate::scratch::{Scratch, take_turn};

/// A commit rewrites much of an index however few rows it takes, but live messages wait for it.
const REMOVED_PER_TRANSACTION: usize = 20_000;

pub(crate) fn begin(archive: &Archive) -> Result<i64> {
    archive.write(|tx| {
        tx.run("INSERT INTO import DEFAULT VALUES", [])?;
        Ok(tx.last_insert_rowid())
    })
}

/// An import that added nothing is forgotten, so that "the latest" is one that can be taken back.
pub(crate) fn finish(tx: &Tx, id: i64, mut summary: ImportSummary) -> Result<ImportSummary> {
    if summary.added == 0 {
        tx.run("UPDATE alias SET import = NULL WHERE import = ?1", [id])?;
        tx.run("DELETE FROM import WHERE id = ?1", [id])?;
    } else {
        summary.id = id.try_into().unwrap_or_default();
        // The notes name people and chats, which may be erased later.
        let kept = ImportSummary { notes: Vec::new(), ..summary.clone() };
        tx.run("UPDATE import SET summary = ?2 WHERE id = ?1", (id, kept.encode_to_vec()))?;
    }
    Ok(summary)
}

/// Newest first.
pub fn list_imports(archive: &Archive) -> Result<Vec<ImportSummary>> {
    decoded(archive, "SELECT summary FROM import WHERE summary NOT NULL ORDER BY id DESC")
}

/// Takes back the import `id`, or with 0 the latest.
pub fn undo(archive: &Archive, id: u32) -> Result<UndoImportResponse> {
    let _turn = take_turn(archive)?;
    let found = list_imports(archive)?.into_iter().find(|import| id == 0 || import.id == id);
    let undone = found.ok_or(Error::NoSuchImport)?;
    // From here on it counts as unfinished, so that after a crash the rest goes too.
    archive.write(|tx| tx.run("UPDATE import SET summary = NULL WHERE id = ?1", [undone.id]))?;
    Ok(UndoImportResponse { removed: take_back_unfinished(archive)?, undone: Some(undone) })
}

/// Clears away whatever a crash left of an import, a backup or a restore.
pub fn recover(archive: &Archive) -> Result<()> {
    let _turn = Scratch::take(archive)?;
    take_back_unfinished(archive).map(drop)
}

/// Returns how many messages went. It must be the caller's turn.
pub(crate) fn take_back_unfinished(archive: &Archive) -> Result<u64> {
    let mut removed = 0;
    loop {
        let step = archive.write(|tx| -> Result<_> {
            let unfinished = tx.value("SELECT max(id) FROM import WHERE summary IS NULL", [])?;
            let Some(id) = unfinished else { return Ok(None) };
            let count = tx.undo_import(id, REMOVED_PER_TRANSACTION)?;
            if count < REMOVED_PER_TRANSACTION {
                forget(tx, id)?;
            }
            Ok(Some(count as u64))
        })?;
        match step {
            Some(count) => removed += count,
            None => return Ok(removed),
        }
    }
}

/// Drops an import's entry, and the chats and names of which nothing else is left.
fn forget(tx: &mut Tx, id: i64) -> Result<()> {
    tx.settle()?;
    let emptied = tx.rows::<(ChatRow,)>(
        "SELECT c.id FROM import_chat i JOIN chat c ON c.id = i.chat
         WHERE i.import = ?1 AND NOT EXISTS (SELECT 1 FROM message WHERE chat = c.id)",
        [id],
    )?;
    tx.run("DELETE FROM import WHERE id = ?1", [id])?;
    for (chat,) in emptied {
        tx.run("UPDATE chat SET listed = 0 WHERE id = ?1", [chat])?;
        tx.run(
            "UPDATE chat SET (saved_name, subject, push_name) = (NULL, NULL, NULL)
             WHERE id = ?1 AND address LIKE '%@import' AND NOT ignored
                 AND NOT EXISTS (SELECT 1 FROM speaker WHERE person = ?1 AND messages > 0)",
            [chat],
        )?;
    }
    Ok(())
}

pub(crate) fn register(tx: &Tx, request: &ImportRequest) -> Result<()> {
    let repeated = ImportRequest { register: false, ..request.clone() };
    tx.run(
        "REPLACE INTO import_source VALUES (?1, ?2)",
        (&request.path, repeated.encode_to_vec()),
    )?;
    Ok(())
}

pub fn list_sources(archive: &Archive) -> Result<Vec<ImportRequest>> {
    decoded(archive, "SELECT request FROM import_source ORDER BY path")
}

pub fn remove_source(archive: &Archive, path: &str) -> Result<()> {
    match archive.write(|tx| tx.run("DELETE FROM import_source WHERE path = ?1", [path]))? {
        0 => Err(Error::NoSuchSource),
        _ => Ok(()),
    }
}

fn decoded<M: Message + Default>(archive: &Archive, sql: &str) -> Result<Vec<M>> {
    archive.read(|db| {
        let mut select = db.prepare(sql)?;
        let decode =
            |bytes: Vec<u8>| M::decode(&*bytes).map_err(|error| Error::Damaged(error.to_string()));
        select.query_map([], |row| row.get(0))?.map(|bytes| decode(bytes?)).collect()
    })
}
