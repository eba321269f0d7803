//! Says where an account's connection stands, in words that name the cause and the remedy.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};
use waxwing_api::{AccountStatus, DEMO_ACCOUNT, GapReason, LinkState, time::from_seconds};
use waxwing_core::{Connection, Halt, HistoryProgress, HistoryStage, Interruption, State};
use waxwing_query::Behind;

use crate::{account::Account, accounts::Slot, names::DEFAULT_ACCOUNT};

/// How long a call waits for a login that is under way.
pub const LOGIN_PATIENCE: Duration = Duration::from_secs(10);

pub const OUTDATED_REMEDY: &str = "Upgrade waxwing, or run `waxwing config set connection.web_version VERSION` \
                                   with the version that WhatsApp Web shows";

pub const KEEP_PHONE_OPEN: &str =
    "Keep WhatsApp open on the phone, which sends its history only while it is awake";

const UNCONFIRMED: &str = "the phone has not confirmed a message or approval prompt that waxwing sent \
                           to your own chat; `waxwing approve` works without it";

pub fn of_slot(name: &str, slot: &Slot, zone: &TimeZone) -> AccountStatus {
    match slot {
        Ok(account) => of(account, zone),
        Err(cause) => AccountStatus {
            name: name.to_owned(),
            state: LinkState::StorageFailed.into(),
            summary: format!("cannot be opened: {cause}"),
            remedy: "Put that right; waxwing tries again by itself".to_owned(),
            ..AccountStatus::default()
        },
    }
}

pub fn of(account: &Account, zone: &TimeZone) -> AccountStatus {
    let state = account.state();
    let (link_state, summary, remedy) = explain(&state.connection, &account.name, zone);
    let (since, until) = match &state.connection {
        Connection::Waiting { retry_at, .. } => (None, Some(*retry_at)),
        Connection::Stopped { cause: Halt::Banned { until, .. }, since } => (Some(*since), *until),
        Connection::Stopped { since, .. } => (Some(*since), None),
        _ => (None, None),
    };
    let history = history_to_come(&state.history).filter(|_| state.account.is_some());
    let remedy = match history.is_some() && remedy.is_empty() {
        true => KEEP_PHONE_OPEN.to_owned(),
        false => remedy,
    };
    let stale = state.stale_collections.iter().map(|collection| stale(collection));
    let unconfirmed =
        (!account.client.unconfirmed_notes().is_empty()).then(|| UNCONFIRMED.to_owned());
    AccountStatus {
        name: account.name.clone(),
        state: link_state.into(),
        summary,
        remedy,
        since: since.map(from_seconds),
        until: until.map(from_seconds),
        linked: state.account.is_some(),
        number: state
            .account
            .as_ref()
            .map(|own| format!("+{}", own.phone.user()))
            .unwrap_or_default(),
        simulated: account.client.endpoint().is_some_and(|endpoint| endpoint.is_simulated()),
        last_sync: state.last_synced.map(from_seconds),
        phone_seen: state.phone_last_seen.map(from_seconds),
        backlog: account.client.counters().backlog.try_into().unwrap_or(u32::MAX),
        history_percent: history.is_some().then(|| state.history.percent.unwrap_or(0)),
        history_summary: history.unwrap_or_default(),
        warnings: stale.chain(unconfirmed).collect(),
    }
}

/// Without what tells of the traffic in chats that the caller may not see.
pub fn restricted(mut status: AccountStatus) -> AccountStatus {
    status.warnings.retain(|warning| warning != UNCONFIRMED);
    AccountStatus { backlog: 0, ..status }
}

/// What the phone has yet to send, if anything.
pub fn history_to_come(history: &HistoryProgress) -> Option<String> {
    let percent = history.percent.unwrap_or(0);
    let older = if history.expects_older { ", then older ones" } else { "" };
    let summary = match history.stage() {
        HistoryStage::Chats => {
            format!("waiting for the list of chats, then recent messages{older}")
        }
        HistoryStage::Recent => format!("recent messages at {percent}%{older}"),
        HistoryStage::Older if percent == 0 => {
            "recent messages are stored; waiting for older ones, if the phone has any".to_owned()
        }
        HistoryStage::Older => format!("older messages at {percent}%"),
    };
    let quiet = match (Timestamp::now().as_second() - history.updated) / 60 {
        minutes @ 2.. if history.pending_chunks == 0 => format!("; nothing for {minutes} minutes"),
        _ => String::new(),
    };
    history.in_progress().then(|| summary + &quiet)
}

