//! Why an import, export, backup or restore did not happen.

use std::io;
use std::path::{Path, PathBuf};

use tonic::{Code, Status};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}{}", .path.display(), permission_hint(.source))]
    Open { path: PathBuf, source: io::Error },
    #[error("give the absolute path of the file")]
    RelativePath,
    #[error("name the file to import; only on macOS can it be left out")]
    NoPath,
    #[error("{} did not open in time{MACOS_HINT}", .0.display())]
    OpenTimedOut(PathBuf),
    #[error(
        "this is not a chat export (.txt or .zip), an SQLite file of messages or waxwing's JSONL"
    )]
    UnknownFormat,
    #[error("the file is empty")]
    Empty,
    #[error("this is an encrypted phone backup; decrypt it first, then import the database in it")]
    Encrypted,
    #[error("this is a backup of waxwing; bring it back with `waxwing restore`")]
    IsBackup,
    #[error("it holds several chats ({0}); import them one by one")]
    SeveralChats(String),
    #[error(
        "line {line} is not UTF-8 text; import the file as the phone made it, or save it as UTF-8"
    )]
    NotText { line: u64 },
    #[error("the message at line {line} is longer than 1 MiB, which no WhatsApp message is")]
    MessageTooLong { line: u64 },
    #[error(
        "line {line}: cannot tell what \"{word}\" beside the time means; \
         set the phone to a 24-hour clock and export again"
    )]
    UnknownDayPeriod { line: u64, word: String },
    #[error(
        "line {line} is dated in the Persian or Hijri calendar; set the phone to the Gregorian one and export again"
    )]
    ForeignCalendar { line: u64 },
    #[error(
        "line {line} has a date that is impossible, before 2009 or in the future; check --date-order"
    )]
    ImpossibleDate { line: u64 },
    #[error(
        "the dates can be read two ways; import again with --date-order dmy ({day_first}) \
         or --date-order mdy ({month_first})"
    )]
    AmbiguousDates { day_first: String, month_first: String },
    #[error("\"{0}\" is not a time zone; --timezone takes a name such as Europe/Berlin")]
    UnknownZone(String),
    #[error(
        "read in this machine's time zone, the file's messages come {0} than the same ones in the \
         archive; name the zone that the phone was in with --timezone"
    )]
    WrongZone(String),
    #[error("nobody in the file is called that; --me takes one of: {0}")]
    NoSuchSender(String),
    #[error(
        "the file shares no messages with your chat {name:?}, so it could be with someone else; \
         if it is that chat, add --chat {ids}, and otherwise --chat with a new name"
    )]
    ChatNeeded { name: String, ids: String },
    #[error("--chat is only for a chat export; this file says itself which chats it holds")]
    ChatNotApplicable,
    #[error("it has more than 50,000 senders, which no WhatsApp chat has")]
    TooManySenders,
    #[error("line {line} is not a message as `waxwing export` writes it: {cause}")]
    BadJson { line: u64, cause: String },
    #[error("the zip cannot be read: {0}")]
    Zip(#[from] zip::result::ZipError),
    #[error("the zip is refused: {0}")]
    ZipLimit(&'static str),
    #[error("the file has no table \"{wanted}\"; name one with --table: {present}")]
    NoTable { wanted: String, present: String },
    #[error("the table {table} has no column {column}")]
    NoColumn { table: String, column: String },
    #[error("the database kept changing while it was copied; close the program that uses it")]
    KeptChanging,
    #[error("the database is damaged: {0}")]
    Damaged(String),
    #[error("there is no such import to take back; `waxwing import --list` shows them")]
    NoSuchImport,
    #[error("that path is not a registered source; `waxwing sync --list` shows them")]
    NoSuchSource,
    #[error("this is not a whole backup of waxwing: {0}")]
    BadBackup(String),
    #[error("the backup is encrypted; give its passphrase")]
    PassphraseNeeded,
    #[error("that is not the backup's passphrase")]
    WrongPassphrase,
    #[error(
        "a backup is only restored into an empty account that is not linked; \
         name a new one with --account"
    )]
    NotEmpty,
    #[error("the caller went away")]
    Cancelled,
    #[error(transparent)]
    Archive(#[from] waxwing_archive::Error),
    #[error(transparent)]
    Query(#[from] waxwing_query::Error),
    #[error("{}", .0.message())]
    Refused(#[from] Status),
    #[error("database error: {0}")]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// For `map_err` on anything that opens a path the caller named.
    pub(crate) fn opening(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Open { path: path.to_owned(), source }
    }
}

const MACOS_HINT: &str = "; give waxwing and the terminal Full Disk Access in System Settings, \
                          under Privacy & Security";

fn permission_hint(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::PermissionDenied if cfg!(target_os = "macos") => MACOS_HINT,
        io::ErrorKind::PermissionDenied => "; the service's user must be able to read it",
        _ => "",
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let (code, reason) = match error {
            Error::Query(error) => return error.into(),
            Error::Refused(status) => return status,
            Error::NoSuchImport => (Code::NotFound, "NO_SUCH_IMPORT"),
            Error::NoSuchSource => (Code::NotFound, "NO_SUCH_SOURCE"),
            Error::PassphraseNeeded => (Code::Unauthenticated, "PASSPHRASE_NEEDED"),
            Error::WrongPassphrase => (Code::Unauthenticated, "WRONG_PASSPHRASE"),
            Error::Cancelled => (Code::Cancelled, "CANCELLED"),
            Error::RelativePath
            | Error::NoPath
            | Error::UnknownZone(_)
            | Error::ChatNotApplicable => (Code::InvalidArgument, "BAD_OPTION"),
            Error::Io(ref cause) if cause.kind() == io::ErrorKind::InvalidData => {
                (Code::FailedPrecondition, "FILE_UNUSABLE")
            }
            Error::Archive(_) | Error::Sql(_) | Error::Io(_) => (Code::Internal, "STORAGE_FAILED"),
            Error::AmbiguousDates { .. } => (Code::FailedPrecondition, "DATE_ORDER_NEEDED"),
            Error::WrongZone(_) => (Code::FailedPrecondition, "TIMEZONE_NEEDED"),
            Error::ChatNeeded { .. } => (Code::FailedPrecondition, "CHAT_NEEDED"),
            Error::NotEmpty => (Code::FailedPrecondition, "ACCOUNT_NOT_EMPTY"),
            _ => (Code::FailedPrecondition, "FILE_UNUSABLE"),
        };
        waxwing_api::error::with_reason(code, reason, error.to_string())
    }
}
