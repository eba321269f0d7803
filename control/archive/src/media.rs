//! The files of messages. Each is stored once, under the hash of its content, for as long as some
//! message refers to it. Files come and go only while the writer is held.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension};
use waxwing_api::{ChatKind, MessageKind};

use crate::content::kind_of;
use crate::{Flags, MessageRow, NewMedia, Result, Tx, WireId};

/// The start of the name of a download in progress.
pub(crate) const PARTIAL: &str = ".partial-";
/// The extension of an empty file that stands beside a new one until that is committed.
const UNCOMMITTED: &str = "uncommitted";

/// `media.state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MediaState {
    /// The downloader has not looked at it yet.
    New = 0,
    Stored = 1,
    /// It is not here, for `media.reason`, and can be asked for.
    Absent = 2,
    /// It is not here and cannot be had, for `media.reason`.
    Gone = 3,
    /// It is wanted and not here, for `media.reason`. The downloader comes back to it.
    Postponed = 4,
}

/// All that is needed to download a message's file, or to ask the phone for it.
pub struct MediaSource {
    pub row: MessageRow,
    pub kind: MessageKind,
    pub chat: String,
    pub sender: String,
    pub from_me: bool,
    pub wire_id: WireId,
    pub media: NewMedia,
    pub state: MediaState,
    pub reason: Option<String>,
    /// Its name in the media directory.
    pub file: Option<String>,
    /// Its chat is ignored or it is hidden, so it is not to be downloaded.
    pub unwanted: bool,
    pub chat_kind: ChatKind,
    /// It came as a new message, and not with the history or an import.
    pub came_live: bool,
}

pub fn media_source(db: &Connection, row: MessageRow) -> rusqlite::Result<Option<MediaSource>> {
    let mut select = db.prepare_cached(
        "SELECT d.*, m.kind, m.from_me, m.wire_id, c.address AS chat, coalesce(s.address, '') AS sender,
             c.ignored OR m.hidden AS unwanted, c.kind AS chat_kind, m.flags
         FROM media d JOIN message m ON m.id = d.message JOIN chat c ON c.id = m.chat LEFT JOIN chat s ON s.id = m.sender
         WHERE d.message = ?1",
    )?;
    let source = select.query_row([row], |found| {
        Ok(MediaSource {
            row,
            kind: kind_of(found.get("kind")?),
            chat: found.get("chat")?,
            sender: found.get("sender")?,
            from_me: found.get("from_me")?,
            wire_id: found.get("wire_id")?,
            media: NewMedia {
                mime: found.get("mime")?,
                file_name: found.get("file_name")?,
                size: found.get("size")?,
                width: found.get("width")?,
                height: found.get("height")?,
                seconds: found.get("seconds")?,
                sha256: found.get("sha256")?,
                enc_sha256: found.get("enc_sha256")?,
                media_key: found.get("media_key")?,
                direct_path: found.get("direct_path")?,
            },
            state: match found.get("state")? {
                0 => MediaState::New,
                1 => MediaState::Stored,
                2 => MediaState::Absent,
                4 => MediaState::Postponed,
                _ => MediaState::Gone,
            },
            reason: found.get("reason")?,
            file: found.get("file")?,
            unwanted: found.get("unwanted")?,
            chat_kind: found.get::<_, i32>("chat_kind")?.try_into().unwrap_or_default(),
            came_live: found.get::<_, Flags>("flags")?.has(Flags::CAME_UNREAD),
        })
    });
    source.optional()
}

/// Messages whose media is [`MediaState::New`], newest first. Each leaves this list by
/// [`Tx::attach_file`] or [`Tx::set_media_absent`].
pub fn new_media(db: &Connection, limit: usize) -> rusqlite::Result<Vec<MessageRow>> {
    db.prepare_cached("SELECT message FROM media WHERE state = 0 ORDER BY message DESC LIMIT ?1")?
        .query_map([limit], |row| row.get(0))?
        .collect()
}

/// Those that are [`MediaState::Postponed`] and older than `before`, newest first.
pub fn postponed_media(
    db: &Connection,
    before: MessageRow,
    limit: usize,
) -> rusqlite::Result<Vec<MessageRow>> {
    db.prepare_cached(
        "SELECT message FROM media WHERE state = 4 AND message < ?1 ORDER BY message DESC LIMIT ?2",
    )?
    .query_map((before, limit), |row| row.get(0))?
    .collect()
}

