//! WhatsApp's cryptography outside Signal and Noise, for both ends of each exchange.
//!
//! Nothing here does I/O. JIDs are taken as text, because they are hashed as their sender spelt them.

pub mod add_on;
pub mod adv;
pub mod app_state;
mod gcm;
pub mod media;
pub mod media_retry;
pub mod padding;
pub mod pairing_code;
pub mod passkey;
mod reporting;
pub mod tokens;

pub use gcm::Envelope;
