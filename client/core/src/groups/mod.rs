//! Groups: who is in them, for encrypting, and their details, for the archive.

pub mod admin;
pub mod changes;
pub mod channels;
mod throttle;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashSet},
};

use serde::{Deserialize, Serialize};
use waxwing_store::{Event, Group, Member, Role, Space};
use waxwing_wire::{Jid, Node, Server, StanzaError};

use self::throttle::Throttle;
use crate::{
    Error,
    error::tolerate,
    live::{Errand, Live},
    people::addresses,
    stanza,
    table::{Slot, Table},
};

const NAMESPACE: &str = "w:g2";
const MOST_KNOWN: usize = 16_384;

const ROSTERS: Table<Roster> = Table::json(Space::Group, "roster/");
/// Groups whose stored details are out of date.
const OUTDATED: Table<()> = Table::json(Space::Group, "outdated/");
/// Set while the list of all groups is up to date.
const LISTED: Slot<()> = Slot::json(Space::Group, "listed");

/// Which groups and channels this connection has checked for, and whether it may ask for more.
#[derive(Default)]
pub struct Known {
    checked: RefCell<HashSet<Jid>>,
    throttle: Throttle,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Roster {
    pub uses_lids: bool,
    /// `None` in a roster that was stored without it, until that is fetched again.
    pub encrypts_reactions: Option<bool>,
    /// Rises with each change, so that later members can be told from earlier ones.
    pub epoch: u64,
    /// Each member, as the group addresses them, and the epoch since which they have been one.
    pub members: BTreeMap<Jid, u64>,
}

impl Roster {
    fn find(&self, live: &Live, device: &Jid) -> Option<(&Jid, &u64)> {
        let user = addresses::person(device);
        self.members
            .get_key_value(&user)
            .or_else(|| self.members.get_key_value(&addresses::other_name(live, &user)?))
    }

    fn add(&mut self, live: &Live, users: &[Jid]) {
        self.epoch += 1;
        for user in users {
            if self.find(live, user).is_none() {
                self.members.insert(addresses::preferring(live, user, self.uses_lids), self.epoch);
            }
        }
    }

    fn remove(&mut self, live: &Live, users: &[Jid]) {
        for user in users {
            if let Some(member) = self.find(live, user).map(|(member, _)| member.clone()) {
                self.members.remove(&member);
            }
        }
    }

