//! Reads WhatsApp's `Message` protobuf. Nothing here touches the database, and nothing can fail:
//! what makes no sense is [`MessageKind::Unsupported`], and keeps its bytes.

mod attachments;
mod business;
mod changes;
mod content;
mod shared_items;
mod unknown;

use prost::Message as _;
use waxwing_api::MessageKind;
use waxwing_whatsapp as wa;
use waxwing_wire::Jid;

pub use changes::Sealed;
pub(crate) use changes::{Change, Purpose, answer, edit, reaction};
pub(crate) use content::call;
pub(crate) use unknown::take_context;

use crate::{Content, NewQuote};

pub(crate) const ONLY_ON_THE_PHONE: &str = "WhatsApp shows this message only on the phone.";

const DEEPEST_WRAPPING: usize = 8;
/// Twice the size of the largest group.
const MOST_MENTIONS: usize = 2048;

pub(crate) enum Reading {
    Post(Box<Post>),
    /// Something done to the message that `key` names, from its sender's point of view.
    Change {
        key: wa::MessageKey,
        at_ms: Option<i64>,
        change: Change,
    },
    /// The timer of a direct chat was set to this many seconds.
    Timer(u32),
    /// Keys, padding or housekeeping.
    Nothing,
}

/// A message that gets a row of its own.
#[derive(Default)]
pub(crate) struct Post {
    pub content: Content,
    /// Seconds until it disappears.
    pub timer: Option<u32>,
    /// When its sender believes that the chat's timer was set.
    pub timer_set_at: Option<i64>,
    /// A phone would show nothing for it, as for the second quality of a photo.
    pub hidden: bool,
}

impl From<Content> for Reading {
    fn from(content: Content) -> Self {
        Self::Post(Box::new(Post { content, ..Post::default() }))
    }
}

/// The fields of `Message` that may stand beside any content, or alone.
#[derive(prost::Message)]
#[prost(skip_debug)]
struct Accessories {
    #[prost(bytes = "vec", optional, tag = "2")]
    sender_key: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "15")]
    fast_sender_key: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "35")]
    context: Option<Vec<u8>>,
}

/// A JID as the archive spells it, if `text` is one.
pub(crate) fn address(text: &str) -> Option<String> {
    let jid = text.parse::<Jid>().ok().filter(|jid| !jid.user().is_empty())?;
    Some(jid.bare().as_str().to_owned())
}

pub(crate) fn read(plaintext: &[u8]) -> Reading {
    read_or_keep(plaintext, |kind| kind == MessageKind::Unsupported)
}

/// As [`read`], but content is only kept as bytes.
pub(crate) fn unread(plaintext: &[u8]) -> Reading {
    let mut reading = read_or_keep(plaintext, |kind| kind != MessageKind::ViewOnce);
    if let Reading::Post(post) = &mut reading {
        // These may be what could not be filed.
        (post.content.quote, post.content.mentions) = (None, Vec::new());
    }
    reading
}

fn read_or_keep(plaintext: &[u8], keeps_bytes: fn(MessageKind) -> bool) -> Reading {
    let mut keys = Vec::new();
    let is_decodable = !waxwing_store::is_too_intricate(plaintext);
    let mut reading = match is_decodable.then(|| wa::Message::decode(plaintext)) {
        Some(Ok(message)) => interpret(message, &mut keys),
        _ => Content::new(MessageKind::Unsupported, "").into(),
    };
    if let Reading::Post(post) = &mut reading
        && keeps_bytes(post.content.kind)
    {
        let accessories = Accessories::decode(plaintext).unwrap_or_default();
        if accessories.encoded_len() == plaintext.len() {
            return Reading::Nothing;
        }
        if post.content.kind != MessageKind::Unsupported {
            post.content = Content::new(MessageKind::Unsupported, "");
        }
        keys.extend(accessories.fast_sender_key);
        let (bytes, context) = take_context(plaintext);
        if let Some(context) = context {
            post.timer = post.timer.or(context.expiration.filter(|&seconds| seconds > 0));
            add_context(&mut post.content, context);
        }
        post.content.raw = Some(blank_out(&bytes, &keys));
    }
    reading
}

/// `bytes` with zeros in place of each key, which leaves them a valid protobuf.
fn blank_out(bytes: &[u8], keys: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for key in keys {
        if let Some(start) = memchr::memmem::find(&bytes, key) {
            bytes[start..start + key.len()].fill(0);
        }
    }
    bytes
}

