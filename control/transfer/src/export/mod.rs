//! Writes chats out, a page of messages at a time, through the same reads as any other caller.

mod html;
mod table;
mod text;

use std::io::Write;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension};
use tonic::Status;
use waxwing_api::{
    Chat, ExportFormat, ExportRequest, ListChatsRequest, Message, MessageKind as Kind, ReadRequest,
    json,
};
use waxwing_archive::{Archive, MediaSource, MessageCode, WireId};
use waxwing_query::{Reader, Scope, Settings};

use crate::error::Result;
use crate::record::MADE_UP;

const PAGE: u32 = 500;

/// Someone's view of an archive.
pub struct Viewer<'a> {
    pub archive: &'a Archive,
    pub settings: &'a Settings,
    /// Asked again for every page, so that an export ends its view of a chat when access does.
    pub scope: &'a dyn Fn(&Connection) -> Result<Scope, Status>,
    /// Tries to download a picture that the archive lacks.
    pub fetch: &'a dyn Fn(MediaSource),
}

pub fn export(viewer: &Viewer, request: &ExportRequest, mut out: impl Write) -> Result<()> {
    // Settled before the first byte, so that a wrong name gives an error and not half a file.
    let chat = match request.chat.as_str() {
        "" => String::new(),
        name => viewer.read(|_, reader| Ok(reader.chat(name)?.address.clone()))?,
    };
    match request.format() {
        ExportFormat::Unspecified | ExportFormat::Jsonl => jsonl(viewer, &chat, &mut out),
        ExportFormat::Csv => table::write(viewer, &chat, &mut out),
        ExportFormat::Txt => text::write(viewer, &viewer.chats(&chat)?, &mut out),
        ExportFormat::Html => html::write(viewer, &viewer.chats(&chat)?, &mut out),
    }?;
    Ok(out.flush()?)
}

fn jsonl(viewer: &Viewer, chat: &str, out: &mut impl Write) -> Result<()> {
    viewer.each_message(chat, |message| {
        serde_json::to_writer(&mut *out, &json::serializable(&message))
            .map_err(std::io::Error::from)?;
        Ok(out.write_all(b"\n")?)
    })
}

impl Viewer<'_> {
    fn read<T>(&self, work: impl FnOnce(&Connection, &Reader) -> Result<T>) -> Result<T> {
        self.archive.read(|db| work(db, &Reader::new(db, &(self.scope)(db)?, self.settings)))
    }

    /// Oldest first, in one chat or with no `chat` in all. No snapshot is held while `visit` runs.
    fn each_message(&self, chat: &str, mut visit: impl FnMut(Message) -> Result<()>) -> Result<()> {
        let mut request =
            ReadRequest { chat: chat.into(), limit: PAGE, from_start: true, ..<_>::default() };
        loop {
            let page = self.read(|db, reader| {
                let mut page = reader.read(&request)?;
                page.messages.iter_mut().try_for_each(|message| add_made_up_id(db, message))?;
                Ok(page)
            })?;
            page.messages.into_iter().try_for_each(&mut visit)?;
            if page.newer_cursor.is_empty() {
                return Ok(());
            }
            request.newer_than = page.newer_cursor;
        }
    }

    /// The chat at `address`, or with none all that have messages, the most recent first.
    fn chats(&self, address: &str) -> Result<Vec<Chat>> {
        self.read(|_, reader| {
            if !address.is_empty() {
                let request = ReadRequest { chat: address.into(), limit: 1, ..<_>::default() };
                return Ok(reader.read(&request)?.chat.into_iter().collect());
            }
            let (mut chats, mut request) =
                (Vec::new(), ListChatsRequest { limit: PAGE, ..<_>::default() });
            loop {
                let page = reader.list_chats(&request)?;
                chats.extend(page.chats.into_iter().filter(|chat| chat.message_count > 0));
                if page.next_cursor.is_empty() {
                    return Ok(chats);
                }
                request.cursor = page.next_cursor;
            }
        })
    }
}

/// With it, the JSONL and the chat export that a message came from know it as the same one.
fn add_made_up_id(db: &Connection, message: &mut Message) -> Result<()> {
    if message.whatsapp_id.is_empty()
        && let Some(id) =
            about::<WireId>(db, message, "SELECT wire_id FROM message WHERE code = ?1")?
    {
        message.whatsapp_id = format!("{MADE_UP}{}", id.as_str());
    }
    Ok(())
}

/// One value that the API does not show, of a message that the viewer has been given.
fn about<T: FromSql>(db: &Connection, message: &Message, sql: &str) -> Result<Option<T>> {
    let code = message.id.parse::<MessageCode>().ok();
    Ok(db.prepare_cached(sql)?.query_row([code], |row| row.get(0)).optional()?)
}

fn instant(message: &Message) -> jiff::Timestamp {
    jiff::Timestamp::from_second(message.time.map_or(0, |time| time.seconds)).unwrap_or_default()
}

fn wall(message: &Message, zone: &TimeZone) -> DateTime {
    zone.to_datetime(instant(message))
}

/// `image`, `view once` and so on.
fn kind_word(kind: Kind) -> String {
    kind.as_str_name().trim_start_matches("MESSAGE_KIND_").to_lowercase().replace('_', " ")
}

/// What a message holds besides its text and its file, as lines that WhatsApp would export.
fn particulars(message: &Message) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(place) = &message.location {
        lines.push(format!(
            "location: https://maps.google.com/?q={},{}",
            place.latitude, place.longitude
        ));
        lines.extend([place.name.clone(), place.address.clone()]);
    }
    for option in message.poll.iter().flat_map(|poll| &poll.options) {
        let votes = option.voters.len();
        lines.push(format!(
            "OPTION: {} ({votes} vote{})",
            option.name,
            if votes == 1 { "" } else { "s" }
        ));
    }
    lines.extend(message.contact_cards.iter().map(|card| card.name.clone()));
    lines.extend(
        message.event.iter().flat_map(|event| [event.description.clone(), event.place.clone()]),
    );
    lines.retain(|line| !line.is_empty() && *line != message.text);
    lines
}

fn transcript(message: &Message) -> Option<String> {
    (!message.transcript.is_empty()).then(|| format!("Machine transcript: {}", message.transcript))
}

/// The words of a notice or a call, which the archive may hold only as facts.
fn notice_words(message: &Message) -> String {
    match &message.call {
        _ if !message.text.is_empty() => message.text.clone(),
        Some(call) => {
            let medium = if call.video { "video" } else { "voice" };
            if call.missed { format!("Missed {medium} call") } else { format!("A {medium} call") }
        }
        None => "A notice".into(),
    }
}
