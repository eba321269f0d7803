//! The peers' calls as RPCs.

use serde_json::Value;
use waxwing_api::send_request::Content;
use waxwing_api::*;
use waxwing_scenarios::Api;

use super::messages;

pub async fn call(api: &Api, name: &str, arguments: &Value) -> Result<Value, String> {
    let field = |name| text_at(arguments, name);
    let target =
        messages(api).await.into_iter().find(|message| arguments["id"] == message.whatsapp_id);
    let (chat, id) =
        target.map_or_else(|| (field("chat"), String::new()), |target| (target.chat, target.id));
    let mut sending = api.sending();
    let reply = match name {
        "mark_read" => sending.mark_read(MarkReadRequest { chat }).await,
        "pin" | "block" | "unblock" => {
            let change = Some(match name {
                "pin" => change_chat_request::Change::Pinned(true),
                _ => change_chat_request::Change::Blocked(name == "block"),
            });
            sending.change_chat(ChangeChatRequest { chat, change, ..Default::default() }).await
        }
        "create_group" => {
            let (name, members) = (field("text"), list_at(arguments, "members"));
            sending.create_group(CreateGroupRequest { name, members, first_contact: true }).await
        }
        "change_group" => {
            let change = Some(group_change(&field("change"), field("text")));
            sending
                .change_group(ChangeGroupRequest { group: chat, change, first_contact: true })
                .await
        }
        "join_group" => sending.join_group(JoinGroupRequest { invite: field("text") }).await,
        "backfill" => return Ok(backfill(api, chat).await),
        _ => return send(api, chat, field("text"), content(name, id, arguments)).await,
    };
    let reply = reply.map_err(|status| status.to_string())?.into_inner();
    reply.refusal.map_or(Ok(reply.chat.into()), |refusal| Err(refusal.reason))
}

async fn send(
    api: &Api,
    to: String,
    text: String,
    content: Option<Content>,
) -> Result<Value, String> {
    let text = if matches!(content, None | Some(Content::Edit(_))) { text } else { String::new() };
    let request = SendRequest { to, text, content, first_contact: true, ..Default::default() };
    let reply =
        api.sending().send(request).await.map_err(|status| status.to_string())?.into_inner();
    if !matches!(reply.state(), SendState::Sent | SendState::Delivered) {
        return Err(format!("{reply:?}"));
    }
    let sent = messages(api).await.into_iter().find(|sent| sent.id == reply.message);
    Ok(sent.map(|sent| sent.whatsapp_id).into())
}

async fn backfill(api: &Api, chat: String) -> Value {
    let request = BackfillRequest { chat, ..Default::default() };
    let mut progress = api.accounts().backfill(request).await.unwrap().into_inner();
    while progress.message().await.unwrap().is_some() {}
    Value::Null
}

fn content(call: &str, id: String, arguments: &Value) -> Option<Content> {
    let field = |name| text_at(arguments, name);
    let degrees = |name: &str| arguments[name].as_f64().unwrap();
    Some(match call {
        "send" => return None,
        "send_file" => Content::File(OutgoingFile { path: field("path"), ..Default::default() }),
        "send_location" => Content::Location(OutgoingLocation {
            latitude: degrees("latitude"),
            longitude: degrees("longitude"),
            ..Default::default()
        }),
        "send_card" => {
            Content::Contact(OutgoingContact { name: field("text"), number: field("number") })
        }
        "poll" => {
            let options = list_at(arguments, "options");
            Content::Poll(OutgoingPoll { question: field("text"), options, multiple: false })
        }
        "vote" => Content::Vote(OutgoingVote { poll: id, options: vec![field("text")] }),
        "react" => Content::Reaction(OutgoingReaction { message: id, emoji: field("text") }),
        "edit" => Content::Edit(id),
        "revoke" => Content::Revoke(id),
        _ => panic!("no call named {call}"),
    })
}

fn group_change(change: &str, text: String) -> change_group_request::Change {
    use change_group_request::Change;
    match change {
        "rename" => Change::Rename(text),
        "add" => Change::Add(text),
        "remove" => Change::Remove(text),
        "promote" => Change::Promote(text),
        "demote" => Change::Demote(text),
        "leave" => Change::Leave(true),
        _ => panic!("no change named {change}"),
    }
}

fn text_at(arguments: &Value, name: &str) -> String {
    arguments[name].as_str().unwrap_or_default().to_owned()
}

fn list_at(arguments: &Value, name: &str) -> Vec<String> {
    serde_json::from_value(arguments[name].clone()).unwrap()
}
