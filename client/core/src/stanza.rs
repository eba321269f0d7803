//! The stanzas that every part of the client builds: queries, and answers to what arrived.

use waxwing_store::UnixTime;
use waxwing_wire::{Jid, Node};

use crate::{Error, account::Device};

/// Nack codes, which stop a stanza from being delivered again.
pub const UNPARSABLE: u16 = 487;
pub const MISSING_SECRET: u16 = 495;

const IDS_PER_RECEIPT: usize = 256;

/// A query to the server, still without an id.
pub fn get(namespace: &str) -> Node {
    Node::new("iq").with("to", Jid::whatsapp()).with("type", "get").with("xmlns", namespace)
}

pub fn set(namespace: &str) -> Node {
    get(namespace).with("type", "set")
}

pub fn leaf(tag: &str, bytes: impl Into<Vec<u8>>) -> Node {
    Node::new(tag).with_bytes(bytes)
}

/// The answer to a query from the server.
pub fn result(query: &Node) -> Node {
    Node::new("iq")
        .with("to", Jid::whatsapp())
        .with("type", "result")
        .with_optional("id", query.value("id"))
}

pub fn is_ping(query: &Node) -> bool {
    query.attr("type") == Some("get")
        && (query.attr("xmlns") == Some("urn:xmpp:ping") || query.child("ping").is_some())
}

/// The refusal in the `<error>` child of `node`, if there is one.
pub fn refusal(node: &Node) -> Option<Error> {
    let error = node.child("error");
    (node.attr("type") == Some("error")).then(|| Error::Refused {
        code: error.and_then(|error| number(error, "code")).unwrap_or_default(),
        text: error.and_then(|error| error.attr("text")).unwrap_or_default().to_owned(),
    })
}

/// An attribute that may be missing or senseless without spoiling its stanza.
pub fn number<T: std::str::FromStr>(node: &Node, name: &str) -> Option<T> {
    node.optional(name).ok().flatten()
}

/// The same for an address.
pub fn address(node: &Node, name: &str) -> Option<Jid> {
    node.optional_jid(name).ok().flatten()
}

/// The `t` attribute, within a range that arithmetic cannot overflow.
pub fn time(node: &Node) -> Option<UnixTime> {
    number::<u32>(node, "t").map(UnixTime::from)
}

/// An answer that goes back exactly the way that `stanza` came, device included.
pub fn reply(tag: &str, stanza: &Node) -> Node {
    Node::new(tag)
        .with_optional("id", stanza.value("id"))
        .with_optional("to", stanza.value("from"))
        .with_optional("participant", stanza.value("participant"))
        .with_optional("recipient", stanza.value("recipient"))
}

/// A receipt for the owner's phone.
pub fn own_receipt(me: &Device, id: &str, kind: &str) -> Node {
    Node::new("receipt").with("id", id).with("to", me.address.phone.bare()).with("type", kind)
}

/// The messages that a receipt is for.
pub fn receipt_ids(receipt: &Node) -> impl Iterator<Item = &str> {
    let more = receipt.children_named("list").flat_map(Node::children);
    [receipt].into_iter().chain(more).filter_map(|node| node.attr("id"))
}

/// As many copies of `receipt` as it takes to name all of `ids`.
pub fn receipts_for(receipt: &Node, ids: &[&str]) -> impl Iterator<Item = Node> {
    ids.chunks(IDS_PER_RECEIPT).filter_map(<[_]>::split_first).map(|(first, rest)| {
        let items = rest.iter().map(|id| Node::new("item").with("id", *id));
        let list = (!rest.is_empty()).then(|| Node::new("list").with_children(items));
        receipt.clone().with("id", *first).with_children(list)
    })
}

pub fn ack(stanza: &Node) -> Node {
    // The web client leaves the type out when it acknowledges a changed identity.
    let identity_change =
        stanza.attr("type") == Some("encrypt") && stanza.child("identity").is_some();
    reply("ack", stanza)
        .with("class", &stanza.tag)
        .with_optional("type", stanza.value("type").filter(|_| !identity_change))
}
