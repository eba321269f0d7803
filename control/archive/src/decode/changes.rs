//! Messages that change another message, or the chat.

use prost::Message as _;
use serde::{Deserialize, Serialize};
use waxwing_api::MessageKind;
use waxwing_cipher::add_on::Kind;
use waxwing_whatsapp as wa;

use super::{Post, Reading, inner_content};
use crate::{Action, Content, WireId};

/// The longest emoji sequence has 35 bytes.
const LONGEST_REACTION: usize = 64;

pub(crate) enum Change {
    Do(Action),
    Pin,
}

/// An add-on that is encrypted under its target's secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sealed {
    pub(crate) purpose: Purpose,
    pub(crate) payload: Vec<u8>,
    pub(crate) iv: Vec<u8>,
    /// Its own id, under which a comment is filed.
    pub(crate) id: Option<WireId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Vote,
    Answer,
    Reaction,
    Comment,
    MessageEdit,
    EventEdit,
    PollEdit,
    AddOption,
}

impl Purpose {
    /// The keys that senders use for it, in the order in which to try them.
    pub fn keys(self) -> &'static [Kind] {
        match self {
            Self::Vote => &[Kind::PollVote],
            Self::Answer => &[Kind::EventResponse],
            Self::Reaction => &[Kind::Reaction],
            Self::Comment => &[Kind::Comment],
            Self::MessageEdit => &[Kind::MessageEdit],
            Self::EventEdit => &[Kind::EventEdit],
            Self::PollEdit => &[Kind::PollEdit],
            Self::AddOption => &[Kind::PollAddOption, Kind::PollEdit],
        }
    }

    /// What the opened `plaintext` asks for, and when if it says so. A comment is no action.
    pub fn action(self, plaintext: &[u8]) -> Option<(Action, Option<i64>)> {
        match self {
            Self::Vote => Some((
                Action::Vote(wa::PollVoteMessage::decode(plaintext).ok()?.selected_options),
                None,
            )),
            Self::Answer => {
                let response = wa::EventResponseMessage::decode(plaintext).ok()?;
                Some((answer(&response), response.timestamp_ms))
            }
            Self::Reaction => {
                let message = wa::ReactionMessage::decode(plaintext).ok()?;
                Some((reaction(message.text)?, message.sender_timestamp_ms))
            }
            Self::Comment => None,
            Self::MessageEdit | Self::EventEdit | Self::PollEdit | Self::AddOption => {
                match super::read(plaintext) {
                    Reading::Change {
                        change: Change::Do(action @ (Action::Edit { .. } | Action::AddOption(_))),
                        at_ms,
                        ..
                    } => Some((action, at_ms)),
                    Reading::Post(post) => Some((edit(post.content)?, None)),
                    _ => None,
                }
            }
        }
    }
}

pub(crate) fn reaction(emoji: Option<String>) -> Option<Action> {
    let emoji = emoji.unwrap_or_default();
    (emoji.len() <= LONGEST_REACTION).then_some(Action::React(emoji))
}

pub(crate) fn answer(response: &wa::EventResponseMessage) -> Action {
    Action::Answer(match response.response() {
        wa::EventResponseType::Unknown => None,
        wa::EventResponseType::Going => Some(0),
        wa::EventResponseType::NotGoing => Some(1),
        wa::EventResponseType::Maybe => Some(2),
    })
}

pub(crate) fn edit(content: Content) -> Option<Action> {
    let readable = !matches!(content.kind, MessageKind::Unsupported | MessageKind::ViewOnce);
    readable.then(|| Action::Edit {
        detail: content.detail.encode_to_vec(),
        text: content.text,
        mentions: content.mentions,
    })
}

fn change(key: Option<wa::MessageKey>, at_ms: Option<i64>, action: Option<Action>) -> Reading {
    key.zip(action).map_or(Reading::Nothing, |(key, action)| Reading::Change {
        key,
        at_ms,
        change: Change::Do(action),
    })
}

fn sealed(purpose: Purpose, payload: Option<Vec<u8>>, iv: Option<Vec<u8>>) -> Option<Action> {
    Some(Action::Sealed(Sealed { purpose, payload: payload?, iv: iv?, id: None }))
}

/// Not understood and not for people to read, so it is kept out of sight.
fn housekeeping() -> Reading {
    Reading::Post(Box::new(Post {
        content: Content::new(MessageKind::Unsupported, ""),
        hidden: true,
        ..Post::default()
    }))
}

pub(super) fn read(message: &mut wa::Message) -> Option<Reading> {
    Some(if let Some(protocol) = message.protocol_message.take() {
        read_protocol(*protocol)
    } else if let Some(it) = message.reaction_message.take() {
        change(it.key, it.sender_timestamp_ms, reaction(it.text))
    } else if let Some(it) = message.poll_update_message.take() {
        let vote = it.vote.unwrap_or_default();
        change(
            it.poll_creation_message_key,
            it.sender_timestamp_ms,
            sealed(Purpose::Vote, vote.enc_payload, vote.enc_iv),
        )
    } else if let Some(it) = message.enc_reaction_message.take() {
        change(it.target_message_key, None, sealed(Purpose::Reaction, it.enc_payload, it.enc_iv))
    } else if let Some(it) = message.enc_comment_message.take() {
        change(it.target_message_key, None, sealed(Purpose::Comment, it.enc_payload, it.enc_iv))
    } else if let Some(it) = message.enc_event_response_message.take() {
        change(
            it.event_creation_message_key,
            None,
            sealed(Purpose::Answer, it.enc_payload, it.enc_iv),
        )
    } else if let Some(it) = message.secret_encrypted_message.take() {
        let purpose = match it.secret_enc_type() {
            wa::SecretEncType::MessageEdit => Purpose::MessageEdit,
            wa::SecretEncType::EventEdit => Purpose::EventEdit,
            wa::SecretEncType::PollEdit => Purpose::PollEdit,
            wa::SecretEncType::PollAddOption => Purpose::AddOption,
            _ => return Some(housekeeping()),
        };
        change(it.target_message_key, None, sealed(purpose, it.enc_payload, it.enc_iv))
    } else if let Some(it) = message.poll_add_option_message.take() {
        change(
            it.poll_creation_message_key,
            None,
            it.add_option.and_then(|option| option.option_name).map(Action::AddOption),
        )
    } else if let Some(it) = message.keep_in_chat_message.take() {
        let kept = it.keep_type() == wa::KeepType::KeepForAll;
        change(it.key, it.timestamp_ms, Some(Action::Keep(kept)))
    } else {
        let it = message.pin_in_chat_message.take()?;
        let pins = it.r#type() == wa::PinType::PinForAll;
        it.key.filter(|_| pins).map_or(Reading::Nothing, |key| Reading::Change {
            key,
            at_ms: None,
            change: Change::Pin,
        })
    })
}

fn read_protocol(protocol: wa::ProtocolMessage) -> Reading {
    // An absent type would read as a revoke.
    match protocol.r#type.map(wa::ProtocolType::try_from) {
        Some(Ok(wa::ProtocolType::Revoke)) => change(protocol.key, None, Some(Action::Revoke)),
        Some(Ok(wa::ProtocolType::MessageEdit)) => change(
            protocol.key,
            protocol.timestamp_ms,
            inner_content(protocol.edited_message).and_then(edit),
        ),
        Some(Ok(wa::ProtocolType::EphemeralSetting)) => {
            Reading::Timer(protocol.ephemeral_expiration())
        }
        Some(Err(_)) if protocol.app_state_sync_key_share.is_none() => housekeeping(),
        _ => Reading::Nothing,
    }
}
