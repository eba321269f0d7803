//! Turns whatsapp-rust's events into the protocol's.

use std::sync::Arc;

use serde_json::json;
use whatsapp_rust::anyhow::{Context, Result, bail};
use whatsapp_rust::prelude::*;
use whatsapp_rust::wacore::poll::{PollVoteCiphertext, compute_option_hash};
use whatsapp_rust::wacore::stanza::groups::GroupNotificationAction;

use crate::files;
use crate::known::{Known, recall, remember};

fn emit(event: &str, id: Option<&str>, text: Option<&str>) {
    println!("{}", json!({ "event": event, "id": id, "text": text }));
}

pub async fn report(event: &Event, client: &Arc<Client>, by_code: bool) -> Result<()> {
    match event {
        Event::PairingQrCode(qr) if !by_code => emit("qr", None, Some(&qr.code)),
        Event::PairingCode(code) => emit("code", None, Some(&code.code)),
        Event::Connected(_) => emit("online", None, None),
        Event::ContactUpdate(update) => emit("contact", None, update.action.full_name.as_deref()),
        Event::PairPasskeyRequest(it) => emit("passkey", None, Some(&it.request_options_json)),
        Event::PairPasskeyConfirmation(it) => emit("confirmation", None, Some(&it.code)),
        Event::PairPasskeyError(it) => bail!("{}", it.error),
        Event::LoggedOut(_) => emit("unlinked", None, None),
        Event::GroupUpdate(update) => {
            if let GroupNotificationAction::Subject { subject, .. } = &update.action {
                emit("subject", Some(&update.group_jid.to_string()), Some(subject));
            }
        }
        Event::HistorySync(chunk) => {
            for chat in &chunk.get().context("the history does not decode")?.conversations {
                chat.messages.iter().try_for_each(|past| report_past(&past.message))?;
            }
        }
        Event::Messages(batch) => {
            for inbound in batch.messages.iter() {
                report_message(&inbound.message, &inbound.info, client).await?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The stories' history holds only texts from the other side of a chat.
fn report_past(past: &wa::WebMessageInfo) -> Result<()> {
    let id = past.key.id.as_deref().context("the message has no id")?;
    let chat: Jid = past.key.remote_jid.as_deref().context("the message has no chat")?.parse()?;
    let time = past.message_timestamp.unwrap_or_default().cast_signed();
    remember(id, Known { author: Some(chat.clone()), chat, time, ..Default::default() });
    emit("text", Some(id), past.message.text_content());
    Ok(())
}

async fn report_message(
    message: &wa::Message,
    info: &MessageInfo,
    client: &Arc<Client>,
) -> Result<()> {
    use wa::message::protocol_message::Type;

    let (id, author) = (Some(info.id.as_str()), info.source.sender.to_non_ad());
    let secret = message.message_context_info.message_secret.clone().unwrap_or_default();
    remember(
        &info.id,
        Known {
            chat: info.source.chat.clone(),
            author: Some(author.clone()),
            time: info.timestamp.timestamp(),
            secret,
            options: Vec::new(),
        },
    );

    let content = message.get_base_message();
    let polls = [
        &content.poll_creation_message,
        &content.poll_creation_message_v2,
        &content.poll_creation_message_v3,
    ];
    if let Some(text) = content.text_content() {
        emit("text", id, Some(text));
    } else if let Some((kind, bytes)) = files::download(client, content, info).await? {
        emit(kind, id, Some(&hex::encode(bytes)));
    } else if let Some(place) = content.location_message.as_option() {
        let degrees =
            [place.degrees_latitude, place.degrees_longitude].map(Option::unwrap_or_default);
        emit("location", id, Some(&format!("{} {}", degrees[0], degrees[1])));
    } else if let Some(card) = content.contact_message.as_option() {
        emit("card", id, card.display_name.as_deref());
    } else if let Some(reaction) = content.reaction_message.as_option() {
        emit("reaction", reaction.key.id.as_deref(), reaction.text.as_deref());
    } else if let Some(change) = content.protocol_message.as_option() {
        match change.r#type {
            Some(Type::MESSAGE_EDIT) => {
                emit("edit", change.key.id.as_deref(), change.edited_message.text_content())
            }
            Some(Type::REVOKE) => emit("revoke", change.key.id.as_deref(), None),
            _ => {}
        }
    } else if let Some(poll) = polls.into_iter().find_map(|poll| poll.as_option()) {
        emit("poll", id, poll.name.as_deref());
    } else if let Some(update) = content.poll_update_message.as_option() {
        let id =
            update.poll_creation_message_key.id.as_deref().context("the vote names no poll")?;
        let poll = recall(id)?;
        let vote = PollVoteCiphertext {
            enc_payload: update.vote.enc_payload.as_deref().unwrap_or_default(),
            enc_iv: update.vote.enc_iv.as_deref().unwrap_or_default(),
        };
        let creator =
            if author.is_lid() { client.lid() } else { client.pn() }.context("not linked")?;
        let chosen = client
            .polls()
            .decrypt_vote(vote, &poll.secret, id, &creator.to_non_ad(), &author)
            .await?;
        for option in poll
            .options
            .iter()
            .filter(|option| chosen.contains(&compute_option_hash(option).into()))
        {
            emit("vote", Some(id), Some(option));
        }
    }
    Ok(())
}
