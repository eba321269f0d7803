//! The terms that the full-text index holds, written for FTS5's `ascii` tokenizer.
//!
//! That tokenizer splits at ASCII punctuation and takes every other character for a letter. Terms
//! that no text may produce start with `§`, which is punctuation to ours.

use std::fmt::Write;

use crate::digits::{self, TAIL};
use crate::fold;
use crate::token::{Class, Token, tokens};

/// An index built under another version has to be built again.
pub const TOKENIZER_VERSION: u32 = 1;

/// Longer words are indexed by their start, and told apart on the row.
const LONGEST_TERM_CHARS: usize = 24;

const NUMBER_MARK: &str = "§n";
const CHAT_MARK: &str = "§c";
const SENDER_MARK: &str = "§s";

/// Appends the terms of `text`, each after a space. The same text always gives the same terms.
pub fn index_terms(text: &str, terms: &mut String) {
    let folded = fold(text);
    let mut previous = None;
    for token in tokens(&folded) {
        for term in [single(&token), pair(&folded, previous, &token)].into_iter().flatten() {
            terms.push(' ');
            terms.push_str(term);
        }
        previous = Some(token);
    }
    digits::each_number(&folded, |digits, _| {
        terms.push(' ');
        terms.push_str(&number_term(digits));
    });
}

/// Appends the [`chat_term`] and the [`sender_term`], each after a space.
pub fn place_terms(chat: i64, sender: i64, terms: &mut String) {
    write!(terms, " {CHAT_MARK}{chat} {SENDER_MARK}{sender}").expect("a string takes any text");
}

/// The term that marks every message of a chat.
pub fn chat_term(chat: i64) -> String {
    format!("{CHAT_MARK}{chat}")
}

/// The term that marks every message from a person.
pub fn sender_term(sender: i64) -> String {
    format!("{SENDER_MARK}{sender}")
}

/// What the index holds for every text that matches. Other texts may meet it too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Term(String),
    /// Some term that starts with this.
    Prefix(String),
    /// With no parts, every text meets it.
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Need {
    pub(crate) fn of_number(digits: &str) -> Self {
        Self::Term(number_term(digits))
    }

    pub(crate) fn of_phrase(folded: &str, open_ended: bool) -> Self {
        let tokens: Vec<Token> = tokens(folded).collect();
        let pair_ending_at =
            |at: usize| pair(folded, Some(*tokens.get(at.checked_sub(1)?)?), tokens.get(at)?);
        let needs = tokens.iter().enumerate().filter_map(|(at, token)| {
            if let Some(pair) = pair_ending_at(at) {
                return Some(Self::Term(pair.to_owned()));
            }
            let term = single(token).filter(|_| pair_ending_at(at + 1).is_none())?.to_owned();
            let is_prefix = open_ended && token.class == Class::Word && at + 1 == tokens.len();
            Some(if is_prefix { Self::Prefix(term) } else { Self::Term(term) })
        });
        Self::All(needs.collect())
    }
}

fn single<'a>(token: &Token<'a>) -> Option<&'a str> {
    let text = token.text;
    match token.class {
        Class::Symbol if text.is_ascii() => None,
        _ if text.len() <= LONGEST_TERM_CHARS => Some(text),
        _ => {
            Some(text.char_indices().nth(LONGEST_TERM_CHARS).map_or(text, |(end, _)| &text[..end]))
        }
    }
}

fn pair<'a>(folded: &'a str, previous: Option<Token>, token: &Token) -> Option<&'a str> {
    let previous = previous.filter(|previous| previous.class == Class::Unspaced)?;
    (token.joined && token.class == Class::Unspaced).then(|| &folded[previous.start..token.end()])
}

fn number_term(digits: &str) -> String {
    [NUMBER_MARK, &digits[digits.len().saturating_sub(TAIL)..]].concat()
}
