//! What the server says about a message, as opposed to what its sender wrote in it.

use bytes::Bytes;
use waxwing_wire::Jid;

use crate::UnixTime;

/// The facts of a message that its content cannot forge. Authorship comes only from here.
#[derive(Clone)]
pub struct Envelope {
    /// Chosen by the sender, so unique only together with `chat` and `sender`.
    pub id: String,
    /// A person, a group, a channel, a broadcast list or `status@broadcast`. For a direct message
    /// that the owner typed elsewhere, the recipient.
    pub chat: Jid,
    /// The author. A channel is its own author.
    pub sender: Jid,
    pub from_me: bool,
    /// It was written on the owner's phone itself, not on a linked device.
    pub from_phone: bool,
    pub time: UnixTime,
    /// The name that the sender chose for themselves.
    pub push_name: Option<String>,
    /// The name in a business's certificate.
    pub business_name: Option<String>,
    /// The stanza's `edit` attribute: 1 edit, 2 pin, 7 own revoke, 8 revoke by a group admin. In
    /// a channel, 3 (edit) and 8 (revoke) apply to the post with this same `id`.
    pub edit: Option<u8>,
}

/// Why a message has no content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecryptable {
    /// The sender, and then the phone, are being asked for it.
    Failed,
    /// It can be viewed once, on the phone only.
    ViewOnce,
    /// The server does not give it to linked devices, as with the replies of bots.
    Withheld,
}

/// Somebody's device has received, read or played some messages.
#[derive(Clone)]
pub struct Receipt {
    pub chat: Jid,
    /// Whose device it was.
    pub by: Jid,
    /// `by` is the owner, and `ids` are other people's messages, read on another device.
    /// Otherwise `ids` are the owner's messages.
    pub from_me: bool,
    pub ids: Vec<String>,
    pub kind: ReceiptKind,
    pub time: UnixTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReceiptKind {
    Delivered,
    Read,
    Played,
}

/// A message that this device sends. The server never echoes it.
#[derive(Clone)]
pub struct Outgoing {
    /// `from_me` is set, and `time` is the client's estimate of the server's clock.
    pub envelope: Envelope,
    /// An encoded `Message`, to be handed back by [`crate::Store::sent_plaintext`].
    pub plaintext: Bytes,
}

/// The server's answer to an [`Outgoing`] message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendResult {
    /// The server has it. `time` is the message's true timestamp.
    Acknowledged { time: UnixTime },
    /// Nobody will receive it.
    Refused(AckError),
}

/// The reason in a refusing acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AckError {
    #[error("WhatsApp could not use the recipient's address (error 400)")]
    BadRequest,
    #[error("this account may not write to that chat (error {0})")]
    Forbidden(u16),
    #[error("the group's addressing changed while the message was on its way (error 421)")]
    StaleGroup,
    #[error("WhatsApp is limiting how fast this account sends (error 429)")]
    RateLimited,
    #[error("WhatsApp has restricted this account from starting new chats (error 463)")]
    Restricted,
    #[error("this account has reached WhatsApp's cap on messages to new chats (error 475)")]
    NewChatCap,
    #[error("WhatsApp found the message malformed, which is a bug in waxwing (error 479)")]
    Malformed,
    #[error("WhatsApp refused the message (error {0})")]
    Other(u16),
}

impl AckError {
    pub fn from_code(code: u16) -> Self {
        match code {
            400 => Self::BadRequest,
            401 | 403 => Self::Forbidden(code),
            421 => Self::StaleGroup,
            429 => Self::RateLimited,
            463 => Self::Restricted,
            475 => Self::NewChatCap,
            479 => Self::Malformed,
            _ => Self::Other(code),
        }
    }

    /// Whether more first contacts would put the account at risk.
    pub fn restricts_new_chats(self) -> bool {
        matches!(self, Self::Restricted | Self::NewChatCap)
    }
}

/// A bot's reply, which is encrypted under the secret of the message that it answers.
pub struct BotReply {
    pub envelope: Envelope,
    /// The id of that message, which is in the envelope's chat.
    pub question: String,
    pub asker: Jid,
    /// The id of the reply that this is a longer form of.
    pub continues: Option<String>,
    /// When that form was written, which tells several in one second apart.
    pub written_ms: Option<i64>,
    /// An encoded `MessageSecretMessage`.
    pub sealed: Bytes,
}
