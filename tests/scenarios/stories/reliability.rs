//! Nothing is lost and nothing is sent twice, whatever fails.
//!
//! Every run is seeded by `SEED`, and `ROUNDS` turns a quick one into a long one.

mod bad_input;
mod crashes;
mod disk;
mod encryption;
mod erasure;
mod everything;
pub mod faults;
mod formats;
mod ledger;
mod load;
mod mutate;
mod network;
mod parsers;
mod secrets;
pub mod support;
mod timers;
