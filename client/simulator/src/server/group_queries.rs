//! What a client can ask about groups, and do to them.

use std::time::{Duration, Instant};

use waxwing_wire::{Jid, Node};

use super::GroupChange;
use crate::error::{Objection, Verdict, violation};
use crate::people::PersonId;
use crate::world::{World, now};

impl World {
    pub(super) fn handle_group_query(
        &mut self,
        asker: PersonId,
        query: &Node,
        body: &Node,
    ) -> Verdict<Option<Node>> {
        let to = query.jid("to")?;
        if to.user().is_empty() {
            return self.handle_directory_query(asker, query, body).map(Some);
        }
        if body.tag == "query" {
            self.count_group_query(asker)?;
        }
        let group = self.joined_group(asker, &to)?;
        let is_for_any_member =
            body.tag == "query" || (body.tag == "subject" && !group.has("locked"));
        if !is_for_any_member && !group.is_admin(asker) {
            return Err(Objection::Code(401));
        }
        let change = match body.tag.as_str() {
            "query" => return Ok(Some(self.group_node(&to))),
            "invite" => return Ok(Some(Node::new("invite").with("code", &group.invite_code))),
            "add" => return self.change_members(asker, &to, body, GroupChange::Add),
            "remove" => return self.change_members(asker, &to, body, GroupChange::Remove),
            "promote" => return self.change_members(asker, &to, body, GroupChange::Promote),
            "demote" => return self.change_members(asker, &to, body, GroupChange::Demote),
            "subject" => GroupChange::Subject(body.text()?.to_owned()),
            "description" | "announcement" | "not_announcement" | "locked" | "unlocked"
            | "ephemeral" | "not_ephemeral" => GroupChange::Setting(body.clone()),
            _ => return Err(violation("the server does not know this group query")),
        };
        self.change_group(&to, asker, change);
        Ok(None)
    }

    fn count_group_query(&mut self, asker: PersonId) -> Verdict {
        let limit = self.settings.group_queries_per_minute;
        let times = &mut self[asker].group_queries;
        while times.pop_front_if(|time| time.elapsed() > Duration::from_secs(60)).is_some() {}
        times.push_back(Instant::now());
        if times.len() > limit { Err(Objection::Code(429)) } else { Ok(()) }
    }

    pub(super) fn joined_group(&self, member: PersonId, id: &Jid) -> Verdict<&super::Group> {
        let group = self.groups.get(id).ok_or(Objection::Code(404))?;
        if group.members.contains_key(&member) { Ok(group) } else { Err(Objection::Code(403)) }
    }

    /// Queries to `g.us` itself.
    fn handle_directory_query(
        &mut self,
        asker: PersonId,
        query: &Node,
        body: &Node,
    ) -> Verdict<Node> {
        match body.tag.as_str() {
            "participating" => {
                let joined =
                    self.groups.iter().filter(|(_, group)| group.members.contains_key(&asker));
                Ok(Node::new("groups").with_children(joined.map(|(id, _)| self.group_node(id))))
            }
            "create" => {
                let mut members = Vec::new();
                for participant in body.children_named("participant") {
                    members.extend(
                        self.device_at(&participant.jid("jid")?).map(|device| device.person),
                    );
                }
                let id =
                    self.create_group(&body.required::<String>("subject")?, asker, &members, now());
                Ok(self.group_node(&id))
            }
            "leave" => {
                let id = body.required_child("group")?.jid("id")?;
                self.joined_group(asker, &id)?;
                self.change_group(&id, asker, GroupChange::Remove(asker));
                Ok(body.clone())
            }
            "invite" => {
                let code: String = body.required("code")?;
                let id = self
                    .groups
                    .iter()
                    .find(|(_, group)| group.invite_code == code)
                    .map(|(id, _)| id.clone());
                let id = id.ok_or(Objection::Code(406))?;
                if query.attr("type") == Some("get") {
                    return Ok(self.group_node(&id));
                }
                if self.joined_group(asker, &id).is_err() {
                    self.change_group(&id, asker, GroupChange::Add(asker));
                }
                Ok(Node::new("group").with("jid", id))
            }
            _ => Err(violation("the server does not know this group query")),
        }
    }

    fn change_members(
        &mut self,
        asker: PersonId,
        id: &Jid,
        body: &Node,
        change: fn(PersonId) -> GroupChange<PersonId>,
    ) -> Verdict<Option<Node>> {
        let mut outcomes = Node::new(&body.tag);
        for participant in body.children_named("participant") {
            let jid = participant.jid("jid")?;
            let person = self.device_at(&jid).map(|device| device.person);
            let is_member =
                person.is_some_and(|person| self.groups[id].members.contains_key(&person));
            outcomes.push(match person {
                Some(person) if is_member != (body.tag == "add") => {
                    self.change_group(id, asker, change(person));
                    self.participant_node(id, person)
                }
                _ => Node::new("participant")
                    .with("jid", jid)
                    .with("error", if is_member { 409 } else { 404 }),
            });
        }
        Ok(Some(outcomes))
    }
}
