//! The switch, budgets, approvals and record that stand in front of sending.

use waxwing_api::{
    ApproveRequest, GetSendingRequest, ListApprovalsReply, ListApprovalsRequest, ListAuditReply,
    ListAuditRequest, ResetLimitsRequest, SetSendingRequest, json,
};

use super::{send, values};
use crate::terminal::{Page, Table, bold, dim, name, plain, print_json, words};
use crate::{Context, Failure, Result, views};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Turn sending on or off, or show what is left of the budget
    #[command(after_help = "Examples:\n  waxwing sending\n  waxwing sending on")]
    Sending {
        /// Leave it out to only look
        switch: Option<Switch>,
    },
    /// List the sends that wait for you, or approve one
    Approve {
        /// The send to approve
        id: Option<String>,
        /// Reject it instead
        #[arg(long, requires = "id")]
        reject: bool,
    },
    /// Show every attempt to send and every change of policy
    #[command(after_help = "Example:\n  waxwing audit --jsonl --limit 1000")]
    Audit {
        /// How many of the newest entries
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = values::limit())]
        limit: u32,
        /// Only entries before the one with this number
        #[arg(long, value_name = "NUMBER")]
        before: Option<u64>,
        /// Print JSON Lines: one entry a line
        #[arg(long)]
        jsonl: bool,
    },
    /// Reset the sending counters
    #[command(subcommand)]
    Limits(Limits),
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Switch {
    On,
    Off,
}

#[derive(clap::Subcommand)]
pub enum Limits {
    /// Clear the caps, the gap and the duplicate window; the audit log stays
    Reset,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result {
        let mut sending = context.sending().await?;
        match self {
            Self::Sending { switch: None } => {
                context.show(sending.get_sending(GetSendingRequest {}).await?, views::send::guards)
            }
            Self::Sending { switch: Some(switch) } => {
                let request = SetSendingRequest { enabled: switch == Switch::On };
                context.show(sending.set_sending(request).await?, views::send::guards)
            }
            Self::Limits(Limits::Reset) => context
                .show(sending.reset_limits(ResetLimitsRequest {}).await?, views::send::guards),
            Self::Approve { id: None, .. } => {
                context.show(sending.list_approvals(ListApprovalsRequest {}).await?, approvals)
            }
            Self::Approve { id: Some(id), reject: true } => {
                let reply = sending.approve(ApproveRequest { id, reject: true }).await?;
                context.show(reply, |reply, page| _ = page.say(&reply.detail))
            }
            Self::Approve { id: Some(id), reject: false } => {
                let reply = sending.approve(ApproveRequest { id, reject: false }).await;
                send::report(context, reply.map_err(Failure::of_send)?)
            }
            Self::Audit { limit, before, jsonl } => {
                let request = ListAuditRequest { limit, before: before.unwrap_or_default() };
                let reply = context.open(sending.list_audit(request).await?);
                if !jsonl {
                    return context.print(&reply, audit);
                }
                let mut lines = reply.entries.iter().map(json::to_string);
                lines.try_for_each(|line| print_json(&line.map_err(Failure::failed)?))
            }
        }
    }
}

fn approvals(reply: &ListApprovalsReply, page: &mut Page) {
    for approval in &reply.approvals {
        page.line([
            bold(&approval.id),
            plain(format!("  {} to ", approval.caller)),
            name(views::send::recipient(approval.recipient.as_ref())),
            dim(format!(", expires {}", words::relative(approval.expires_at))),
        ]);
        page.quote(&approval.preview);
        page.fields([("  File SHA-256", dim(&approval.file_sha256))]);
    }
    page.footnote(match reply.approvals.is_empty() {
        true => "Nothing is waiting for approval.",
        false => "`waxwing approve ID` sends one, and with --reject drops it.",
    });
}

fn audit(reply: &ListAuditReply, page: &mut Page) {
    let mut table =
        Table::new(&["#", "TIME", "WHO…", "ACTION", "OUTCOME", "CHAT…", "DETAIL…", "SEND"]);
    for entry in &reply.entries {
        table.row([
            dim(entry.sequence),
            dim(words::time(entry.time)),
            plain(&entry.caller),
            plain(&entry.action),
            bold(&entry.outcome),
            name(match entry.chat.strip_suffix("@s.whatsapp.net") {
                Some(number) if page.is_terminal() => format!("+{number}"),
                _ => entry.chat.clone(),
            }),
            plain(&entry.detail),
            dim(if page.has_room(120) { &entry.send } else { "" }),
        ]);
    }
    page.table(&table).when_empty("Nothing has been recorded yet.");
}
