//! The notifications that tell of changes to a group.

use waxwing_store::{Event, GroupChange, GroupUpdate};
use waxwing_wire::{Jid, Node, StanzaError};

use super::{description, group_id, members, outdated, patch, store};
use crate::{live::Live, people::addresses, stanza};

pub fn handle(live: &Live, group: &Jid, notification: &Node) -> Result<(), StanzaError> {
    let id: String = notification.required("id")?;
    let actor = stanza::address(notification, "participant").map(|actor| addresses::person(&actor));
    if let Some(actor) = &actor {
        addresses::learn_from(live, actor, notification, &["participant_pn", "participant_lid"]);
    }
    let mut changed = group.clone();
    for (index, node) in notification.children().iter().enumerate() {
        let users =
            || members(live, node).into_iter().map(|member| member.user).collect::<Vec<_>>();
        let other_group = || node.required_child("group").and_then(group_id);
        let change = match node.tag.as_str() {
            "groups_dirty" => {
                super::all_outdated(live);
                continue;
            }
            "create" => {
                changed = store(live, node.required_child("group")?)?.jid;
                GroupChange::Created
            }
            "delete" => GroupChange::Deleted,
            "add" => GroupChange::Added(users()),
            "remove" | "leave" => GroupChange::Removed(users()),
            "promote" => GroupChange::Promoted(users()),
            "demote" => GroupChange::Demoted(users()),
            "modify" => match users().pop() {
                Some(user) => GroupChange::NumberChanged(user),
                None => continue,
            },
            "subject" => GroupChange::Subject(node.attr("subject").unwrap_or_default().to_owned()),
            "description" => GroupChange::Description(description(node).unwrap_or_default()),
            tag @ ("announcement" | "not_announcement") => {
                GroupChange::AnnouncementsOnly(tag == "announcement")
            }
            tag @ ("locked" | "unlocked") => GroupChange::Locked(tag == "locked"),
            "ephemeral" | "not_ephemeral" => {
                GroupChange::Timer(stanza::number(node, "expiration").unwrap_or_default())
            }
            "link" => GroupChange::Linked(other_group()?),
            "unlink" => GroupChange::Unlinked(other_group()?),
            other => GroupChange::Other(other.to_owned()),
        };
        if !changed.user().is_empty() {
            if !follow(live, &changed, &change, notification) {
                outdated(live, &changed);
            }
            let (id, time) = (format!("{id}/{index}"), live.time_of(notification));
            live.journal.record(Event::GroupUpdate(GroupUpdate {
                id,
                group: changed.clone(),
                actor: actor.clone(),
                time,
                change,
            }));
        }
    }
    Ok(())
}

/// Applies a change to the stored roster. Returns whether that saves asking the server.
fn follow(live: &Live, group: &Jid, change: &GroupChange, notification: &Node) -> bool {
    use GroupChange::*;
    // What waited in the offline queue may be older than the roster, so it can only take away.
    let is_news = notification.attr("offline").is_none();
    let mut is_enough = is_news;
    let is_stored = patch(live, group, |roster| {
        let mode = notification.attr("addressing_mode");
        is_enough &= mode.is_none_or(|mode| (mode == "lid") == roster.uses_lids);
        match change {
            Added(users) if is_enough => roster.add(live, users),
            Removed(users) => {
                roster.remove(live, users);
                is_enough &= !users.iter().any(|user| live.me.is_owner(user));
            }
            Created | Added(_) | Promoted(_) | Demoted(_) | Subject(_) | Description(_) => {}
            AnnouncementsOnly(_) | Locked(_) | Timer(_) => {}
            Deleted | NumberChanged(_) | Linked(_) | Unlinked(_) | Other(_) => is_enough = false,
        }
    });
    is_stored && is_enough
}
