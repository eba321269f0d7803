//! Privacy tokens, which show the server that a message goes to someone who knows us. Messages
//! without one count against the account as approaches to strangers.

use waxwing_cipher::tokens::cstoken;
use waxwing_store::{Space, UnixTime, Value};
use waxwing_whatsapp::Conversation;
use waxwing_wire::{Jid, Node};

use super::addresses;
use crate::{
    Error,
    journal::Journal,
    live::{Errand, Live},
    shared::DAY,
    stanza::{self, leaf},
    table::{Slot, Table},
};

const BUCKET: UnixTime = 7 * DAY;
/// A token is good in the bucket in which it was issued and the three after it.
const BUCKETS_VALID: UnixTime = 4;

/// What each person gave us, and when.
const THEIRS: Table<(UnixTime, Vec<u8>)> = Table::json(Space::Token, "theirs/");
/// When we last gave them ours.
const OURS: Table<UnixTime> = Table::json(Space::Token, "ours/");
/// The server's feature flag for which of a person's addresses our token goes to.
pub const ISSUED_TO_LIDS: Slot<bool> = Slot::json(Space::Token, "issued-to-lids");
/// The account's secret for tokens to people who have given it none.
pub const SALT: Slot<Value> = Slot(Table::bytes(Space::Token, "salt"));

fn buckets_since(time: UnixTime, now: UnixTime) -> UnixTime {
    now.div_euclid(BUCKET) - time.div_euclid(BUCKET)
}

fn keep(journal: &Journal, user: &Jid, time: UnixTime, token: &[u8]) {
    if !token.is_empty() && THEIRS.get(journal, user.as_str()).is_none_or(|(kept, _)| kept <= time)
    {
        THEIRS.put(journal, user.as_str(), &(time, token.to_vec()));
    }
}

pub fn rename(journal: &Journal, phone: &Jid, lid: &Jid) {
    if let Some((time, token)) = THEIRS.get(journal, phone.as_str()) {
        THEIRS.delete(journal, phone.as_str());
        keep(journal, lid, time, &token);
    }
}

/// Takes a `privacy_token` notification.
pub fn received(live: &Live, user: &Jid, notification: &Node) {
    addresses::learn_from(live, user, notification, &["sender_lid"]);
    let tokens = notification.children_named("tokens").flat_map(Node::children);
    for token in tokens.filter(|token| token.attr("type") == Some("trusted_contact")) {
        keep(&live.journal, &addresses::canonical(live, user), live.time_of(token), token.bytes());
    }
}

/// Takes the token out of a chat from the phone's history.
pub fn take_from_history(live: &Live, chat: &mut Conversation) {
    let (Some(token), Ok(user)) = (chat.tc_token.take(), chat.id().parse()) else { return };
    let user = addresses::canonical(live, &user);
    keep(&live.journal, &user, chat.tc_token_timestamp().cast_signed(), &token);
    if let Some(time) = chat.tc_token_sender_timestamp {
        OURS.update(&live.journal, user.as_str(), |issued| {
            *issued = time.cast_signed().max(*issued)
        });
    }
}

/// The token that `user` gave us, unless it has expired.
pub fn given_by(live: &Live, user: &Jid) -> Option<Vec<u8>> {
    let (time, token) = THEIRS.get(&live.journal, addresses::canonical(live, user).as_str())?;
    (buckets_since(time, live.now()) < BUCKETS_VALID).then_some(token)
}

/// What to attach to a direct message.
pub fn for_message(live: &Live, user: &Jid) -> Option<Node> {
    given_by(live, user).map(|token| leaf("tctoken", token)).or_else(|| {
        let lid = Some(addresses::canonical(live, user)).filter(Jid::is_lid)?;
        Some(leaf("cstoken", cstoken(&SALT.get(&live.journal)?, lid.as_str())))
    })
}

fn buckets_since_issued(live: &Live, user: &Jid) -> Option<UnixTime> {
    Some(buckets_since(
        OURS.get(&live.journal, addresses::canonical(live, user).as_str())?,
        live.now(),
    ))
}

/// After a message to `user`: gives them our token, once in each bucket.
pub fn issue_if_due(live: &Live, user: &Jid) {
    if buckets_since_issued(live, user).is_none_or(|buckets| buckets > 0) {
        live.errands.add(Errand::IssueToken(user.clone()));
    }
}

/// Gives a new phone the token that the old one held.
pub fn reissue(live: &Live, user: &Jid) {
    if buckets_since_issued(live, user).is_some_and(|buckets| buckets < BUCKETS_VALID) {
        live.errands.add(Errand::IssueToken(user.clone()));
    }
}

pub async fn issue(live: &Live, user: &Jid) -> Result<(), Error> {
    let (user, time) = (addresses::canonical(live, user), live.now());
    // Unless a feature flag says otherwise, the web client names the number even in a chat by LID.
    let name = addresses::preferring(live, &user, ISSUED_TO_LIDS.get(&live.journal) == Some(true));
    let token =
        Node::new("token").with("jid", name).with("t", time).with("type", "trusted_contact");
    live.query(stanza::set("privacy").with_child(Node::new("tokens").with_child(token))).await?;
    OURS.put(&live.journal, user.as_str(), &time);
    Ok(())
}
