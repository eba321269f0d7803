//! One account's SQLite file: its schema, and every write that messages cause.
//!
//! [`Archive`] hands out one writer and any number of readers. Other crates run their own SQL on
//! those, but change messages only through the routines of [`Tx`], which keep the search index,
//! the summaries and the media directory in step. The tables are described in `schema/`.

mod addon;
mod archive;
mod content;
mod decode;
mod encryption;
mod erase;
mod error;
mod expiry;
mod extracted;
mod filing;
mod ids;
mod index;
mod index_key;
mod lookup;
mod loose;
mod media;
mod merge;
mod number_change;
mod people;
mod poll;
mod receive;
mod schema;
mod sends;
mod settle;
pub mod sqlite;
mod tx;
mod upkeep;
mod vacancy;

pub use addon::{Action, AddOn};
pub use archive::{Archive, Clock};
pub use content::{Content, Detail, Flags, NewMedia, NewQuote, has_file};
pub use encryption::Key;
pub use error::{Error, Result};
pub use expiry::next_erasure;
pub use extracted::awaiting_text;
pub use filing::{Filed, NewMessage, Origin};
pub use ids::{ChatRow, MessageCode, MessageRow, WireId};
pub use index_key::IndexKey;
pub use lookup::{
    HistoryEnd, Setting, chat_by_address, message_by_code, message_by_key, message_by_wire_id,
};

pub use media::{MediaSource, MediaState, media_source, new_media, postponed_media};
pub use people::{NameKind, made_up_address};
pub use schema::forget_link;
pub use sends::{forget_prompt, salted};
pub use tx::Tx;
