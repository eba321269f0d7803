//! A backup is a tar file of the archive and its media, perhaps inside an age file.
//!
//! It holds none of the device's keys: ratchets restored from an earlier day would break the link.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::iter::once;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use age::{DecryptError, scrypt};
use rusqlite::Connection;
use waxwing_api::RestoreResponse;
use waxwing_archive::{Archive, forget_link};

use crate::error::{Error, Result};
use crate::ledger;
use crate::scratch::{Scratch, copy_hashed};

const DATABASE: &str = "waxwing/archive.db";
const MEDIA: &str = "waxwing/media/";
/// Comes last, so it also shows that nothing was cut off. Media files are named by their hashes.
const CHECKSUM: &str = "waxwing/archive.db.sha256";
const AGE_MARK: &[u8] = b"age-encryption.org/";
/// The age tool's own choice, which takes 256 MiB for about a second.
const WORK_FACTOR: u8 = 18;
const MAX_WORK_FACTOR: u8 = 20;

/// Whether a file that starts so is a backup.
pub(crate) fn begins(start: &[u8]) -> bool {
    start.starts_with(DATABASE.as_bytes()) || start.starts_with(AGE_MARK)
}

/// Writes the archive as it is at one moment, encrypted unless `passphrase` is empty.
pub fn backup(archive: &Archive, passphrase: String, out: impl Write) -> Result<()> {
    if passphrase.is_empty() {
        return pack(archive, out);
    }
    let mut recipient = scrypt::Recipient::new(passphrase.into());
    recipient.set_work_factor(WORK_FACTOR);
    let encryptor =
        age::Encryptor::with_recipients(once(&recipient as _)).map_err(io::Error::other)?;
    let mut sealed = encryptor.wrap_output(out)?;
    pack(archive, &mut sealed)?;
    Ok(sealed.finish()?.flush()?)
}

