//! What a message says, whichever way it reached us, and the rows that hold it.

use std::ops::BitOr;

use prost::Message as _;
use waxwing_api::{CalendarEvent, Call, ContactCard, Location, MessageKind, Poll};

use crate::ids::stored_as_integer;
use crate::{ChatRow, MessageRow, Result, Tx, WireId, message_by_key};

/// How much of a quoted message is copied when the original is not at hand.
const QUOTE_LENGTH: usize = 300;

/// `message.flags`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub i64);

stored_as_integer!(Flags);

impl Flags {
    /// The owner deleted or cleared it on their phone, or its timer ran out.
    pub const HIDDEN: Self = Self(1);
    pub const STARRED: Self = Self(2);
    /// It was unread when it came, and still is if it lies after `chat.read_to`.
    pub const CAME_UNREAD: Self = Self(4);
    pub const EDITED: Self = Self(8);
    pub const FORWARDED: Self = Self(16);
    /// An import invented its wire id, which must never be sent to WhatsApp.
    pub const MADE_UP_ID: Self = Self(32);
    /// Its import could not tell the owner's messages from the others'.
    pub const SIDE_UNKNOWN: Self = Self(64);
    /// Nothing but its timer hides it, so it may yet be shown again.
    pub const TIMED_OUT: Self = Self(128);

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    pub(crate) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::default() }
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Default)]
pub struct Content {
    pub kind: MessageKind,
    /// The text or caption, a poll's question, or the words of a notice.
    pub text: String,
    pub forwarded: bool,
    pub detail: Detail,
    pub media: Option<NewMedia>,
    pub quote: Option<NewQuote>,
    /// The addresses of those whom `text` names as `@` and the part before the address's own `@`.
    pub mentions: Vec<String>,
    /// The key to encrypted votes, edits and reactions.
    pub secret: Option<Vec<u8>>,
    /// For what we cannot read: the decrypted bytes, less keys.
    pub raw: Option<Vec<u8>>,
}

impl Content {
    pub fn new(kind: MessageKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), ..Self::default() }
    }

    /// The value of `message.extra`.
    pub(crate) fn extra(&self) -> Option<String> {
        let file_name = self.media.iter().filter_map(|media| media.file_name.as_deref());
        let words: Vec<&str> =
            file_name.chain(self.detail.words()).filter(|words| !words.is_empty()).collect();
        (!words.is_empty()).then(|| words.join("\n"))
    }
}

/// `detail.detail`: the parts of the API's `Message` that only some kinds have.
#[derive(Clone, PartialEq, prost::Message)]
#[prost(skip_debug)]
pub struct Detail {
    #[prost(message, optional, boxed, tag = "1")]
    pub location: Option<Box<Location>>,
    #[prost(message, repeated, tag = "2")]
    pub contact_cards: Vec<ContactCard>,
    /// Without voters, who are in the `vote` table.
    #[prost(message, optional, boxed, tag = "3")]
    pub poll: Option<Box<Poll>>,
    #[prost(message, optional, boxed, tag = "4")]
    pub event: Option<Box<CalendarEvent>>,
    #[prost(message, optional, tag = "5")]
    pub call: Option<Call>,
    /// The wire id of the album that it is part of.
    #[prost(string, tag = "6")]
    pub album: String,
    /// A bit for each step of the call that has been seen.
    #[prost(uint32, tag = "7")]
    pub call_steps: u32,
}

impl Detail {
    fn words(&self) -> impl Iterator<Item = &str> {
        let place = self.location.iter().flat_map(|place| [&place.name, &place.address]);
        let cards = self.contact_cards.iter().map(|card| &card.name);
        // As in `item1.TEL;waid=12025550102:+1 202 555 0102`.
        let fields = self
            .contact_cards
            .iter()
            .flat_map(|card| card.vcard.lines())
            .filter_map(|line| line.split_once(':'));
        let numbers = fields.filter(|(name, _)| name.split(['.', ';']).any(|part| part == "TEL"));
        let options = self.poll.iter().flat_map(|poll| &poll.options).map(|option| &option.name);
        let event = self.event.iter().flat_map(|event| [&event.description, &event.place]);
        place
            .chain(cards)
            .chain(options)
            .chain(event)
            .map(String::as_str)
            .chain(numbers.map(|(_, number)| number))
    }
}

impl rusqlite::types::FromSql for Detail {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        Self::decode(value.as_blob()?)
            .map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))
    }
}

