//! never-send.txt: the people and groups that nothing may be sent to.
//!
//! Words beside a number are its label. Every other entry must be someone known in some account.
//! One that is not bars everyone until it is put right.

mod directory;
mod line;
mod numbers;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use waxwing_wire::Jid;

use self::directory::Person;
pub use self::directory::{Binding, Directory, version};
use self::line::Line;
pub use self::numbers::same_line;
use self::numbers::{TELLING_DIGITS, Target, spellings};
use crate::Caller;
use crate::guard_file::Content;

/// What the file comes to, given who is known.
#[derive(Default)]
pub struct Bars {
    pub problem: Option<Problem>,
    /// Whom it bars, in words, in the order of the file.
    pub barred: Vec<String>,
    pub unresolved: Vec<Unresolved>,
    /// What is to be stored, so that these names go on standing for these chats.
    pub new_bindings: BTreeSet<Binding>,
    /// Those of names that the file no longer has.
    pub stale_bindings: Vec<Binding>,
    addresses: HashSet<String>,
    /// Listed digits, each of which bars the numbers that end in it.
    endings: HashSet<String>,
}

/// Why nothing is sent. Only the owner may be shown more than [`Problem::in_public`].
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Unreadable(String),
    Unknown { line: usize, text: String, nearest: Vec<String> },
}

/// A listed number whose LID an account does not know, so any chat without a number could be theirs.
#[derive(Clone, Debug, PartialEq)]
pub struct Unresolved {
    pub account: String,
    pub line: usize,
    pub entry: String,
    /// `None` if its country is not known.
    pub number: Option<Jid>,
}

impl Problem {
    pub fn shown_to(&self, caller: &Caller) -> String {
        if caller.is_owner() { self.to_string() } else { self.in_public() }
    }

    pub fn in_public(&self) -> String {
        match self {
            Self::Unreadable(_) => self.to_string(),
            Self::Unknown { .. } => "never-send.txt has an entry that fits nobody, so nothing is \
                                     sent; `waxwing sending` at a terminal shows the owner which"
                .to_owned(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => {
                write!(f, "never-send.txt cannot be read, so nothing is sent: {cause}")
            }
            Self::Unknown { line, text, nearest } => {
                write!(
                    f,
                    "nothing is sent, as line {line} of never-send.txt, {text:?}, is neither a whole phone \
                     number nor the whole name or id of someone known; correct it, or start it with # \
                     if it is a comment"
                )?;
                match nearest.is_empty() {
                    true => Ok(()),
                    false => write!(f, ". The nearest names: {}", nearest.join(", ")),
                }
            }
        }
    }
}

impl Bars {
    /// `directory` is told whether people are needed, or only the stored bindings.
    pub fn of(
        content: &Content,
        country: Option<&str>,
        directory: impl FnOnce(bool) -> Result<Directory, String>,
    ) -> Self {
        let resolve = || {
            let bytes = content.as_ref().map_err(String::clone)?.as_deref().unwrap_or_default();
            match encoding_rs::UTF_8.decode(bytes) {
                (text, _, false) if !text.contains('\0') => {
                    Ok(Self::resolve(&text, country, &directory(!text.trim().is_empty())?))
                }
                _ => Err("it is not UTF-8 or UTF-16 text".to_owned()),
            }
        };
        resolve().unwrap_or_else(|cause| Self {
            problem: Some(Problem::Unreadable(cause)),
            ..Self::default()
        })
    }

    pub fn holds(&self, addresses: &[Jid]) -> bool {
        // Also with its last digit left out, for the countries where that could be a whole number.
        let is_listed = |number: &str| {
            let ends_in_entry =
                |digits: &str| (0..digits.len()).any(|at| self.endings.contains(&digits[at..]));
            number.is_ascii()
                && (ends_in_entry(number) || ends_in_entry(&number[..number.len().max(1) - 1]))
        };
        addresses.iter().any(|address| {
            let numbers = if address.is_pn() { spellings(address.user()) } else { Vec::new() };
            self.addresses.contains(address.as_str())
                || numbers
                    .iter()
                    .any(|it| is_listed(it) || self.addresses.contains(Jid::pn(it).as_str()))
        })
    }

