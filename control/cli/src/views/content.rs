//! Words for whatever a message holds besides its text.

use waxwing_api::{Attachment, Delivery, Message, MessageKind};

use super::{flags, listed, person};
use crate::terminal::{plain, words};

const QUOTE_WIDTH: usize = 60;

/// What sort of thing a message is; nothing for plain text.
pub(super) fn kind_label(kind: MessageKind) -> String {
    match kind {
        MessageKind::Text | MessageKind::System => "",
        MessageKind::Image => "photo",
        MessageKind::Voice => "voice note",
        MessageKind::Revoked => "this message was deleted",
        MessageKind::Unsupported => "unsupported: a kind of message that this release cannot read",
        MessageKind::Undecrypted => "waiting for this message: it could not be decrypted",
        MessageKind::ViewOnce => "view once: open it on the phone",
        other => return words::variant(other.as_str_name(), "MESSAGE_KIND"),
    }
    .to_owned()
}

/// One short line, for a list of chats.
pub(super) fn gist(kind: MessageKind, text: &str) -> String {
    match kind_label(kind) {
        label if label.is_empty() => text.to_owned(),
        label => format!("[{label}] {text}").trim_end().to_owned(),
    }
}

/// The remarks that go above the text: what it answers, and what it is.
pub(super) fn before_text(message: &Message) -> Vec<String> {
    let quote = message.reply_to.as_ref().map(|quote| {
        let text = plain(gist(quote.kind(), &quote.text)).truncated(QUOTE_WIDTH);
        format!(
            "in reply to {}: {text}",
            person(&quote.sender_name, quote.sender_name_source(), quote.from_me)
        )
    });
    let mut facts = vec![flags([(message.forwarded, "forwarded")]), kind_label(message.kind())];
    facts.extend(message.attachment.iter().flat_map(file_facts));
    if let Some(place) = &message.location {
        let position = format!("{:.5} {:.5}", place.latitude, place.longitude);
        facts.extend([flags([(place.live, "live")]), place.name.clone(), place.address.clone()]);
        facts.push(position);
    }
    facts.extend(message.contact_cards.iter().map(|card| card.name.clone()));
    if let Some(event) = &message.event {
        facts.extend([event.name.clone(), words::time(event.start_time), event.place.clone()]);
        facts.push(flags([(event.cancelled, "cancelled")]));
    }
    if let Some(call) = &message.call {
        facts.extend([
            flags([(call.video, "video"), (call.missed, "missed")]),
            length(call.seconds),
        ]);
    }
    quote.into_iter().chain([listed(facts)]).filter(|remark| !remark.is_empty()).collect()
}

/// The remarks that go below the text: a tally, a transcript, and what has happened since.
pub(super) fn after_text(message: &Message) -> Vec<String> {
    let options = message.poll.iter().flat_map(|poll| &poll.options);
    let tally =
        options.chain(message.event.iter().flat_map(|event| &event.answers)).map(|option| {
            match listed(
                option
                    .voters
                    .iter()
                    .map(|voter| person(&voter.name, voter.name_source(), voter.is_me)),
            ) {
                voters if voters.is_empty() => format!("0 {}", option.name),
                voters => format!("{} {} ({voters})", option.voters.len(), option.name),
            }
        });
    let transcript = (!message.transcript.is_empty())
        .then(|| format!("machine-made transcript: {}", message.transcript));
    let state = flags([
        (message.edited, "edited"),
        (message.starred, "starred"),
        (message.delivery() == Delivery::Uncertain, "uncertain whether it was sent"),
        (message.delivery() == Delivery::Failed, "not sent"),
    ]);
    let reactions = message.reactions.iter().map(|reaction| {
        format!(
            "{} {}",
            reaction.emoji,
            person(&reaction.sender_name, reaction.sender_name_source(), reaction.from_me)
        )
    });
    let since = listed([state].into_iter().chain(reactions));
    tally.chain(transcript).chain([since]).filter(|remark| !remark.is_empty()).collect()
}

fn file_facts(file: &Attachment) -> [String; 4] {
    let size = if file.size > 0 { words::bytes(file.size) } else { String::new() };
    let pages = if file.pages > 0 { words::count(file.pages, "page") } else { String::new() };
    [file.file_name.clone(), length(file.seconds), pages, size]
}

fn length(seconds: u32) -> String {
    if seconds > 0 { words::duration(seconds.into()) } else { String::new() }
}
