//! Everything that the commands print.
//!
//! Text reaches the terminal only as a [`Span`], which cannot hold a control character or a line
//! break, so no command has to remember which of its strings other people wrote.

mod page;
pub mod paste;
pub mod progress;
pub mod prompt;
pub mod qr;
mod span;
mod table;
pub mod words;

pub use page::{Page, note, print_json};
pub use span::{Span, bad, bold, dim, good, name, plain, warn};
pub use table::Table;
