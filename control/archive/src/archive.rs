//! The handle: one writer, pooled readers, and a signal after each commit.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::watch;

use crate::{Error, Key, Result, Tx, encryption, media, schema};

const IDLE_READERS: usize = 4;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// Past this size, readers that overlap without a pause have kept the log from starting over.
const LOG_LIMIT: u64 = 80 << 20;
/// After this many commits the log starts over in the next pause.
const LOG_COMMITS: usize = 32;
const LOG_PATIENCE: Duration = Duration::from_millis(500);

/// Microseconds since the Unix epoch.
pub type Clock = Arc<dyn Fn() -> i64 + Send + Sync>;

/// One account's archive. Clones share it. Calls block, so async code uses `spawn_blocking`.
#[derive(Clone)]
pub struct Archive(Arc<Shared>);

struct Shared {
    path: PathBuf,
    media: PathBuf,
    clock: Clock,
    key: Option<Key>,
    // Declared first so that it closes before the writer, which can then fold the log into the file.
    readers: Mutex<Vec<Connection>>,
    writer: Mutex<Connection>,
    commits: watch::Sender<()>,
    /// Since the log was last made to start over.
    commits_in_log: AtomicUsize,
    /// The log may still hold content that was erased.
    log_is_stale: AtomicBool,
    /// Once damage is seen, nothing more is written.
    damage: OnceLock<String>,
}

impl Archive {
    /// Opens `archive.db` and `media/` in an account's `directory`, creating what is missing.
    pub fn open(directory: &Path) -> Result<Self> {
        Self::open_with_key(directory, None)
    }

    /// With a key the archive is encrypted, and one that is not yet is converted.
    pub fn open_with_key(directory: &Path, key: Option<Key>) -> Result<Self> {
        Self::start(directory, key, Arc::new(|| jiff::Timestamp::now().as_microsecond()))
    }

    pub fn open_with_clock(directory: &Path, clock: Clock) -> Result<Self> {
        Self::start(directory, None, clock)
    }

