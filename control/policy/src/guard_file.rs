//! A file in the home that the guards go by, and that the owner edits while the service runs.
//!
//! An editor may empty the file, or take it away, before it writes the new text. So a text that has
//! not been seen before counts as settled only once it has stayed the same for a moment.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub const SETTLING: Duration = Duration::from_secs(1);
const LARGEST: u64 = 1 << 20;

/// The bytes, `None` if there is no file, or why they cannot be had.
pub type Content = Result<Option<Vec<u8>>, String>;

pub struct GuardFile {
    path: PathBuf,
    /// The directory that held the file when the service started.
    home: Option<Identity>,
    seen: Mutex<Seen>,
}

#[derive(Clone)]
pub struct Snapshot {
    /// The same `Arc` for as long as the content is the same.
    pub content: Arc<Content>,
    pub is_settled: bool,
}

struct Seen {
    stamp: Option<Stamp>,
    since: Instant,
    content: Arc<Content>,
    settled: Arc<Content>,
    /// It has been read after staying the same for long enough, so only a new stamp needs another read.
    is_quiet: bool,
}

type Identity = (u64, u64);

/// Differs once a file has been written or replaced, to within the file system's tick.
#[derive(PartialEq)]
struct Stamp {
    identity: Identity,
    size: u64,
    changed: (i64, i64),
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).or_else(|_| fs::symlink_metadata(path)).ok()?;
    let changed = (file.ctime(), file.ctime_nsec());
    Some(Stamp { identity: (file.dev(), file.ino()), size: file.size(), changed })
}

fn directory_of(path: &Path) -> Option<Identity> {
    Some(stamp(path.parent()?)?.identity)
}

impl GuardFile {
    pub fn open(path: PathBuf) -> Self {
        let (stamp, content) = (stamp(&path), Arc::new(read(&path)));
        let settled = content.clone();
        let seen = Seen { stamp, since: Instant::now(), content, settled, is_quiet: false };
        Self { home: directory_of(&path), path, seen: Mutex::new(seen) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path still leads to the home that the service runs in.
    pub fn is_in_place(&self) -> bool {
        self.home.is_some() && directory_of(&self.path) == self.home
    }

    /// Costs a `stat` or two unless the file has changed lately.
    pub fn snapshot(&self) -> Snapshot {
        let mut seen = self.seen.lock();
        let stamp = stamp(&self.path);
        if stamp != seen.stamp || !seen.is_quiet || stamp.is_none() || seen.content.is_err() {
            let mut content = read(&self.path);
            if !self.is_in_place() {
                content = Err("waxwing's home was moved while the service runs; \
                               move it back, or run `waxwing stop`"
                    .to_owned());
            }
            if stamp != seen.stamp || content != *seen.content {
                (seen.stamp, seen.since) = (stamp, Instant::now());
                let known = [&seen.content, &seen.settled].into_iter().find(|it| ***it == content);
                seen.content = known.cloned().unwrap_or_else(|| content.into());
            }
            seen.is_quiet = seen.since.elapsed() >= SETTLING;
            if seen.is_quiet {
                seen.settled = seen.content.clone();
            }
        }
        let is_settled = seen.content.is_err() || Arc::ptr_eq(&seen.content, &seen.settled);
        Snapshot { content: seen.content.clone(), is_settled }
    }

    /// Takes `written` as settled, for a caller that has replaced the file in one step.
    pub fn settle_on(&self, written: &[u8]) {
        let content = self.snapshot().content;
        if matches!(&*content, Ok(Some(bytes)) if bytes == written) {
            self.seen.lock().settled = content;
        }
    }
}

fn read(path: &Path) -> Content {
    // A link that leads nowhere is a file that cannot be read, not an absent one.
    if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(None);
    }
    let whole = || {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        let mut bytes = Vec::new();
        match File::open(path)?.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 {
            ..=LARGEST => Ok(Some(bytes)),
            _ => Err(io::Error::other("it is larger than 1 MiB")),
        }
    };
    whole().map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_file_is_not_settled_and_the_whole_one_is_at_once() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("list");
        fs::write(&path, "one\ntwo\n").unwrap();
        let file = GuardFile::open(path.clone());
        for (text, is_settled) in [("", false), ("one\n", false), ("one\ntwo\n", true)] {
            fs::write(&path, text).unwrap();
            assert_eq!(file.snapshot().is_settled, is_settled, "{text:?}");
        }
        fs::remove_file(&path).unwrap();
        assert!(!file.snapshot().is_settled);
    }

    #[test]
    fn a_home_that_was_moved_or_replaced_cannot_be_read() {
        let root = tempfile::tempdir().unwrap();
        let [home, away] = ["home", "away"].map(|name| root.path().join(name));
        fs::create_dir(&home).unwrap();
        let file = GuardFile::open(home.join("list"));
        fs::rename(&home, &away).unwrap();
        assert!(file.snapshot().content.is_err());
        fs::create_dir(&home).unwrap();
        assert!(file.snapshot().content.is_err());
        fs::rename(&away, &home).unwrap();
        assert_eq!(*file.snapshot().content, Ok(None));
    }
}
