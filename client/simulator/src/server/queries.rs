//! Sends each `iq` to its handler, and answers the small ones.

use waxwing_wire::Node;

use super::LinkId;
use crate::error::{Objection, Verdict, require, violation};
use crate::people::{DeviceId, PersonId};
use crate::world::{World, now};

/// What the real server answers and this one has no model of.
const UNMODELLED: [&str; 7] =
    ["newsletter", "w:profile:picture", "status", "disappearing_mode", "w:biz", "bot", "tos"];

impl World {
    /// The body of the result.
    pub(super) fn handle_query(
        &mut self,
        link: LinkId,
        device: DeviceId,
        query: &Node,
    ) -> Verdict<Option<Node>> {
        let empty = Node::new("");
        let body = query.children().first().unwrap_or(&empty);
        let is_get = query.attr("type") == Some("get");
        Ok(match (query.attr("xmlns").unwrap_or_default(), body.tag.as_str()) {
            ("w:p" | "urn:xmpp:ping" | "w:stats", _) | ("passive", "passive") => None,
            ("urn:xmpp:whatsapp:dirty", "clean") => None,
            ("passive", "active") => {
                self.activate(link, device);
                None
            }
            ("encrypt", _) => self.handle_key_query(device, query)?,
            ("usync", "usync") => Some(self.handle_usync(body)?),
            ("w:g2", _) => self.handle_group_query(device.person, query, body)?,
            ("w:sync:app:state", "sync") => Some(self.handle_sync(device, body)?),
            ("w:mex", _) => Some(self.handle_stored_query(device.person, body)?),
            ("w:m", "media_conn") => Some(self.media_connection()),
            ("w:m", "delete") => None,
            ("abt", "props") => {
                let props =
                    Node::new("props").with("protocol", 1).with("hash", "1").with("ab_key", "1");
                let flags = [
                    (9435, self.settings.lid_migrated),
                    (14303, self.settings.issues_tokens_to_lids),
                ];
                let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(code, _)| {
                    Node::new("prop").with("config_code", code).with("config_value", 1)
                });
                Some(props.with("refresh", 86_400).with_children(flags))
            }
            ("privacy", "privacy") if is_get => {
                let category = |name| Node::new("category").with("name", name).with("value", "all");
                Some(
                    Node::new("privacy").with_children(
                        ["readreceipts", "last", "online", "groupadd"].map(category),
                    ),
                )
            }
            ("privacy", "tokens") => self.issue_tokens(device.person, body).map(|()| None)?,
            ("blocklist", _) => Some(self.handle_blocklist(device.person, query)?),
            ("md", "remove-companion-device") => {
                require(
                    body.jid("jid")? == self.address(device, false),
                    "a client can only remove itself",
                )?;
                self.send(link, super::reply(query, "result"));
                self.remove_device(device);
                None
            }
            (namespace, _) if UNMODELLED.contains(&namespace) => return Err(Objection::Code(501)),
            _ => return Err(violation("the server does not know this query")),
        })
    }

    fn issue_tokens(&mut self, from: PersonId, tokens: &Node) -> Verdict {
        for token in tokens.children() {
            require(
                token.attr("type") == Some("trusted_contact"),
                "a token is for a trusted contact",
            )?;
            token.required::<i64>("t")?;
            let to = token.jid("jid")?;
            if self.settings.issues_tokens_to_lids && !to.is_lid() {
                return Err(Objection::Code(400));
            }
            let to = self.device_at(&to).ok_or(Objection::Code(404))?;
            self.give_token(from, to.person);
        }
        Ok(())
    }

    fn handle_blocklist(&mut self, owner: PersonId, query: &Node) -> Verdict<Node> {
        for item in query.children_named("item") {
            let jid = item.jid("jid")?;
            require(jid.is_lid(), "the blocklist takes LIDs")?;
            let person = self.device_at(&jid).ok_or(Objection::Code(404))?.person;
            match item.attr("action") {
                Some("block") if item.attr("pn_jid").is_some() => {
                    self[owner].blocked.insert(person)
                }
                Some("unblock") => self[owner].blocked.remove(&person),
                _ => return Err(violation("an item is unblocked, or blocked with its `pn_jid`")),
            };
        }
        let items = self[owner]
            .blocked
            .iter()
            .map(|&person| Node::new("item").with("jid", &self[person].lid));
        Ok(Node::new("list").with("dhash", now()).with_children(items))
    }
}