fn pack(archive: &Archive, out: impl Write) -> Result<()> {
    let scratch = Scratch::take(archive)?;
    let copy = scratch.path().join("archive.db");
    // VACUUM leaves no free pages and no stale bytes, so the keys are then only where they are wiped.
    let db = archive.copy_to(&copy)?;
    db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    forget_link(&db)?;

    let mut tar = tar::Builder::new(out);
    append_file(&mut tar, DATABASE, File::open(&copy)?)?;
    let mut files = db.prepare("SELECT DISTINCT file FROM media WHERE file NOT NULL")?;
    for name in files.query_map([], |row| row.get::<_, String>(0))? {
        let name = name?;
        match File::open(archive.media_directory().join(&name)) {
            Ok(file) => append_file(&mut tar, &format!("{MEDIA}{name}"), file)?,
            // Its message was erased a moment ago.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    let checksum = hex::encode(copy_hashed(File::open(&copy)?, io::sink())?);
    append(&mut tar, CHECKSUM, checksum.len() as u64, checksum.as_bytes())?;
    Ok(tar.into_inner()?.flush()?)
}

fn append_file(tar: &mut tar::Builder<impl Write>, name: &str, file: File) -> io::Result<()> {
    append(tar, name, file.metadata()?.len(), file)
}

fn append(
    tar: &mut tar::Builder<impl Write>,
    name: &str,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o600);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    tar.append_data(&mut header, name, content)
}

/// Fills an empty, unlinked account from the backup at `path`. Sending is off afterwards.
pub fn restore(archive: &Archive, path: &Path, passphrase: String) -> Result<RestoreResponse> {
    let scratch = Scratch::take(archive)?;
    require_empty(archive)?;
    let media = unpack(unseal(crate::read::open(path)?, passphrase)?, scratch.path())?;

    let copy = scratch.path().join("archive.db");
    let db = archive.open_copy(&copy).map_err(|error| match error {
        waxwing_archive::Error::Damaged(cause) => damaged(cause),
        error => error.into(),
    })?;
    prepare(db, &media).map_err(damaged)?;
    for name in &media {
        fs::rename(scratch.path().join(name), archive.media_directory().join(name))?;
    }
    File::open(archive.media_directory())?.sync_all()?;
    let replaced = require_empty(archive).and_then(|()| Ok(archive.replace_with(&copy)?));
    if replaced.is_err() {
        media.iter().try_for_each(|name| fs::remove_file(archive.media_directory().join(name)))?;
    }
    replaced?;
    ledger::take_back_unfinished(archive)?;

    let sql = "SELECT coalesce(sum(messages), 0), count(*) FROM chat WHERE listed";
    let (messages, chats) =
        archive.read(|db| Result::<_>::Ok(db.query_row(sql, [], |row| row.try_into())?))?;
    Ok(RestoreResponse { messages, chats, media: media.len() as u64, ..<_>::default() })
}

fn require_empty(archive: &Archive) -> Result<()> {
    let sql = "SELECT 1 FROM message UNION ALL SELECT 1 FROM protocol_state UNION ALL SELECT 1 FROM access_rule";
    match archive.read(|db| Result::<_>::Ok(db.prepare(sql)?.exists([])?))? {
        true => Err(Error::NotEmpty),
        false => Ok(()),
    }
}

fn unseal(file: File, passphrase: String) -> Result<Box<dyn Read>> {
    let mut input = BufReader::new(file);
    let start = input.fill_buf().map_err(damaged)?;
    if !begins(start) {
        return Err(Error::BadBackup("it does not begin as one".into()));
    } else if !start.starts_with(AGE_MARK) {
        return Ok(Box::new(input));
    } else if passphrase.is_empty() {
        return Err(Error::PassphraseNeeded);
    }
    let mut identity = scrypt::Identity::new(passphrase.into());
    identity.set_max_work_factor(MAX_WORK_FACTOR);
    match age::Decryptor::new_buffered(input)
        .and_then(|sealed| sealed.decrypt(once(&identity as _)))
    {
        Ok(opened) => Ok(Box::new(opened)),
        Err(DecryptError::DecryptionFailed | DecryptError::NoMatchingKeys) => {
            Err(Error::WrongPassphrase)
        }
        Err(error) => Err(damaged(error)),
    }
}

fn damaged(cause: impl ToString) -> Error {
    Error::BadBackup(cause.to_string())
}

/// Unpacks into `directory`, checks every file against its hash, and returns the media's names.
fn unpack(input: impl Read, directory: &Path) -> Result<HashSet<String>> {
    let (mut media, mut database_hash) = (HashSet::new(), None);
    for entry in tar::Archive::new(input).entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let save = |entry, name: &str| -> io::Result<String> {
            let file = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(directory.join(name))?;
            let hash = copy_hashed(entry, &file)?;
            file.sync_all().map(|()| hex::encode(hash))
        };
        let unreadable = |error: io::Error| match error.kind() {
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof | ErrorKind::AlreadyExists => {
                damaged(error)
            }
            _ => error.into(),
        };
        if !entry.header().entry_type().is_file() {
            return Err(damaged("it holds something other than files"));
        } else if name == DATABASE {
            database_hash = Some(save(entry, "archive.db").map_err(unreadable)?);
        } else if name == CHECKSUM {
            let stated = io::read_to_string(entry.take(64)).map_err(damaged)?;
            return match database_hash == Some(stated) {
                true => Ok(media),
                false => Err(damaged("its archive does not match its checksum")),
            };
        } else {
            let is_plain =
                |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
            let file = name.strip_prefix(MEDIA).filter(is_plain).filter(|name| name.len() > 64);
            let file = file.ok_or_else(|| damaged("it holds a file that is no part of one"))?;
            if !file.starts_with(&save(entry, file).map_err(unreadable)?) {
                return Err(damaged("a media file in it is cut short or changed"));
            }
            media.insert(file.to_owned());
        }
    }
    Err(damaged("it is cut short"))
}

/// A backup is input like any other, so nothing that it should lack is taken on trust.
fn prepare(mut db: Connection, media: &HashSet<String>) -> Result<()> {
    forget_link(&db)?;
    let tx = db.transaction()?;
    tx.execute_batch(
        "UPDATE send_switch SET enabled = 0; CREATE TEMP TABLE present (file PRIMARY KEY)",
    )?;
    for name in media {
        tx.execute("INSERT INTO present VALUES (?1)", [name])?;
    }
    tx.execute(
        "UPDATE media SET file = NULL, state = ?1, reason = 'the backup did not have it'
         WHERE file NOT NULL AND file NOT IN present",
        [waxwing_archive::MediaState::Absent as i32],
    )?;
    Ok(tx.commit()?)
}
