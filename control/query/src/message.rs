//! Builds the API's messages from their rows and those of the side tables.

use std::sync::LazyLock;

use prost::Message as _;
use rusqlite::Row;
use waxwing_api::time::from_seconds;
use waxwing_api::{Attachment, EarlierVersion, Message, NameSource, PollOption, Reaction, Voter};
use waxwing_archive::{ChatRow, Detail, Flags, MessageCode, MessageRow, WireId};

use crate::entry::ME;
use crate::{Reader, Result};

/// gRPC clients refuse a reply of more than 4 MiB unless told otherwise.
pub(crate) const PAGE_BYTES: usize = 3 << 20;
const EVENT_ANSWERS: [&str; 3] = ["going", "not going", "maybe"];

/// Someone as a message shows them. A notice has nobody.
#[derive(Default)]
pub(crate) struct Person {
    pub id: String,
    pub name: String,
    pub source: NameSource,
    pub is_me: bool,
}

/// The last column has a bit for each [`Side`] in which the message has rows.
static SELECT: LazyLock<String> = LazyLock::new(|| {
    let sides = [
        (Side::Detail, "detail"),
        (Side::Media, "media"),
        (Side::Mention, "mention"),
        (Side::Quote, "quote"),
        (Side::Reaction, "reaction"),
        (Side::Expiry, "expiry"),
    ]
    .map(|(side, table)| {
        format!("(EXISTS (SELECT 1 FROM {table} WHERE message = ?1) << {})", side as u8)
    });
    format!(
        "SELECT id, code, chat, sender, wire_id, kind, flags, state, import NOT NULL, text, {} FROM message WHERE id = ?1",
        sides.join(" | ")
    )
});

const MEDIA: &str = "
    SELECT mime, file_name, size, sha256, width, height, seconds, file NOT NULL, reason, transcript,
        (SELECT max(number) FROM page WHERE page.message = media.message),
        coalesce(unread_reason, iif(awaits_text, 'not extracted yet'))
    FROM media WHERE message = ?";

#[derive(Clone, Copy)]
enum Side {
    Detail,
    Media,
    Mention,
    Quote,
    Reaction,
    Expiry,
}

impl Reader<'_> {
    /// The message with this id.
    pub fn message(&self, id: &str) -> Result<Message> {
        Ok(self.messages(&[self.locate(id)?.row])?.pop().unwrap_or_default())
    }

    /// The messages of the first of `rows`: all of them, or as many as fit in a reply. The caller
    /// must be allowed to see them.
    pub(crate) fn messages(&self, rows: &[MessageRow]) -> Result<Vec<Message>> {
        let mut select = self.db.prepare_cached(&SELECT)?;
        let mut messages = Vec::with_capacity(rows.len());
        let mut bytes = 0;
        for row in rows {
            let mut found = select.query([row])?;
            let Some(found) = found.next()? else { continue };
            let mut message = self.bare_message(found)?;
            self.complete(&mut message, found)?;
            bytes += message.encoded_len();
            if bytes > PAGE_BYTES && !messages.is_empty() {
                break;
            }
            messages.push(message);
        }
        Ok(messages)
    }

    /// Adds what the side tables hold of the message that [`SELECT`] has `found`.
    fn complete(&self, message: &mut Message, found: &Row) -> Result<()> {
        let (id, chat, sides): (MessageRow, ChatRow, i64) =
            (found.get(0)?, found.get(2)?, found.get(10)?);
        let each = |is_there: bool, sql: &str, apply: &mut dyn FnMut(&Row) -> Result<()>| {
            if is_there {
                let mut select = self.db.prepare_cached(sql)?;
                let mut rows = select.query([id])?;
                while let Some(row) = rows.next()? {
                    apply(row)?;
                }
            }
            Result::<()>::Ok(())
        };
        let has = |side: Side| sides >> side as u8 & 1 == 1;
        each(has(Side::Detail), "SELECT detail FROM detail WHERE message = ?", &mut |row| {
            Ok(add_detail(message, row)?)
        })?;
        each(has(Side::Media), MEDIA, &mut |row| Ok(add_media(message, row)?))?;
        each(
            has(Side::Mention),
            "SELECT digits, person FROM mention WHERE message = ?",
            &mut |row| self.add_mention(message, chat, row),
        )?;
        each(
            has(Side::Quote),
            "SELECT sender, wire_id, elsewhere, kind, text, home FROM quote WHERE message = ?",
            &mut |row| self.add_quote(message, chat, row),
        )?;
        each(
            has(Side::Reaction),
            "SELECT person, at_ms, emoji FROM reaction WHERE message = ?",
            &mut |row| self.add_reaction(message, row),
        )?;
        each(has(Side::Expiry), "SELECT due, kept FROM expiry WHERE message = ?", &mut |row| {
            message.kept = row.get(1)?;
            message.expire_time = Some(from_seconds(row.get(0)?));
            Ok(())
        })?;
        let takes_votes = message.poll.is_some() || message.event.is_some();
        each(takes_votes, "SELECT person, choices FROM vote WHERE message = ?", &mut |row| {
            self.add_vote(message, row)
        })?;
        each(message.edited, "SELECT at_ms, text FROM version WHERE message = ?", &mut |row| {
            let time = Some(row.get::<_, i64>(0)? / 1000)
                .filter(|time| *time > 0)
                .map(from_seconds)
                .or(message.time);
            message.earlier_versions.push(EarlierVersion { text: row.get(1)?, time });
            Ok(())
        })?;
        // The table holds the present wording too.
        message.earlier_versions.pop();
        sort_people(message);
        Ok(())
    }

    pub(crate) fn person(&self, row: i64) -> Result<Person> {
        if row == ChatRow::NOBODY.0 {
            return Ok(Person::default());
        }
        let entry = self.entry(row)?;
        let (name, source) = entry.name();
        Ok(Person { id: entry.address.clone(), name, source, is_me: row == ME })
    }

    fn bare_message(&self, row: &Row) -> Result<Message> {
        let (chat, sender, flags) =
            (self.entry(row.get(2)?)?, self.person(row.get(3)?)?, row.get::<_, Flags>(6)?);
        let (chat_name, chat_name_source) = chat.name();
        Ok(Message {
            id: row.get::<_, MessageCode>(1)?.to_string(),
            time: Some(from_seconds(row.get::<_, MessageRow>(0)?.time())),
            chat: chat.address.clone(),
            chat_name,
            chat_name_source: chat_name_source.into(),
            chat_kind: chat.kind.into(),
            sender: sender.id,
            sender_name: sender.name,
            sender_name_source: sender.source.into(),
            from_me: sender.is_me,
            whatsapp_id: if flags.has(Flags::MADE_UP_ID) {
                String::new()
            } else {
                row.get::<_, WireId>(4)?.0
            },
            kind: row.get(5)?,
            delivery: row.get(7)?,
            imported: row.get(8)?,
            text: or_default(row, 9)?,
            edited: flags.has(Flags::EDITED),
            forwarded: flags.has(Flags::FORWARDED),
            starred: flags.has(Flags::STARRED),
            ..Default::default()
        })
    }

    fn add_reaction(&self, message: &mut Message, row: &Row) -> Result<()> {
        let (person, emoji) = (self.person(row.get(0)?)?, row.get::<_, String>(2)?);
        if !emoji.is_empty() {
            message.reactions.push(Reaction {
                emoji,
                sender: person.id,
                sender_name: person.name,
                sender_name_source: person.source.into(),
                from_me: person.is_me,
                time: Some(from_seconds(row.get::<_, i64>(1)? / 1000)),
            });
        }
        Ok(())
    }

    fn add_vote(&self, message: &mut Message, row: &Row) -> Result<()> {
        let options = match (&mut message.poll, &mut message.event) {
            (Some(poll), _) => &mut poll.options,
            (None, Some(event)) => &mut event.answers,
            (None, None) => return Ok(()),
        };
        if options.is_empty() {
            *options = EVENT_ANSWERS
                .map(|name| PollOption { name: name.to_owned(), voters: Vec::new() })
                .into();
        }
        let person = self.person(row.get(0)?)?;
        let voter = Voter {
            id: person.id,
            name: person.name,
            name_source: person.source.into(),
            is_me: person.is_me,
        };
        let choices: Vec<usize> = serde_json::from_str(&row.get::<_, String>(1)?)
            .map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))
            .map_err(rusqlite::Error::from)?;
        for choice in choices {
            options
                .get_mut(choice)
                .into_iter()
                .for_each(|option| option.voters.push(voter.clone()));
        }
        Ok(())
    }
}

