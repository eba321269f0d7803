//! What a message holds, once checked, and how it is described and hashed.

use sha2::{Digest as _, Sha256};
use waxwing_api::{ContactCard, Message, OutgoingLocation, OutgoingPoll};
use waxwing_policy::guard::Act;
use waxwing_policy::usage::Digest;
use waxwing_text::fold;

use crate::attachment::Attachment;

/// Marks what an assistant or a script wrote.
pub const ROBOT: &str = "🤖";

pub enum Content {
    Text,
    File(Attachment),
    Location(OutgoingLocation),
    Contact(ContactCard),
    Poll(OutgoingPoll),
    Vote {
        poll: Box<Message>,
        secret: Vec<u8>,
        options: Vec<String>,
    },
    Reaction {
        /// The target's, if it is known.
        secret: Option<Vec<u8>>,
        target: Box<Message>,
        emoji: String,
    },
    Edit(Box<Message>),
    Revoke(Box<Message>),
    /// A file that the caller may not attach, which is therefore never read.
    Withheld,
}

impl Content {
    pub fn act(&self) -> Act {
        match self {
            Self::Reaction { .. } => Act::Reaction,
            Self::Revoke(_) => Act::Revoke,
            _ => Act::Message,
        }
    }

    /// The audit log's word for sending it.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Vote { .. } => "vote",
            Self::Reaction { .. } => "react",
            Self::Edit(_) => "edit",
            Self::Revoke(_) => "revoke",
            _ => "send",
        }
    }

    /// The message that it acts on.
    pub fn target(&self) -> Option<&Message> {
        match self {
            Self::Vote { poll: target, .. }
            | Self::Reaction { target, .. }
            | Self::Edit(target)
            | Self::Revoke(target) => Some(target),
            _ => None,
        }
    }

    /// Whether it has a place for text.
    pub fn takes_text(&self) -> bool {
        match self {
            Self::File(file) => file.form.takes_caption(),
            other => matches!(other, Self::Text | Self::Edit(_) | Self::Withheld),
        }
    }

    /// Puts the robot where the recipient will see it, in every kind that has such a place.
    pub fn mark_as_delegated(&mut self, text: &mut String) {
        let place = match self {
            Self::Poll(poll) => &mut poll.question,
            Self::Location(location) => &mut location.name,
            // The name in the bubble; the one that a phone would save is in the vCard.
            Self::Contact(card) => &mut card.name,
            _ if self.takes_text() => text,
            _ => return,
        };
        *place = format!("{ROBOT} {place}").trim_end().to_owned();
    }

    /// Everything about it but the text, for the owner who is asked to approve. Empty for text.
    pub fn describe(&self) -> String {
        match self {
            Self::Text | Self::Withheld => String::new(),
            Self::File(file) => {
                format!("[{} {:?}, {} bytes]", file.form.noun(), file.name, file.size)
            }
            Self::Location(OutgoingLocation { latitude, longitude, name, address }) => {
                format!("[location {latitude}, {longitude}: {name:?}, {address:?}]")
            }
            Self::Contact(card) => format!("[contact card {:?}]", card.vcard),
            Self::Poll(poll) => {
                let choice = if poll.multiple { "any" } else { "one" };
                format!("[poll {:?}, {choice} of {:?}]", poll.question, poll.options)
            }
            Self::Vote { poll, options, .. } => format!("[vote {options:?} in {}]", excerpt(poll)),
            Self::Reaction { target, emoji, .. } if emoji.is_empty() => {
                format!("[remove the reaction to {}]", excerpt(target))
            }
            Self::Reaction { target, emoji, .. } => {
                format!("[react {emoji} to {}]", excerpt(target))
            }
            Self::Edit(target) => format!("[edit {}]", excerpt(target)),
            Self::Revoke(target) => format!("[delete {} for everyone]", excerpt(target)),
        }
    }

    /// What makes two messages the same to their reader, whatever their case and spacing.
    pub fn likeness(&self, text: &str) -> Digest {
        let plain = |text: &str| fold(text).replace(char::is_whitespace, "");
        match self {
            Self::Text | Self::File(_) => self.digest(&plain(text)),
            Self::Location(_) | Self::Contact(_) | Self::Poll(_) => {
                digest(&[plain(&self.describe())])
            }
            // An edit may be made just to mend those.
            _ => self.digest(text),
        }
    }

    /// Of exactly what it says.
    pub fn digest(&self, text: &str) -> Digest {
        match self {
            Self::Text => Sha256::digest(text).into(),
            Self::File(file) => digest(&[b"file".as_slice(), &file.sha256, text.as_bytes()]),
            Self::Vote { poll, options, .. } => {
                digest(&["vote", &poll.whatsapp_id, &format!("{options:?}")])
            }
            Self::Reaction { target, emoji, .. } => digest(&["react", &target.whatsapp_id, emoji]),
            Self::Edit(target) | Self::Revoke(target) => {
                digest(&[self.action(), &target.whatsapp_id, text])
            }
            other => digest(&[other.describe()]),
        }
    }
}

/// The SHA-256 of parts that cannot run into each other.
pub fn digest(parts: &[impl AsRef<[u8]>]) -> Digest {
    let hashes = parts.iter().map(Sha256::digest);
    hashes.fold(Sha256::new(), |all, part| all.chain_update(part)).finalize().into()
}

/// The start of a message, quoted.
pub fn excerpt(message: &Message) -> String {
    const LENGTH: usize = 60;
    let text = message.poll.as_ref().map_or(&message.text, |poll| &poll.question);
    match text.char_indices().nth(LENGTH) {
        _ if text.is_empty() => format!("message {}", message.id),
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
