//! Sending a message. The advanced ratchets and the message are stored before any of it leaves.

mod direct;
mod fan_out;
pub mod group;
mod label;
pub mod notes;
pub mod peer;
mod reach;
pub mod read;
pub mod resend;

use std::collections::BTreeMap;

use prost::Message as _;
use serde::{Deserialize, Serialize};
use waxwing_cipher::tokens::{REPORTING_VERSION, reporting_token};
use waxwing_signal::Secret;
use waxwing_store::{AckError, Envelope, Event, Outgoing, SendResult, Space, UnixTime};
use waxwing_whatsapp::Message;
use waxwing_wire::{Jid, Node};

use self::label::Label;
use crate::{
    Addressing, Error, SendOutcome, groups,
    journal::Departure,
    live::{Live, PATIENCE},
    people::{addresses, devices, tokens},
    shared::DAY,
    stanza,
    table::Table,
};

const SENT: Table<Sent> = Table::json(Space::Sent, "");
/// The server holds a message for this long, so nobody can ask for it again later.
const RETRY_WINDOW: UnixTime = 30 * DAY;

/// What is needed to settle a send and to answer retries. The content stays with the archive.
#[derive(Serialize, Deserialize)]
struct Sent {
    /// As the archive was told.
    chat: Jid,
    time: UnixTime,
    audience: Audience,
    settled: bool,
    /// How often each device has been answered.
    resends: BTreeMap<String, u8>,
}

#[derive(Serialize, Deserialize)]
enum Audience {
    Direct,
    /// The members as of this epoch of the group's roster.
    Group {
        epoch: u64,
    },
    /// A request to the owner's phone, which is in no chat and so is kept here.
    Phone {
        plaintext: Vec<u8>,
    },
}

/// A message's content, ready to be encrypted.
struct Draft<'a> {
    id: &'a str,
    label: Label,
    plaintext: Vec<u8>,
    secret: Option<Vec<u8>>,
}

impl Draft<'_> {
    /// What lets a recipient who reports the message prove what it said.
    fn reporting(&self, sender: &Jid, chat: &Jid) -> Option<Node> {
        let token = reporting_token(
            &self.plaintext,
            self.secret.as_ref()?,
            self.id,
            sender.as_str(),
            chat.as_str(),
        )?;
        Some(
            Node::new("reporting")
                .with_child(stanza::leaf("reporting_token", token).with("v", REPORTING_VERSION)),
        )
    }
}

/// A new message id, to be recorded before [`crate::Client::send`] is called with it.
pub fn new_message_id() -> String {
    format!("3EB0{}", hex::encode_upper(rand::random::<[u8; 9]>()))
}

pub async fn addressing(live: &Live, chat: &Jid) -> Result<Addressing, Error> {
    if chat.is_group() {
        let roster = groups::roster(live, chat).await?;
        return Ok(Addressing {
            chat: chat.clone(),
            own: live.me.named(roster.uses_lids).bare(),
            encrypts_reactions: roster.encrypts_reactions == Some(true),
        });
    }
    if !(chat.is_pn() || chat.is_lid()) || chat.user().is_empty() {
        return Err(Error::UnsupportedChat);
    }
    // The device list brings the LID with it.
    devices::refresh(live, &[addresses::dialled(live, chat)]).await?;
    let chat = addresses::dialled(live, chat);
    Ok(Addressing { own: live.me.named(chat.is_lid()).bare(), chat, encrypts_reactions: false })
}

pub(crate) async fn send(
    live: &Live,
    chat: &Jid,
    id: &str,
    mut message: Message,
    departure: &Departure,
) -> Result<SendOutcome, Error> {
    let label = Label::of(&message);
    if !label.hidden {
        let context = message.message_context_info.get_or_insert_default();
        context
            .message_secret
            .get_or_insert_with(|| Secret::<32>::random(&mut rand::rng()).expose().to_vec());
        context.reporting_token_version = Some(REPORTING_VERSION);
    }
    let secret =
        message.message_context_info.as_ref().and_then(|context| context.message_secret.clone());
    let draft = Draft { id, label, plaintext: message.encode_to_vec(), secret };

    let to = addressing(live, chat).await?;
    // From the encryption inside these to the staging below, nothing may wait.
    let (stanza, audience, handover) = if chat.is_group() {
        let (stanza, epoch, handover) = group::seal(live, &to, &draft).await?;
        (stanza, Audience::Group { epoch }, Some(handover))
    } else {
        (direct::seal(live, &to, &draft).await?, Audience::Direct, None)
    };
    let time = live.now();
    SENT.put(
        &live.journal,
        id,
        &Sent { chat: chat.clone(), time, audience, settled: false, resends: BTreeMap::new() },
    );
    let envelope = Envelope {
        id: id.to_owned(),
        chat: chat.clone(),
        sender: to.own.clone(),
        from_me: true,
        from_phone: false,
        time,
        push_name: None,
        business_name: None,
        edit: draft.label.edit,
    };
    live.journal.record(Event::Outgoing(Outgoing { envelope, plaintext: draft.plaintext.into() }));
    if live.me.is_owner(chat) {
        notes::sent(live, id);
    }
    let own_hash = stanza.value("phash").cloned();
    let ack = live.acks.expect(id, PATIENCE);
    live.journal.say(stanza);
    live.journal.track(departure);

    let ack = ack.await.ok_or(Error::Timeout)?;
    let result = result_of(live, &ack);
    let stale_devices = ack.value("phash").is_some_and(|hash| Some(hash) != own_hash.as_ref());
    if stale_devices || result == SendResult::Refused(AckError::StaleGroup) {
        forget_audience(live, &to);
    }
    match result {
        SendResult::Refused(error) => Ok(SendOutcome::Refused(error)),
        SendResult::Acknowledged { time } => {
            live.shared.counters.lock().messages_sent += 1;
            match handover {
                Some(handover) => handover.confirm(live),
                None if live.me.is_owner(chat) => {}
                None => tokens::issue_if_due(live, chat),
            }
            Ok(SendOutcome::Acknowledged { time })
        }
    }
}

/// The server knows other devices than we used. The next send asks again; this one stands.
fn forget_audience(live: &Live, to: &Addressing) {
    let people = if to.chat.is_group() {
        groups::outdated(live, &to.chat)
    } else {
        vec![to.chat.clone(), to.own.clone()]
    };
    people.iter().for_each(|user| devices::forget(live, user));
}

fn result_of(live: &Live, ack: &Node) -> SendResult {
    match ack.attr("error") {
        Some(code) => SendResult::Refused(AckError::from_code(code.parse().unwrap_or_default())),
        None => SendResult::Acknowledged { time: live.time_of(ack) },
    }
}

/// Takes the server's answer to a message, even if its sender has stopped waiting.
pub fn acknowledged(live: &Live, ack: &Node) {
    let id = ack.attr("id").unwrap_or_default();
    if let Some(mut sent) = SENT.get(&live.journal, id).filter(|sent| !sent.settled) {
        let result = result_of(live, ack);
        sent.settled = true;
        match result {
            SendResult::Acknowledged { .. } => SENT.put(&live.journal, id, &sent),
            SendResult::Refused(_) => SENT.delete(&live.journal, id),
        }
        live.journal.record(Event::SendResult { chat: sent.chat, id: id.to_owned(), result });
    }
    live.acks.deliver(id, ack);
}

pub fn forget_old_messages(live: &Live) {
    for (id, sent) in SENT.scan(&live.journal, "") {
        if live.now() - sent.time > RETRY_WINDOW {
            SENT.delete(&live.journal, &id);
        }
    }
}
