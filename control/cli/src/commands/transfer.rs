//! Moving history in and out of the archive.

mod files;
mod import;

use waxwing_api::{EraseRequest, IgnoreRequest, ListIgnoredRequest};

use crate::terminal::{plain, words};
use crate::{Context, Result};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Take in a chat export, a phone's database or another client's archive
    #[command(after_help = "Examples:
  waxwing import \"WhatsApp Chat with Ana.txt\"
  waxwing import chat.zip --date-order dmy --timezone Europe/Berlin --me Sam
  waxwing import ~/.wacli/wacli.db --register
  waxwing import --undo")]
    Import(import::Import),
    /// Import what is new in the sources registered with `import --register`
    Sync(import::Sync),
    /// Write out one chat, or all of them
    #[command(after_help = "Examples:
  waxwing export Ana --format html --output ana.html
  waxwing export --format jsonl > everything.jsonl")]
    Export(files::Export),
    /// Remove a chat from the archive for good, with its media
    #[command(after_help = "Example:\n  waxwing erase +12025550101")]
    Erase {
        /// An id, a whole number or a whole name
        chat: String,
    },
    /// Keep a chat out of the archive from now on, or list those that are
    #[command(after_help = "Examples:\n  waxwing ignore Choir\n  waxwing ignore Choir --undo")]
    Ignore {
        /// An id, a whole number or a whole name; leave it out to only look
        chat: Option<String>,
        /// Store it again
        #[arg(long, requires = "chat")]
        undo: bool,
    },
    /// Save the archive, its media and its access rules in one file
    #[command(after_help = "Example:\n  waxwing backup waxwing.tar.age --encrypt")]
    Backup(files::Backup),
    /// Fill an empty account from a backup
    #[command(after_help = "Example:\n  waxwing restore waxwing.tar.age && waxwing link")]
    Restore(files::Restore),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Import(command) => command.run(context).await,
            Self::Sync(command) => command.run(context).await,
            Self::Export(command) => command.run(context).await,
            Self::Backup(command) => command.run(context).await,
            Self::Restore(command) => command.run(context).await,
            Self::Erase { chat } => erase(context, chat).await,
            Self::Ignore { chat: Some(chat), undo } => ignore(context, chat, undo).await,
            Self::Ignore { chat: None, .. } => {
                let reply = context.transfer().await?.list_ignored(ListIgnoredRequest {}).await?;
                context.show(reply, |reply, page| {
                    for chat in &reply.chats {
                        page.line([plain(chat)]);
                    }
                    page.when_empty("No chat is ignored.");
                })
            }
        }
    }
}

async fn erase(context: &Context, chat: String) -> Result {
    let reply = context.transfer().await?.erase(EraseRequest { chat }).await?;
    context.show(reply, |reply, page| {
        page.say(format!("Erased {} of {}.", words::count(reply.messages, "message"), reply.name));
        page.footnote(format!(
            "Your phone and your backups keep their copies. `waxwing ignore {}` keeps new messages out.",
            reply.chat
        ));
    })
}

async fn ignore(context: &Context, chat: String, undo: bool) -> Result {
    let reply = context.transfer().await?.ignore(IgnoreRequest { chat, undo }).await?;
    context.show(reply, |reply, page| {
        let name = if reply.name.is_empty() { &reply.chat } else { &reply.name };
        if undo {
            page.say(format!("New messages of {name} are stored again."));
            return;
        }
        page.say(format!("From now on nothing of {name} is stored or downloaded."));
        if reply.messages > 0 {
            let kept = words::count(reply.messages, "message");
            page.footnote(format!(
                "The archive still has {kept} of it: `waxwing erase {}`.",
                reply.chat
            ));
        }
    })
}
