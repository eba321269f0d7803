//! Everything that arrives on a logged-in connection.
//!
//! Each message, receipt, notification and call gets an answer, understood or not, or the server
//! would deliver it for ever. The answers are staged, so they leave after the commit.

mod bot;
mod call;
pub mod content;
mod decrypt;
mod delivery;
mod message;
mod notification;
mod own_devices;
mod receipt;
pub mod retry;
pub mod source;

use waxwing_wire::Node;

use crate::{
    app_state, groups,
    live::{Errand, Live},
    send, stanza,
};

pub fn handle(live: &Live, batch: &[Node]) {
    // Messages are decrypted together, but never across a notification that changes sessions.
    let changes_sessions = |stanza: &Node| {
        stanza.tag == "notification" && matches!(stanza.attr("type"), Some("encrypt" | "devices"))
    };
    let mut deliveries = delivery::Deliveries::default();
    for run in batch.split_inclusive(changes_sessions) {
        let mut messages =
            message::open_all(live, run.iter().filter(|stanza| is_message(stanza))).into_iter();
        for stanza in run {
            match is_message(stanza).then(|| messages.next()).flatten() {
                Some(opened) => message::finish(live, stanza, opened, &mut deliveries),
                None => other(live, stanza),
            }
        }
    }
    deliveries.finish(live);
}

fn is_message(stanza: &Node) -> bool {
    matches!(stanza.tag.as_str(), "message" | "status")
}

fn other(live: &Live, stanza: &Node) {
    let understood = match stanza.tag.as_str() {
        "receipt" if stanza.attr("type") == Some("retry") && live.resends.add(stanza.clone()) => {
            return;
        }
        "receipt" => receipt::handle(live, stanza),
        "notification" => notification::handle(live, stanza),
        "call" => call::handle(live, stanza),
        "iq" => return query(live, stanza),
        "ack" if stanza.attr("class") == Some("message") => {
            return send::acknowledged(live, stanza);
        }
        "ib" => return stanza.children_named("dirty").for_each(|dirty| refetch(live, dirty)),
        _ => return,
    };
    if let Err(error) = &understood {
        tracing::warn!(%error, "could not read a stanza");
    }
    live.ack(stanza, understood.err().map(|_| stanza::UNPARSABLE));
}

fn query(live: &Live, stanza: &Node) {
    match (stanza.attr("type"), stanza.attr("id")) {
        (Some("result" | "error"), Some(id)) => live.results.deliver(id, stanza),
        _ if stanza::is_ping(stanza) => live.journal.say(stanza::result(stanza)),
        _ => {}
    }
}

/// The server says that something changed while this device was away.
fn refetch(live: &Live, dirty: &Node) {
    match dirty.attr("type") {
        Some("groups") => groups::all_outdated(live),
        Some("account_sync") => notification::account_changed(live),
        Some("syncd_app_state") => app_state::refresh_all(live),
        Some("newsletter_metadata") => drop(live.errands.add(Errand::FetchChannels)),
        _ => return,
    }
    let clean = Node::new("clean")
        .with_optional("type", dirty.value("type"))
        .with_optional("timestamp", dirty.value("timestamp"));
    live.errands.add(Errand::Clean(clean));
}
