//! Creating and administering groups.

use serde_json::Value;
use whatsapp_rust::anyhow::{Result, bail};
use whatsapp_rust::prelude::*;
use whatsapp_rust::{GroupCreateOptions, GroupParticipantOptions, GroupSubject};

use crate::Request;

pub async fn create(client: &Client, request: &Request) -> Result<Value> {
    let mut options = GroupCreateOptions::new(request.text("text")?);
    for member in request.list("members")? {
        options = options.with_participant(GroupParticipantOptions::new(member.parse()?));
    }
    Ok(client.groups().create_group(options).await?.metadata.id.to_string().into())
}

pub async fn change(client: &Client, request: &Request) -> Result<()> {
    let (groups, group) = (client.groups(), request.address("chat")?);
    let member = || request.address("text").map(|member| [member]);
    match request.text("change")? {
        "rename" => groups.set_subject(group, GroupSubject::new(request.text("text")?)?).await?,
        "leave" => groups.leave(group).await?,
        "add" => drop(groups.add_participants(group, &member()?).await?),
        "remove" => drop(groups.remove_participants(group, &member()?).await?),
        "promote" => drop(groups.promote_participants(group, &member()?).await?),
        "demote" => drop(groups.demote_participants(group, &member()?).await?),
        other => bail!("no change named {other}"),
    }
    Ok(())
}
