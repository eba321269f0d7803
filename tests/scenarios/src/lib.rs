//! The world that the scenarios play in: a home, the real executable and a simulator.
//!
//! Everything here panics on failure, and waits for conditions, never for delays.

mod api;
mod command;
mod deadline;
pub mod history;
mod session;
mod wait;
mod world;

pub use api::Api;
pub use command::{Output, executable, terminal};
pub use session::Session;
pub use wait::until;
pub use world::World;
