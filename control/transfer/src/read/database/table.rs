//! Reads any SQLite table of messages, by what its columns are usually called.

use std::collections::HashMap;

use waxwing_api::time::from_seconds;
use waxwing_api::{Attachment, ChatKind, Message, MessageKind as Kind, NameSource};

use super::is_person;
use super::snapshot::{Row, Snapshot, quoted};
use crate::error::{Error, Result};
use crate::evidence::OPENING;
use crate::intake::Intake;
use crate::known::{TELLING_BYTES, number_in};
use crate::read::Source;
use crate::read::clock::WallClock;
use crate::record::{address, is_made_up_address, kind_named, kind_of_mime, made_up_address};

/// Each field and its aliases, of which the first present wins. The first three are required.
/// `id` is not among them, as it is usually a row number.
const FIELDS: [(&str, &str); 12] = [
    ("time", "ts timestamp time sent_at date"),
    ("body", "body text message content"),
    ("from_me", "from_me fromMe is_from_me is_outgoing outgoing"),
    ("chat", "chat chat_name conversation thread"),
    ("chat_id", "chat_id chatId chat_jid thread_id"),
    ("message_id", "msg_id message_id"),
    ("author", "author sender from participant"),
    ("tag", "tag unit label ref"),
    ("is_group", "is_group isGroup group"),
    ("type", "type msg_type"),
    ("has_media", "has_media hasMedia"),
    ("mime", "mimetype mime_type mime"),
];
const REQUIRED: usize = 3;

pub(super) fn read(db: &Snapshot, source: &Source, intake: &mut Intake) -> Result<()> {
    let table = Some(source.request.table.as_str()).filter(|name| !name.is_empty());
    let rows = select(db, table.unwrap_or("messages"), intake)?;
    let chats = read_chats(db, &rows, source, intake)?;
    let mut people = HashMap::new();
    let mut clock = WallClock::new(&source.zone);
    db.each(&rows, |row| {
        let Some(from_me) = truth(&row.text("from_me")) else {
            intake.skip("it is not clear whether you sent them", 1);
            return Ok(());
        };
        let (chat, chat_kind) =
            chats.get(&(row.text("chat_id"), row.text("chat"))).cloned().unwrap_or_default();
        let (author, mime_type) = (row.text("author"), row.text("mime"));
        let sender = if chat_kind == ChatKind::Direct {
            chat.clone()
        } else if from_me || author.trim().is_empty() {
            String::new()
        } else if let Some(known) = people.get(&author) {
            String::clone(known)
        } else {
            let person = address(&author).map_or_else(|| source.known.person(author.trim()), Ok)?;
            if is_made_up_address(&person) {
                intake.name(&person, NameSource::AddressBook, &author);
            }
            people.insert(author, person.clone());
            person
        };
        let message = Message {
            chat,
            chat_kind: chat_kind.into(),
            sender,
            from_me,
            whatsapp_id: whatsapp_id(&row.text("message_id")).into(),
            time: Some(from_seconds(clock.parse(&row.text("time")))),
            kind: kind(&row, &mime_type).into(),
            text: row.text("body"),
            attachment: Some(Attachment { mime_type, ..Attachment::default() }),
            ..Message::default()
        };
        intake.message(message.into())
    })
}

/// A query that gives the table's rows under the names of [`FIELDS`].
fn select(db: &Snapshot, table: &str, intake: &mut Intake) -> Result<String> {
    let columns = db.columns(table)?;
    if columns.0.is_empty() {
        return Err(Error::NoTable { wanted: table.into(), present: db.tables()?.join(", ") });
    }
    let (mut selected, mut mapping) = (Vec::new(), Vec::new());
    for (position, (field, aliases)) in FIELDS.into_iter().enumerate() {
        match aliases.split(' ').find(|alias| columns.has(alias)) {
            Some(alias) => {
                selected.push(format!("{} AS {field}", quoted(alias)));
                mapping.push(format!("{field} from {alias}"));
            }
            None if position < REQUIRED => {
                let column = format!("for the {field}: none of {}", aliases.replace(' ', ", "));
                return Err(Error::NoColumn { table: table.into(), column });
            }
            None if field == "chat" && !FIELDS[4].1.split(' ').any(|alias| columns.has(alias)) => {
                // With no word on chats, the table is one.
                selected.push(format!("'{}' AS chat", table.replace('\'', "''")));
            }
            None => selected.push(format!("NULL AS {field}")),
        }
    }
    intake.note(format!("Read the table {table}: {}.", mapping.join(", ")));
    Ok(format!("SELECT {} FROM {}", selected.join(", "), quoted(table)))
}

