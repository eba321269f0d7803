//! The simulated server: what it does with each stanza from a client.

mod app_state;
mod channels;
mod group_queries;
mod groups;
mod keys;
mod link;
mod linking;
mod login;
mod media;
mod messages;
mod pairing_code;
mod passkey;
mod queries;
mod queue;
mod receipts;
mod users;
mod variation;

pub use app_state::{AppState, Damage};
pub use channels::Channel;
pub use groups::{Group, GroupChange};
pub use keys::read_bundle;
pub use link::{Link, LinkId};
pub use media::{AUTH, File, HostedFile};
pub use messages::Route;
pub use queue::Client;
pub use variation::deflate;

use waxwing_wire::{Jid, Node};

use crate::error::{Objection, Verdict, require, violation};
use crate::observed::Stanza;
use crate::people::DeviceId;
use crate::world::{World, now};

impl World {
    pub fn handle_stanza(&mut self, link: LinkId, node: Node) {
        let Some(device) = self.links.get(&link).filter(|it| it.is_listening()).map(|it| it.device)
        else {
            return;
        };
        let client = device.map(|device| self.address(device, false));
        let verdict = match device {
            Some(device) => self.handle_from_client(link, device, &node),
            None => self.handle_while_linking(link, &node),
        };
        match &verdict {
            Ok(()) => {}
            Err(Objection::Code(code)) => self.refuse(link, &node, *code),
            Err(_) => self.refuse(link, &node, if node.tag == "message" { 479 } else { 400 }),
        }
        self.record(verdict, &node);
        if self.settings.delays_backlog_end {
            self.links.get(&link).inspect(|link| link.wake());
        }
        if self.settings.keeps_transcript {
            self.transcript.push(Stanza { client, node });
        }
    }

    /// Notes a violation, with the stanza that showed it.
    pub fn record(&mut self, verdict: Verdict, stanza: &Node) {
        if let Err(Objection::Violation(rule)) = verdict {
            self.violations.push(format!("{rule}: {stanza:.2000}", stanza = stanza.to_string()));
        }
    }

    fn handle_from_client(&mut self, link: LinkId, device: DeviceId, node: &Node) -> Verdict {
        match node.tag.as_str() {
            "iq" if matches!(node.attr("type"), Some("result" | "error")) => {
                self.settle(device, node);
                Ok(())
            }
            "iq" => self.answer(link, node, |world| world.handle_query(link, device, node)),
            "message" => self.handle_message(link, device, node),
            "receipt" => self.handle_receipt(link, device, node),
            "ack" => self.handle_ack(device, node),
            "call" => {
                self.send(link, ack(node));
                Ok(())
            }
            "ib" => node.children().iter().try_for_each(|child| match child.tag.as_str() {
                "offline_batch" => {
                    self.grant_batch(link, child.required("count")?);
                    Ok(())
                }
                tag => require(tag == "unified_session", "the server does not know this <ib>"),
            }),
            "presence" | "chatstate" | "xmlstreamend" => Ok(()),
            _ => Err(violation("the server does not know this stanza")),
        }
    }

    /// Answers a query with the children that `handle` gives, unless it is set up to fail.
    fn answer(
        &mut self,
        link: LinkId,
        query: &Node,
        handle: impl FnOnce(&mut Self) -> Verdict<Option<Node>>,
    ) -> Verdict {
        require(query.attr("id").is_some(), "a query needs an id")?;
        require(matches!(query.attr("type"), Some("get" | "set")), "a query is a get or a set")?;
        query.jid("to")?;
        match self.settings.query_errors.get(query.attr("xmlns").unwrap_or_default()) {
            Some(0) => {}
            Some(&code) => return Err(Objection::Code(code)),
            None => {
                let body = handle(self)?;
                self.send(link, reply(query, "result").with_children(body));
            }
        }
        Ok(())
    }

    fn refuse(&mut self, link: LinkId, node: &Node, code: u16) {
        match node.tag.as_str() {
            "iq" => self.send(link, reply(node, "error").with_child(error(code))),
            "message" => self.send(link, ack(node).with("error", code)),
            _ => {}
        }
    }

    pub fn notification(&mut self, from: &Jid, kind: &str) -> Node {
        Node::new("notification")
            .with("from", from)
            .with("type", kind)
            .with("id", self.new_id())
            .with("t", now())
    }

    /// A step of linking. What it asks for must be its first child.
    fn linking_request(&mut self) -> Node {
        Node::new("iq")
            .with("from", Jid::whatsapp())
            .with("type", "set")
            .with("id", self.new_id())
            .with("xmlns", "md")
    }
}

fn reply(query: &Node, kind: &str) -> Node {
    Node::new("iq")
        .with_optional("from", query.value("to"))
        .with("type", kind)
        .with_optional("id", query.value("id"))
}

fn ack(stanza: &Node) -> Node {
    Node::new("ack")
        .with("class", &stanza.tag)
        .with_optional("from", stanza.value("to"))
        .with_optional("id", stanza.value("id"))
        .with("t", now())
}

fn error(code: u16) -> Node {
    let text = match code {
        401 => "not-authorized",
        403 => "forbidden",
        404 => "item-not-found",
        406 => "not-acceptable",
        409 => "conflict",
        429 => "rate-overlimit",
        501 => "feature-not-implemented",
        500.. => "internal-server-error",
        _ => "bad-request",
    };
    Node::new("error").with("code", code).with("text", text)
}

pub fn leaf(tag: &str, bytes: impl Into<Vec<u8>>) -> Node {
    Node::new(tag).with_bytes(bytes)
}
