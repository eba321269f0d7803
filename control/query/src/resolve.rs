//! Turns what people type for a chat or a person into exactly one of them.
//!
//! Reading takes the closest fit. Sending and access rules take only what cannot be mistaken: a
//! whole number, or a whole name that the other side did not choose.

use std::sync::Arc;

use waxwing_api::NameSource;
use waxwing_text::{fold, phone};
use waxwing_wire::Jid;

use crate::entry::{Entry, ME};
use crate::error::quoted;
use crate::{Error, Reader, Result};

const LISTED_CANDIDATES: usize = 8;
const LONGEST_NAME: usize = 1000;
const SHORTEST_NUMBER: usize = 7;

/// Whom a strict argument names.
#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    Known(Arc<Entry>),
    /// A well-formed number or address of which the caller knows nothing. It may be a hidden chat.
    New(Jid),
}

/// How well an entry fits what was typed, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// A whole tag, or a whole name from the address book or a group's subject.
    Certain,
    /// Any other whole name counts as no more than this, since anyone can take it.
    WordStarts,
    Part,
}

type Candidate = (Fit, Arc<Entry>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Chat,
    Sender,
}

impl Purpose {
    fn noun(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Sender => "person",
        }
    }
}

/// Text to compare with names and numbers.
pub(crate) struct Sought {
    name: String,
    digits: Option<String>,
}

impl Sought {
    pub fn new(text: &str) -> Result<Self> {
        if text.len() > LONGEST_NAME {
            return Err(Error::Invalid(format!("a name may have at most {LONGEST_NAME} bytes")));
        }
        Ok(Self { name: comparable(text), digits: phone::digits(text) })
    }

    pub fn fit(&self, entry: &Entry) -> Option<Fit> {
        // A stranger who takes a number for their name must not stand in for its owner.
        let names = entry
            .comparable_names
            .iter()
            .filter(|(_, source)| self.digits.is_none() || *source != NameSource::SelfChosen);
        let by_name = names.filter_map(|(name, source)| self.fit_name(name, *source)).min();
        let holds_digits =
            || phone::holds(entry.phone.as_ref()?, self.digits.as_ref()?).then_some(Fit::Part);
        by_name.or_else(holds_digits)
    }

    fn fit_name(&self, name: &str, source: NameSource) -> Option<Fit> {
        if name == self.name && matches!(source, NameSource::AddressBook | NameSource::Subject) {
            return Some(Fit::Certain);
        }
        let starts_word = |word: &str| {
            name.contains(word)
                && name
                    .match_indices(word)
                    .any(|(at, _)| !name[..at].ends_with(char::is_alphanumeric))
        };
        if !self.name.is_empty() && self.name.split(' ').all(starts_word) {
            return Some(Fit::WordStarts);
        }
        (!self.name.is_empty() && name.contains(&self.name)).then_some(Fit::Part)
    }
}

