//! Times, sizes and counts as people read them.

use std::sync::OnceLock;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

static ZONE: OnceLock<TimeZone> = OnceLock::new();

/// Makes the owner's `timezone` setting the local zone, in place of the machine's.
pub fn use_zone(name: &str) {
    if let Ok(zone) = TimeZone::get(name) {
        ZONE.get_or_init(|| zone);
    }
}

pub fn local(time: &prost_types::Timestamp) -> ZonedDateTime {
    Timestamp::new(time.seconds, time.nanos)
        .unwrap_or_default()
        .to_zoned_datetime(ZONE.get().cloned().unwrap_or_else(TimeZone::system))
}

/// `2026-12-01 09:00` in the local zone, or nothing.
pub fn time(time: Option<prost_types::Timestamp>) -> String {
    time.map(|time| local(&time).strftime("%Y-%m-%d %H:%M").to_string()).unwrap_or_default()
}

/// `5 min ago` or `in 3 h`, or nothing.
pub fn relative(time: Option<prost_types::Timestamp>) -> String {
    match time.map(|time| time.seconds.saturating_sub(Timestamp::now().as_second())) {
        None => String::new(),
        Some(-4..=0) => "just now".to_owned(),
        Some(ahead @ 1..) => format!("in {}", duration(ahead.unsigned_abs())),
        Some(behind) => format!("{} ago", duration(behind.unsigned_abs())),
    }
}

/// A span of seconds in the one unit that suits it.
pub fn duration(seconds: u64) -> String {
    match seconds {
        0..120 => format!("{seconds} s"),
        120..7_200 => format!("{} min", seconds / 60),
        7_200..172_800 => format!("{} h", seconds / 3_600),
        _ => format!("{} days", seconds / 86_400),
    }
}

pub fn bytes(size: u64) -> String {
    indicatif::DecimalBytes(size).to_string()
}

/// `1 chat` or `1,200 chats`.
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// An API enum's name without its prefix: `CHAT_KIND_GROUP` reads `group`.
pub fn variant(name: &str, prefix: &str) -> String {
    let word = name.trim_start_matches(prefix).trim_start_matches('_');
    if word == "UNSPECIFIED" { String::new() } else { word.to_lowercase().replace('_', " ") }
}
