//! An account's state, with what to type when something is wrong.

use waxwing_api::{AccountStatus, LinkState};

use crate::terminal::{Page, Span, bad, bold, dim, good, plain, warn, words};

fn word(account: &AccountStatus) -> String {
    words::variant(account.state().as_str_name(), "LINK_STATE")
}

pub fn state(account: &AccountStatus) -> Span {
    let word = word(account);
    match account.state() {
        LinkState::Connected => good(word),
        LinkState::NotLinked | LinkState::Linking | LinkState::Connecting => warn(word),
        _ => bad(word),
    }
}

pub fn status(account: &AccountStatus, page: &mut Page) {
    let number =
        if account.number.is_empty() { "".into() } else { format!("  {}", account.number) };
    let simulated = if account.simulated { " (simulated)" } else { "" };
    page.line([bold(&account.name), plain(number), dim(simulated), plain("  "), state(account)]);
    let connected = account.state() == LinkState::Connected;
    let until = if account.state() == LinkState::Banned { "  Until" } else { "  Next try" };
    let backlog = (account.backlog > 0).then(|| words::count(account.backlog, "message"));
    let facts = [
        ("  State", plain(if account.summary == word(account) { "" } else { &account.summary })),
        ("  Since", plain(words::time(account.since))),
        (until, plain(words::relative(account.until))),
        ("  Last sync", plain(words::relative(account.last_sync.filter(|_| !connected)))),
        ("  Phone seen", plain(words::relative(account.phone_seen))),
        ("  Still to come", plain(backlog.unwrap_or_default())),
        ("  History", plain(&account.history_summary)),
    ];
    let warnings = account.warnings.iter().map(|warning| ("  Warning", warn(warning)));
    page.fields(facts.into_iter().chain(warnings).chain([("  To do", bold(&account.remedy))]));
}