/// The chat of each pair of id and name that the table has.
fn read_chats(
    db: &Snapshot,
    rows: &str,
    source: &Source,
    intake: &mut Intake,
) -> Result<HashMap<(String, String), (String, ChatKind)>> {
    let sql = format!(
        "SELECT chat_id, chat, max(is_group) AS is_group, max(tag) AS tag, count(*) AS messages,
                count(DISTINCT iif(lower(from_me) IN ('0', 'false'), author, NULL)) AS authors
         FROM ({rows}) GROUP BY 1, 2"
    );
    let mut ids_by_name = HashMap::<String, Vec<String>>::new();
    db.each(&format!("SELECT DISTINCT chat_id, chat FROM ({rows}) WHERE chat_id != ''"), |row| {
        ids_by_name.entry(row.text("chat")).or_default().push(row.text("chat_id"));
        Ok(())
    })?;
    let (mut chats, mut by_id, mut guessed) = (HashMap::new(), HashMap::new(), 0);
    db.each(&sql, |row| {
        let (given, name) = (row.text("chat_id"), row.text("chat"));
        let id = match ids_by_name.get(&name).map(Vec::as_slice) {
            Some([only]) if given.is_empty() && !name.is_empty() => {
                guessed += row.integer("messages");
                only
            }
            _ => &given,
        };
        let chat = match address(id).or_else(|| address(&name).filter(|_| id.is_empty())) {
            Some(chat) => chat,
            None if id.starts_with('+') => source.known.person(id)?,
            // Such an id is only a row number, which another file gives to another chat.
            None if !id.is_empty() => by_id
                .entry(id.clone())
                .or_insert_with(|| made_up_address(&format!("{id}\n{name}")))
                .clone(),
            None if name.trim().is_empty() => return Ok(()),
            None => chat_called(&name, db, rows, source)?,
        };
        let is_group = truth(&row.text("is_group")) == Some(true) || row.integer("authors") > 1;
        let (kind, name_source) = match is_made_up_address(&chat) {
            true if !is_group => (ChatKind::Direct, NameSource::AddressBook),
            false if is_person(&chat) => (ChatKind::Direct, NameSource::SelfChosen),
            _ => (ChatKind::Group, NameSource::Subject),
        };
        intake.name(
            &chat,
            name_source,
            if name.is_empty() && is_made_up_address(&chat) { id } else { &name },
        );
        intake
            .tags
            .extend(Some((chat.clone(), row.text("tag"))).filter(|(_, tag)| !tag.is_empty()));
        chats.insert((given.clone(), name), (chat, kind));
        Ok(())
    })?;
    if guessed > 0 {
        intake.note(format!(
            "Rows without a chat id that were put with the only chat of their name: {guessed}."
        ));
    }
    Ok(chats)
}

/// The chat from WhatsApp that has this name and the same messages, or else one of its own.
fn chat_called(name: &str, db: &Snapshot, rows: &str, source: &Source) -> Result<String> {
    let (bare, mut texts) = (name.trim(), Vec::new());
    if !source.known.namesakes(bare)?.is_empty() {
        let first = format!(
            "SELECT DISTINCT body FROM ({rows}) WHERE chat = '{}' AND length(body) >= {TELLING_BYTES} LIMIT {OPENING}",
            name.replace('\'', "''")
        );
        db.each(&first, |row| {
            texts.push(row.text("body"));
            Ok(())
        })?;
    }
    let real = source.known.namesake_with_texts(bare, &texts)?;
    Ok(number_in(bare).or(real).unwrap_or_else(|| made_up_address(bare)))
}

fn truth(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "t" | "yes" | "y" | "out" | "outgoing" => Some(true),
        "" | "0" | "false" | "f" | "no" | "n" | "in" | "incoming" => Some(false),
        _ => None,
    }
}

/// WhatsApp Web writes an id as `true_CHAT_ID`, perhaps followed by `_AUTHOR`.
fn whatsapp_id(text: &str) -> &str {
    let serialised = text.starts_with("true_") || text.starts_with("false_");
    let is_row_number = text.parse::<u32>().is_ok();
    text.split('_').nth(2).filter(|_| serialised).unwrap_or(if is_row_number { "" } else { text })
}

fn kind(row: &Row, mime: &str) -> Kind {
    let has_media = !mime.is_empty() || truth(&row.text("has_media")) == Some(true);
    match kind_named(&row.text("type")) {
        Some(Kind::Text) | None if has_media => kind_of_mime(mime),
        Some(kind) => kind,
        None if row.bytes("body").is_empty() => Kind::Unsupported,
        None => Kind::Text,
    }
}
