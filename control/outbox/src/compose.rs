//! Turns a request into a draft: resolves whom it names, and fixes what a key or an approval binds.

use waxwing_api::send_request::Content as Asked;
use waxwing_api::{Message, MessageKind, SendRequest};
use waxwing_archive::salted;
use waxwing_policy::usage::Digest;
use waxwing_wire::Jid;

use crate::content::{Content, digest, excerpt};
use crate::error::ensure;
use crate::kinds::Composer;
use crate::party::Party;
use crate::view::{Question, View};
use crate::{Error, Result};

/// In characters, with room left for the robot.
const LONGEST_TEXT: usize = 65_000;
const MOST_MENTIONS: usize = 50;

/// A message that is ready to be judged and sent.
pub struct Draft {
    pub content: Content,
    pub text: String,
    pub quoted: Option<Message>,
    /// What follows `@` in the text, and that person's addresses.
    pub mentions: Vec<(String, Vec<Jid>)>,
    pub forwarded: bool,
    /// The id of the message that it forwards, changes or quotes.
    pub about: Option<String>,
    /// Covers all that a key or an approval binds, apart from the recipient.
    pub fingerprint: Digest,
}

impl Draft {
    pub fn preview(&self) -> String {
        let reply = self.quoted.as_ref().map(|quoted| format!("[reply to {}]", excerpt(quoted)));
        let forward = self.forwarded.then(|| "[forwarded]".to_owned());
        let parts =
            reply.into_iter().chain(forward).chain([self.content.describe(), self.text.clone()]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub fn is_plain_text(&self) -> bool {
        matches!(self.content, Content::Text)
            && self.quoted.is_none()
            && self.mentions.is_empty()
            && !self.forwarded
    }
}

impl View<'_> {
    pub fn compose(&self, request: &SendRequest) -> Result<(Question, Draft)> {
        check_length(&request.text)?;
        ensure(request.mentions.len() <= MOST_MENTIONS, "a message can mention at most 50 people")?;
        let mut composer =
            Composer { view: self, text: request.text.trim().to_owned(), forbidden: None };
        let mut content = composer.content(request.content.as_ref())?;
        let Composer { mut text, forbidden, .. } = composer;
        let quoted = (!request.reply_to.is_empty())
            .then(|| self.sent_message(&request.reply_to))
            .transpose()?;
        ensure(
            quoted.is_none() || content.target().is_none(),
            "only a new message can be a reply",
        )?;

        // The record of a send follows one other message.
        ensure(
            quoted.is_none() || !matches!(request.content, Some(Asked::Forward(_))),
            "a forward cannot be a reply",
        )?;

        let party = self.addressee(&request.to, content.target().or(quoted.as_ref()))?;
        let mentions = request.mentions.iter().map(|name| self.mention(name, &party, &mut text));
        let mentions = mentions.collect::<Result<Vec<_>>>()?;
        ensure(
            content.takes_text() || text.is_empty(),
            "this kind of message cannot carry text; send that separately",
        )?;
        ensure(
            !matches!(content, Content::Text | Content::Edit(_)) || !text.is_empty(),
            "there is no text to send",
        )?;

        let exact = content.digest(&text);
        let question = Question {
            forbidden,
            likeness: salted(self.db, &content.likeness(&text))?,
            first_contact: request.first_contact,
            again: request.again,
            ..Question::new(party, content.act(), salted(self.db, &exact)?)
        };
        let forwarded = matches!(request.content, Some(Asked::Forward(_)));
        let file = if let Content::File(file) = &content {
            Some((&file.name, file.form.noun()))
        } else {
            None
        };
        let rest = format!(
            "{:?}",
            (quoted.as_ref().map(|quoted| &quoted.whatsapp_id), &request.mentions, forwarded, file)
        );
        let fingerprint = salted(self.db, &digest(&[exact.as_slice(), rest.as_bytes()]))?;
        let about = match &request.content {
            Some(Asked::Forward(id)) => Some(id.clone()),
            _ => content.target().or(quoted.as_ref()).map(|message| message.id.clone()),
        };
        if !self.caller.is_owner() {
            content.mark_as_delegated(&mut text);
        }
        Ok((question, Draft { content, text, quoted, mentions, forwarded, about, fingerprint }))
    }

    fn addressee(&self, to: &str, about: Option<&Message>) -> Result<Party> {
        let party =
            self.party(about.filter(|_| to.is_empty()).map_or(to, |message| &message.chat))?;
        ensure(
            about.is_none_or(|message| message.chat == party.shown.chat),
            "that message is in another chat",
        )?;
        ensure(
            party.is_person() || party.is_group(),
            "only people and groups can be written to; for an imported chat, give the phone number",
        )?;
        Ok(party)
    }

    /// A message that the recipient's phone can find by its id.
    pub fn sent_message(&self, id: &str) -> Result<Message> {
        let message = self.reader().message(id)?;
        let is_real = !message.whatsapp_id.is_empty()
            && !matches!(message.kind(), MessageKind::System | MessageKind::Call);
        ensure(
            is_real,
            "that is a notice or an imported line, which WhatsApp does not know as a message",
        )?;
        ensure(message.kind() != MessageKind::Revoked, "that message was deleted")?;
        Ok(message)
    }

    fn mention(&self, name: &str, chat: &Party, text: &mut String) -> Result<(String, Vec<Jid>)> {
        let name = name.trim().trim_start_matches('@');
        let person = self.party(name)?;
        let row = self.row_of(person.address.as_str())?;
        let mut is_member =
            self.db.prepare_cached("SELECT 1 FROM member WHERE chat = ? AND person = ?")?;
        // A group's members are open to whoever may see the group, so this reveals nothing.
        let present =
            chat.row.is_some() && (row == chat.row || is_member.exists((chat.row, row))?);
        let Some(row) = row.filter(|_| present) else {
            return Err(Error::Invalid(format!(
                "{name:?} cannot be mentioned, not being in that chat"
            )));
        };
        if !text.contains(&format!("@{name}")) {
            *text = format!("{text} @{name}").trim_start().to_owned();
        }
        Ok((name.to_owned(), self.known_party(row)?.addresses))
    }
}

pub fn check_length(text: &str) -> Result<()> {
    ensure(text.chars().count() <= LONGEST_TEXT, "the text is longer than 65,000 characters")
}
