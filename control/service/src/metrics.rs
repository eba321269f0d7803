//! Each account's counters, in Prometheus's text format. Account names need no escaping.

use std::fmt::{Display, Write};

use jiff::tz::TimeZone;
use tonic::Status;
use waxwing_api::LinkState;
use waxwing_core::Counters;

use crate::{accounts::Slot, status};

type Reading = fn(&Counters) -> f64;

const FROM_CLIENT: [(&str, &str, &str, Reading); 9] = [
    ("backlog", "gauge", "Stanzas waiting in the server's offline queue.", |c| c.backlog as f64),
    ("logins_total", "counter", "Successful logins.", |c| c.logins as f64),
    ("messages_received_total", "counter", "Messages decrypted.", |c| c.messages_received as f64),
    ("duplicates_total", "counter", "Messages that the server delivered again.", |c| {
        c.duplicates as f64
    }),
    ("decryption_failures_total", "counter", "Messages that did not decrypt.", |c| {
        c.decryption_failures as f64
    }),
    ("retries_answered_total", "counter", "Requests to encrypt a message again.", |c| {
        c.retries_answered as f64
    }),
    ("commits_total", "counter", "Batches made durable.", |c| c.commits as f64),
    ("commit_seconds_total", "counter", "Time spent in those commits.", |c| {
        c.commit_time.as_secs_f64()
    }),
    ("commit_failures_total", "counter", "Batches that could not be stored.", |c| {
        c.failed_commits as f64
    }),
];

#[derive(Default)]
struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        writeln!(self.text, "# HELP waxwing_{name} {help}\n# TYPE waxwing_{name} {kind}").ok();
    }

    fn sample(&mut self, account: &str, label: Option<(&str, &str)>, value: impl Display) {
        let label = label.map(|(key, value)| format!(",{key}=\"{value}\"")).unwrap_or_default();
        writeln!(self.text, "waxwing_{}{{account=\"{account}\"{label}}} {value}", self.family).ok();
    }
}

/// The counters include hidden chats, so they are given only where the caller `sees_all`.
pub async fn render(accounts: &[(String, Slot)], sees_all: bool) -> Result<String, Status> {
    let mut out = Exposition::default();
    out.family("connection_state", "gauge", "1 for the state that the account is in.");
    for (name, slot) in accounts {
        let now = status::of_slot(name, slot, &TimeZone::UTC).state();
        for state in (1..).map_while(|number| LinkState::try_from(number).ok()) {
            let word = state.as_str_name().trim_start_matches("LINK_STATE_").to_lowercase();
            out.sample(name, Some(("state", &word)), u8::from(state == now));
        }
    }

    let open: Vec<_> =
        accounts.iter().filter(|_| sees_all).filter_map(|(_, slot)| slot.as_ref().ok()).collect();
    for (name, kind, help, read) in FROM_CLIENT {
        out.family(name, kind, help);
        open.iter()
            .for_each(|account| out.sample(&account.name, None, read(&account.client.counters())));
    }

    out.family("sends_total", "counter", "Sends by outcome, as the audit log has them.");
    for account in open {
        let outcomes = account.read(|db| {
            let mut select = db.prepare(
                "SELECT outcome, count(*) FROM audit WHERE action = 'send' AND outcome != 'leaving' GROUP BY outcome",
            )?;
            Ok(select
                .query_map([], |row| <(String, u64)>::try_from(row))?
                .collect::<Result<Vec<_>, _>>()?)
        });
        for (outcome, count) in outcomes.await? {
            out.sample(&account.name, Some(("outcome", &outcome)), count);
        }
    }
    Ok(out.text)
}
