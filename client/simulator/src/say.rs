//! A message for a simulated device to send, and the record of one that was sent.

use serde::{Deserialize, Serialize};
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node, Value};

use crate::content;

/// Any `Message`, from any simulated device, with any attributes.
///
/// A person is `me` or a phone number, and comes into being when first named. `:2` after either
/// picks a companion made by [`crate::Simulator::add_device`].
#[derive(Clone)]
pub struct Say {
    pub message: wa::Message,
    pub(crate) from: String,
    /// `None` for a peer message.
    pub(crate) to: Option<String>,
    pub(crate) id: Option<String>,
    pub(crate) time: Option<i64>,
    pub(crate) reply_to: Option<Sent>,
    pub(crate) extra_bytes: Vec<u8>,
    pub(crate) attributes: Vec<(String, Option<Value>)>,
    pub(crate) children: Vec<Node>,
    pub(crate) fault: Option<Fault>,
}

/// What goes wrong with the first delivery. A resend or the phone's copy is sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// The ciphertext is damaged.
    Corrupt,
    /// It is encrypted now and delivered by [`crate::Simulator::release`], if ever.
    Hold,
    /// The same stanza comes twice.
    Twice,
    /// The stanza has `<unavailable>` in place of content. [`Say::child`] can supply one with a type.
    Unavailable,
}

impl Say {
    /// To the account's owner, now, under a new id and with a message secret if it has none.
    pub fn new(from: &str, message: wa::Message) -> Self {
        Self {
            message,
            from: from.to_owned(),
            to: Some("me".to_owned()),
            id: None,
            time: None,
            reply_to: None,
            extra_bytes: Vec::new(),
            attributes: Vec::new(),
            children: Vec::new(),
            fault: None,
        }
    }

    /// The phone tells its other devices which LIDs a migration has given to these numbers.
    pub fn lid_migration(pn_to_lid_mappings: Vec<wa::LidMigrationMapping>) -> Self {
        let payload = wa::LidMigrationMappingSyncPayload {
            pn_to_lid_mappings,
            chat_db_migration_timestamp: None,
        };
        let migration = wa::ProtocolMessage {
            r#type: Some(wa::ProtocolType::LidMigrationMappingSync.into()),
            lid_migration_mapping_sync_message: Some(wa::LidMigrationMappingSyncMessage {
                encoded_mapping_payload: Some(prost::Message::encode_to_vec(&payload)),
            }),
            ..Default::default()
        };
        let message =
            wa::Message { protocol_message: Some(migration.into()), ..Default::default() };
        Self::new("me", message).peer()
    }

    pub fn text(from: &str, text: &str) -> Self {
        Self::new(from, content::text(text))
    }

    /// A person, a group's subject or address, `status@broadcast`, or a list such as `1@broadcast`.
    pub fn to(self, chat: &str) -> Self {
        Self { to: Some(chat.to_owned()), ..self }
    }

    /// Sends it with `category="peer"` to the sender's own clients.
    pub fn peer(self) -> Self {
        Self { to: None, ..self }
    }

    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.to_owned()), ..self }
    }

    /// Unix seconds.
    pub fn at(self, time: i64) -> Self {
        Self { time: Some(time), ..self }
    }

    pub fn reply_to(self, quoted: &Sent) -> Self {
        Self { reply_to: Some(quoted.clone()), ..self }
    }

    /// Gives a text or file mentions, a timer or a forwarding mark.
    pub fn context(mut self, context: wa::ContextInfo) -> Self {
        content::set_context(&mut self.message, context);
        self
    }

    /// Appends to the encoded message: a field that the schema lacks, or rubbish.
    pub fn extra_bytes(self, bytes: &[u8]) -> Self {
        Self { extra_bytes: bytes.to_vec(), ..self }
    }

    pub fn attr(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.attributes.push((name.to_owned(), Some(value.into())));
        self
    }

    /// Leaves out an attribute that the stanza would have had.
    pub fn without(mut self, name: &str) -> Self {
        self.attributes.push((name.to_owned(), None));
        self
    }

    pub fn child(mut self, child: Node) -> Self {
        self.children.push(child);
        self
    }

    pub fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }
}

/// Enough to refer to a message. It can also be filled in for one from history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    pub id: String,
    /// Under their number.
    pub author: Jid,
    /// The group or list, or the recipient under their number.
    pub chat: Jid,
    /// Unix seconds.
    pub time: i64,
    pub secret: Option<Vec<u8>>,
}
