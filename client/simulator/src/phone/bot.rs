//! Meta AI, whose replies are encrypted under the secret of the question.

use prost::Message as _;
use waxwing_cipher::add_on::{AddOn, Kind};
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node, Server};

use crate::people::PersonId;
use crate::server::leaf;
use crate::world::{World, now};
use crate::{Error, Sent};

const META_AI: &str = "867051314767696";

pub struct BotReply<'a> {
    pub question: &'a Sent,
    pub message: wa::Message,
    /// The id of the reply that this is a longer form of.
    pub continues: Option<&'a str>,
}

impl World {
    /// Returns the reply's id.
    pub fn reply_as_bot(&mut self, owner: PersonId, reply: &BotReply) -> Result<String, Error> {
        let BotReply { question, message, continues } = reply;
        let secret =
            question.secret.as_ref().ok_or(Error::refused("the question has no secret"))?;
        let asker = self.named_person(owner, question.author.as_str())?;
        let (bot, asker, id) =
            (Jid::new(META_AI, Server::Bot), self[asker].lid.clone(), self.new_id());
        let sealed = AddOn {
            kind: Kind::BotReply,
            secret,
            target_id: continues.unwrap_or(&id),
            target_author: asker.as_str(),
            author: bot.as_str(),
        }
        .seal(&message.encode_to_vec(), &mut self.rng);
        let sealed = wa::MessageSecretMessage {
            version: Some(1),
            enc_iv: Some(sealed.iv.into()),
            enc_payload: Some(sealed.payload),
        };
        let (mut stanza, mut meta) = (Node::new("message"), Node::new("meta"));
        if question.chat.is_group() {
            stanza = stanza.with("from", &question.chat).with("participant", &bot);
        } else {
            stanza.set("from", &bot);
            meta.set("target_chat_jid", &question.chat);
        }
        let stage = Node::new("bot").with("edit", continues.map_or("first", |_| "last"));
        let stanza = stanza.with("id", &id).with("t", now()).with("type", "text").with_children([
            stage
                .with_optional("edit_target_id", *continues)
                .with("sender_timestamp_ms", self.next_millisecond()),
            meta.with("target_id", &question.id).with("target_sender_jid", asker),
            leaf("enc", sealed.encode_to_vec()).with("v", 2).with("type", "msmsg"),
        ]);
        self.enqueue_for_all(owner, &stanza);
        Ok(id)
    }
}
