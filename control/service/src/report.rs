//! The file that `waxwing doctor --report` writes, which is made to be posted in public.
//!
//! Text gets in only from sources that are known to hold no names, numbers, messages or paths.

use std::{
    collections::BTreeMap,
    env,
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use waxwing_api::{Finding, VERSION};
use waxwing_core::{Recorder, Trace};

use crate::{service::Service, status};

/// The checks whose details are our own words and figures. Of the others only the outcome shows.
const PUBLIC_CHECKS: [&str; 8] =
    ["version", "clock", "phone", "sync with the phone", "dns", "tls", "handshake", "round trip"];
/// How long after a failed link a service with nothing to do stays, so that it can be reported.
const KEPT_FOR: Duration = Duration::from_secs(60 * 60);

/// One for each account that has been open, as a failed link removes the account that it made.
pub struct Recorders {
    trace: Option<Trace>,
    by_account: Mutex<BTreeMap<String, Arc<Recorder>>>,
}

impl Recorders {
    pub fn new(trace: Option<Trace>) -> Self {
        Self { trace, by_account: Mutex::default() }
    }

    pub fn of(&self, account: &str) -> Arc<Recorder> {
        let new = || Arc::new(Recorder::new(self.trace.clone()));
        self.by_account.lock().entry(account.to_owned()).or_insert_with(new).clone()
    }

    fn all(&self) -> BTreeMap<String, Arc<Recorder>> {
        self.by_account.lock().clone()
    }

    pub fn have_news(&self) -> bool {
        let is_recent = |(time, _): (SystemTime, _)| time.elapsed().is_ok_and(|age| age < KEPT_FOR);
        self.all().values().any(|recorder| recorder.states().pop().is_some_and(is_recent))
    }
}

/// Covers the named account, or else all. Accounts are numbered, as their names are the owner's.
pub fn write(service: &Service, findings: &[Finding], only: Option<&str>) -> String {
    let settings = service.config.current().config.connection.clone();
    let is_set =
        |name: &&str| [*name, &name.to_lowercase()].iter().any(|it| env::var_os(it).is_some());
    let variables = ["HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];
    let mut lines = vec![
        format!("waxwing {VERSION} on {} {}", env::consts::OS, env::consts::ARCH),
        format!("written at {:.0}", jiff::Timestamp::now()),
        format!(
            "variables that are set: {:?}",
            Vec::from_iter(variables.into_iter().filter(is_set))
        ),
        format!(
            "web_version {:?}, full_history {}, address_by {:?}",
            settings.web_version, settings.full_history, settings.address_by
        ),
    ];
    let findings_of = |account: &str| {
        Vec::from_iter(findings.iter().filter(|it| it.account == account).map(finding))
    };
    lines.extend(section("Findings", findings_of("")));
    let mut recorders = service.recorders.all();
    for (name, _) in service.accounts.all() {
        recorders.entry(name).or_default();
    }
    recorders.retain(|name, _| only.is_none_or(|only| only == name));
    for (number, (name, recorder)) in (1..).zip(recorders) {
        let mut facts = findings_of(&name);
        let open = service.accounts.open_ones().into_iter().find(|account| account.name == name);
        let linked = open.map(|account| account.state()).filter(|state| state.account.is_some());
        let history = linked.and_then(|state| status::history_to_come(&state.history));
        facts.extend(history.map(|history| format!("history: {history}")));
        lines.extend(section(&format!("Account {number}"), facts));
        lines.extend(section(&format!("Account {number}: states"), timed(recorder.states())));
        lines.extend(section(&format!("Account {number}: stanzas"), timed(recorder.stanzas())));
    }
    lines.iter().map(|line| without_urls(line) + "\n").collect()
}

/// An error may name the owner's proxy.
fn without_urls(line: &str) -> String {
    let words = line.split(' ').map(|word| if word.contains("://") { "(URL)" } else { word });
    Vec::from_iter(words).join(" ")
}

fn section(title: &str, lines: Vec<String>) -> impl Iterator<Item = String> + use<> {
    [format!("\n## {title}")].into_iter().chain(lines)
}

fn finding(finding: &Finding) -> String {
    let outcome = format!("{}: {:?}", finding.check, finding.severity());
    match PUBLIC_CHECKS.contains(&finding.check.as_str()) {
        true => format!("{outcome}: {}", finding.detail),
        false => outcome,
    }
}

fn timed(lines: Vec<(SystemTime, String)>) -> Vec<String> {
    let at = |time| jiff::Timestamp::try_from(time).unwrap_or_default();
    lines.into_iter().map(|(time, line)| format!("{:.3} {line}", at(time))).collect()
}
