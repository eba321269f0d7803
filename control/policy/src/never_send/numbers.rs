//! Finds the phone numbers and ids in a cell of never-send.txt.

use waxwing_text::phone;
use waxwing_wire::{Jid, Server};

use super::Directory;

pub const SHORTEST: usize = 7;
const LONGEST: usize = 15;
/// Fewer digits without a country could as well be a date or a reference.
pub const TELLING_DIGITS: usize = 9;
/// After a `+`, fewer digits than this among words are part of a label.
const FEWEST_DIGITS: usize = 5;
/// No number is written in more groups of digits.
const MOST_GROUPS: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Target {
    /// Whole, with its country code.
    Number(String),
    /// Written without a `+`, so it bars every number that ends in it.
    Ending {
        digits: String,
        lacks_country: bool,
    },
    Address(Jid),
}

pub struct Finder<'a> {
    pub country: Option<&'a str>,
    pub directory: &'a Directory,
}

impl Finder<'_> {
    /// `None` if the cell holds a number that is not whole, or an id that is not known.
    pub fn targets(&self, cell: &str) -> Option<Vec<Target>> {
        let (mut targets, mut rest) = (Vec::new(), String::new());
        for word in cell.split_whitespace() {
            let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
            if bare.contains('@') {
                targets.extend(self.id(bare)?);
                rest.push('\n');
            } else if is_date(bare) {
                rest.push('\n');
            } else if is_from_spreadsheet(bare) {
                return None;
            } else {
                rest.extend([word, " "]);
            }
        }
        let has_words = rest.contains(char::is_alphabetic);
        for run in rest.replace('+', "\n+").split(|c: char| c.is_alphabetic() || c == '\n') {
            let mut run = trimmed(run);
            while !run.is_empty() {
                let count = digits(run).len();
                let is_label = match run.starts_with('+') {
                    true => has_words && count < FEWEST_DIGITS,
                    false => count < SHORTEST,
                };
                if is_label {
                    break;
                }
                run = trimmed(self.take_number(run, &mut targets)?);
            }
        }
        Some(targets)
    }

    /// `Some(None)` for an e-mail address.
    fn id(&self, word: &str) -> Option<Option<Target>> {
        let address = word.replace("@c.us", "@s.whatsapp.net").parse::<Jid>().ok();
        match address.map(|address| address.bare()).filter(|it| it.server() != Server::Other) {
            None if word.ends_with("@import") => None,
            None => Some(None),
            Some(address) if address.is_pn() => {
                self.is_whole(address.user()).then(|| Some(Target::Number(address.user().into())))
            }
            Some(address) => {
                self.directory.at(address.as_str()).next().map(|_| Some(Target::Address(address)))
            }
        }
    }

    /// Takes the number that `run` starts with, and returns what follows it.
    fn take_number<'a>(&self, run: &'a str, targets: &mut Vec<Target>) -> Option<&'a str> {
        let is_digit_at = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let ends = (1..=run.len()).filter(|end| is_digit_at(end - 1) && !is_digit_at(*end));
        let whole = |end: usize| {
            let number = phone::parse(&run[..end], self.country).ok()?;
            self.is_whole(&number).then_some((end, number))
        };
        let ends = Vec::from_iter(ends.take(MOST_GROUPS));
        let mut numbers = Vec::from_iter(ends.iter().copied().filter_map(whole));
        let end = numbers.last().map(|(end, _)| *end);
        // In some countries a note such as "(2)" could also be the number's last digit.
        let is_note = |after: &str| after.starts_with(" (") || after.starts_with(" - ");
        numbers.retain(|(own, _)| Some(*own) == end || is_note(&run[*own..]));
        targets.extend(numbers.into_iter().map(|(_, number)| Target::Number(number)));

        let mut is_understood = end.is_some();
        let (mut is_known, mut is_mistyped) = (false, false);
        if !run.starts_with('+') {
            let before_note = ends.into_iter().filter(|own| is_note(&run[*own..]));
            for own in before_note.chain(end).chain([run.len()]) {
                let written = digits(&run[..own]);
                let abroad = written.strip_prefix("011").or(written.strip_prefix("00"));
                let abroad = abroad.filter(|rest| self.is_whole(rest));
                let digits = abroad.unwrap_or(written.trim_start_matches('0')).to_owned();
                if (SHORTEST..=LONGEST).contains(&digits.len()) {
                    is_known |= self.is_known(&digits);
                    is_mistyped |= self.is_mistyped(&digits);
                    is_understood |= abroad.is_some() || self.country.is_none();
                    targets.push(Target::Ending { digits, lacks_country: end.is_none() });
                }
            }
        }
        (is_known || is_understood && !is_mistyped).then(|| &run[end.unwrap_or(run.len())..])
    }

    /// Whether the words beside `target` can be taken for its label.
    pub fn is_surely_someone(&self, target: &Target) -> bool {
        match target {
            Target::Ending { digits, .. } => {
                digits.len() >= TELLING_DIGITS || self.is_known(digits)
            }
            Target::Number(_) | Target::Address(_) => true,
        }
    }

    fn is_known(&self, ending: &str) -> bool {
        self.directory.ending_in(ending).next().is_some()
    }

    /// Whether one digit more or fewer would make it the end of a known number.
    fn is_mistyped(&self, digits: &str) -> bool {
        (1..=digits.len()).any(|at| {
            let (before, after) = digits.split_at(at);
            let longer = (0..10).map(|digit| format!("{before}{digit}{after}"));
            let mut near = longer.chain(after.get(1..).map(|rest| format!("{before}{rest}")));
            near.any(|near| near.len() >= TELLING_DIGITS && self.is_known(&near))
        })
    }

    fn is_whole(&self, digits: &str) -> bool {
        spellings(digits).iter().any(|digits| {
            self.directory.at(Jid::pn(digits).as_str()).next().is_some() || phone::is_whole(digits)
        })
    }
}

