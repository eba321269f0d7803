//! The rules on what assistants and scripts may see and send to.

use waxwing_api::{
    AccessLevel, AccessRules, AllowRequest, DenyRequest, ForgetRequest, ListAccessRequest,
};

use crate::terminal::{Page, Table, bad, bold, good, name, warn};
use crate::{Context, Result, views};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Let assistants see a chat, or all chats
    #[command(after_help = "Examples:
  waxwing allow 'Book club'
  waxwing allow Mum --send
  waxwing allow --all")]
    Allow {
        #[command(flatten)]
        target: Target,
        /// They may also send there, once you approve each message
        #[arg(long)]
        send: bool,
        /// Their messages there need no approval
        #[arg(long, requires = "send")]
        no_confirm: bool,
    },
    /// Hide a chat from assistants, whatever else is allowed
    #[command(after_help = "Example:\n  waxwing deny 'Dr Lee'")]
    Deny {
        /// An id, phone number, whole name or tag
        chat: String,
    },
    /// Remove a rule that `allow` or `deny` made
    Forget(Target),
    /// List the rules
    Access,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Target {
    /// An id, phone number, whole name or tag
    chat: Option<String>,
    /// The rule for every chat that is neither denied nor locked
    #[arg(long)]
    all: bool,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        let mut access = context.access().await?;
        let reply = match self {
            Self::Allow { target: Target { chat, all }, send, no_confirm } => {
                let chat = chat.unwrap_or_default();
                access.allow(AllowRequest { chat, all, send, no_confirm }).await
            }
            Self::Deny { chat } => access.deny(DenyRequest { chat }).await,
            Self::Forget(Target { chat, all }) => {
                access.forget(ForgetRequest { chat: chat.unwrap_or_default(), all }).await
            }
            Self::Access => access.list_access(ListAccessRequest {}).await,
        };
        context.show(reply?, rules)
    }
}

fn rules(reply: &AccessRules, page: &mut Page) {
    if !reply.detail.is_empty() {
        page.say(&reply.detail);
        return;
    }
    let mut table = Table::new(&["CHAT…", "ASSISTANTS MAY"]);
    for rule in &reply.rules {
        let chat = match rule.all {
            true => bold("all chats"),
            false => name(views::send::recipient(rule.chat.as_ref())),
        };
        let level = match rule.level() {
            AccessLevel::Deny | AccessLevel::Unspecified => bad("nothing (denied)"),
            AccessLevel::Read => good("read"),
            AccessLevel::Send => good("read, and send with approval"),
            AccessLevel::SendUnconfirmed => warn("read, and send without approval"),
        };
        table.row([chat, level]);
    }
    page.table(&table);
    page.when_empty("No rules, so assistants see nothing. `waxwing allow CHAT` makes one.");
    if reply.scripts_restricted {
        page.footnote("Scripts see what assistants see, unless you set scripts.trusted.");
    }
}