fn explain(connection: &Connection, name: &str, zone: &TimeZone) -> (LinkState, String, String) {
    let run = |words: &str| match name {
        DEFAULT_ACCOUNT => format!("`waxwing {words}`"),
        DEMO_ACCOUNT => "`waxwing demo`".to_owned(),
        _ => format!("`waxwing --account {name} {words}`"),
    };
    let at = |time: i64| {
        Timestamp::from_second(time)
            .unwrap_or_default()
            .to_zoned_datetime(zone.clone())
            .strftime("%F %T %Z")
            .to_string()
    };
    let fine = |state, summary: &str| (state, summary.to_owned(), String::new());
    match connection {
        Connection::Unlinked => (
            LinkState::NotLinked,
            "not linked".to_owned(),
            format!("Run {} to link a phone", run("link")),
        ),
        Connection::Linking => fine(LinkState::Linking, "linking: waiting for the phone"),
        Connection::Connecting => fine(LinkState::Connecting, "connecting"),
        Connection::CatchingUp => {
            fine(LinkState::Connected, "connected, and fetching what was queued")
        }
        Connection::Online => fine(LinkState::Connected, "connected"),
        Connection::Waiting { cause: cause @ Interruption::Storage(_), .. } => (
            LinkState::StorageFailed,
            cause.to_string(),
            "Put that right; waxwing carries on by itself".to_owned(),
        ),
        Connection::Waiting { cause, retry_at } => (
            LinkState::Connecting,
            format!("offline: {cause}"),
            match name {
                DEMO_ACCOUNT => {
                    format!("If the simulator has stopped, {} starts it again", run("demo"))
                }
                _ => format!(
                    "waxwing tries again at {}; {} names the step that fails",
                    at(*retry_at),
                    run("doctor --live")
                ),
            },
        ),
        Connection::Stopped { cause, since } => {
            let (state, remedy) = match cause {
                Halt::LoggedOut { .. } => (
                    LinkState::LoggedOut,
                    format!("Run {} to link again; the archive stays", run("link")),
                ),
                Halt::Replaced => (
                    LinkState::Replaced,
                    format!("Stop the other program, then run {}", run("reconnect")),
                ),
                Halt::Banned { until: Some(until), .. } => (
                    LinkState::Banned,
                    format!("Wait until {}; waxwing then connects by itself", at(*until)),
                ),
                Halt::Banned { until: None, .. } => (
                    LinkState::Banned,
                    format!(
                        "Open WhatsApp on the phone to ask for a review, then run {}",
                        run("reconnect")
                    ),
                ),
                Halt::Outdated { .. } => (LinkState::Outdated, OUTDATED_REMEDY.to_owned()),
                Halt::Refused { .. } => (
                    LinkState::Refused,
                    format!("Look for a notice on the phone, then run {}", run("reconnect")),
                ),
                Halt::DamagedKeys => (
                    LinkState::StorageFailed,
                    format!("Run {}, then {}; the archive stays", run("unlink"), run("link")),
                ),
            };
            (state, format!("{cause}, at {}", at(*since)), remedy)
        }
    }
}

fn stale(collection: &str) -> String {
    let what = match collection {
        "critical_unblock_low" => "contact names",
        "critical_block" => "your profile name",
        "regular_high" => "mutes, stars and deletions",
        "regular_low" => "pins, archived and locked chats, and read marks",
        _ => "labels",
    };
    format!(
        "stale: {what} ({collection}) could not be synced from the phone and may be out of date"
    )
}

/// Why a read may lack the newest messages.
pub fn behind(state: &State) -> Option<Behind> {
    let (reason, since) = match &state.connection {
        Connection::Online if state.history.in_progress() => (GapReason::Syncing, None),
        Connection::Online => return None,
        Connection::CatchingUp => (GapReason::Syncing, state.last_synced),
        Connection::Unlinked | Connection::Linking => (GapReason::NotLinked, state.last_synced),
        Connection::Stopped { cause: Halt::LoggedOut { .. }, since } => {
            (GapReason::LoggedOut, Some(*since))
        }
        Connection::Connecting | Connection::Waiting { .. } | Connection::Stopped { .. } => {
            (GapReason::Offline, state.last_synced)
        }
    };
    Some(Behind { reason, since })
}