    /// The member who owns `device`, if they are one now and already were at `epoch`.
    pub fn member_since(&self, live: &Live, device: &Jid, epoch: u64) -> Option<Jid> {
        self.find(live, device)
            .filter(|(_, since)| **since <= epoch)
            .map(|(member, _)| member.clone())
    }
}

fn has_roster(live: &Live, group: &Jid) -> bool {
    ROSTERS.get(&live.journal, group.as_str()).is_some_and(|roster| !roster.members.is_empty())
}

/// The group's members, fetched unless they are known to be current. If the server cannot say, the
/// stored ones do: whoever is known to have left is not among them.
pub async fn roster(live: &Live, group: &Jid) -> Result<Roster, Error> {
    let fetched = refresh(live, group).await;
    let roster = ROSTERS.get(&live.journal, group.as_str()).unwrap_or_default();
    match fetched {
        Err(error) if roster.members.is_empty() => Err(error),
        _ => Ok(roster),
    }
}

/// Changes a stored roster. Returns false if there is none.
fn patch(live: &Live, group: &Jid, change: impl FnOnce(&mut Roster)) -> bool {
    let stored = ROSTERS.get(&live.journal, group.as_str());
    let Some(mut roster) = stored.filter(|roster| !roster.members.is_empty()) else { return false };
    change(&mut roster);
    ROSTERS.put(&live.journal, group.as_str(), &roster);
    true
}

/// A person as the group addresses them.
pub fn spelled_in(live: &Live, group: &Jid, user: &Jid) -> Jid {
    ROSTERS
        .get(&live.journal, group.as_str())
        .map_or_else(|| user.clone(), |roster| addresses::preferring(live, user, roster.uses_lids))
}

/// Notes that a group has changed, and returns who was in it.
pub fn outdated(live: &Live, group: &Jid) -> Vec<Jid> {
    OUTDATED.put(&live.journal, group.as_str(), &());
    live.errands.add(Errand::FetchGroup(group.clone()));
    ROSTERS.get(&live.journal, group.as_str()).unwrap_or_default().members.into_keys().collect()
}

pub fn all_outdated(live: &Live) {
    LISTED.clear(&live.journal);
    live.errands.add(Errand::FetchGroups);
}

/// Takes up the fetches that an earlier connection left undone.
pub fn refresh_outdated(live: &Live) {
    if LISTED.get(&live.journal).is_none() {
        live.errands.add(Errand::FetchGroups);
    }
    for group in
        OUTDATED.scan(&live.journal, "").into_iter().filter_map(|(group, ())| group.parse().ok())
    {
        live.errands.add(Errand::FetchGroup(group));
    }
}

/// Takes up the fetches that were put off, once the server may be asked again.
pub fn resume_if_due(live: &Live) {
    if live.groups.throttle.has_just_ended() {
        refresh_outdated(live);
    }
}

/// Has the details of a group or channel fetched, if a message is the first that we hear of it.
pub fn encountered(live: &Live, chat: &Jid) {
    let mut known = live.groups.checked.borrow_mut();
    if !matches!(chat.server(), Server::Group | Server::Newsletter) || known.contains(chat) {
        return;
    }
    if known.len() >= MOST_KNOWN {
        known.clear();
    }
    known.insert(chat.clone());
    if !chat.is_group() {
        channels::encountered(live, chat);
    } else if !has_roster(live, chat) {
        outdated(live, chat);
    }
}

pub async fn refresh(live: &Live, group: &Jid) -> Result<(), Error> {
    let is_whole =
        |roster: Roster| !roster.members.is_empty() && roster.encrypts_reactions.is_some();
    if OUTDATED.get(&live.journal, group.as_str()).is_some()
        || !ROSTERS.get(&live.journal, group.as_str()).is_some_and(is_whole)
    {
        fetch(live, group).await?;
    }
    Ok(())
}

pub async fn fetch(live: &Live, group: &Jid) -> Result<Group, Error> {
    let query = stanza::get(NAMESPACE)
        .with("to", group)
        .with_child(Node::new("query").with("request", "interactive"));
    match live.groups.throttle.query(live, query).await {
        Ok(result) => Ok(store(live, result.required_child("group")?)?),
        Err(error) => {
            // The group is gone, or we are not in it.
            if let Error::Refused { code: 401 | 403 | 404, .. } = error {
                ROSTERS.update(&live.journal, group.as_str(), |roster| roster.members.clear());
                OUTDATED.delete(&live.journal, group.as_str());
            }
            Err(error)
        }
    }
}

pub async fn fetch_all(live: &Live) -> Result<(), Error> {
    let parts = Node::new("participating")
        .with_children([Node::new("participants"), Node::new("description")]);
    let query = stanza::get(NAMESPACE).with("to", Jid::group("")).with_child(parts);
    let result = live.groups.throttle.query(live, query).await?;
    for group in result.required_child("groups")?.children_named("group") {
        tolerate("read a group", store(live, group));
    }
    LISTED.set(&live.journal, &());
    Ok(())
}

/// The group that a `<group>` names, with or without its domain.
fn group_id(node: &Node) -> Result<Jid, StanzaError> {
    let id = node.attr("id").or(node.attr("jid")).unwrap_or_default().trim_end_matches("@g.us");
    format!("{id}@g.us")
        .parse()
        .ok()
        .filter(|_| !id.is_empty())
        .ok_or(StanzaError::BadAttribute { tag: "group".to_owned(), name: "id".to_owned() })
}

/// The `<participant>` children, whose other names are learned on the way.
fn members(live: &Live, node: &Node) -> Vec<Member> {
    let member = |participant: &Node| {
        let user = stanza::address(participant, "jid")?;
        addresses::learn_from(live, &user, participant, &["phone_number", "lid"]);
        let role = match participant.attr("type") {
            Some("superadmin") => Role::Owner,
            Some("admin") => Role::Admin,
            _ => Role::Member,
        };
        Some(Member { user: addresses::person(&user), role })
    };
    node.children_named("participant").filter_map(member).collect()
}

fn description(node: &Node) -> Option<String> {
    Some(String::from_utf8_lossy(node.child("body")?.bytes()).into_owned())
}

/// Takes a `<group>` as the truth, for the roster and for the archive.
fn store(live: &Live, node: &Node) -> Result<Group, StanzaError> {
    let group = Group {
        jid: group_id(node)?,
        subject: node.attr("subject").unwrap_or_default().to_owned(),
        description: node.child("description").and_then(description),
        creator: stanza::address(node, "creator"),
        created: stanza::number(node, "creation"),
        members: members(live, node),
        announcements_only: node.child("announcement").is_some(),
        locked: node.child("locked").is_some(),
        timer: node
            .child("ephemeral")
            .and_then(|timer| stanza::number(timer, "expiration"))
            .unwrap_or_default(),
        is_community: node.child("parent").is_some(),
        community: node.child("linked_parent").and_then(|parent| stanza::address(parent, "jid")),
        uses_lids: node.attr("addressing_mode") == Some("lid"),
    };
    ROSTERS.update(&live.journal, group.jid.as_str(), |roster| {
        let epoch = roster.epoch + 1;
        let since = |member: &Member| {
            (
                member.user.clone(),
                roster.find(live, &member.user).map_or(epoch, |(_, since)| *since),
            )
        };
        *roster = Roster {
            uses_lids: group.uses_lids,
            encrypts_reactions: Some(node.child("default_sub_group").is_some()),
            epoch,
            members: group.members.iter().map(since).collect(),
        };
    });
    OUTDATED.delete(&live.journal, group.jid.as_str());
    live.journal.record(Event::Group(group.clone()));
    Ok(group)
}
