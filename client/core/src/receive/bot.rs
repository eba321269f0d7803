//! The replies of Meta AI and other bots, which are not encrypted with Signal.

use bytes::Bytes;
use waxwing_store::{BotReply, Envelope};
use waxwing_wire::{Jid, Node, Server};

use super::source::has_participants;
use crate::{live::Live, people::addresses::person, stanza};

/// Bots that are older than their own domain have numbers with these starts.
const NUMBER_PREFIXES: [&str; 2] = ["1313555", "131655500"];

fn is_bot(user: &Jid) -> bool {
    let has_bots_number =
        user.user().len() == 11 && NUMBER_PREFIXES.iter().any(|it| user.user().starts_with(it));
    user.server() == Server::Bot || (user.is_pn() && has_bots_number)
}

pub fn reply(live: &Live, stanza: &Node, envelope: &Envelope) -> Option<BotReply> {
    let enc = stanza.children_named("enc").find(|enc| enc.attr("type") == Some("msmsg"))?;
    let meta = stanza.child("meta").filter(|_| is_bot(&envelope.sender))?;
    let mut envelope = envelope.clone();
    // Asked in a chat with someone else, a bot answers there.
    if let Some(chat) = stanza::address(meta, "target_chat_jid")
        && !has_participants(&envelope.chat)
    {
        envelope.chat = person(&chat);
    }
    let stage =
        stanza.child("bot").filter(|bot| matches!(bot.attr("edit"), Some("inner" | "last")));
    let asker = stanza::address(meta, "target_sender_jid");
    Some(BotReply {
        envelope,
        question: meta.attr("target_id")?.to_owned(),
        asker: person(asker.as_ref().unwrap_or(&live.me.address.lid)),
        continues: stage.and_then(|bot| bot.attr("edit_target_id")).map(str::to_owned),
        written_ms: stage.and_then(|bot| stanza::number(bot, "sender_timestamp_ms")),
        sealed: Bytes::copy_from_slice(enc.bytes()),
    })
}