fn trimmed(run: &str) -> &str {
    run.trim_start_matches(|c: char| !c.is_ascii_digit() && c != '+')
        .trim_end_matches(|c: char| !c.is_ascii_digit())
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

/// As in 2026-01-31 or 31.01.2026.
fn is_date(word: &str) -> bool {
    let parts = Vec::from_iter(word.split(['-', '.', '/']));
    let is_year = |part: &str| part.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    let is_small = |part: &str| part.len() <= 2 && part.parse().is_ok_and(|it: u8| it <= 31);
    matches!(parts[..], [first, middle, last]
        if is_small(middle) && (is_year(first) && is_small(last) || is_small(first) && is_year(last)))
}

/// A spreadsheet turns a number into 4.477009E+11 or 12025550101.0.
fn is_from_spreadsheet(word: &str) -> bool {
    word.len() >= SHORTEST
        && word.starts_with(|c: char| c.is_ascii_digit())
        && word.parse::<f64>().is_ok()
        && (word.contains('e') || word.ends_with(".0") || word.ends_with(".00"))
}

/// Whether two addresses are the same, or two spellings of one phone line.
pub fn same_line(one: &Jid, other: &Jid) -> bool {
    let are_numbers = one.server() == Server::Pn && other.server() == Server::Pn;
    one == other || are_numbers && spellings(one.user()).iter().any(|number| number == other.user())
}

/// A number, and its twin in the countries where WhatsApp knows some mobiles with a prefix digit
/// and others without: Brazil's 9 after the area code, Mexico's 1 and Argentina's 9.
pub fn spellings(number: &str) -> Vec<String> {
    let twin = [("55", 4, '9'), ("52", 2, '1'), ("54", 2, '9')].into_iter().find_map(
        |(country, at, digit)| {
            let (head, tail) =
                number.split_at_checked(at).filter(|_| number.starts_with(country))?;
            match number.len() {
                12 => Some(format!("{head}{digit}{tail}")),
                13 => Some(format!("{head}{}", tail.strip_prefix(digit)?)),
                _ => None,
            }
        },
    );
    std::iter::once(number.to_owned()).chain(twin).collect()
}
