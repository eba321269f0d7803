//! Votes, reactions and edits that are encrypted a second time, under their target's secret.

use rand::CryptoRng;
use sha2::{Digest, Sha256};
use waxwing_signal::Secret;
use waxwing_signal::primitives::hkdf;

use crate::{Envelope, gcm};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    PollVote,
    EventResponse,
    Reaction,
    Comment,
    MessageEdit,
    EventEdit,
    PollEdit,
    /// Some senders use the key of [`Self::PollEdit`] for this, so try that next.
    PollAddOption,
    /// A bot's answer. Its `target_id` is its own id, or that of the answer which it continues.
    BotReply,
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::PollVote => "Poll Vote",
            Self::EventResponse => "Event Response",
            Self::Reaction => "Enc Reaction",
            Self::Comment => "Enc Comment",
            Self::MessageEdit => "Message Edit",
            Self::EventEdit => "Event Edit",
            Self::PollEdit => "Poll Edit",
            Self::PollAddOption => "Poll Add Option",
            Self::BotReply => "",
        }
    }
}

/// What an add-on's key is bound to.
///
/// The JIDs have no device and must be spelt as the sender spelt them, so to open an add-on try
/// both the number and the LID of each person.
#[derive(Clone, Copy)]
pub struct AddOn<'a> {
    pub kind: Kind,
    /// The target's `messageSecret`.
    pub secret: &'a [u8],
    pub target_id: &'a str,
    pub target_author: &'a str,
    pub author: &'a str,
}

impl AddOn<'_> {
    pub fn seal(&self, plaintext: &[u8], rng: &mut (impl CryptoRng + ?Sized)) -> Envelope {
        gcm::seal(&self.key(), self.associated_data().as_bytes(), plaintext, rng)
    }

    pub fn open(&self, payload: &[u8], iv: &[u8]) -> Option<Vec<u8>> {
        gcm::open(&self.key(), self.associated_data().as_bytes(), payload, iv)
    }

    fn key(&self) -> Secret {
        let purpose = [self.target_id, self.target_author, self.author, self.kind.label()];
        match self.kind {
            Kind::BotReply => {
                derive(hkdf::<32>(self.secret, &[], b"Bot Message").expose(), purpose)
            }
            _ => derive(self.secret, purpose),
        }
    }

    fn associated_data(&self) -> String {
        match self.kind {
            Kind::PollVote | Kind::EventResponse | Kind::BotReply => {
                format!("{}\0{}", self.target_id, self.author)
            }
            _ => String::new(),
        }
    }
}

/// How a vote names an option.
pub fn option_hash(name: &str) -> [u8; 32] {
    Sha256::digest(name).into()
}

pub(crate) fn derive(message_secret: &[u8], purpose: [&str; 4]) -> Secret {
    hkdf(message_secret, &[], purpose.concat().as_bytes())
}
