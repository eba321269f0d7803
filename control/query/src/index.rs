//! Writes the FTS5 query for a selection. Typed text reaches it only as quoted terms.
//!
//! FTS5 answers a prefix by merging the whole lists of all its terms, so it cannot stop early. A
//! prefix with few terms is therefore spelt out, and one with many is left to the check on the row
//! whenever another word narrows the search. Spelling out a rare one also tells where it is.

use waxwing_api::Direction;
use waxwing_archive::{IndexKey, MessageRow};
use waxwing_text::{Need, chat_term, sender_term};

use crate::entry::ME;
use crate::selection::{Chats, Selection};
use crate::walk::LINK_STARTS;
use crate::{Reader, Result};

const MOST_COMPLETIONS: usize = 8;
/// Up to this many uses make a prefix rare.
const MOST_RARE_USES: usize = 32;
const MOST_CHAT_TERMS: usize = 32;

/// How the index can help.
pub(crate) enum Lookup {
    /// No message in it fits.
    Nothing,
    /// Not at all.
    Scan,
    /// Only these rows can fit, which are in order. The query finds the same.
    Rare(Vec<MessageRow>, String),
    /// With a query that stops early.
    Terms(String),
    /// With a query for a prefix of many terms, which is slow to start.
    Common(String),
}

impl Lookup {
    fn query(&self) -> Option<&str> {
        match self {
            Self::Rare(_, query) | Self::Terms(query) | Self::Common(query) => Some(query),
            Self::Nothing | Self::Scan => None,
        }
    }

    fn is_common(&self) -> bool {
        matches!(self, Self::Common(_))
    }

    fn all(mut parts: Vec<Self>) -> Self {
        if parts.iter().any(|part| matches!(part, Self::Nothing)) {
            return Self::Nothing;
        }
        if let Some(rare) = parts.iter().position(|part| matches!(part, Self::Rare(..))) {
            return parts.swap_remove(rare);
        }
        if parts.iter().any(|part| matches!(part, Self::Terms(_))) {
            parts.retain(|part| !part.is_common());
        }
        Self::join(parts, " AND ").unwrap_or(Self::Scan)
    }

    fn any(parts: Vec<Self>) -> Self {
        if parts.iter().any(|part| matches!(part, Self::Scan)) {
            return Self::Scan;
        }
        Self::join(parts, " OR ").unwrap_or(Self::Nothing)
    }

    fn any_term(terms: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::any(terms.into_iter().map(|term| Self::Terms(quote(term.as_ref()))).collect())
    }

    fn join(mut parts: Vec<Self>, operator: &str) -> Option<Self> {
        parts.retain(|part| part.query().is_some());
        if parts.len() < 2 {
            return parts.pop();
        }
        let queries: Vec<&str> = parts.iter().filter_map(Self::query).collect();
        let query = format!("({})", queries.join(operator));
        Some(if parts.iter().any(Self::is_common) {
            Self::Common(query)
        } else {
            Self::Terms(query)
        })
    }
}

fn quote(term: &str) -> String {
    format!("\"{}\"", term.replace('"', "\"\""))
}

impl Reader<'_> {
    pub(crate) fn lookup(&self, selection: &Selection) -> Result<Lookup> {
        let words = self.look_for(&self.or_mentions(selection.pattern.need())?)?;
        if matches!(words, Lookup::Nothing | Lookup::Rare(..)) {
            return Ok(words);
        }
        let mut parts = vec![words];
        if selection.has_link {
            parts.push(Lookup::any_term(LINK_STARTS.map(|(word, _)| word)));
        }
        let sender =
            selection.sender.or((selection.direction == Direction::Outgoing).then_some(ME));
        parts.extend(sender.map(|sender| Lookup::any_term([sender_term(sender)])));
        if let Chats::These(chats) = &selection.chats
            && chats.len() <= MOST_CHAT_TERMS
            && parts.iter().any(|part| part.query().is_some())
        {
            parts.push(Lookup::any_term(chats.iter().copied().map(chat_term)));
        }
        Ok(Lookup::join(parts, " AND ").unwrap_or(Lookup::Scan))
    }

    fn look_for(&self, need: &Need) -> Result<Lookup> {
        let each = |needs: &[Need]| {
            needs.iter().map(|need| self.look_for(need)).collect::<Result<Vec<_>>>()
        };
        Ok(match need {
            Need::Term(term) => Lookup::any_term([term]),
            Need::Prefix(prefix) => self.spell_out(prefix)?,
            Need::All(needs) => Lookup::all(each(needs)?),
            Need::Any(needs) => Lookup::any(each(needs)?),
        })
    }

    fn spell_out(&self, prefix: &str) -> Result<Lookup> {
        let mut select =
            self.db.prepare_cached("SELECT term, doc FROM message_terms WHERE term >= ?")?;
        let (mut terms, mut rows) = (Vec::<String>::new(), Vec::new());
        let mut from = prefix.to_owned();
        while terms.len() <= MOST_COMPLETIONS {
            let mut uses = select.query_map([&from], |row| <(String, IndexKey)>::try_from(row))?;
            // Once it is known not to be rare, the other uses of each term are leapt over.
            loop {
                let found = uses.next().transpose()?;
                let Some((term, key)) = found.filter(|(term, _)| term.starts_with(prefix)) else {
                    return Ok(match Lookup::any_term(terms) {
                        Lookup::Terms(query) if rows.len() <= MOST_RARE_USES => {
                            rows.sort_unstable();
                            rows.dedup();
                            Lookup::Rare(rows, query)
                        }
                        lookup => lookup,
                    });
                };
                if terms.last() != Some(&term) {
                    terms.push(term.clone());
                }
                rows.push(key.row());
                if rows.len() > MOST_RARE_USES {
                    // A space sorts before anything that a term can hold.
                    from = format!("{term} ");
                    break;
                }
            }
        }
        Ok(Lookup::Common(quote(prefix) + "*"))
    }
}
