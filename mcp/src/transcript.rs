//! Writes messages as lines of `REF TIME SENDER [notes]: text`.
//!
//! The text comes last and holds no line break, so it can pose neither as a note nor as another
//! line. Whatever else other people chose is stripped of this punctuation or put in quotes.

use std::collections::{BTreeMap, HashMap};

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use waxwing_api::time::Timestamp;
use waxwing_api::{ChatKind, Delivery, Message, MessageKind, NameSource};

use crate::clean::{Cleaner, start_of};
use crate::page::Page;

/// The service takes this many first digits of a message id for the whole.
const REFERENCE_DIGITS: usize = 9;
const TEXT_BYTES: usize = 1200;
const CONTEXT_BYTES: usize = 200;
const NOTE_BYTES: usize = 100;
const QUOTE_BYTES: usize = 50;
const LISTED: usize = 6;
/// In a brief transcript, a message this soon after the last time shown gets none.
const BRIEF_SECONDS: i64 = 15 * 60;

pub struct Transcript<'a> {
    zone: &'a TimeZone,
    /// Leave out a sender or time that the line before gives.
    brief: bool,
    chat: Option<String>,
    sender: Option<String>,
    shown: Option<ZonedDateTime>,
    /// The addresses seen under each name, so that two people never look like one.
    namesakes: HashMap<String, Vec<String>>,
}

impl<'a> Transcript<'a> {
    pub fn new(zone: &'a TimeZone) -> Self {
        Self {
            zone,
            brief: false,
            chat: None,
            sender: None,
            shown: None,
            namesakes: HashMap::new(),
        }
    }

    pub fn brief(zone: &'a TimeZone) -> Self {
        Self { brief: true, ..Self::new(zone) }
    }

    pub fn add(&mut self, page: &mut Page, message: &Message) {
        self.add_as(page, message, None, &message.text);
    }

    /// Adds `message` with one more note, and `text` in place of its own.
    pub fn add_as(&mut self, page: &mut Page, message: &Message, note: Option<&str>, text: &str) {
        self.add_cut(page, message, note, text, TEXT_BYTES);
    }

    /// Adds a message that is there only for context.
    pub fn add_short(&mut self, page: &mut Page, message: &Message) {
        self.add_cut(page, message, None, &message.text, CONTEXT_BYTES);
    }

    /// Makes `title` the heading for the messages of `chat` that follow.
    pub fn open(&mut self, page: &mut Page, chat: &str, title: &str, remark: &str) {
        let title = self.distinct(format!("# {title}"), chat);
        page.quote(&(title + remark));
        (self.chat, self.sender, self.shown) = (Some(chat.to_owned()), None, None);
    }

    fn add_cut(
        &mut self,
        page: &mut Page,
        message: &Message,
        note: Option<&str>,
        text: &str,
        bytes: usize,
    ) {
        let shown = start_of(text, bytes);
        let cut = (shown.len() < text.len()).then(|| {
            format!("{} more characters: read_message", text[shown.len()..].chars().count())
        });
        let notes: Vec<&str> = note.into_iter().chain(cut.as_deref()).collect();
        self.add_whole(page, message, &notes, shown);
    }

    pub fn add_whole(
        &mut self,
        page: &mut Page,
        message: &Message,
        more_notes: &[&str],
        text: &str,
    ) {
        if self.chat.as_ref() != Some(&message.chat) {
            let title = title(
                &mut page.cleaner,
                &message.chat_name,
                message.chat_name_source(),
                message.chat_kind(),
                &message.chat,
            );
            self.open(page, &message.chat, &title, "");
        }
        let mut line = reference(&message.id).to_owned();
        line.extend(self.time(message.time).map(|time| format!(" {time}")));
        let is_repeat =
            self.sender.replace(message.sender.clone()).is_some_and(|last| last == message.sender);
        if !(self.brief && is_repeat) {
            line.push(' ');
            line.push_str(&self.sender(&mut page.cleaner, message));
        }
        let notes = notes(&mut page.cleaner, message, self.zone);
        for note in notes.iter().map(String::as_str).chain(more_notes.iter().copied()) {
            line.extend([" [", note, "]"]);
        }
        if !text.is_empty() {
            line.extend([": ", &page.cleaner.text(text)]);
        }
        page.quote(&line);
    }

