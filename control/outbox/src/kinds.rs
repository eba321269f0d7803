//! Checks each kind of content that a request can hold, and fetches the file or message it names.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use jiff::Timestamp;
use rusqlite::OptionalExtension;
use unicode_segmentation::UnicodeSegmentation;
use waxwing_api::outgoing_file::Form as FileForm;
use waxwing_api::send_request::Content as Asked;
use waxwing_api::{
    ContactCard, Guard, Message, MessageKind, OutgoingContact, OutgoingFile, OutgoingLocation,
    OutgoingPoll, OutgoingReaction, OutgoingVote,
};
use waxwing_policy::attach;
use waxwing_policy::guard::Refusal;
use waxwing_policy::ledger::Record;
use waxwing_text::{fold, phone};

use crate::attachment::{self, Attachment, Form};
use crate::content::Content;
use crate::error::ensure;
use crate::view::View;
use crate::{Error, Result};

const LONGEST_LABEL: usize = 255;
const EDIT_WINDOW_SECONDS: i64 = 15 * 60;

pub struct Composer<'a> {
    pub view: &'a View<'a>,
    pub text: String,
    /// Set if the caller may not use the file or the message that it names.
    pub forbidden: Option<Refusal>,
}

impl Composer<'_> {
    pub fn content(&mut self, asked: Option<&Asked>) -> Result<Content> {
        match asked {
            None => Ok(Content::Text),
            Some(Asked::File(file)) => self.file(file),
            Some(Asked::Location(place)) => location(place.clone()),
            Some(Asked::Contact(card)) => self.contact(card),
            Some(Asked::Poll(asked)) => poll(asked),
            Some(Asked::Vote(vote)) => self.vote(vote),
            Some(Asked::Reaction(reaction)) => self.reaction(reaction),
            Some(Asked::Forward(id)) => self.forward(id),
            Some(Asked::Edit(id)) => self.edit(id),
            Some(Asked::Revoke(id)) => Ok(Content::Revoke(self.own_message(id)?.into())),
        }
    }

    fn file(&mut self, asked: &OutgoingFile) -> Result<Content> {
        let (view, path) = (self.view, Path::new(&asked.path));
        ensure(path.is_absolute(), "the file's path must be absolute")?;
        ensure(
            asked.name.chars().count() <= LONGEST_LABEL,
            "the file's name is longer than 255 characters",
        )?;
        let private =
            [view.parts.home.root().to_owned(), view.parts.archive.path().with_file_name("")];
        let opened = if view.caller.is_owner() {
            Ok(attachment::open(path)?)
        } else {
            attach::open_listed(path, &view.settings.send.attach_dirs, &private)
        };
        match opened {
            Ok(file) => self.attach(file, asked),
            Err(refusal) => {
                self.forbidden = Some(refusal);
                Ok(Content::Withheld)
            }
        }
    }

    /// Audio has no place for the robot, so only the owner sends it as such.
    fn attach(&self, file: File, asked: &OutgoingFile) -> Result<Content> {
        let mut file = Attachment::read(file, asked, &*self.view.parts.decoder)?;
        if !self.view.caller.is_owner() && !file.form.takes_caption() {
            ensure(
                asked.form() != FileForm::Voice,
                "only the owner sends voice notes, which cannot carry the 🤖 mark; send it as a file",
            )?;
            file.form = Form::Document;
        }
        Ok(Content::File(file))
    }

    fn contact(&self, card: &OutgoingContact) -> Result<Content> {
        let name = card.name.trim();
        ensure(
            is_label(name) && !name.contains(char::is_control),
            "a contact card needs a name, on one line",
        )?;
        let country = self.view.settings.reading.default_country.as_deref();
        let digits = phone::parse(&card.number, country)
            .map_err(|error| Error::Invalid(error.to_string()))?;
        let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace(';', r"\;");
        let vcard = format!(
            "BEGIN:VCARD\nVERSION:3.0\nN:;{escaped};;;\nFN:{escaped}\nTEL;type=CELL;waid={digits}:+{digits}\nEND:VCARD"
        );
        Ok(Content::Contact(ContactCard { name: name.to_owned(), vcard }))
    }

    fn vote(&self, vote: &OutgoingVote) -> Result<Content> {
        let message = self.view.sent_message(&vote.poll)?;
        let poll = message.poll.as_ref().ok_or(Error::invalid("that message is not a poll"))?;
        let names: Vec<_> = poll.options.iter().map(|option| &option.name).collect();
        let mut options = Vec::new();
        for chosen in &vote.options {
            let exact: Vec<_> = names.iter().filter(|name| **name == chosen).collect();
            let alike: Vec<_> =
                names.iter().filter(|name| fold(name.trim()) == fold(chosen.trim())).collect();
            match (exact.as_slice(), alike.as_slice()) {
                ([name, ..], _) | (_, [name]) => options.push(name.to_string()),
                _ => {
                    return Err(Error::Invalid(format!(
                        "{chosen:?} is not one of the options {names:?}"
                    )));
                }
            }
        }
        options.sort();
        options.dedup();
        ensure(
            poll.selectable == 0 || options.len() <= poll.selectable as usize,
            "the poll allows fewer choices",
        )?;
        let secret = self
            .secret_of(&vote.poll)?
            .ok_or(Error::invalid("the poll's key did not reach this device; vote on the phone"))?;
        Ok(Content::Vote { poll: message.into(), secret, options })
    }

    fn reaction(&self, reaction: &OutgoingReaction) -> Result<Content> {
        let emoji = reaction.emoji.trim();
        let is_emoji = emoji.len() <= 64 && emoji.graphemes(true).count() == 1 && !emoji.is_ascii();
        ensure(emoji.is_empty() || is_emoji, "a reaction is one emoji, or nothing to remove it")?;
        Ok(Content::Reaction {
            target: self.view.sent_message(&reaction.message)?.into(),
            emoji: emoji.to_owned(),
            secret: self.secret_of(&reaction.message)?,
        })
    }

    fn edit(&mut self, id: &str) -> Result<Content> {
        let message = self.own_message(id)?;
        ensure(message.kind() == MessageKind::Text, "only a text message can be edited")?;
        let age = Timestamp::now().as_second() - message.time.unwrap_or_default().seconds;
        ensure(age <= EDIT_WINDOW_SECONDS, "a message can be edited only in its first 15 minutes")?;
        Ok(Content::Edit(message.into()))
    }

    fn own_message(&mut self, id: &str) -> Result<Message> {
        let message = self.view.sent_message(id)?;
        ensure(message.from_me, "only the owner's own messages can be edited or deleted")?;
        let record = Record::by_wire_id(self.view.db, &message.whatsapp_id)?;
        if !self.view.caller.is_owner() && record.is_none_or(|record| record.caller.is_owner()) {
            let reason = "assistants and scripts cannot edit or delete what the owner wrote";
            self.forbidden = Some(Refusal::new(Guard::Access, reason));
        }
        Ok(message)
    }

    fn forward(&mut self, id: &str) -> Result<Content> {
        use MessageKind::{Audio, Contact, Document, Image, Location, Text, Video, Voice};
        ensure(self.text.is_empty(), "a forward cannot carry other text; send that separately")?;
        let mut message = self.view.reader().message(id)?;
        if !self.view.caller.is_owner()
            && !self.view.assistants_see(self.view.row_of(&message.chat)?)?
        {
            let reason = "scripts can forward only from chats that assistants may see";
            self.forbidden = Some(Refusal::new(Guard::Access, reason));
        }
        match (message.kind(), message.location.take(), message.attachment.take()) {
            (Text, ..) => {
                self.text = message.text;
                Ok(Content::Text)
            }
            (
                Location,
                Some(waxwing_api::Location { latitude, longitude, name, address, .. }),
                _,
            ) => location(OutgoingLocation { latitude, longitude, name, address }),
            (Contact, ..) if message.contact_cards.len() == 1 => {
                Ok(Content::Contact(message.contact_cards.remove(0)))
            }
            (kind @ (Image | Video | Audio | Voice | Document), _, Some(attachment)) => {
                let stored: Option<Option<String>> =
                    self.side_row("SELECT file FROM media WHERE message = ?", id)?;
                let path = stored
                    .flatten()
                    .map(|file| self.view.parts.archive.media_directory().join(file));
                let Some((Ok(file), path)) = path.map(|path| (File::open(&path), path)) else {
                    return Err(Error::Invalid(format!(
                        "its file is not here yet; fetch it with `waxwing media {id}`"
                    )));
                };
                let form =
                    if kind == Document { FileForm::Document } else { FileForm::Unspecified };
                let asked = OutgoingFile {
                    path: path.display().to_string(),
                    name: attachment.file_name,
                    form: form.into(),
                };
                self.text = message.text;
                self.attach(file, &asked)
            }
            _ => Err(Error::invalid(
                "only text, photos, videos, audio, documents, places and single cards can be forwarded",
            )),
        }
    }

    fn secret_of(&self, message: &str) -> Result<Option<Vec<u8>>> {
        self.side_row("SELECT secret FROM secret WHERE message = ?", message)
    }

    fn side_row<T: rusqlite::types::FromSql>(
        &self,
        select: &str,
        message: &str,
    ) -> Result<Option<T>> {
        let row = self.view.reader().locate(message)?.row;
        Ok(self.view.db.query_row(select, [row], |row| row.get(0)).optional()?)
    }
}

fn location(place: OutgoingLocation) -> Result<Content> {
    let on_earth = place.latitude.abs() <= 90.0 && place.longitude.abs() <= 180.0;
    ensure(on_earth, "latitude must be from -90 to 90, and longitude from -180 to 180")?;
    ensure(
        place.name.len() + place.address.len() <= 2_000,
        "the place's name and address exceed 2,000 bytes",
    )?;
    Ok(Content::Location(place))
}

fn poll(asked: &OutgoingPoll) -> Result<Content> {
    let options: Vec<_> = asked.options.iter().map(|option| option.trim().to_owned()).collect();
    let differ = options.iter().collect::<HashSet<_>>().len() == options.len();
    ensure(
        (2..=12).contains(&options.len()) && differ,
        "a poll needs from 2 to 12 different options",
    )?;
    let question = asked.question.trim().to_owned();
    let fit = options.iter().chain([&question]).all(|text| is_label(text));
    ensure(fit, "a poll's question and options need from 1 to 255 characters each")?;
    Ok(Content::Poll(OutgoingPoll { question, options, multiple: asked.multiple }))
}

fn is_label(text: &str) -> bool {
    (1..=LONGEST_LABEL).contains(&text.chars().count())
}
