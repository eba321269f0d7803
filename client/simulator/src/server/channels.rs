//! Channels: who follows them, and their posts, which are not encrypted.

use std::collections::BTreeSet;

use prost::Message as _;
use serde_json::json;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node, Server};

use super::leaf;
use crate::content;
use crate::error::{Objection, Verdict};
use crate::people::PersonId;
use crate::world::{World, lasting_number, now};

/// The stored GraphQL query that lists an account's channels.
const FOLLOWED_QUERY: &str = "6388546374527196";

#[derive(Default)]
pub struct Channel {
    name: String,
    followers: BTreeSet<PersonId>,
    posts: u32,
}

impl World {
    pub fn follow_channel(&mut self, person: PersonId, name: &str) -> Jid {
        let user = format!("120363{:012}", lasting_number(name) % 10_u64.pow(12));
        let id = Jid::new(&user, Server::Newsletter);
        let channel = self.channels.entry(id.clone()).or_default();
        channel.name = name.to_owned();
        channel.followers.insert(person);
        id
    }

    pub fn post_in_channel(&mut self, id: &Jid, message: &wa::Message) {
        let post = Node::new("message").with("from", id).with("id", self.new_id()).with("t", now());
        let channel = self.channels.entry(id.clone()).or_default();
        channel.posts += 1;
        let (kind, media_type) = content::stanza_type(message);
        let content = leaf("plaintext", message.encode_to_vec());
        let post = (post.with("server_id", 99 + channel.posts).with("type", kind))
            .with_child(content.with_optional("mediatype", media_type));
        channel.followers.clone().into_iter().for_each(|it| self.enqueue_for_all(it, &post));
    }

    pub(super) fn handle_stored_query(&self, asker: PersonId, query: &Node) -> Verdict<Node> {
        if query.attr("query_id") != Some(FOLLOWED_QUERY) {
            return Err(Objection::Code(501));
        }
        let followed = self.channels.iter().filter(|(_, it)| it.followers.contains(&asker));
        let followed = Vec::from_iter(followed.map(
            |(id, channel)| json!({"id": id, "thread_metadata": {"name": {"text": channel.name}}}),
        ));
        Ok(leaf("result", json!({"data": {"xwa2_newsletter_subscribed": followed}}).to_string()))
    }
}
