//! Turns a message as the API shows it back into what the archive files.

use sha2::{Digest, Sha256};
use waxwing_api::time::Timestamp;
use waxwing_api::{Attachment, Message, MessageKind as Kind};
use waxwing_archive::{Action, Content, Detail, NewMedia, NewQuote};

use crate::record::{Download, address};

/// An address that the owner has whether or not the account is linked.
const OWNER: &str = "me@import";

/// Something that happened to a message after it was sent.
pub(super) struct Change {
    /// `None` for the message's author.
    pub actor: Option<String>,
    pub at_ms: i64,
    pub action: Action,
}

pub(super) fn of(message: Message, download: Option<Download>) -> Content {
    let quote =
        message.reply_to.as_ref().filter(|quote| !quote.whatsapp_id.is_empty()).and_then(|quote| {
            Some(NewQuote {
                sender: person(&quote.sender, quote.from_me)?,
                wire_id: (&quote.whatsapp_id).into(),
                chat: None,
                kind: quote.kind(),
                text: quote.text.clone(),
            })
        });
    Content {
        kind: message.kind(),
        mentions: mentions(&message),
        text: message.text,
        forwarded: message.forwarded,
        media: message.attachment.map(|attachment| media(attachment, download)),
        quote,
        detail: Detail {
            location: message.location.map(Box::new),
            contact_cards: message.contact_cards,
            poll: message.poll.map(Box::new),
            event: message.event.map(Box::new),
            call: message.call,
            album: message.album,
            ..Detail::default()
        },
        ..Content::default()
    }
}

/// Edits find their message by its real id, and apply only to some kinds. Any other message keeps
/// its present wording, which replaying them would lose.
pub(super) fn drop_inapplicable_edits(message: &mut Message, has_real_id: bool) {
    use Kind::{Document, Event, Image, Poll, Text, Video};
    let is_editable = matches!(message.kind(), Text | Image | Video | Document | Poll | Event);
    if !(has_real_id && is_editable) {
        message.edited |= is_editable && !message.earlier_versions.is_empty();
        message.earlier_versions.clear();
    }
}

/// Takes the votes and edits out of `message`, leaving it as it was sent, and adds its reactions.
pub(super) fn changes(message: &mut Message) -> Vec<Change> {
    let sent_ms = milliseconds(message.time);
    let mut changes = reactions(message);

    let mut choices = std::collections::BTreeMap::<String, Vec<Vec<u8>>>::new();
    for option in message.poll.iter_mut().flat_map(|poll| &mut poll.options) {
        for voter in option.voters.drain(..).filter_map(|voter| person(&voter.id, voter.is_me)) {
            choices.entry(voter).or_default().push(Sha256::digest(&option.name).to_vec());
        }
    }
    let vote = |(voter, hashes)| Change {
        actor: Some(voter),
        at_ms: sent_ms,
        action: Action::Vote(hashes),
    };
    changes.extend(choices.into_iter().map(vote));

    if let Some((original, later)) = message.earlier_versions.split_first() {
        let present = std::mem::replace(&mut message.text, original.text.clone());
        let later = later.iter().map(|version| (version.text.clone(), milliseconds(version.time)));
        let mut previous_ms = sent_ms;
        // An export does not say when the present wording was written.
        for (text, at_ms) in later.chain([(present, 0)]) {
            previous_ms = at_ms.max(previous_ms.saturating_add(1));
            let action = Action::Edit { text, mentions: mentions(message), detail: Vec::new() };
            changes.push(Change { actor: None, at_ms: previous_ms, action });
        }
    }
    changes
}

pub(super) fn reactions(message: &Message) -> Vec<Change> {
    let change = |reaction: &waxwing_api::Reaction| {
        Some(Change {
            actor: Some(person(&reaction.sender, reaction.from_me)?),
            at_ms: milliseconds(reaction.time),
            action: Action::React(reaction.emoji.clone()),
        })
    };
    message.reactions.iter().filter_map(change).collect()
}

fn person(written: &str, is_me: bool) -> Option<String> {
    if is_me { Some(OWNER.into()) } else { address(written) }
}

fn mentions(message: &Message) -> Vec<String> {
    message.mentions.iter().filter_map(|mention| address(&mention.id)).collect()
}

fn milliseconds(time: Option<Timestamp>) -> i64 {
    time.map_or(0, |time| {
        time.seconds.saturating_mul(1000).saturating_add(i64::from(time.nanos) / 1_000_000)
    })
}

fn media(attachment: Attachment, download: Option<Download>) -> NewMedia {
    fn given<T: Default + PartialEq>(value: T) -> Option<T> {
        (value != T::default()).then_some(value)
    }
    let download = download.unwrap_or_default();
    NewMedia {
        mime: given(attachment.mime_type),
        file_name: given(attachment.file_name),
        size: attachment.size.try_into().ok().and_then(given),
        width: given(attachment.width),
        height: given(attachment.height),
        seconds: given(attachment.seconds),
        sha256: hex::decode(attachment.sha256).ok().and_then(given),
        enc_sha256: given(download.enc_sha256),
        media_key: given(download.media_key),
        direct_path: given(download.direct_path),
    }
}