    fn time(&mut self, time: Option<Timestamp>) -> Option<String> {
        let time = local(time?, self.zone)?;
        let text = match &self.shown {
            Some(last) if last.date() == time.date() => {
                let apart = time.timestamp().as_second() - last.timestamp().as_second();
                if self.brief && (0..BRIEF_SECONDS).contains(&apart) {
                    return None;
                }
                time.strftime("%H:%M").to_string()
            }
            _ => dated(&time),
        };
        self.shown = Some(time);
        Some(text)
    }

    fn sender(&mut self, cleaner: &mut Cleaner, message: &Message) -> String {
        if message.sender.is_empty() && !message.from_me {
            return "(notice)".to_owned();
        }
        let name =
            person(cleaner, &message.sender_name, message.sender_name_source(), message.from_me);
        self.distinct(name, &message.sender)
    }

    fn distinct(&mut self, name: String, address: &str) -> String {
        let seen = self.namesakes.entry(name.clone()).or_default();
        if !seen.iter().any(|known| known == address) {
            seen.push(address.to_owned());
        }
        if seen[0] == address { name } else { format!("{name} ({})", handle(address)) }
    }
}

pub fn reference(id: &str) -> &str {
    start_of(id, REFERENCE_DIGITS)
}

/// The shortest thing that names a chat for certain.
pub fn handle(address: &str) -> String {
    let address =
        address.replace(|next: char| !next.is_ascii_alphanumeric() && !"@.-_".contains(next), "");
    address
        .strip_suffix("@s.whatsapp.net")
        .map_or_else(|| address.clone(), |digits| format!("+{digits}"))
}

/// A person's name, with `~` before one that they chose themselves. Only the owner is `me`.
pub fn person(cleaner: &mut Cleaner, name: &str, source: NameSource, is_me: bool) -> String {
    if is_me {
        return "me".to_owned();
    }
    let name = cleaner.name(name);
    match source {
        NameSource::SelfChosen | NameSource::Business => format!("~{name}"),
        _ if name.eq_ignore_ascii_case("me") || name.is_empty() => format!("\"{name}\""),
        _ => name,
    }
}

/// A chat's name, with its number or id where the name as shown would not do for sending.
pub fn title(
    cleaner: &mut Cleaner,
    name: &str,
    source: NameSource,
    kind: ChatKind,
    address: &str,
) -> String {
    let shown = person(cleaner, name, source, false);
    let mut remarks =
        Vec::from_iter((kind != ChatKind::Direct).then(|| word(kind.as_str_name(), "CHAT_KIND_")));
    remarks.extend((shown != name).then(|| handle(address)));
    if remarks.is_empty() { shown } else { format!("{shown} ({})", remarks.join(" ")) }
}

/// The name of an enum value as a plain word.
pub fn word(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).to_lowercase().replace('_', " ")
}

fn local(time: Timestamp, zone: &TimeZone) -> Option<ZonedDateTime> {
    Some(jiff::Timestamp::from_second(time.seconds).ok()?.to_zoned_datetime(zone.clone()))
}

/// A time with as much of its date as is needed to place it.
pub fn moment(time: Timestamp, zone: &TimeZone) -> String {
    local(time, zone).map(|time| dated(&time)).unwrap_or_default()
}

fn dated(time: &ZonedDateTime) -> String {
    let today = jiff::Timestamp::now().to_zoned_datetime(time.time_zone().clone()).date();
    let format = match today.duration_since(time.date()).as_hours() / 24 {
        0 => "today %H:%M",
        1..=6 => "%a %H:%M",
        _ => "%Y-%m-%d %H:%M",
    };
    time.strftime(format).to_string()
}

