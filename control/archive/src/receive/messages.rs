//! Turns a message and the facts of its delivery into rows.
//!
//! Who wrote something is known only from its [`Arrival`]. What the content claims about that
//! serves to find another message, never to gain a right over it.

use waxwing_api::{ChatKind, Delivery, MessageKind};
use waxwing_store::{Envelope, Undecryptable};
use waxwing_whatsapp as wa;

use super::notices::Notice;
use crate::decode::{self, Change, Post, Reading};
use crate::{
    Action, AddOn, ChatRow, Content, Filed, Flags, NameKind, NewMessage, Origin, Result, Tx, WireId,
};

/// The values of a stanza's `edit` attribute by which a channel changes the post with the same id.
const CHANNEL_EDIT: u8 = 3;
const CHANNEL_REVOKE: u8 = 8;

/// Who sent a message where and when, as the server or the owner's phone tells it.
pub(super) struct Arrival {
    pub chat: ChatRow,
    pub sender: ChatRow,
    pub id: WireId,
    pub time: i64,
    pub origin: Origin,
}

impl Arrival {
    pub fn message(&self, content: Content) -> NewMessage {
        NewMessage::new(self.chat, self.sender, self.id.clone(), self.time, self.origin, content)
    }

    /// The sender does `action` to a message by `author`.
    pub fn addon(
        &self,
        author: ChatRow,
        target: WireId,
        at_ms: Option<i64>,
        action: Action,
    ) -> AddOn {
        let at_ms = at_ms.filter(|&ms| ms > 0).unwrap_or(self.time.saturating_mul(1000));
        AddOn {
            chat: self.chat,
            author,
            target,
            actor: self.sender,
            at_ms,
            live: self.origin == Origin::Live,
            action,
        }
    }
}

