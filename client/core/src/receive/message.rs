//! A message stanza, from its envelope to its event and its receipt.

use bytes::Bytes;
use prost::Message as _;
use waxwing_signal::DecryptError;
use waxwing_store::{Envelope, Event, Undecryptable};
use waxwing_whatsapp::{VerifiedNameCertificate, VerifiedNameDetails};
use waxwing_wire::{Node, Server, StanzaError};

use super::{
    bot,
    content::{Body, Content},
    decrypt::{Decrypted, decrypt_all},
    delivery::{Deliveries, dismiss},
    own_devices, retry,
    source::{Source, has_participants},
};
use crate::{groups, live::Live, people::addresses::person, stanza};

pub type Opened = Result<(Source, Decrypted), StanzaError>;

/// Decrypts the stanzas together, and returns a result for each.
pub fn open_all<'a>(live: &Live, stanzas: impl Iterator<Item = &'a Node>) -> Vec<Opened> {
    let read =
        |stanza: &Node| stanza.required::<String>("id").and_then(|_| Source::read(live, stanza));
    let sources: Vec<_> = stanzas.map(|stanza| (stanza, read(stanza))).collect();
    let readable: Vec<_> = sources
        .iter()
        .filter_map(|(stanza, source)| Some((*stanza, source.as_ref().ok()?)))
        .collect();
    let mut decrypted = decrypt_all(live, &readable).into_iter();
    sources.into_iter().map(|(_, source)| Ok((source?, decrypted.next().flatten()))).collect()
}

pub fn finish<'a>(live: &Live, stanza: &'a Node, opened: Opened, deliveries: &mut Deliveries<'a>) {
    let (source, decrypted) = match opened {
        Ok(opened) => opened,
        Err(error) => {
            tracing::warn!(%error, "could not read a message");
            return live.ack(stanza, Some(stanza::UNPARSABLE));
        }
    };
    let envelope = envelope(live, stanza, &source);
    groups::encountered(live, &source.chat);
    match decrypted {
        Some(Ok(content)) => {
            deliver(live, stanza, &source, envelope, content);
            deliveries.confirm(live, stanza, &source);
        }
        Some(Err(DecryptError::Duplicate)) => {
            live.shared.counters.lock().duplicates += 1;
            deliveries.confirm(live, stanza, &source);
        }
        Some(Err(error)) => {
            tracing::info!(%error, device = ?source.device, "could not decrypt a message");
            live.shared.counters.lock().decryption_failures += 1;
            retry::ask_sender(live, stanza, &envelope, error);
            leave_placeholder(live, stanza, envelope, Undecryptable::Failed);
            dismiss(live, stanza, &source, None);
        }
        None => match bot::reply(live, stanza, &envelope) {
            Some(reply) => {
                live.shared.counters.lock().messages_received += 1;
                live.journal.record(Event::BotReply(reply));
                deliveries.confirm(live, stanza, &source);
            }
            None => dismiss(live, stanza, &source, unencrypted(live, stanza, envelope)),
        },
    }
}

fn envelope(live: &Live, stanza: &Node, source: &Source) -> Envelope {
    let business_name = stanza.child("verified_name").and_then(|node| {
        VerifiedNameDetails::decode(VerifiedNameCertificate::decode(node.bytes()).ok()?.details())
            .ok()?
            .verified_name
    });
    Envelope {
        id: stanza.attr("id").unwrap_or_default().to_owned(),
        chat: source.chat.clone(),
        sender: person(&source.device),
        from_me: source.from_me,
        from_phone: source.is_own_phone(),
        time: live.time_of(stanza),
        push_name: stanza
            .attr("notify")
            .filter(|name| !matches!(*name, "" | "-"))
            .map(str::to_owned),
        business_name,
        edit: stanza::number(stanza, "edit"),
    }
}

pub fn is_peer(stanza: &Node) -> bool {
    stanza.attr("category") == Some("peer")
}

fn deliver(live: &Live, stanza: &Node, source: &Source, mut envelope: Envelope, content: Content) {
    match content.body {
        Body::Chat(plaintext) if !is_peer(stanza) => {
            if let Some(destination) =
                content.destination.filter(|_| !has_participants(&source.chat))
            {
                envelope.chat = person(&destination);
            }
            retry::recovered(live, &envelope.id, Some(&envelope.sender));
            record(live, envelope, plaintext);
        }
        Body::Housekeeping(message) if source.from_me => {
            own_devices::handle(live, source, &envelope, *message)
        }
        _ => {}
    }
}

fn record(live: &Live, envelope: Envelope, plaintext: Bytes) {
    live.shared.counters.lock().messages_received += 1;
    live.journal.record(Event::Message { envelope, plaintext });
}

/// Reactions, edits and the like ask not to be shown when they fail.
fn leave_placeholder(live: &Live, stanza: &Node, envelope: Envelope, reason: Undecryptable) {
    let hidden = stanza.children_named("enc").any(|enc| enc.attr("decrypt-fail") == Some("hide"));
    if !hidden && !is_peer(stanza) {
        live.journal.record(Event::Undecryptable { envelope, reason });
    }
}

/// A channel's post, or a message whose content the server keeps from this device. Returns the
/// code with which to refuse it, if any.
fn unencrypted(live: &Live, stanza: &Node, envelope: Envelope) -> Option<u16> {
    if envelope.chat.server() == Server::Newsletter {
        // A revoke has no content.
        let plaintext = stanza.child("plaintext").map(Node::bytes).unwrap_or_default();
        if !plaintext.is_empty() || envelope.edit.is_some() {
            record(live, envelope, Bytes::copy_from_slice(plaintext));
        }
    } else if let Some(unavailable) = stanza.child("unavailable") {
        let kind = unavailable.attr("type").unwrap_or_default();
        let is_bot_or_hosted = kind.contains("bot")
            || kind.contains("hosted")
            || matches!(unavailable.attr("hosted"), Some("true" | "1"))
            || stanza.child("bot").is_some();
        let reason = if kind.starts_with("view_once") {
            Undecryptable::ViewOnce
        } else if is_bot_or_hosted {
            Undecryptable::Withheld
        } else {
            retry::ask_phone(live, &envelope);
            Undecryptable::Failed
        };
        leave_placeholder(live, stanza, envelope, reason);
    } else if stanza.child("enc").is_some() {
        // A kind of encryption that is not known yet.
        leave_placeholder(live, stanza, envelope, Undecryptable::Withheld);
        return Some(stanza::MISSING_SECRET);
    }
    None
}