/// What is known of a message's file. [`Tx::attach_file`] adds the file itself.
#[derive(Clone, Default)]
pub struct NewMedia {
    pub mime: Option<String>,
    pub file_name: Option<String>,
    pub size: Option<i64>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub seconds: Option<u32>,
    pub sha256: Option<Vec<u8>>,
    pub enc_sha256: Option<Vec<u8>>,
    pub media_key: Option<Vec<u8>>,
    pub direct_path: Option<String>,
}

/// The message that a reply claims to answer.
#[derive(Clone)]
pub struct NewQuote {
    /// The address of its author.
    pub sender: String,
    pub wire_id: WireId,
    /// The address of its chat, where the reply names one.
    pub chat: Option<String>,
    pub kind: MessageKind,
    pub text: String,
}

pub(crate) fn kind_of(stored: i32) -> MessageKind {
    MessageKind::try_from(stored).unwrap_or(MessageKind::Unsupported)
}

/// Whether messages of this kind carry a file.
pub fn has_file(kind: MessageKind) -> bool {
    use MessageKind::*;
    matches!(kind, Image | Video | Audio | Voice | Document | Sticker)
}

pub(crate) fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

impl Tx<'_> {
    /// Writes the side tables of `row`, except the secret.
    pub(crate) fn write_content(
        &mut self,
        chat: ChatRow,
        row: MessageRow,
        content: &Content,
    ) -> Result<()> {
        self.write_detail(row, &content.detail)?;
        self.write_mentions(row, &content.mentions)?;
        if let Some(media) = &content.media {
            self.write_media(row, media)?;
        }
        if let Some(quote) = &content.quote {
            self.write_quote(chat, row, quote)?;
        }
        if let Some(raw) = &content.raw {
            self.run("REPLACE INTO raw VALUES (?1, ?2)", (row, raw))?;
        }
        Ok(())
    }

    pub(crate) fn write_detail(&self, row: MessageRow, detail: &Detail) -> Result<()> {
        if detail.encoded_len() > 0 {
            self.run("REPLACE INTO detail VALUES (?1, ?2)", (row, detail.encode_to_vec()))?;
        }
        Ok(())
    }

    pub(crate) fn detail(&self, row: MessageRow) -> Result<Detail> {
        Ok(self.value("SELECT detail FROM detail WHERE message = ?1", [row])?.unwrap_or_default())
    }

    pub(crate) fn write_mentions(&mut self, row: MessageRow, addresses: &[String]) -> Result<()> {
        for address in addresses {
            if let Some((digits, _)) = address.split_once('@') {
                let person = self.chat(address)?;
                self.run(
                    "INSERT OR IGNORE INTO mention VALUES (?1, ?2, ?3)",
                    (row, digits, person),
                )?;
            }
        }
        Ok(())
    }

    fn write_quote(&mut self, chat: ChatRow, row: MessageRow, quote: &NewQuote) -> Result<()> {
        let sender = self.chat(&quote.sender)?;
        let home = quote.chat.as_deref().map_or(Ok(chat), |address| self.chat(address))?;
        let original = message_by_key(self.db, home, sender, &quote.wire_id)?;
        let original_kind = original.map(|original| self.kind(original)).transpose()?;
        let facts = self.facts(home)?;
        let keeps_copy = match original_kind {
            Some(MessageKind::Revoked | MessageKind::ViewOnce) => false,
            Some(MessageKind::Undecrypted) => true,
            Some(_) => home != chat && !facts.ignored,
            // It may have gone with an erasure of its chat.
            None if facts.ignored || facts.erased_to > 0 => false,
            None => !self.is_revoked((home == chat).then_some(chat), sender, &quote.wire_id)?,
        };
        let copy: String = quote.text.chars().take(QUOTE_LENGTH).collect();
        self.run(
            "REPLACE INTO quote VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            (
                row,
                sender,
                &quote.wire_id,
                home != chat,
                quote.kind as i32,
                non_empty(&copy).filter(|_| keeps_copy),
                (home != chat).then_some(home),
            ),
        )?;
        Ok(())
    }

    pub(crate) fn kind(&self, row: MessageRow) -> Result<MessageKind> {
        Ok(kind_of(
            self.value("SELECT kind FROM message WHERE id = ?1", [row])?.unwrap_or_default(),
        ))
    }

    pub(crate) fn set_flag(&mut self, row: MessageRow, flag: Flags, on: bool) -> Result<()> {
        if flag.has(Flags::HIDDEN | Flags::CAME_UNREAD) {
            self.unsettle(row)?;
        }
        self.run(
            "UPDATE message SET flags = flags & ~?2 | ?3 WHERE id = ?1",
            (row, flag, flag.when(on)),
        )
        .map(drop)
    }
}
