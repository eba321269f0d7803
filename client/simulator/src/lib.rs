//! A WhatsApp server on loopback, with the phones of its accounts and their contacts.
//!
//! It is strict. It checks every signature and MAC, delivers again what was not answered properly,
//! never echoes a device's own messages, and records a *violation* for anything that a correct
//! client would not do. It shares the codec and cryptography with waxwing's client but none of its
//! logic, and other clients can link to it, which is what makes it evidence.
//!
//! [`Simulator`] is the whole interface; [`control`] offers it to other processes.

mod agenda;
mod content;
pub mod control;
mod demo;
mod error;
mod levers;
mod memory;
mod net;
mod observed;
mod people;
mod phone;
mod play;
mod say;
mod script;
mod server;
mod settings;
mod simulator;
mod webauthn;
mod world;

pub use error::Error;
pub use memory::Memory;
pub use observed::{Login, Received, Seen};
pub use people::Addressing;
pub use phone::{BotReply, Change};
pub use say::{Fault, Say, Sent};
pub use server::{Damage, File, GroupChange, HostedFile};
pub use settings::Settings;
pub use simulator::{GroupInfo, Info, OWNER, Simulator};
pub use waxwing_cipher::app_state::Mutation;
pub use webauthn::ExportedPasskey;
