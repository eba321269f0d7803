//! The arguments and results of [`crate::Client`]'s requests.

use waxwing_store::{AckError, UnixTime};
use waxwing_whatsapp::MessageKey;
use waxwing_wire::Jid;

use crate::{Error, receive::source::has_participants};

/// How a send ended. Nothing is ever sent again by itself.
#[derive(Clone, Debug, PartialEq)]
pub enum SendOutcome {
    /// No byte of it left this machine.
    NeverLeft(Error),
    Acknowledged {
        time: UnixTime,
    },
    Refused(AckError),
    /// It was written to the socket and no answer came. A later receipt can settle it.
    Uncertain,
}

/// A number that is on WhatsApp, as the server spells it.
#[derive(Clone, Debug, PartialEq)]
pub struct Registered {
    /// It can differ from the number that was asked for.
    pub phone: Jid,
    pub lid: Option<Jid>,
}

/// A stored message, as the phone knows it.
#[derive(Clone)]
pub struct MessageRef {
    pub chat: Jid,
    pub id: String,
    pub from_me: bool,
    /// The author, in a group.
    pub sender: Option<Jid>,
    pub time: UnixTime,
}

impl MessageRef {
    /// The key by which the owner's devices name it, in `chat` as spelled here.
    pub(crate) fn key(&self, chat: &Jid) -> MessageKey {
        let author = self.sender.as_ref().filter(|_| !self.from_me && has_participants(chat));
        MessageKey {
            remote_jid: Some(chat.to_string()),
            from_me: Some(self.from_me),
            id: Some(self.id.clone()),
            participant: author.map(Jid::to_string),
        }
    }
}

/// The phone's answer to a backfill request. Its messages are stored by the time it is returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backfilled {
    pub messages: u64,
    /// The phone has nothing older, or will not share it.
    pub reached_start: bool,
    /// It has older messages and will not share them.
    pub withheld: bool,
}

/// A setting of one chat that the owner's devices share.
#[derive(Clone)]
pub enum ChatChange {
    /// `last` is the chat's newest message.
    Archive {
        archived: bool,
        last: Option<MessageRef>,
    },
    Pin(bool),
    /// With no `until`, for ever.
    Mute {
        until: Option<UnixTime>,
    },
    Unmute,
    /// Clears or sets the unread mark on the owner's devices. Nobody else sees it.
    MarkRead {
        read: bool,
        last: Option<MessageRef>,
    },
    Star {
        message: MessageRef,
        starred: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberAction {
    Add,
    Remove,
    Promote,
    Demote,
}

/// A member to whom a change could not be applied; 403 means that they accept only invitations.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberRefusal {
    pub user: Jid,
    pub code: u16,
}

/// One step of [`crate::Client::probe`]: what was seen, or why it failed.
#[derive(Clone, Debug, PartialEq)]
pub struct ProbeStep {
    /// `dns`, `tls`, `handshake`, `login` or `round trip`.
    pub name: &'static str,
    pub result: Result<String, String>,
}

/// How a chat and the owner are spelled on the wire: both by LID, or both by phone number.
#[derive(Clone, Debug, PartialEq)]
pub struct Addressing {
    pub chat: Jid,
    pub own: Jid,
    /// It is a community's announcement group, which takes only encrypted reactions.
    pub encrypts_reactions: bool,
}
