//! A search query: what it means, and whether a text fits it.
//!
//! The only syntax is a pair of quotes around a phrase and a leading minus. Whatever else a person
//! types is text to find.

use std::ops::Range;

use crate::digits::{self, TAIL};
use crate::token::{Class, tokens};
use crate::{Need, Snippet, fold};

pub const MAX_QUERY_CHARS: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("a query may have at most {MAX_QUERY_CHARS} characters; search for a few words of it")]
pub struct QueryTooLong;

#[derive(Debug, Default)]
pub struct Pattern {
    wanted: Vec<Clause>,
    excluded: Vec<Clause>,
    any_word: bool,
}

/// All of its strings are folded.
#[derive(Debug)]
enum Clause {
    /// These tokens in a row. If it is open-ended, the last word may go on.
    Phrase {
        text: String,
        open_ended: bool,
    },
    Substring(String),
    /// Digits that may be one phone number or the separate things that they were typed as.
    Number {
        digits: String,
        parts: Vec<Clause>,
    },
}

/// A word or quoted phrase as typed.
struct Piece<'a> {
    text: &'a str,
    quoted: bool,
    excluded: bool,
}

impl Pattern {
    /// With `substring`, each word or phrase may stand anywhere, also inside a word.
    pub fn parse(query: &str, substring: bool) -> Result<Self, QueryTooLong> {
        if query.chars().nth(MAX_QUERY_CHARS).is_some() {
            return Err(QueryTooLong);
        }
        let folded = fold(query).replace(['“', '”', '„'], "\"");
        let mut pattern = Self::default();
        for run in
            pieces(&folded).chunk_by(|one, next| one.continues_number() && next.continues_number())
        {
            let mut parts: Vec<Clause> = run.iter().map(|piece| piece.clause(substring)).collect();
            if let Some(digits) = number_in(run) {
                parts = vec![Clause::Number { digits, parts }];
            }
            let excluded = run.iter().any(|piece| piece.excluded);
            if excluded { &mut pattern.excluded } else { &mut pattern.wanted }.extend(parts);
        }
        Ok(pattern)
    }

    /// Makes one of the wanted words or phrases enough.
    pub fn any_word(self, any_word: bool) -> Self {
        Self { any_word: any_word && !self.wanted.is_empty(), ..self }
    }

    /// Whether every text fits.
    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.excluded.is_empty()
    }

    pub fn matches(&self, text: &str) -> bool {
        let folded = fold(text);
        let holds = |clause: &Clause| clause.find(&folded).is_some();
        let is_wanted = if self.any_word {
            self.wanted.iter().any(holds)
        } else {
            self.wanted.iter().all(holds)
        };
        is_wanted && !self.excluded.iter().any(holds)
    }

    pub fn need(&self) -> Need {
        let needs = self.wanted.iter().map(Clause::need).collect();
        if self.any_word { Need::Any(needs) } else { Need::All(needs) }
    }

    /// The stretch of `text` around its first match.
    pub fn snippet(&self, text: &str) -> Snippet {
        Snippet::cut(text, |folded| {
            self.wanted.iter().filter_map(|clause| clause.find(folded)).collect()
        })
    }
}

fn pieces(query: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = query.trim_start();
    while !rest.is_empty() {
        let negated = rest
            .strip_prefix('-')
            .filter(|body| body.starts_with(|next: char| !next.is_whitespace() && next != '-'));
        let body = negated.unwrap_or(rest);
        let phrase = body
            .strip_prefix('"')
            .and_then(|open| open.split_once('"'))
            .filter(|(text, _)| !text.trim().is_empty());
        let (text, after) =
            phrase.or_else(|| body.split_once(char::is_whitespace)).unwrap_or((body, ""));
        pieces.push(Piece { text, quoted: phrase.is_some(), excluded: negated.is_some() });
        rest = after.trim_start();
    }
    // Stray punctuation beside real words is a slip; on its own it is what is sought.
    let has_tokens = |piece: &Piece| tokens(piece.text).next().is_some();
    if pieces.iter().any(has_tokens) {
        pieces.retain(|piece| piece.quoted || has_tokens(piece));
    }
    pieces
}

fn number_in(run: &[Piece]) -> Option<String> {
    let typed: String =
        run.iter().map(|piece| piece.is_numeric().then_some(piece.text)).collect::<Option<_>>()?;
    let digits: String = typed.replace("(0)", "").chars().filter(char::is_ascii_digit).collect();
    (digits.len() >= TAIL).then_some(digits)
}

