//! Moves history into and out of the archive: import, export, backup and restore.
//!
//! Everything here blocks and works in bounded memory. An import reads its whole source before it
//! touches the archive, then files it in short transactions so that live messages need not wait.

mod adopt;
mod backup;
mod error;
mod evidence;
mod exclude;
mod export;
mod filing;
mod import;
mod intake;
mod known;
mod ledger;
mod read;
mod record;
mod scratch;
#[cfg(test)]
mod tests;

pub use adopt::adopt_imported_chats;
pub use backup::{backup, restore};
pub use error::{Error, Result};
pub use exclude::{erase, list_ignored, set_ignored};
pub use export::{Viewer, export};
pub use import::{import, sync};
pub use ledger::{list_imports, list_sources, recover, remove_source, undo};

/// Told how far an import has got. It returns whether anyone is still waiting for the outcome.
pub type Progress<'a> = &'a mut dyn FnMut(waxwing_api::ImportProgress) -> bool;
