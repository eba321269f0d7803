//! What follows a login, and the small jobs that stanzas call for later.
//!
//! One task does them in turn, which also keeps a prekey upload from overlapping a rotation.

use std::convert::Infallible;

use waxwing_wire::Node;

use crate::{
    Error, Interruption,
    account::{PUSH_NAME, USES_LIDS},
    app_state,
    error::tolerate,
    groups,
    keys::prekeys,
    live::{Errand, Live},
    people::{blocklist, tokens},
    send,
    shared::DAY,
    stanza,
};

/// The feature flag which says that direct chats have moved to LIDs.
const LID_MIGRATION_FLAG: &str = "9435";
const TOKENS_TO_LIDS_FLAG: &str = "14303";

pub async fn run(live: &Live) -> Result<Infallible, Interruption> {
    tolerate("check the prekeys", prekeys::top_up(live).await);
    // Without this the server holds every message back, so the connection would be useless.
    let active = live.query(stanza::set("passive").with_child(Node::new("active"))).await;
    active.map_err(|error| Interruption::Protocol(error.to_string()))?;

    let session = (live.now().saturating_add(3 * DAY)).rem_euclid(7 * DAY) * 1000;
    live.journal.say(Node::new("ib").with_child(Node::new("unified_session").with("id", session)));
    if let Some(name) = PUSH_NAME.get(&live.journal) {
        announce_absence(live, &name);
    }
    send::forget_old_messages(live);
    app_state::refresh_all(live);
    live.errands.add(Errand::ReadFlags);
    groups::refresh_outdated(live);
    live.errands.add(Errand::CheckKeyDigest);
    live.errands.add(Errand::FetchBlocklist);
    live.errands.add(Errand::RotateSignedPreKey);

    loop {
        let result = match live.errands.next().await {
            Errand::UploadPreKeys => prekeys::upload(live).await,
            Errand::CheckKeyDigest => prekeys::check_digest(live).await,
            Errand::ReadFlags => read_flags(live).await,
            Errand::RotateSignedPreKey => prekeys::rotate_if_due(live).await,
            Errand::FetchBlocklist => blocklist::fetch(live).await,
            Errand::FetchChannels => groups::channels::fetch(live).await,
            Errand::FetchGroups => groups::fetch_all(live).await,
            Errand::FetchGroup(group) => groups::refresh(live, &group).await,
            Errand::IssueToken(user) => tokens::issue(live, &user).await,
            Errand::Clean(clean) => {
                live.query(stanza::set("urn:xmpp:whatsapp:dirty").with_child(clean)).await.map(drop)
            }
        };
        tolerate("finish a background query", result);
    }
}

/// The only presence ever sent. While a companion is available, the phone shows no notifications.
pub fn announce_absence(live: &Live, name: &str) {
    live.journal.say(Node::new("presence").with("type", "unavailable").with("name", name));
}

async fn read_flags(live: &Live) -> Result<(), Error> {
    let query = stanza::get("abt").with_child(Node::new("props").with("protocol", 1));
    let result = live.query(query).await?;
    let flags = result.required_child("props")?.children();
    let is_set = |code| {
        flags.iter().any(|flag| {
            flag.attr("config_code") == Some(code)
                && matches!(flag.attr("config_value"), Some("1" | "true"))
        })
    };
    // An account never moves back to numbers.
    if is_set(LID_MIGRATION_FLAG) {
        USES_LIDS.set(&live.journal, &true);
    }
    tokens::ISSUED_TO_LIDS.set(&live.journal, &is_set(TOKENS_TO_LIDS_FLAG));
    Ok(())
}
