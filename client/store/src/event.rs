//! Everything that the client learns, in the order in which it learns it.
//!
//! People and chats are JIDs without a device, spelled as the server spelled them: one person may
//! appear under a phone number here and a LID there. A [`Event::Mapping`] comes before the event
//! whose stanza revealed it. `Debug` shows only an event's kind.

use std::fmt;

use bytes::Bytes;
use waxwing_whatsapp::SyncActionValue;
use waxwing_wire::Jid;

use crate::{
    BotReply, Envelope, Group, GroupUpdate, History, Outgoing, Receipt, SendResult, Undecryptable,
    UnixTime,
};

pub enum Event {
    /// Pairing succeeded. These are the owner's two addresses.
    Linked {
        phone: Jid,
        lid: Jid,
        time: UnixTime,
    },
    /// The link ended, and its keys are erased in the same batch.
    Unlinked {
        time: UnixTime,
    },
    /// Whatever the server held for this device at `time` has been stored. It comes when the
    /// offline queue is drained and every few minutes after that.
    Synced {
        time: UnixTime,
    },
    Gap(Gap),

    /// A decrypted message: an encoded `Message`, unpadded and not validated, with its unknown
    /// fields intact. Sender keys and the `deviceSentMessage` wrapper are already removed, and
    /// the protocol messages that carry keys or history never appear. It replaces an earlier
    /// [`Event::Undecryptable`] of the same chat, sender and id.
    Message {
        envelope: Envelope,
        plaintext: Bytes,
    },
    /// A message whose content is missing. It must not replace content that is already stored.
    Undecryptable {
        envelope: Envelope,
        reason: Undecryptable,
    },
    /// Only the store has the secret that opens it.
    BotReply(BotReply),
    /// The owner's phone supplied a message that did not decrypt: an encoded `WebMessageInfo`,
    /// as in history.
    Resent {
        info: Bytes,
    },
    Receipt(Receipt),

    /// A message is about to leave. Until its [`Event::SendResult`] the outcome is unknown.
    Outgoing(Outgoing),
    SendResult {
        chat: Jid,
        id: String,
        result: SendResult,
    },

    /// Two addresses of one person. A number that had another LID has passed to someone else.
    Mapping {
        phone: Jid,
        lid: Jid,
    },
    /// The phone says that one person has had both of these LIDs.
    LidReplaced {
        old: Jid,
        new: Jid,
    },
    /// A person's identity key changed, as it does with a new phone.
    IdentityChanged {
        user: Jid,
        time: UnixTime,
    },
    /// The whole blocklist.
    Blocklist(Vec<Jid>),

    /// A group as it is now. It comes before the first message of a group where possible, but
    /// may follow it.
    Group(Group),
    GroupUpdate(GroupUpdate),
    /// The name of a channel (`@newsletter`).
    Channel {
        chat: Jid,
        name: String,
    },
    Call(Call),

    History(History),
    AppState(Mutation),
}

impl Event {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Linked { .. } => "Linked",
            Self::Unlinked { .. } => "Unlinked",
            Self::Synced { .. } => "Synced",
            Self::Gap(_) => "Gap",
            Self::Message { .. } => "Message",
            Self::Undecryptable { .. } => "Undecryptable",
            Self::Resent { .. } => "Resent",
            Self::Receipt(_) => "Receipt",
            Self::Outgoing(_) => "Outgoing",
            Self::SendResult { .. } => "SendResult",
            Self::Mapping { .. } => "Mapping",
            Self::LidReplaced { .. } => "LidReplaced",
            Self::IdentityChanged { .. } => "IdentityChanged",
            Self::Blocklist(_) => "Blocklist",
            Self::Group(_) => "Group",
            Self::GroupUpdate(_) => "GroupUpdate",
            Self::Channel { .. } => "Channel",
            Self::Call(_) => "Call",
            Self::History(_) => "History",
            Self::AppState(_) => "AppState",
            Self::BotReply(_) => "BotReply",
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())
    }
}

/// A period from which messages may be missing, in every chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Zero when the start is not known.
    pub from: UnixTime,
    pub until: UnixTime,
    pub cause: GapCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapCause {
    /// The device was offline for longer than the server keeps a queue.
    Offline,
    /// The account was not linked. The history that follows may cover the period.
    Relinked,
    /// A part of the history could not be fetched or read.
    HistoryLost,
}

/// One step of a call. The steps of a call share its `id`.
#[derive(Clone)]
pub struct Call {
    pub id: String,
    /// The group, or else the other person.
    pub chat: Jid,
    pub caller: Jid,
    pub from_me: bool,
    pub time: UnixTime,
    pub step: CallStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallStep {
    Offered {
        video: bool,
    },
    Accepted,
    Rejected,
    /// With no [`CallStep::Accepted`] before it, the call was missed.
    Ended {
        seconds: Option<u32>,
    },
}

/// A verified change to the settings that the owner's devices share.
#[derive(Clone)]
pub struct Mutation {
    /// The action and its arguments, such as `["mute", chat]`.
    pub index: Vec<String>,
    pub value: Box<SyncActionValue>,
    /// The entry was deleted; `value` is what it held.
    pub removed: bool,
    /// It is part of the whole state, so it may be old, and may have been seen before.
    pub from_snapshot: bool,
}
