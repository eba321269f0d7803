//! Finds mentions by the names that they are shown with.
//!
//! The index holds a mention as the digits that were sent, since names change. So a search also
//! looks up the digits of whoever has a name with the word in it, and checks the row as it is shown.

use waxwing_archive::{ChatRow, MessageRow};
use waxwing_text::{Need, index_terms};

use super::with_name;
use crate::directory::once;
use crate::{Reader, Result};

/// One step through the index for each person, however often they were mentioned.
const MENTIONED: &str = "
    WITH RECURSIVE mentioned (id) AS (
        SELECT min(person) FROM mention
        UNION ALL SELECT (SELECT min(person) FROM mention WHERE person > id) FROM mentioned WHERE id NOT NULL)
    SELECT id, concat_ws(' ', coalesce(name, iif(id = 1, 'Me', address)), business_name, push_name, phone) FROM mentioned CROSS JOIN chat USING (id)";

impl Reader<'_> {
    /// `need`, with each word also met by a mention of someone who has it in their name.
    pub(crate) fn or_mentions(&self, need: Need) -> Result<Need> {
        if matches!(&need, Need::All(parts) if parts.is_empty()) {
            return Ok(need);
        }
        let terms = once(&self.directory.mentioned, || {
            let mut all = Vec::new();
            for (person, name) in self.rows(MENTIONED, [], |row| <(i64, String)>::try_from(row))? {
                let mut terms = String::new();
                index_terms(&name, &mut terms);
                all.extend(terms.split_whitespace().map(|term| (term.to_owned(), person)));
            }
            all.sort_unstable();
            Ok(all)
        })?;
        self.widen(need, terms)
    }

    fn widen(&self, need: Need, terms: &[(String, i64)]) -> Result<Need> {
        let each = |parts: Vec<Need>| {
            parts.into_iter().map(|part| self.widen(part, terms)).collect::<Result<_>>()
        };
        let (word, is_prefix) = match need {
            Need::All(parts) => return each(parts).map(Need::All),
            Need::Any(parts) => return each(parts).map(Need::Any),
            Need::Term(ref term) => (term, false),
            Need::Prefix(ref prefix) => (prefix, true),
        };
        let fits = |term: &str| if is_prefix { term.starts_with(word) } else { term == word };
        let mut ways = Vec::new();
        let from = terms.partition_point(|(term, _)| term < word);
        for (_, person) in terms[from..].iter().take_while(|(term, _)| fits(term)) {
            let digits =
                "SELECT substr(address, 1, instr(address, '@') - 1) FROM address WHERE chat = ?";
            ways.extend(self.rows(digits, [person], |row| row.get(0).map(Need::Term))?);
        }
        ways.push(need);
        Ok(Need::Any(ways))
    }

    /// `text`, which belongs to `message`, with the names that the caller is shown.
    pub(crate) fn with_names(
        &self,
        mut text: String,
        message: MessageRow,
        chat: ChatRow,
    ) -> Result<String> {
        if text.contains('@') {
            let sql = "SELECT digits, person FROM mention WHERE message = ?";
            for (digits, person) in
                self.rows(sql, [message], |row| <(String, i64)>::try_from(row))?
            {
                text = with_name(
                    &text,
                    &digits,
                    &format!("@{}", self.mentioned(person, chat, &digits)?.name),
                );
            }
        }
        Ok(text)
    }
}