impl Tx<'_> {
    pub(super) fn arrival(&mut self, envelope: &Envelope, origin: Origin) -> Result<Arrival> {
        let chat = self.chat(envelope.chat.as_str())?;
        let sender =
            if envelope.from_me { ChatRow::ME } else { self.chat(envelope.sender.as_str())? };
        self.note_names(
            sender,
            envelope.time,
            envelope.push_name.as_deref(),
            envelope.business_name.as_deref(),
        )?;
        Ok(Arrival {
            chat: self.home(chat, sender)?,
            sender,
            id: envelope.id.as_str().into(),
            time: envelope.time,
            origin,
        })
    }

    /// What someone sends to their broadcast list reaches us as part of our chat with them.
    pub(super) fn home(&mut self, chat: ChatRow, sender: ChatRow) -> Result<ChatRow> {
        Ok(if sender != ChatRow::ME && self.facts(chat)?.kind == ChatKind::Broadcast {
            sender
        } else {
            chat
        })
    }

    pub(super) fn note_names(
        &mut self,
        person: ChatRow,
        time: i64,
        push: Option<&str>,
        business: Option<&str>,
    ) -> Result<()> {
        // "-" is what the server sends for someone who has none.
        if let Some(name) = push.map(str::trim).filter(|name| !matches!(*name, "" | "-")) {
            self.see_push_name(person, name, time)?;
        }
        business.map_or(Ok(()), |name| self.set_name(person, NameKind::Business, name))
    }

    pub(super) fn receive(&mut self, envelope: &Envelope, plaintext: &[u8]) -> Result<()> {
        let arrival = self.arrival(envelope, Origin::Live)?;
        let mut reading = decode::read(plaintext);
        if self.facts(arrival.chat)?.kind == ChatKind::Channel {
            reading = as_channel_change(envelope, reading);
        }
        if self.answers_prompt(&arrival, &reading, envelope.from_phone)? {
            return Ok(());
        }
        self.take(&arrival, reading, |_| {}).map(drop)
    }

    /// Files or applies `reading`. `finish` adds what only the caller knows of a new message.
    pub(super) fn take(
        &mut self,
        arrival: &Arrival,
        reading: Reading,
        finish: impl FnOnce(&mut NewMessage),
    ) -> Result<Filed> {
        let post = match reading {
            Reading::Post(post) => return self.post(arrival, *post, finish),
            Reading::Change { key, at_ms, change } => self.change(arrival, key, at_ms, change)?,
            Reading::Timer(seconds) if self.facts(arrival.chat)?.kind == ChatKind::Direct => {
                self.set_timer(arrival.chat, seconds, arrival.time)?;
                Some(self.notice_by(arrival.sender, Notice::Timer(seconds))?)
            }
            Reading::Timer(_) | Reading::Nothing => None,
        };
        self.drop_placeholder(arrival)?;
        if let Some(content) = post {
            self.file(&NewMessage { sender: ChatRow::NOBODY, ..arrival.message(content) })?;
        }
        Ok(Filed::Ignored)
    }

    fn post(
        &mut self,
        arrival: &Arrival,
        mut post: Post,
        finish: impl FnOnce(&mut NewMessage),
    ) -> Result<Filed> {
        if !self.conceal_prompts(arrival, &mut post.content)? {
            return Ok(Filed::Ignored);
        }
        if let (Some(seconds), Some(set_at)) = (post.timer, post.timer_set_at)
            && self.facts(arrival.chat)?.kind == ChatKind::Direct
        {
            self.set_timer(arrival.chat, seconds, set_at.min(arrival.time).saturating_sub(1))?;
        }
        let mut message = arrival.message(post.content);
        message.flags = Flags::HIDDEN.when(post.hidden);
        message.expires = post.timer.map(|seconds| arrival.time.saturating_add(seconds.into()));
        if arrival.sender == ChatRow::ME {
            message.delivery = if arrival.origin == Origin::Sending {
                Delivery::Uncertain
            } else {
                Delivery::Sent
            };
        }
        finish(&mut message);
        self.file(&message)
    }

    /// Applies a change, and returns the notice that the chat shows for it, if any.
    fn change(
        &mut self,
        arrival: &Arrival,
        key: wa::MessageKey,
        at_ms: Option<i64>,
        change: Change,
    ) -> Result<Option<Content>> {
        let named = self.author_in_key(arrival.chat, arrival.sender, &key)?;
        let Some(target) = key.id.map(WireId) else { return Ok(None) };
        let in_group =
            matches!(self.facts(arrival.chat)?.kind, ChatKind::Group | ChatKind::Community);
        let (author, action) = match change {
            Change::Pin => return self.notice_by(arrival.sender, Notice::Pinned).map(Some),
            Change::Do(Action::Revoke)
                if in_group && named != arrival.sender && named != ChatRow::NOBODY =>
            {
                (named, Action::RevokeAsAdmin)
            }
            Change::Do(action @ (Action::Revoke | Action::Edit { .. })) => (arrival.sender, action),
            Change::Do(Action::Sealed(sealed)) => {
                (named, Action::Sealed(decode::Sealed { id: Some(arrival.id.clone()), ..sealed }))
            }
            Change::Do(action) => (named, action),
        };
        self.add(&arrival.addon(author, target, at_ms, action)).map(|()| None)
    }

    /// Whom `key` names as a message's author, given that `writer` wrote the key.
    pub(super) fn author_in_key(
        &mut self,
        chat: ChatRow,
        writer: ChatRow,
        key: &wa::MessageKey,
    ) -> Result<ChatRow> {
        Ok(match self.facts(chat)?.kind {
            ChatKind::Channel => chat,
            _ if key.from_me() => writer,
            ChatKind::Direct if writer == ChatRow::ME => chat,
            ChatKind::Direct => ChatRow::ME,
            _ => self.person(key.participant())?.unwrap_or(ChatRow::NOBODY),
        })
    }

    /// The row of whoever has the JID `text`, if it is one.
    pub(super) fn person(&mut self, text: &str) -> Result<Option<ChatRow>> {
        decode::address(text).map(|address| self.chat(&address)).transpose()
    }

    pub(super) fn set_timer(&mut self, chat: ChatRow, seconds: u32, time: i64) -> Result<()> {
        self.run(
            "UPDATE chat SET timer = ?2, timer_at = ?3 WHERE id = ?1 AND timer_at <= ?3",
            (chat, seconds, time),
        )
        .map(drop)
    }

    pub(super) fn receive_placeholder(
        &mut self,
        envelope: &Envelope,
        reason: Undecryptable,
    ) -> Result<()> {
        let arrival = self.arrival(envelope, Origin::Live)?;
        let content = match reason {
            Undecryptable::Failed => Content::new(MessageKind::Undecrypted, ""),
            Undecryptable::ViewOnce => Content::new(MessageKind::ViewOnce, ""),
            Undecryptable::Withheld => {
                Content::new(MessageKind::Unsupported, decode::ONLY_ON_THE_PHONE)
            }
        };
        self.take(&arrival, content.into(), |_| {}).map(drop)
    }

    /// What did not decrypt at first has turned out to need no row of its own.
    fn drop_placeholder(&mut self, arrival: &Arrival) -> Result<()> {
        match crate::message_by_key(self, arrival.chat, arrival.sender, &arrival.id)? {
            Some(row) if self.kind(row)? == MessageKind::Undecrypted => self.delete(row),
            _ => Ok(()),
        }
    }

    /// Files a message whose rows could not be derived as one that cannot be read.
    pub(super) fn keep_unread_bytes(
        &mut self,
        envelope: &Envelope,
        plaintext: &[u8],
    ) -> Result<()> {
        let arrival = self.arrival(envelope, Origin::Live)?;
        self.take(&arrival, decode::unread(plaintext), |_| {}).map(drop)
    }
}

fn as_channel_change(envelope: &Envelope, reading: Reading) -> Reading {
    let action = match (envelope.edit, reading) {
        (Some(CHANNEL_REVOKE), _) => Action::Revoke,
        (Some(CHANNEL_EDIT), Reading::Post(post)) => {
            let detail = prost::Message::encode_to_vec(&post.content.detail);
            Action::Edit { text: post.content.text, mentions: Vec::new(), detail }
        }
        (_, reading) => return reading,
    };
    let key = wa::MessageKey { id: Some(envelope.id.clone()), ..Default::default() };
    Reading::Change { key, at_ms: None, change: Change::Do(action) }
}
