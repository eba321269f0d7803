//! What the owner does to groups. Each change is followed by a fetch, so the archive shows it.

use waxwing_store::Group;
use waxwing_wire::{Jid, Node};

use super::{NAMESPACE, fetch, group_id, outdated, patch, spelled_in, store};
use crate::{
    Error, MemberAction, MemberRefusal,
    error::tolerate,
    live::Live,
    people::{addresses, tokens},
    stanza::{self, leaf},
};

async fn change(live: &Live, to: &Jid, change: Node) -> Result<Node, Error> {
    live.query(stanza::set(NAMESPACE).with("to", to).with_child(change)).await
}

async fn reread(live: &Live, group: &Jid) {
    outdated(live, group);
    tolerate("read a group after changing it", fetch(live, group).await);
}

/// Someone to add, with the token that shows that they know us.
fn newcomer(live: &Live, user: Jid) -> Node {
    Node::new("participant")
        .with_optional("phone_number", addresses::other_name(live, &user).filter(Jid::is_pn))
        .with_children(tokens::given_by(live, &user).map(|token| leaf("privacy", token)))
        .with("jid", user)
}

pub async fn create(live: &Live, subject: &str, members: &[Jid]) -> Result<Group, Error> {
    let members = members.iter().map(|member| newcomer(live, addresses::dialled(live, member)));
    let result = change(
        live,
        &Jid::group(""),
        Node::new("create").with("subject", subject).with_children(members),
    )
    .await?;
    // The answer also lists those who could not be added, so it is not the last word.
    let group = group_id(result.required_child("group")?)?;
    match fetch(live, &group).await {
        Ok(group) => Ok(group),
        Err(_) => Ok(store(live, result.required_child("group")?)?),
    }
}

pub async fn rename(live: &Live, group: &Jid, subject: &str) -> Result<(), Error> {
    change(live, group, leaf("subject", subject)).await?;
    reread(live, group).await;
    Ok(())
}

pub async fn join(live: &Live, code: &str) -> Result<Jid, Error> {
    let result = change(live, &Jid::group(""), Node::new("invite").with("code", code)).await?;
    if let Some(request) = result.child("membership_approval_request") {
        return Ok(request.jid("jid")?);
    }
    let group = group_id(result.required_child("group")?)?;
    reread(live, &group).await;
    Ok(group)
}

pub async fn leave(live: &Live, group: &Jid) -> Result<(), Error> {
    change(
        live,
        &Jid::group(""),
        Node::new("leave").with_child(Node::new("group").with("id", group)),
    )
    .await?;
    outdated(live, group);
    Ok(())
}

pub async fn change_members(
    live: &Live,
    group: &Jid,
    action: MemberAction,
    users: &[Jid],
) -> Result<Vec<MemberRefusal>, Error> {
    let tag = match action {
        MemberAction::Add => "add",
        MemberAction::Remove => "remove",
        MemberAction::Promote => "promote",
        MemberAction::Demote => "demote",
    };
    let participants =
        users.iter().map(|user| spelled_in(live, group, user)).map(|user| match action {
            MemberAction::Add => newcomer(live, user),
            _ => Node::new("participant").with("jid", user),
        });
    let result = change(live, group, Node::new(tag).with_children(participants)).await?;
    let refusal = |node: &Node| {
        Some(MemberRefusal {
            user: stanza::address(node, "jid")?,
            code: stanza::number(node, "error")?,
        })
    };
    if action == MemberAction::Remove {
        // At once, as the fetch below may fail. It puts back anyone who was not removed.
        patch(live, group, |roster| roster.remove(live, users));
    }
    reread(live, group).await;
    Ok(result.children_named(tag).flat_map(Node::children).filter_map(refusal).collect())
}
