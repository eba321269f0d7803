//! Why the archive could not be opened, read or written.

use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} is in format {found} and this release reads up to {known}; it was left untouched. Upgrade waxwing",
        .path.display()
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error(
        "the archive is damaged ({0}) and was left untouched. Restore a backup, or move it away to start afresh"
    )]
    Damaged(String),
    #[error("{} is left over from an archive that is gone; put that back, or move this away too", .0.display())]
    StrayLog(PathBuf),
    #[error(
        "this build of waxwing has no encryption; install one built with `--features encryption`"
    )]
    NoEncryption,
    #[error("the archive is encrypted and was left untouched; {}", if crate::Key::SUPPORTED { "set `encryption.key` to where its key is" } else { "it needs a waxwing built with `--features encryption`" })]
    Encrypted,
    #[error(
        "`encryption.key` is not this archive's key, or its first page is damaged; it was left untouched"
    )]
    WrongKey,
    #[error("a key is 64 hexadecimal digits, such as `openssl rand -hex 32` prints")]
    MalformedKey,
    #[error("waxwing hit a bug")]
    Panicked,
    #[error("the disk that holds the archive is full; free some space")]
    DiskFull,
    #[error("the archive is read-only; check its permissions, and how its disk is mounted")]
    ReadOnly,
    #[error("the archive's database failed: {0}")]
    Sqlite(rusqlite::Error),
    #[error("the archive's files could not be used: {0}")]
    Io(#[source] io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io(error),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            _ => Self::Sqlite(error),
        }
    }
}

impl Error {
    /// The fault lies in what was being written, so trying again would fail again.
    pub fn is_about_content(&self) -> bool {
        let Self::Sqlite(error) = self else { return matches!(self, Self::Panicked) };
        matches!(
            error.sqlite_error_code(),
            None | Some(
                ErrorCode::ConstraintViolation | ErrorCode::TooBig | ErrorCode::TypeMismatch
            )
        )
    }
}