/// Unwraps `message`, adding to `keys` those that it passes.
fn interpret(mut message: wa::Message, keys: &mut Vec<Vec<u8>>) -> Reading {
    let (mut secret, mut association, mut view_once) = (None, None, false);
    for _ in 0..DEEPEST_WRAPPING {
        if let Some(info) = message.message_context_info.take() {
            keys.extend(info.message_secret.clone());
            secret = secret.or(info.message_secret);
            association = association.or(info.message_association);
        }
        let sender_key = message.sender_key_distribution_message.take();
        keys.extend(sender_key.and_then(|key| key.axolotl_sender_key_distribution_message));
        let once = [
            &mut message.view_once_message,
            &mut message.view_once_message_v2,
            &mut message.view_once_message_v2_extension,
        ];
        let once = once.into_iter().find_map(Option::take);
        view_once |= once.is_some();
        match once.or_else(|| take_wrapper(&mut message)).and_then(|wrapper| wrapper.message) {
            Some(inner) => message = *inner,
            None => break,
        }
    }
    // Only the owner's devices may send this, and from them it has been unwrapped already.
    if message.device_sent_message.is_some() {
        return Reading::Nothing;
    }
    if let Some(reading) = changes::read(&mut message) {
        return reading;
    }

    let (mut content, context) =
        content::read(message).unwrap_or((Content::new(MessageKind::Unsupported, ""), None));
    let context = context.unwrap_or_default();
    let (timer, timer_set_at) =
        (context.expiration.filter(|&seconds| seconds > 0), context.ephemeral_setting_timestamp);
    let mut hidden = false;
    if view_once || content.kind == MessageKind::ViewOnce {
        content = Content::new(MessageKind::ViewOnce, "");
    } else {
        content.secret = secret;
        add_context(&mut content, *context);
        if let Some(association) = association {
            use wa::AssociationType::*;
            match association.association_type() {
                MediaAlbum => {
                    content.detail.album =
                        association.parent_message_key.and_then(|key| key.id).unwrap_or_default()
                }
                HdVideoDualUpload | HdImageDualUpload | HevcVideoDualUpload | MotionPhoto => {
                    hidden = true
                }
                _ => {}
            }
        }
    }
    Reading::Post(Box::new(Post {
        content,
        timer,
        timer_set_at: timer_set_at.map(|time| time.max(0)),
        hidden,
    }))
}

fn take_wrapper(message: &mut wa::Message) -> Option<Box<wa::FutureProofMessage>> {
    [
        &mut message.ephemeral_message,
        &mut message.document_with_caption_message,
        &mut message.edited_message,
        &mut message.group_mentioned_message,
        &mut message.bot_invoke_message,
        &mut message.lottie_sticker_message,
        &mut message.event_cover_image,
        &mut message.status_mention_message,
        &mut message.poll_creation_option_image_message,
        &mut message.associated_child_message,
        &mut message.group_status_mention_message,
        &mut message.poll_creation_message_v4,
        &mut message.group_status_message,
        &mut message.limit_sharing_message,
        &mut message.question_message,
        &mut message.group_status_message_v2,
        &mut message.bot_forwarded_message,
        &mut message.question_reply_message,
        &mut message.spoiler_message,
    ]
    .into_iter()
    .find_map(Option::take)
}

/// The content of a message that sits inside another, such as a quote or an edit.
fn inner_content(message: Option<Box<wa::Message>>) -> Option<Content> {
    match interpret(*message?, &mut Vec::new()) {
        Reading::Post(post) => Some(post.content),
        _ => None,
    }
}

fn add_context(content: &mut Content, context: wa::ContextInfo) {
    content.forwarded = context.is_forwarded();
    content.mentions =
        context.mentioned_jid.iter().take(MOST_MENTIONS).filter_map(|jid| address(jid)).collect();
    if let (Some(id), Some(sender)) =
        (context.stanza_id, context.participant.as_deref().and_then(address))
    {
        let quoted = inner_content(context.quoted_message).unwrap_or_default();
        let chat = context.remote_jid.as_deref().and_then(address);
        content.quote = Some(NewQuote {
            sender,
            wire_id: id.into(),
            chat,
            kind: quoted.kind,
            text: quoted.text,
        });
    }
}

/// The parts that are not blank, one on each line.
fn lines(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts
        .into_iter()
        .flatten()
        .filter(|part| !part.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}
