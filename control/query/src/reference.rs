//! What a message refers to: the people whom it mentions, and the message that it answers.
//!
//! Its sender chose both freely, so neither may tell the caller of anything outside its scope.

mod mention;

use rusqlite::Row;
use waxwing_api::{Mention, Message, MessageKind, NameSource, Quote};
use waxwing_archive::{ChatRow, MessageCode, MessageRow, WireId, message_by_key};
use waxwing_text::phone;
use waxwing_wire::Jid;

use crate::entry::ME;
use crate::message::{Person, or_default};
use crate::{Reader, Result};

const QUOTE_CHARS: usize = 300;

impl Reader<'_> {
    pub(crate) fn add_mention(
        &self,
        message: &mut Message,
        chat: ChatRow,
        row: &Row,
    ) -> Result<()> {
        let digits: String = row.get(0)?;
        let person = self.mentioned(row.get(1)?, chat, &digits)?;
        // A notice is a sentence about people, who are named without the sign.
        let sign = if message.kind() == MessageKind::System { "" } else { "@" };
        let named = with_name(&message.text, &digits, &format!("{sign}{}", person.name));
        if named != message.text {
            let before = std::mem::replace(&mut message.text, named);
            if message.raw_text.is_empty() {
                message.raw_text = before;
            }
        }
        // The address whose digits are in the text, so that an export imports back the same.
        let lid = self
            .entry(row.get(1)?)?
            .lid
            .clone()
            .filter(|lid| lid.split('@').next() == Some(&digits));
        message.mentions.push(Mention {
            id: lid.unwrap_or(person.id),
            name: person.name,
            is_me: person.is_me,
        });
        Ok(())
    }

    pub(crate) fn add_quote(&self, message: &mut Message, chat: ChatRow, row: &Row) -> Result<()> {
        let (author, wire_id) = (row.get::<_, ChatRow>(0)?, row.get::<_, WireId>(1)?);
        let is_elsewhere: bool = row.get(2)?;
        let home: Option<ChatRow> = if is_elsewhere { row.get(5)? } else { Some(chat) };
        let original = match home {
            Some(home) if self.sees_message(home.0, author.0)? => {
                message_by_key(self.db, home, author, &wire_id)?
            }
            _ => None,
        };
        // The address that the quote gave is not kept, and the one on file may be a hidden chat's.
        let outsider = || Person { name: "someone".to_owned(), ..Person::default() };
        let person = self.referred_to(author.0, chat)?;
        let is_from_outside = is_elsewhere || person.is_none();
        let person = person.unwrap_or_else(outsider);
        let mut quote = Quote {
            id: String::new(),
            whatsapp_id: wire_id.0,
            sender: person.id,
            sender_name: person.name,
            sender_name_source: person.source.into(),
            from_me: person.is_me,
            kind: row.get(3)?,
            text: or_default(row, 4)?,
        };
        match original {
            Some(original) if !is_elsewhere => self.quote_original(&mut quote, chat, original)?,
            Some(original) if self.is_hidden(original)? => quote.text.clear(),
            // A private reply carries a copy of words from a chat that the caller may not see.
            None if is_from_outside && !self.scope.is_everything() => quote.text.clear(),
            _ => {}
        }
        message.reply_to = Some(quote);
        Ok(())
    }

    fn is_hidden(&self, row: MessageRow) -> Result<bool> {
        let sql = "SELECT hidden FROM message WHERE id = ?";
        Ok(self.db.prepare_cached(sql)?.query_one([row], |row| row.get(0))?)
    }

    fn quote_original(&self, quote: &mut Quote, chat: ChatRow, original: MessageRow) -> Result<()> {
        let sql = "SELECT code, kind, hidden, coalesce(text, '') FROM message WHERE id = ?";
        let (code, kind, hidden, text): (MessageCode, i32, bool, String) =
            self.db.prepare_cached(sql)?.query_one([original], |row| row.try_into())?;
        if hidden {
            quote.text.clear();
        } else if kind != MessageKind::Undecrypted as i32 {
            let text = self.with_names(text, original, chat)?;
            (quote.id, quote.kind, quote.text) =
                (code.to_string(), kind, text.chars().take(QUOTE_CHARS).collect());
        }
        Ok(())
    }

    /// `None` for someone who is no part of `chat`, and whom the caller does not know.
    fn referred_to(&self, row: i64, chat: ChatRow) -> Result<Option<Person>> {
        let sql = "SELECT 1 FROM member WHERE chat = ?1 AND person = ?2 UNION ALL SELECT 1 FROM speaker WHERE chat = ?1 AND person = ?2";
        let is_shown = row == ME
            || self.knows(&*self.entry(row)?)
            || (self.sees_message(chat.0, row)?
                && self.db.prepare_cached(sql)?.exists((chat, row))?);
        is_shown.then(|| self.person(row)).transpose()
    }

    /// An outsider is shown as the sender wrote them, so that a LID does not give their number away.
    fn mentioned(&self, row: i64, chat: ChatRow, digits: &str) -> Result<Person> {
        if let Some(person) = self.referred_to(row, chat)? {
            return Ok(person);
        }
        let sql = "SELECT address FROM address WHERE chat = ? AND instr(address, ? || '@') = 1";
        let id: String = self.rows(sql, (row, digits), |row| row.get(0))?.pop().unwrap_or_default();
        let is_number = id.parse().is_ok_and(|address: Jid| address.is_pn());
        let name = if is_number { phone::display(digits) } else { digits.to_owned() };
        Ok(Person { id, name, source: NameSource::Number, is_me: false })
    }
}

/// Puts `name` wherever `@digits` stands as a whole.
fn with_name(text: &str, digits: &str, name: &str) -> String {
    let mut pieces = text.split('@');
    let mut named = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.strip_prefix(digits).filter(|rest| {
            !digits.is_empty() && !rest.starts_with(|next: char| next.is_ascii_digit())
        }) {
            Some(rest) => named.extend([name, rest]),
            None => named.extend(["@", piece]),
        }
    }
    named
}
