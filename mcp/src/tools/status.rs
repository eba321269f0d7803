//! How the account stands, and bringing more of the past into its archive.

use std::time::Duration;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use waxwing_api::accounts_client::AccountsClient;
use waxwing_api::backfill_progress::Outcome as Backfilled;
use waxwing_api::daemon_client::DaemonClient;
use waxwing_api::finding::Severity;
use waxwing_api::reading_client::ReadingClient;
use waxwing_api::sending_client::SendingClient;
use waxwing_api::transfer_client::TransferClient;
use waxwing_api::{
    BackfillProgress, BackfillRequest, DoctorRequest, GetSendRequest, GetSendingRequest,
    GetStatsRequest, GetStatusRequest, SendingState, SyncRequest,
};

use super::{Action, Call, Effect, NOTHING_ALLOWED, Outcome, ask, reply, send};
use crate::page::Page;
use crate::transcript::moment;

/// The connection, any trouble, the archive's size and the sending budget.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Status {
    /// Instead, the state of this earlier send
    send: String,
}

impl Action for Status {
    const NAME: &str = "status";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, call: &Call<'_>) -> Outcome {
        if !self.send.is_empty() {
            return send::report(&ask!(
                call,
                SendingClient::get_send,
                GetSendRequest { id: self.send, ..Default::default() }
            )?);
        }
        let mut page = Page::default();
        let status = ask!(call, AccountsClient::get_status, GetStatusRequest {})?;
        page.say(&format!("waxwing {} is running.", status.version));
        for account in &status.accounts {
            page.say(
                format!("Account {}: {} {}", account.name, account.summary, account.remedy)
                    .trim_end(),
            );
        }
        let doctor = ask!(
            call,
            DaemonClient::doctor,
            DoctorRequest {
                report: false,
                quick: true,
                live: false,
                client_version: waxwing_api::VERSION.to_owned()
            }
        )?;
        for finding in doctor.findings.iter().filter(|finding| finding.severity() != Severity::Ok) {
            let detail = finding.detail.trim_end_matches('.');
            page.say(&format!("Trouble with {}: {detail}. {}", finding.check, finding.remedy));
        }
        match status.accounts.len() {
            0 => page.say("No account is linked. The owner links one with `waxwing link`."),
            1 => describe_account(call, &mut page).await?,
            _ => page.say("Give `account` to each tool."),
        }
        reply(page.finish())
    }
}

async fn describe_account(call: &Call<'_>, page: &mut Page) -> Result<(), crate::failure::Failure> {
    let stats = ask!(call, ReadingClient::get_stats, GetStatsRequest {})?;
    let now = jiff::Timestamp::now().to_zoned_datetime(call.zone().await?);
    page.say(&now.strftime("It is %A %Y-%m-%d %H:%M (%Q).").to_string());
    page.warn(stats.coverage.as_ref());
    page.say(&match stats.chats {
        0 => NOTHING_ALLOWED.to_owned(),
        chats => format!(
            "You can see {} messages in {chats} chats, {} unread.",
            stats.messages, stats.unread
        ),
    });
    let sending = ask!(call, SendingClient::get_sending, GetSendingRequest {})?;
    page.say(&if call.server.read_only {
        "This adapter is read-only.".to_owned()
    } else {
        budget(&sending)
    });
    sending.restriction.iter().for_each(|restriction| page.say(&restriction.reason));
    Ok(())
}

fn budget(sending: &SendingState) -> String {
    if !sending.enabled {
        return "Sending is off. The owner turns it on with `waxwing sending on`.".to_owned();
    }
    if sending.paused {
        return "The owner has paused sending.".to_owned();
    }
    let [minute, day] = [&sending.minute, &sending.day]
        .map(|quota| quota.as_ref().map_or(0, |quota| quota.limit.saturating_sub(quota.used)));
    let hours = if sending.hours.is_empty() {
        String::new()
    } else {
        format!(" Hours: {}.", sending.hours)
    };
    format!(
        "Sending is on: {minute} left this minute, {day} today, {} waiting for approval.{hours}",
        sending.pending
    )
}

/// Fetches a chat's older messages from the owner's phone. Without chat, refreshes the owner's
/// imported sources.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FetchHistory {
    chat: String,
    /// How far back; default 200 messages
    until: String,
}

impl Action for FetchHistory {
    const NAME: &str = "fetch_history";
    const EFFECT: Effect = Effect::Fetches;

    async fn run(self, call: &Call<'_>) -> Outcome {
        /// Clients commonly give up on a call after a minute.
        const PATIENCE: Duration = Duration::from_secs(50);
        if self.chat.is_empty() {
            let synced = ask!(call, TransferClient::sync, SyncRequest {})?;
            return reply(match synced.sources {
                0 => "The owner has registered no source. Name a `chat` to ask the phone instead."
                    .to_owned(),
                sources => format!("Refreshed {} of {sources} sources.", sources - synced.failed),
            });
        }
        let limit = if self.until.is_empty() { 200 } else { 0 };
        let mut steps = ask!(
            call,
            AccountsClient::backfill,
            BackfillRequest { chat: self.chat, until: self.until, limit }
        )?;
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let mut last = BackfillProgress::default();
        while let Ok(step) = tokio::time::timeout_at(deadline, steps.message()).await
            && let Some(step) = step?
        {
            last = step;
        }
        let ending = match last.outcome() {
            Backfilled::Unspecified => "The phone is still being asked; read the chat again later.",
            Backfilled::StartOfChat => "That is the start of the chat.",
            Backfilled::Reached => "There may be more.",
            Backfilled::NoAnswer => {
                "The phone did not answer; ask the owner to open WhatsApp on it."
            }
            Backfilled::Denied => "The phone will not hand over more.",
        };
        let zone = call.zone().await?;
        let oldest = last.oldest.map(|time| format!(", back to {}", moment(time, &zone)));
        reply(format!("Added {} messages{}. {ending}", last.added, oldest.unwrap_or_default()))
    }
}