    fn resolve(text: &str, country: Option<&str>, directory: &Directory) -> Self {
        let mut resolver = Resolver { bars: Self::default(), directory, mentioned: HashSet::new() };
        for line in line::read(text, country, directory) {
            resolver.take(&line);
        }
        let Resolver { mut bars, mentioned, .. } = resolver;
        bars.stale_bindings = directory.bindings_but(&mentioned);
        let mut seen = HashSet::new();
        bars.barred.retain(|whom| seen.insert(whom.clone()));
        bars
    }
}

struct Resolver<'a> {
    bars: Bars,
    directory: &'a Directory,
    /// The known names that the file has, also on a line with a problem.
    mentioned: HashSet<String>,
}

impl Resolver<'_> {
    fn take(&mut self, line: &Line) {
        let directory = self.directory;
        self.mentioned.extend(line.mentioned.iter().cloned());
        for name in &line.names {
            for person in directory.called(name) {
                self.bars.new_bindings.extend(directory.binding_to_add(name, person));
                self.bar_person(person);
                if let Some(number) = person.number() {
                    self.need_lid(line, number);
                }
            }
        }
        for target in &line.targets {
            match target {
                Target::Number(digits) => self.bar_number(line, digits),
                Target::Ending { digits, lacks_country } => {
                    self.bar_ending(line, digits, *lacks_country)
                }
                Target::Address(address) => {
                    for person in directory.at(address.as_str()) {
                        self.bar_person(person);
                    }
                }
            }
        }
        if !line.is_understood && self.bars.problem.is_none() {
            let nearest = directory.nearest(&line.unknown);
            self.bars.problem =
                Some(Problem::Unknown { line: line.number, text: line.excerpt(), nearest });
        }
    }

    fn bar_person(&mut self, person: &Person) {
        self.bars.barred.push(person.label());
        self.bars.addresses.extend(self.directory.addresses_around(person).cloned());
    }

    fn bar_number(&mut self, line: &Line, digits: &str) {
        let (directory, number) = (self.directory, Jid::pn(digits));
        let addresses = directory.addresses_of_number(&number);
        let people = Vec::from_iter(addresses.iter().flat_map(|address| directory.at(address)));
        if people.is_empty() {
            self.bars.barred.push(format!("+{digits}"));
        }
        people.into_iter().for_each(|person| self.bar_person(person));
        self.bars.addresses.extend(addresses);
        self.bars.endings.insert(digits.to_owned());
        self.need_lid(line, number);
    }

    fn bar_ending(&mut self, line: &Line, digits: &str, lacks_country: bool) {
        let people = Vec::from_iter(self.directory.ending_in(digits));
        people.iter().for_each(|person| self.bar_person(person));
        self.bars.endings.insert(digits.to_owned());
        // The digits may just be part of a name, such as "Trip 2024 2025".
        if !lacks_country || line.is_name {
            return;
        }
        self.bars.barred.push(format!("every number that ends in {digits}"));
        if people.is_empty() || digits.len() < TELLING_DIGITS {
            for account in self.directory.accounts() {
                self.note_unresolved(line, account, None);
            }
        } else {
            people.iter().filter_map(|it| it.number()).for_each(|it| self.need_lid(line, it));
        }
    }

    fn need_lid(&mut self, line: &Line, number: Jid) {
        let directory = self.directory;
        for account in directory.accounts().filter(|it| !directory.has_resolved(it, &number)) {
            self.note_unresolved(line, account, Some(number.clone()));
        }
    }

    fn note_unresolved(&mut self, line: &Line, account: &str, number: Option<Jid>) {
        let (account, entry) = (account.to_owned(), line.excerpt());
        let unresolved = Unresolved { account, line: line.number, entry, number };
        let mut of_line = self.bars.unresolved.iter().rev().take_while(|it| it.line == line.number);
        if !of_line.any(|other| *other == unresolved) {
            self.bars.unresolved.push(unresolved);
        }
    }
}