impl Tx<'_> {
    pub(crate) fn write_media(&self, row: MessageRow, media: &NewMedia) -> Result<()> {
        let (state, reason) = match media.direct_path {
            Some(_) => (MediaState::New, None),
            None if media.media_key.is_some() => {
                (MediaState::Absent, Some("only the phone has it"))
            }
            None => (MediaState::Gone, Some("it came without the file or a link to it")),
        };
        // A file that an imported copy brought stays.
        self.run(
            "INSERT INTO media VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, NULL, NULL, 0, NULL)
             ON CONFLICT DO UPDATE SET
                 (mime, file_name, size, width, height, seconds, sha256, enc_sha256, media_key, direct_path)
                     = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11),
                 state = iif(file IS NULL, ?12, state), reason = iif(file IS NULL, ?13, NULL)",
            (
                row,
                &media.mime,
                &media.file_name,
                media.size,
                media.width,
                media.height,
                media.seconds,
                &media.sha256,
                &media.enc_sha256,
                &media.media_key,
                &media.direct_path,
                state as i32,
                reason,
            ),
        )
        .map(drop)
    }

    /// Makes `source` the file of a message, and returns its name in the media directory. `source`
    /// is a temporary file in that directory, whose content has the hash `sha256`. It is moved, or
    /// left for the caller to remove if it is not needed. `None`: the message was erased meanwhile.
    pub fn attach_file(
        &mut self,
        row: MessageRow,
        source: &Path,
        sha256: &[u8],
    ) -> Result<Option<String>> {
        let Some((mime, old)) = self.row::<(Option<String>, Option<String>)>(
            "SELECT mime, file FROM media WHERE message = ?1",
            [row],
        )?
        else {
            return Ok(None);
        };
        if old.as_ref().is_some_and(|old| self.media_directory.join(old).exists()) {
            return Ok(old);
        }
        let name =
            format!("{}.{}", hex::encode(sha256), extension(mime.as_deref().unwrap_or_default()));
        let (path, size) = (self.media_directory.join(&name), fs::metadata(source)?.len());
        if !path.try_exists()? {
            fs::set_permissions(source, fs::Permissions::from_mode(0o600))?;
            File::open(source)?.sync_all()?;
            let marker = path.with_added_extension(UNCOMMITTED);
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&marker)?;
            fs::rename(source, &path)?;
            self.new_files.extend([path, marker]);
        }
        self.run(
            "UPDATE media SET state = ?2, reason = NULL, file = ?3, size = ?4, sha256 = coalesce(sha256, ?5) WHERE message = ?1",
            (row, MediaState::Stored as i32, &name, size, sha256),
        )?;
        self.await_text(row)?;
        Ok(Some(name))
    }

    /// Records why a message's file is not here. If it is here after all, because another
    /// download finished since the caller looked, nothing changes.
    pub fn set_media_absent(
        &mut self,
        row: MessageRow,
        state: MediaState,
        reason: &str,
    ) -> Result<()> {
        let file: Option<String> =
            self.value("SELECT file FROM media WHERE message = ?1", [row])?;
        if file.is_some_and(|file| self.media_directory.join(file).exists()) {
            return Ok(());
        }
        self.run("UPDATE media SET state = ?2, reason = ?3, file = NULL, awaits_text = 0 WHERE message = ?1",
            (row, state as i32, reason),
        )
        .map(drop)
    }

    /// Removes the files that a crash kept from being committed, which no erasure would ever find.
    /// Other unknown files stay: they may be all that is left of an archive that was moved aside.
    pub(crate) fn doom_uncommitted_files(&mut self) -> Result<()> {
        for entry in fs::read_dir(self.media_directory)? {
            let path = entry?.path();
            if is_marker(&path) {
                let names = [path.file_stem(), path.file_name()].map(|name| name?.to_str());
                self.run("INSERT OR IGNORE INTO doomed_file VALUES (?1), (?2)", names)?;
                self.erased = true;
            }
        }
        Ok(())
    }

    /// Has the file of `row` removed after the commit, if no message refers to it by then.
    pub(crate) fn doom_file(&mut self, row: MessageRow) -> Result<()> {
        let doomed = "INSERT OR IGNORE INTO doomed_file SELECT file FROM media WHERE message = ?1 AND file NOT NULL";
        self.erased |= self.run(doomed, [row])? > 0;
        Ok(())
    }
}

fn is_marker(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == UNCOMMITTED)
}

/// Removes the markers among the files that a committed transaction made.
pub(crate) fn remove_markers(new_files: &[PathBuf]) -> Result<()> {
    Ok(new_files.iter().filter(|path| is_marker(path)).try_for_each(fs::remove_file)?)
}

pub(crate) fn remove_doomed_files(db: &Connection, directory: &Path) -> Result<()> {
    let mut select = db.prepare_cached(
        "SELECT file FROM doomed_file d WHERE NOT EXISTS (SELECT 1 FROM media WHERE file = d.file)",
    )?;
    for name in select.query_map([], |row| row.get::<_, String>(0))? {
        // A restored archive is foreign input, and could name a path.
        let Some(name) = Path::new(&name?).file_name().map(ToOwned::to_owned) else { continue };
        match fs::remove_file(directory.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    db.prepare_cached("DELETE FROM doomed_file WHERE 1")?.execute([])?;
    Ok(())
}

/// Only types that a desktop opens as data get their extension. The sender chose `mime`, and must
/// not get to name a program, a script or a web page.
fn extension(mime: &str) -> &'static str {
    match mime.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "image/jpeg" => "jpg",
        "image/png" => "png",
        "image/webp" => "webp",
        "image/gif" => "gif",
        "image/heic" => "heic",
        "video/mp4" => "mp4",
        "video/3gpp" => "3gp",
        "video/quicktime" => "mov",
        "audio/ogg" | "audio/opus" => "ogg",
        "audio/mpeg" => "mp3",
        "audio/mp4" | "audio/m4a" | "audio/x-m4a" => "m4a",
        "audio/aac" => "aac",
        "audio/amr" => "amr",
        "audio/wav" | "audio/x-wav" => "wav",
        "text/plain" | "text/markdown" | "text/x-log" | "application/json" => "txt",
        "text/csv" => "csv",
        "text/vcard" | "text/x-vcard" => "vcf",
        "text/calendar" => "ics",
        "application/pdf" => "pdf",
        "application/zip" => "zip",
        "application/epub+zip" => "epub",
        "application/vnd.oasis.opendocument.text" => "odt",
        "application/vnd.oasis.opendocument.spreadsheet" => "ods",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => "docx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" => "xlsx",
        "application/vnd.openxmlformats-officedocument.presentationml.presentation" => "pptx",
        _ => "bin",
    }
}
