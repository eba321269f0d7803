//! How the API's replies read to a person, for those that more than one command prints.

pub mod account;
pub mod chat;
mod content;
pub mod send;
pub mod transcript;

use waxwing_api::{Coverage, NameSource};

use crate::terminal::{Page, note};

/// Says what an answer may be missing, ahead of the answer.
pub fn warn_of_gaps(coverage: Option<&Coverage>) {
    let gaps = coverage.iter().flat_map(|coverage| &coverage.gaps);
    let mut notes = Vec::from_iter(gaps.map(|gap| &gap.description));
    // Gaps within one minute read the same.
    notes.dedup();
    notes.into_iter().for_each(note);
}

/// A message's id, at a terminal cut to a start that the service accepts in its place.
fn message_id<'a>(page: &Page, id: &'a str) -> &'a str {
    id.get(..10).filter(|_| page.is_terminal()).unwrap_or(id)
}

/// A name, behind the phone's own `~` if its bearer chose it.
fn marked_name(name: &str, source: NameSource) -> String {
    match source {
        NameSource::SelfChosen | NameSource::Business => format!("~{name}"),
        _ => name.to_owned(),
    }
}

fn person(name: &str, source: NameSource, is_me: bool) -> String {
    if is_me { "me".to_owned() } else { marked_name(name, source) }
}

/// The parts that are not empty, between commas.
fn listed<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let parts: Vec<S> = parts.into_iter().filter(|part| !part.as_ref().is_empty()).collect();
    parts.iter().map(S::as_ref).collect::<Vec<_>>().join(", ")
}

/// The words whose condition holds, between commas.
fn flags<const N: usize>(flags: [(bool, &str); N]) -> String {
    listed(flags.into_iter().filter_map(|(set, word)| set.then_some(word)))
}