impl Piece<'_> {
    fn is_numeric(&self) -> bool {
        self.text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'+' || digits::is_spacing(byte))
    }

    fn continues_number(&self) -> bool {
        self.is_numeric() && !self.quoted && !self.excluded
    }

    fn clause(&self, substring: bool) -> Clause {
        let text = self.text.to_owned();
        if substring || tokens(&text).next().is_none() {
            return Clause::Substring(text);
        }
        Clause::Phrase { text, open_ended: !self.quoted && !self.excluded }
    }
}

impl Clause {
    fn find(&self, folded: &str) -> Option<Range<usize>> {
        match self {
            Self::Phrase { text, open_ended } => find_phrase(folded, text, *open_ended),
            Self::Substring(text) => folded.find(text).map(|start| start..start + text.len()),
            Self::Number { digits, parts } => {
                let mut found = None;
                digits::each_number(folded, |written, place| {
                    if found.is_none() && digits::ends_with_number(written, digits) {
                        found = Some(place);
                    }
                });
                found.or_else(|| {
                    parts.iter().map(|part| part.find(folded)).collect::<Option<Vec<_>>>()?.pop()
                })
            }
        }
    }

    fn need(&self) -> Need {
        match self {
            Self::Phrase { text, open_ended } => Need::of_phrase(text, *open_ended),
            Self::Substring(_) => Need::All(Vec::new()),
            Self::Number { digits, parts } => Need::Any(vec![
                Need::of_number(digits),
                Need::All(parts.iter().map(Self::need).collect()),
            ]),
        }
    }
}

fn find_phrase(folded: &str, phrase: &str, open_ended: bool) -> Option<Range<usize>> {
    let first = tokens(phrase).next()?;
    let from = folded[..folded.find(first.text)?].rfind(' ').unwrap_or(0);
    let mut candidates = tokens(&folded[from..]);
    loop {
        let mut written = candidates.clone();
        let start = candidates.next()?;
        if !start.text.starts_with(first.text) {
            continue;
        }
        let mut sought = tokens(phrase).peekable();
        while let (Some(want), Some(have)) = (sought.next(), written.next()) {
            let is_last = sought.peek().is_none();
            let may_go_on = is_last && open_ended && want.class == Class::Word;
            let same =
                if may_go_on { have.text.starts_with(want.text) } else { have.text == want.text };
            if !same || (want.joined && !have.joined) {
                break;
            }
            if is_last {
                return Some(from + start.start..from + have.end());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &str) -> bool {
        Pattern::parse(query, false).unwrap().matches(text)
    }

    #[test]
    fn queries_find_what_people_mean() {
        for (query, text) in [
            ("cafe", "at the Café"),
            ("rent june", "June's rent"),
            ("ferr", "the ferry"),
            ("ferr*", "the ferry"),
            ("图书", "在图书馆见"),
            ("馆", "在图书馆见"),
            ("학교", "내일 학교에서"),
            ("ข้าว", "กินข้าวยัง"),
            ("👍", "ok👍🏽"),
            ("\"see you\"", "I'll *see* you!"),
            ("“see you”", "see you"),
            ("\"see", "see"),
            ("address?", "the address"),
            ("AND", "salt and pepper"),
            ("c++", "I like C++."),
            ("%", "50% off"),
            ("\"", "a \"quote\""),
            ("rent -june", "rent for juneau"),
            ("rent - june", "june rent"),
            ("don't", "Don’t"),
        ] {
            assert!(finds(query, text), "{query} in {text}");
        }
    }

    #[test]
    fn queries_skip_what_people_do_not_mean() {
        for (query, text) in [
            ("eva", "relevant"),
            ("\"see you\"", "you see"),
            ("\"ferr\"", "ferry"),
            ("c++", "a cat"),
            ("%", "anything"),
            ("a OR b", "a"),
            ("北京", "东北，京都"),
            ("🇪🇸", "🇩🇪🇸🇪"),
            ("rent -june", "June rent"),
            ("-\"see you\" at", "see you at 8"),
        ] {
            assert!(!finds(query, text), "{query} in {text}");
        }
    }

    #[test]
    fn a_phone_number_is_found_however_it_is_spaced() {
        let spellings = [
            "+44 7700 900123",
            "07700-900-123",
            "+447700900123",
            "+44 (0)7700 900 123",
            "0044 7700.900123",
        ];
        for query in spellings {
            for written in spellings {
                assert!(finds(query, &format!("ring {written} 2 times")), "{query} in {written}");
            }
            assert!(!finds(query, "ring +44 7810 900123"), "{query}");
        }
    }

    #[test]
    fn a_substring_may_stand_inside_a_word() {
        let pattern = Pattern::parse("LEVA 7x/9", true).unwrap();
        assert!(pattern.matches("relevant: A17X/93"));
        assert!(!pattern.matches("relevant: A17X 93"));
    }
}
