//! The WhatsApp client: it links, stays connected, receives and sends.
//!
//! A [`Client`] is a handle to one thread. That thread keeps one connection at a time, and all the
//! work of a connection goes through a journal: changes to keys, events for the archive and
//! outgoing stanzas are staged together, and the stanzas leave only once the rest is on disk. When
//! a connection ends, for whatever reason, its memory is dropped and the next one reads the store.

mod account;
mod app_state;
mod client;
mod connection;
mod error;
mod fields;
mod groups;
mod history;
mod journal;
mod keys;
mod link;
mod live;
mod media;
mod people;
mod receive;
mod recorder;
mod request;
mod send;
mod settings;
mod shared;
mod snapshot;
mod stanza;
mod state;
mod table;
mod waiting;

pub use client::Client;
pub use error::Error;
pub use history::progress::{HistoryProgress, HistoryStage};
pub use link::steps::*;
pub use recorder::{Recorder, Trace};
pub use request::*;
pub use send::new_message_id;
pub use settings::{AddressBy, Options, Settings};
pub use snapshot::Watcher;
pub use state::*;