fn notes(cleaner: &mut Cleaner, message: &Message, zone: &TimeZone) -> Vec<String> {
    let mut notes = Vec::from_iter(content(cleaner, message, zone));
    if !message.transcript.is_empty() {
        let rest = if message.transcript.len() > TEXT_BYTES { " more: read_message" } else { "" };
        notes.push(format!(
            "machine transcript {}{rest}",
            cleaner.quoted(&message.transcript, TEXT_BYTES)
        ));
    }
    if let Some(quote) = &message.reply_to {
        let target = if quote.id.is_empty() { "unverified" } else { reference(&quote.id) };
        let text = if quote.text.is_empty() {
            word(quote.kind().as_str_name(), "MESSAGE_KIND_")
        } else {
            cleaner.quoted(&quote.text, QUOTE_BYTES)
        };
        notes.push(format!(
            "re {target} {} {text}",
            person(cleaner, &quote.sender_name, quote.sender_name_source(), quote.from_me)
        ));
    }
    let marks = [
        (message.forwarded, "forwarded"),
        (message.edited, "edited"),
        (message.delivery() == Delivery::Failed, "not sent"),
        (message.delivery() == Delivery::Uncertain, "may not have been sent"),
    ];
    notes.extend(marks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| mark.to_owned()));

    let mut reactions: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for reaction in &message.reactions {
        // The field can hold any text, which must not read as one of our notes.
        let emoji = cleaner.name(start_of(&reaction.emoji, 32)).replace(char::is_alphabetic, "");
        let name =
            person(cleaner, &reaction.sender_name, reaction.sender_name_source(), reaction.from_me);
        reactions.entry(emoji).or_default().push(name);
    }
    notes.extend(
        reactions
            .into_iter()
            .take(LISTED)
            .map(|(emoji, names)| format!("{emoji} {}", some_of(&names))),
    );
    notes
}

fn some_of(names: &[String]) -> String {
    const NAMED: usize = 3;
    match names.split_at_checked(NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} +{}", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// What the message is, unless it is plain text.
fn content(cleaner: &mut Cleaner, message: &Message, zone: &TimeZone) -> Option<String> {
    let mut parts = vec![match message.kind() {
        MessageKind::Text => return None,
        MessageKind::System if message.sender.is_empty() => return None,
        MessageKind::Image => "photo".to_owned(),
        MessageKind::Revoked => "deleted".to_owned(),
        MessageKind::Undecrypted => "could not be decrypted yet".to_owned(),
        kind => word(kind.as_str_name(), "MESSAGE_KIND_"),
    }];
    let mut quoted = |text: &str| (!text.is_empty()).then(|| cleaner.quoted(text, NOTE_BYTES));
    if let Some(file) = &message.attachment {
        parts.extend(quoted(&file.file_name));
        parts.extend((file.seconds > 0).then(|| format!("{}s", file.seconds)));
        parts.extend((file.pages > 0).then(|| format!("{} pages", file.pages)));
    }
    if let Some(place) = &message.location {
        parts.extend([&place.name, &place.address].into_iter().filter_map(|text| quoted(text)));
        parts.push(format!("{:.5},{:.5}", place.latitude, place.longitude));
    }
    for card in message.contact_cards.iter().take(LISTED) {
        parts.extend(quoted(&card.name));
        let number = card
            .vcard
            .lines()
            .find(|line| line.contains("TEL"))
            .and_then(|line| line.rsplit_once(':'));
        parts.extend(number.and_then(|(_, number)| quoted(number)));
    }
    if let Some(event) = &message.event {
        parts.extend(
            [&event.name, &event.place]
                .into_iter()
                .filter(|text| **text != message.text)
                .filter_map(|text| quoted(text)),
        );
        parts.extend(event.start_time.map(|time| moment(time, zone)));
        parts.extend(event.cancelled.then(|| "cancelled".to_owned()));
    }
    if let Some(call) = &message.call {
        parts.extend(
            [(call.video, "video"), (call.missed, "missed")]
                .into_iter()
                .filter(|(is_so, _)| *is_so)
                .map(|(_, mark)| mark.to_owned()),
        );
        parts.extend((call.seconds > 0).then(|| format!("{}s", call.seconds)));
    }
    let options = message.poll.iter().flat_map(|poll| &poll.options);
    let answers = message.event.iter().flat_map(|event| &event.answers);
    for option in options.chain(answers).take(2 * LISTED) {
        let names: Vec<String> = option
            .voters
            .iter()
            .map(|voter| {
                person(cleaner, start_of(&voter.name, 30), voter.name_source(), voter.is_me)
            })
            .collect();
        let who = if names.is_empty() { String::new() } else { format!(" ({})", some_of(&names)) };
        parts.push(format!("{} {}{who}", cleaner.quoted(&option.name, QUOTE_BYTES), names.len()));
    }
    Some(parts.join(" "))
}