/// The form in which names are compared.
pub fn comparable(name: &str) -> String {
    let folded = fold(name);
    let is_tidy = !folded.contains(|next: char| next.is_whitespace() && next != ' ')
        && !folded.contains("  ");
    if is_tidy && folded.trim().len() == folded.len() {
        folded
    } else {
        folded.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Reader<'_> {
    /// For reading: an id, a number, a tag, or a name or number in whole or in part.
    pub fn chat(&self, text: &str) -> Result<Arc<Entry>> {
        self.closest(text, Purpose::Chat, |entry| self.knows(entry), || self.known_entries())
    }

    /// The row of the chat that a filter names; `None` for empty text.
    pub(crate) fn optional_chat(&self, text: &str) -> Result<Option<i64>> {
        (!text.is_empty()).then(|| Ok(self.chat(text)?.row)).transpose()
    }

    /// Like [`Self::chat`], among everyone whose messages the caller may see.
    pub(crate) fn sender(&self, text: &str) -> Result<Arc<Entry>> {
        let mut people = self.known_entries()?;
        if !self.scope.is_everything() {
            people.extend(self.participants()?.into_iter().filter(|person| !self.knows(person)));
        }
        people.retain(|person| person.is_person());
        let is_known =
            |entry: &Entry| entry.row == ME || people.iter().any(|person| person.row == entry.row);
        self.closest(text, Purpose::Sender, is_known, || Ok(people.clone()))
    }

    /// For sending, access rules and erasing: an id, a whole number, `me`, a tag of one chat, or a
    /// whole name from the address book or of a group.
    pub fn recipient(&self, text: &str) -> Result<Target> {
        if let Some(address) = self.address_in(text)? {
            match self.entry_at(&address)?.filter(|entry| self.knows(entry)) {
                Some(entry) => return Ok(Target::Known(entry)),
                None if address.ends_with("@import") => {}
                None => {
                    return address
                        .parse()
                        .map(Target::New)
                        .map_err(|_| no_such(Purpose::Chat, text));
                }
            }
        }
        let (mut certain, mut doubtful): (Vec<_>, Vec<_>) = self
            .fits(text, self.known_entries()?)?
            .into_iter()
            .partition(|(fit, _)| *fit == Fit::Certain);
        if let [(_, only)] = certain.as_slice()
            && only
                .subject
                .as_deref()
                .is_some_and(|subject| comparable(subject) == comparable(text))
        {
            // Anyone can add the owner to a group called "Ana", or to one named like her number.
            if phone::digits(text).is_some_and(|digits| digits.len() >= SHORTEST_NUMBER) {
                doubtful.append(&mut certain);
            } else {
                certain.extend(doubtful.extract_if(.., |(fit, entry)| {
                    *fit == Fit::WordStarts && entry.saved_name.is_some()
                }));
            }
        }
        match (certain.len(), self.number_in(text)) {
            (1, _) => Ok(Target::Known(certain.swap_remove(0).1)),
            (2.., _) => Err(several(Purpose::Chat, text, &certain)),
            (_, Err(error @ phone::PhoneError::NoCountry)) if doubtful.is_empty() => {
                Err(Error::NotFound(error.to_string()))
            }
            _ if doubtful.is_empty() => Err(no_such(Purpose::Chat, text)),
            _ => Err(Error::NotFound(format!(
                "{} is not a whole number, nor a whole name from the address book or of a group; if you mean one of these, give its number or id: {}",
                quoted(text),
                candidates(&doubtful)
            ))),
        }
    }

    /// Like [`Self::recipient`], for a chat that has to exist.
    pub fn exact_chat(&self, text: &str) -> Result<Arc<Entry>> {
        match self.recipient(text)? {
            Target::Known(entry) => Ok(entry),
            Target::New(_) => Err(no_such(Purpose::Chat, text)),
        }
    }

    fn closest(
        &self,
        text: &str,
        purpose: Purpose,
        is_known: impl Fn(&Entry) -> bool,
        all: impl FnOnce() -> Result<Vec<Arc<Entry>>>,
    ) -> Result<Arc<Entry>> {
        // The text itself can be the id of a chat on a server that we do not know.
        for address in self.address_in(text)?.as_deref().into_iter().chain([text]) {
            if let Some(entry) = self.entry_at(address)?.filter(|entry| is_known(entry)) {
                return Ok(entry);
            }
        }
        let mut fits = self.fits(text, all()?)?;
        // Among partial fits, conversations come before people who are only in the address book.
        let rank = |(fit, entry): &Candidate| match fit {
            Fit::Certain => (Fit::Certain, false),
            _ => (*fit, !entry.listed && purpose == Purpose::Chat),
        };
        let best = fits.iter().map(rank).min();
        fits.retain(|candidate| Some(rank(candidate)) == best);
        one_of(purpose, text, fits)
    }

    /// The address that `text` spells out, if it is an id or a whole number.
    fn address_in(&self, text: &str) -> Result<Option<String>> {
        let text = text.trim();
        if text.is_empty() {
            return Err(Error::Invalid("name a chat by its name, number or id".to_owned()));
        }
        if text.eq_ignore_ascii_case("me") {
            return Ok(Some(self.entry(ME)?.address.clone()));
        }
        if text.ends_with("@import") {
            return Ok(Some(text.to_owned()));
        }
        if let Ok(jid) = text.replace("@c.us", "@s.whatsapp.net").parse::<Jid>()
            && !jid.user().is_empty()
            && jid.server() != waxwing_wire::Server::Other
        {
            return Ok(Some(jid.bare().to_string()));
        }
        Ok(self.number_in(text).ok().map(|digits| Jid::pn(&digits).to_string()))
    }

    fn number_in(&self, text: &str) -> std::result::Result<String, phone::PhoneError> {
        phone::parse(text, self.settings.default_country.as_deref())
    }

    fn fits(&self, text: &str, entries: Vec<Arc<Entry>>) -> Result<Vec<Candidate>> {
        let sought = Sought::new(text)?;
        let tagged = self.tagged(text, &entries)?;
        let fit = |entry: &Entry| {
            if tagged.contains(&entry.row) { Some(Fit::Certain) } else { sought.fit(entry) }
        };
        let mut fits: Vec<_> =
            entries.into_iter().filter_map(|entry| Some((fit(&entry)?, entry))).collect();
        fits.sort_by(|(fit, entry), (other_fit, other)| {
            (fit, &entry.address).cmp(&(other_fit, &other.address))
        });
        Ok(fits)
    }
}

fn one_of(purpose: Purpose, text: &str, mut fits: Vec<Candidate>) -> Result<Arc<Entry>> {
    if fits.len() > 1 {
        return Err(several(purpose, text, &fits));
    }
    fits.pop().map(|(_, entry)| entry).ok_or_else(|| no_such(purpose, text))
}

fn no_such(purpose: Purpose, text: &str) -> Error {
    Error::NotFound(format!(
        "no {} fits {}; look for it among the chats or contacts",
        purpose.noun(),
        quoted(text)
    ))
}

fn several(purpose: Purpose, text: &str, fits: &[Candidate]) -> Error {
    Error::NotFound(format!(
        "{} fits more than one {}; give the number or id of one: {}",
        quoted(text),
        purpose.noun(),
        candidates(fits)
    ))
}

fn candidates(fits: &[Candidate]) -> String {
    let describe = |(_, entry): &Candidate| {
        let (name, source) = entry.name();
        let is_own_choice = matches!(source, NameSource::SelfChosen | NameSource::Business);
        let note = if is_own_choice { ", a name they chose" } else { "" };
        format!(
            "{} ({}{note})",
            quoted(&name),
            entry.number().unwrap_or_else(|| entry.address.clone())
        )
    };
    let mut listed: Vec<String> = fits.iter().take(LISTED_CANDIDATES).map(describe).collect();
    if fits.len() > LISTED_CANDIDATES {
        listed.push(format!("and {} more", fits.len() - LISTED_CANDIDATES));
    }
    listed.join(", ")
}