/// Lists come from the tables in the order of people's rows, which tells of hidden chats.
fn sort_people(message: &mut Message) {
    message.reactions.sort_by_cached_key(|reaction| {
        (reaction.time.map(|time| time.seconds), reaction.sender.clone())
    });
    let poll = message.poll.iter_mut().flat_map(|poll| &mut poll.options);
    for option in poll.chain(message.event.iter_mut().flat_map(|event| &mut event.answers)) {
        option.voters.sort_by(|one, other| one.id.cmp(&other.id));
    }
}

fn add_detail(message: &mut Message, row: &Row) -> rusqlite::Result<()> {
    let detail: Detail = row.get(0)?;
    message.location = detail.location.map(|boxed| *boxed);
    message.contact_cards = detail.contact_cards;
    message.poll = detail.poll.map(|boxed| *boxed);
    message.event = detail.event.map(|boxed| *boxed);
    message.call = detail.call;
    message.album = detail.album;
    Ok(())
}

fn add_media(message: &mut Message, row: &Row) -> rusqlite::Result<()> {
    let stored = row.get(7)?;
    let reason =
        row.get::<_, Option<String>>(8)?.unwrap_or_else(|| "not downloaded yet".to_owned());
    message.transcript = or_default(row, 9)?;
    message.transcript_machine_made = !message.transcript.is_empty();
    message.attachment = Some(Attachment {
        mime_type: or_default(row, 0)?,
        file_name: or_default(row, 1)?,
        size: or_default::<i64>(row, 2)?.max(0).unsigned_abs(),
        sha256: hex::encode(or_default::<Vec<u8>>(row, 3)?),
        width: or_default(row, 4)?,
        height: or_default(row, 5)?,
        seconds: or_default(row, 6)?,
        pages: or_default(row, 10)?,
        text_absent_reason: or_default(row, 11)?,
        stored,
        absent_reason: if stored { String::new() } else { reason },
    });
    Ok(())
}

pub(crate) fn or_default<T: rusqlite::types::FromSql + Default>(
    row: &Row,
    column: usize,
) -> rusqlite::Result<T> {
    Ok(row.get::<_, Option<T>>(column)?.unwrap_or_default())
}
