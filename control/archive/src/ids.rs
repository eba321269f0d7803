//! The ids of chats and messages: those of rows, the public one, and the one on the wire.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use data_encoding::HEXUPPER;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

macro_rules! stored_as_integer {
    ($($name:ty),*) => {$(
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, slot: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
                slot.assign_int(self.0)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )*};
}
pub(crate) use stored_as_integer;

stored_as_integer!(ChatRow, MessageRow, MessageCode);

/// `chat.id`: a person or a chat. It counts hidden chats too, so it never leaves the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChatRow(pub i64);

impl ChatRow {
    /// The sender of a notice. There is no such row.
    pub const NOBODY: Self = Self(0);
    /// The owner, and their chat with themselves.
    pub const ME: Self = Self(1);
}

/// `message.id`. It sorts by time and then by arrival in any chat, so it never leaves the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageRow(pub i64);

impl MessageRow {
    pub(crate) const ARRIVAL_BITS: u32 = 20;
    /// The last second of the year 9999.
    const LAST_TIME: i64 = 253_402_300_799;

    /// The lowest id in the second `time`.
    pub fn first_at(time: i64) -> Self {
        Self(time.clamp(0, Self::LAST_TIME) << Self::ARRIVAL_BITS)
    }

    /// The highest id in the second `time`.
    pub fn last_at(time: i64) -> Self {
        Self(Self::first_at(time).0 + (1 << Self::ARRIVAL_BITS) - 1)
    }

    pub fn time(self) -> i64 {
        self.0 >> Self::ARRIVAL_BITS
    }
}

/// `message.code`: the public id, fifteen digits, which cost a language model fewer tokens than letters.
///
/// The first eight are a hash of the wire id, so that one index also finds a message by that. The
/// other seven add the chat and the sender as they were spelled when it was filed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageCode(pub i64);

impl MessageCode {
    pub const LENGTH: usize = 15;
    const FIRST_HEAD: i64 = 10_000_000;
    const HEADS: i64 = 90_000_000;
    const TAILS: i64 = 10_000_000;

    /// The codes that start with `prefix`, for shortened ids. `None` if no code can.
    pub fn starting_with(prefix: &str) -> Option<RangeInclusive<Self>> {
        let scale = 10_i64.pow(Self::LENGTH.checked_sub(prefix.len())? as u32);
        let start: i64 =
            prefix.parse().ok().filter(|_| prefix.bytes().all(|digit| digit.is_ascii_digit()))?;
        Some(Self(start * scale)..=Self((start + 1) * scale - 1))
    }

    /// The codes that a message with this wire id can have.
    pub(crate) fn of_wire_id(id: &WireId) -> RangeInclusive<Self> {
        let start = (Self::FIRST_HEAD + hash_bits(&[id.as_str()], 63) % Self::HEADS) * Self::TAILS;
        Self(start)..=Self(start + Self::TAILS - 1)
    }

    /// Completes the first of the codes that [`Self::of_wire_id`] gives.
    pub(crate) fn with_tail_of(self, id: &WireId, chat: &str, sender: &str) -> Self {
        Self(self.0 + hash_bits(&[id.as_str(), chat, sender], 63) % Self::TAILS)
    }

    /// The code to try when this one is taken.
    pub(crate) fn next(self) -> Self {
        Self(self.0 - self.0 % Self::TAILS + (self.0 + 1) % Self::TAILS)
    }
}

pub(crate) fn hash_bits(parts: &[&str], bits: u32) -> i64 {
    let hash =
        parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]));
    let head = hash.finalize().iter().take(8).fold(0, |head, &byte| head << 8 | u64::from(byte));
    (head >> (64 - bits)) as i64
}

impl fmt::Display for MessageCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for MessageCode {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let codes = Self::starting_with(text).filter(|_| text.len() == Self::LENGTH);
        codes.map(|codes| *codes.start()).ok_or(())
    }
}

/// The id that a sender gave a message. Most are hexadecimal, and those are stored as bytes, so
/// bind and read `wire_id` columns only through this type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WireId(pub String);

impl WireId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for WireId {
    fn from(id: T) -> Self {
        Self(id.into())
    }
}

impl ToSql for WireId {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match HEXUPPER.decode(self.0.as_bytes()) {
            Ok(bytes) => bytes.to_sql(slot),
            Err(_) => self.0.to_sql(slot),
        }
    }
}

impl FromSql for WireId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value {
            ValueRef::Blob(bytes) => Ok(Self(HEXUPPER.encode(bytes))),
            _ => String::column_result(value).map(Self),
        }
    }
}
