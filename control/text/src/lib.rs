//! Text as people write it: folding, search terms, queries, phone numbers and times.
//!
//! Everything here is pure. The archive indexes with [`index_terms`], and a [`Pattern`] says both
//! which of those terms a hit must have and whether a text really is one.

mod digits;
mod fold;
mod pattern;
pub mod phone;
mod snippet;
mod terms;
pub mod time;
mod token;

pub use fold::fold;
pub use pattern::{MAX_QUERY_CHARS, Pattern, QueryTooLong};
pub use snippet::Snippet;
pub use terms::{Need, TOKENIZER_VERSION, chat_term, index_terms, place_terms, sender_term};
