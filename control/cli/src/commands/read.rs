//! The commands that look at the archive, and their arguments.

mod run;

use waxwing_api::ChatKind;

use super::{search::Search, transcribe::Transcribe, values};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List chats, the most recent first
    #[command(after_help = "Examples:
  waxwing chats --unread
  waxwing chats --kind group --limit 10")]
    Chats(Chats),
    /// Read the last messages of a chat, oldest first
    #[command(after_help = "Examples:
  waxwing read Ana --limit 20
  waxwing read '+1 202 555 0101' --since friday
  waxwing read --since 2h")]
    Read(Read),
    /// Find messages, newest first
    #[command(after_help = "Examples:
  waxwing search rent june
  waxwing search '\"see you\"' -tomorrow --sender Ana --since 7d
  waxwing search --kind document --chat 'Book club'")]
    Search(Search),
    /// Turn voice notes into searchable text, on this machine
    #[command(after_help = "Examples:
  waxwing transcribe 149364193055045
  waxwing transcribe --all")]
    Transcribe(Transcribe),
    /// Show what is new since you last asked
    #[command(after_help = "Example:\n  waxwing catch-up --since friday")]
    CatchUp(CatchUp),
    /// Follow messages as they arrive
    #[command(after_help = "With --json each line has the cursor that --after resumes from.

Example:
  waxwing watch --json | jq -r .message.text")]
    Watch {
        /// Resume after this cursor; 0 replays all that is on record
        #[arg(long, value_name = "CURSOR")]
        after: Option<String>,
        /// Only this chat
        #[arg(long)]
        chat: Option<String>,
        /// Include status posts
        #[arg(long)]
        status: bool,
    },
    /// Describe one chat and its members
    Chat {
        /// An id, phone number, name or tag
        chat: String,
    },
    /// Show one message in full, with its earlier versions
    Message {
        /// The id at the start of the message's row
        message: String,
    },
    /// Print the path of a message's file, downloading it if needed
    #[command(after_help = "Example:\n  xdg-open \"$(waxwing media MESSAGE)\"")]
    Media {
        /// The id at the start of the message's row
        message: String,
    },
    /// Read the text of a document, a page at a time
    #[command(after_help = "Example:\n  waxwing pages MESSAGE --page 2")]
    Pages {
        /// The id at the start of the message's row
        message: String,
        /// Which page
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = values::limit())]
        page: u32,
    },
    /// List people, or find them by name or number
    Contacts {
        /// Part of a name or number
        query: Option<String>,
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 1000, value_parser = values::limit())]
        limit: u32,
        /// Go on where an earlier page ended
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Count what the archive holds
    Stats,
    /// Ask whether one number is on WhatsApp
    #[command(after_help = "Example:\n  waxwing resolve '+1 202 555 0101'")]
    Resolve {
        /// A phone number with its country code
        number: String,
    },
    /// Fetch a chat's older messages from the phone
    #[command(after_help = "Example:\n  waxwing backfill Ana --until 2025-01-01")]
    Backfill {
        /// An id, phone number, name or tag
        chat: String,
        /// Stop at this date instead of the start of the chat
        #[arg(long, value_name = "DATE")]
        until: Option<String>,
        /// Stop after about this many messages
        #[arg(long, value_name = "N", value_parser = values::limit())]
        limit: Option<u32>,
    },
}

#[derive(clap::Args)]
pub struct Chats {
    /// Part of a name or number
    query: Option<String>,
    /// Only chats with unread messages
    #[arg(long)]
    unread: bool,
    /// Only chats where the last word was theirs, the longest wait first
    #[arg(long)]
    unanswered: bool,
    /// Only chats of this kind
    #[arg(long, ignore_case = true, value_parser = values::kind("CHAT_KIND_", ChatKind::as_str_name))]
    kind: Option<i32>,
    /// Only chats with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only chats with a message since this time
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = values::limit())]
    limit: u32,
    /// Go on where an earlier page ended
    #[arg(long)]
    cursor: Option<String>,
}

#[derive(clap::Args)]
pub struct Read {
    /// An id, phone number, name or tag; without one, every chat
    #[arg(required_unless_present_any = ["since", "around"])]
    chat: Option<String>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = values::limit())]
    limit: u32,
    /// Only from this time on: a date, `friday`, `7d`
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only before this time
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
    /// Read on both sides of this message
    #[arg(long, value_name = "MESSAGE")]
    around: Option<String>,
    /// The first messages instead of the last
    #[arg(long)]
    from_start: bool,
    /// Only what is older than this message
    #[arg(long, value_name = "MESSAGE")]
    older_than: Option<String>,
    /// Only what is newer than this message
    #[arg(long, value_name = "MESSAGE")]
    newer_than: Option<String>,
}

#[derive(clap::Args)]
pub struct CatchUp {
    /// Only this chat
    chat: Option<String>,
    /// Everything since this time, seen before or not
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = values::limit())]
    limit: u32,
    /// If nothing is new, wait this long for something
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u32,
    /// Show the last answer again
    #[arg(long)]
    replay: bool,
    /// Leave it all new for next time
    #[arg(long)]
    peek: bool,
    /// Go on where an earlier page ended
    #[arg(long)]
    cursor: Option<String>,
}
