//! Linking, and staying linked through whatever the server and the network do.

mod connection;
mod first_hour;
mod pairing;
mod passkey;
mod report;
mod slow_history;

const ANA: &str = "+12025550101";
/// A revision of the web version that no release of waxwing knows.
const FUTURE_REVISION: u32 = 4_000_000_000;
