//! Receipts: others have the owner's messages, or the owner has read theirs on another device.

use waxwing_store::{Event, Receipt, ReceiptKind};
use waxwing_wire::{Node, StanzaError};

use super::source::Source;
use crate::{live::Live, people::addresses::person, send, stanza};

fn kind(name: Option<&str>) -> Option<ReceiptKind> {
    match name {
        None | Some("delivery" | "inactive") => Some(ReceiptKind::Delivered),
        Some("read" | "read-self") => Some(ReceiptKind::Read),
        Some("played" | "played-self") => Some(ReceiptKind::Played),
        Some(_) => None,
    }
}

pub fn handle(live: &Live, stanza: &Node) -> Result<(), StanzaError> {
    send::notes::take_receipt(live, stanza);
    let record = |receipt: Receipt| {
        // That another of the owner's devices has a message says nothing about its recipient.
        if !(receipt.from_me && receipt.kind == ReceiptKind::Delivered) {
            live.journal.record(Event::Receipt(receipt));
        }
    };
    if stanza.child("participants").is_some() {
        let chat = stanza.jid("from")?;
        for message in stanza.children_named("participants") {
            let id = message
                .attr("message_id")
                .or(message.attr("key"))
                .or(stanza.attr("id"))
                .unwrap_or_default();
            for user in message.children_named("user") {
                let (Some(by), Some(kind)) =
                    (stanza::address(user, "jid"), kind(user.attr("type").or(stanza.attr("type"))))
                else {
                    continue;
                };
                let (by, from_me) = (person(&by), live.me.is_owner(&by));
                record(Receipt {
                    chat: chat.clone(),
                    by,
                    from_me,
                    ids: vec![id.to_owned()],
                    kind,
                    time: live.time_of(user),
                });
            }
        }
    } else if let Some(kind) = kind(stanza.attr("type")) {
        let Source { chat, device, from_me } = Source::read(live, stanza)?;
        let ids = stanza::receipt_ids(stanza).map(str::to_owned).collect();
        record(Receipt {
            chat,
            by: person(&device),
            from_me,
            ids,
            kind,
            time: live.time_of(stanza),
        });
    }
    Ok(())
}