    fn start(directory: &Path, key: Option<Key>, clock: Clock) -> Result<Self> {
        let (path, media) = (directory.join("archive.db"), directory.join("media"));
        DirBuilder::new().recursive(true).mode(0o700).create(&media)?;
        remove_leftovers(directory, schema::UNFINISHED)?;
        remove_leftovers(&media, media::PARTIAL)?;
        if !path.try_exists()? {
            schema::create(&path, key.as_ref())?;
        }
        schema::admit(&path, key.as_ref())?;
        sync_names(directory)?;
        let mut writer = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE, key.as_ref())?;
        // SQLite settles for reading if it cannot write, and would stay so after the repair.
        if writer.is_readonly(rusqlite::MAIN_DB)? {
            return Err(Error::ReadOnly);
        }
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA cache_size = -24000;
             PRAGMA wal_autocheckpoint = 9000; PRAGMA journal_size_limit = 33554432",
        )?;
        schema::upgrade(&mut writer)?;
        let archive = Self(Arc::new(Shared {
            path,
            media,
            clock,
            key,
            readers: Mutex::default(),
            writer: Mutex::new(writer),
            commits: watch::Sender::new(()),
            commits_in_log: AtomicUsize::new(0),
            log_is_stale: AtomicBool::new(true),
            damage: OnceLock::new(),
        }));
        archive.write(|tx| tx.doom_uncommitted_files().and_then(|()| tx.resume()))?;
        Ok(archive)
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Where `media.file` names a file. Downloads in progress belong here too, as made by
    /// [`Archive::partial_file`].
    pub fn media_directory(&self) -> &Path {
        &self.0.media
    }

    /// A file for a download, which goes when it is dropped, or after a crash at the next opening.
    pub fn partial_file(&self) -> std::io::Result<tempfile::TempPath> {
        let file = tempfile::Builder::new().prefix(media::PARTIAL).tempfile_in(&self.0.media)?;
        Ok(file.into_temp_path())
    }

    /// Ticks after each commit that changed something.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.commits.subscribe()
    }

    /// Runs `work` on one consistent snapshot. It never waits for the writer.
    pub fn read<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, E>,
    ) -> Result<T, E> {
        let pooled = self.0.readers.lock().pop();
        let db = pooled.map_or_else(|| self.reader(), Ok)?;
        run(&db, "BEGIN")?;
        let outcome = work(&db);
        let ended = run(&db, "COMMIT");
        let mut readers = self.0.readers.lock();
        if ended.is_ok() && readers.len() < IDLE_READERS {
            readers.push(db);
        }
        outcome
    }

    /// Runs `work` in a transaction that is on disk when this returns `Ok`, and otherwise undone.
    /// `work` must not call `write` again.
    pub fn write<T, E: From<Error>>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let db = self.0.writer.lock();
        if let Some(damage) = self.0.damage.get() {
            return Err(Error::Damaged(damage.clone()).into());
        }
        let changes_before = db.total_changes();
        let mut tx = Tx::begin(&db, &self.0.media, &self.0.clock)?;
        let value = work(&mut tx)?;
        let new_files = tx.new_files.clone();
        let erased = tx.commit().inspect_err(|error| self.note_damage(error))?;
        // The commit stands whatever happens now, and what fails here is tried again after the next.
        self.tidy(&db, erased)
            .and(media::remove_markers(&new_files))
            .inspect_err(could_not_tidy)
            .ok();
        if db.total_changes() != changes_before {
            self.0.commits_in_log.fetch_add(1, Ordering::Relaxed);
            self.0.commits.send_replace(());
        }
        Ok(value)
    }

    /// Reads the whole file and reports the first damage found.
    pub fn check(&self) -> Result<()> {
        // A pooled reader would check the search index against its cached, outdated list of segments.
        let db = self.reader()?;
        schema::check(&db).inspect_err(|error| self.note_damage(error))
    }

    /// Writes a compact copy at `path`, encrypted if the archive is, and opens it.
    pub fn copy_to(&self, path: &Path) -> Result<Connection> {
        let db =
            encryption::open(&self.0.path, OpenFlags::SQLITE_OPEN_READ_ONLY, self.0.key.as_ref())?;
        db.execute("VACUUM INTO ?1", [path.to_string_lossy()])?;
        connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, self.0.key.as_ref())
    }

    /// Opens an archive file from outside, checked whole and encrypted if this archive is.
    pub fn open_copy(&self, path: &Path) -> Result<Connection> {
        schema::admit(path, self.0.key.as_ref())?;
        let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, self.0.key.as_ref())?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        schema::check(&db).map(|()| db)
    }

    /// Replaces every table with those of the archive file `source`, in one step. That file is
    /// brought up to date first.
    pub fn replace_with(&self, source: &Path) -> Result<()> {
        schema::admit(source, self.0.key.as_ref())?;
        let mut source = connect(source, OpenFlags::SQLITE_OPEN_READ_WRITE, self.0.key.as_ref())?;
        source.execute_batch("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON")?;
        schema::upgrade(&mut source)?;
        let mut tx = Tx::begin(&source, &self.0.media, &self.0.clock)?;
        tx.resume()?;
        tx.commit()?;
        let mut db = self.0.writer.lock();
        rusqlite::backup::Backup::new(&source, &mut db)?.run_to_completion(
            i32::MAX,
            LOG_PATIENCE,
            None,
        )?;
        // Messages may have expired since the copy was made, and their files go with them.
        self.tidy(&db, true).inspect_err(could_not_tidy).ok();
        self.0.commits.send_replace(());
        Ok(())
    }

    fn reader(&self) -> Result<Connection> {
        connect(&self.0.path, OpenFlags::SQLITE_OPEN_READ_ONLY, self.0.key.as_ref())
    }

    pub(crate) fn note_damage(&self, error: &Error) {
        if let Error::Damaged(damage) = error {
            self.0.damage.get_or_init(|| damage.clone());
        }
    }

    pub(crate) fn now(&self) -> i64 {
        (self.0.clock)() / 1_000_000
    }

    pub(crate) fn log_is_stale(&self) -> bool {
        self.0.log_is_stale.load(Ordering::Relaxed)
    }

    /// Gives back the memory that a busy spell left in caches.
    pub(crate) fn release_memory(&self) -> Result<()> {
        self.0.readers.lock().truncate(1);
        Ok(self.0.writer.lock().execute_batch("PRAGMA shrink_memory")?)
    }

    /// Copies the log into the file, so that the next commits overwrite it, which is quicker than
    /// making it longer.
    pub(crate) fn rewind_log(&self) -> Result<()> {
        if fs::metadata(self.0.path.with_extension("db-wal"))?.len() > LOG_LIMIT {
            empty_log(&self.0.writer.lock(), LOG_PATIENCE)?;
        } else if self.0.commits_in_log.load(Ordering::Relaxed) >= LOG_COMMITS
            && let Some(db) = self.0.writer.try_lock()
        {
            self.0.commits_in_log.store(0, Ordering::Relaxed);
            db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
        }
        Ok(())
    }

    fn tidy(&self, db: &Connection, erased: bool) -> Result<()> {
        if self.0.log_is_stale.fetch_or(erased, Ordering::Relaxed) || erased {
            media::remove_doomed_files(db, &self.0.media)?;
            // A reader's snapshot holds the log. Messages do not queue behind it just for an erasure.
            if empty_log(db, Duration::ZERO)? {
                self.0.log_is_stale.store(false, Ordering::Relaxed);
            }
        }
        Ok(())
    }
}

/// Returns false if a reader held on to the log for longer than `patience`.
fn empty_log(db: &Connection, patience: Duration) -> Result<bool> {
    db.busy_timeout(patience)?;
    let blocked = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(!blocked?)
}

fn could_not_tidy(error: &Error) {
    tracing::warn!(%error, "could not tidy up after a commit");
}

/// Removes what a crash left half written, which no erasure would ever find.
fn remove_leftovers(directory: &Path, prefix: &str) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// A synced file is still lost in a power cut if its name, or that of a directory above it, is not.
fn sync_names(directory: &Path) -> Result<()> {
    File::open(directory)?.sync_all()?;
    for above in directory.ancestors().skip(1) {
        // One that refuses is not of our making.
        File::open(above).and_then(|above| above.sync_all()).ok();
    }
    Ok(())
}

fn connect(path: &Path, mode: OpenFlags, key: Option<&Key>) -> Result<Connection> {
    let db = encryption::open(path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX, key)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(160);
    // Temporary files would put message text outside the account's directory.
    db.execute_batch("PRAGMA temp_store = MEMORY")?;
    // Otherwise SQLite compiles a statement again whenever a bound value might suit a partial index.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    rusqlite::vtab::array::load_module(&db)?;
    Ok(db)
}

pub(crate) fn run(db: &Connection, sql: &str) -> Result<()> {
    db.prepare_cached(sql)?.execute([])?;
    Ok(())
}
