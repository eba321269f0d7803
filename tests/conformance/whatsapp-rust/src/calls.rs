//! The calls that a linked device answers.

use std::sync::Arc;

use base64::prelude::*;
use serde_json::Value;
use whatsapp_rust::RevokeType;
use whatsapp_rust::anyhow::{Context, Result, bail};
use whatsapp_rust::passkey::Assertion;
use whatsapp_rust::prelude::*;
use whatsapp_rust::wacore_binary::JidExt;

use crate::known::{Known, recall, remember};
use crate::{Request, files, groups};

const BACKFILL_COUNT: i32 = 50;

pub async fn answer(client: &Arc<Client>, call: &str, request: &Request) -> Result<Value> {
    let chat = || request.address("chat");
    match (call, request.text("id")) {
        ("passkey", _) => client.send_passkey_response(assertion(request.text("text")?)?).await?,
        ("confirm", _) => client.send_passkey_confirmation().await?,
        ("pin", _) => client.chat_actions().pin_chat(&chat()?).await?,
        ("block", _) => client.blocking().block(&chat()?).await?,
        ("unblock", _) => client.blocking().unblock(&chat()?).await?,
        ("create_group", _) => return groups::create(client, request).await,
        ("change_group", _) => groups::change(client, request).await?,
        ("join_group", _) => {
            drop(client.groups().join_with_invite_code(request.text("text")?).await?)
        }
        (_, Ok(id)) => amend(client, call, id, request).await?,
        _ => return post(client, call, chat()?, request).await,
    }
    Ok(Value::Null)
}

fn assertion(credential: &str) -> Result<Assertion> {
    let fields: Value = serde_json::from_str(credential)?;
    let id = fields["rawId"].as_str().context("the credential has no id")?;
    Ok(Assertion {
        assertion_json: credential.into(),
        credential_id: BASE64_URL_SAFE_NO_PAD.decode(id)?,
    })
}

async fn post(client: &Arc<Client>, call: &str, chat: Jid, request: &Request) -> Result<Value> {
    let mut known = Known { chat: chat.clone(), ..Default::default() };
    let sent = match call {
        "send" => client.send_message(chat, wa::Message::text(request.text("text")?)).await?,
        "send_file" => client.send_message(chat, files::upload(client, request).await?).await?,
        "send_location" => {
            let place = wa::message::LocationMessage {
                degrees_latitude: request.0["latitude"].as_f64(),
                degrees_longitude: request.0["longitude"].as_f64(),
                ..Default::default()
            };
            let message =
                wa::Message { location_message: Some(place).into(), ..Default::default() };
            client.send_message(chat, message).await?
        }
        "send_card" => {
            let card = wa::message::ContactMessage {
                display_name: Some(request.text("text")?.into()),
                vcard: Some(request.text("vcard")?.into()),
                ..Default::default()
            };
            let message = wa::Message { contact_message: Some(card).into(), ..Default::default() };
            client.send_message(chat, message).await?
        }
        "poll" => {
            known.options = request.list("options")?;
            let (sent, secret) =
                client.polls().create(chat, request.text("text")?, &known.options, 1).await?;
            known.secret = secret;
            sent
        }
        _ => bail!("no call named {call}"),
    };
    remember(&sent.message_id, known);
    Ok(sent.message_id.into())
}

async fn amend(client: &Arc<Client>, call: &str, id: &str, request: &Request) -> Result<()> {
    let Known { chat, author, time, secret, .. } = recall(id)?;
    let participant = author.as_ref().filter(|_| chat.is_group());
    match call {
        "react" => {
            let key = wa::MessageKey {
                remote_jid: Some(chat.to_string()),
                from_me: Some(author.is_none()),
                id: Some(id.into()),
                participant: participant.map(Jid::to_string),
            };
            client.send_reaction(&chat, key, request.text("text")?).await?;
        }
        "edit" => {
            drop(client.edit_message(&chat, id, wa::Message::text(request.text("text")?)).await?)
        }
        "revoke" => client.revoke_message(&chat, id, RevokeType::Sender).await?,
        "vote" => {
            let creator = author.as_ref().context("the poll is our own")?;
            client
                .polls()
                .vote(&chat, id, creator, &secret, &[request.text("text")?.into()])
                .await?;
        }
        "mark_read" => client.mark_as_read(&chat, participant, &[id]).await?,
        "backfill" => {
            let (from_me, milliseconds) = (author.is_none(), time * 1000);
            client.fetch_message_history(&chat, id, from_me, milliseconds, BACKFILL_COUNT).await?;
        }
        _ => bail!("no call named {call}"),
    }
    Ok(())
}
