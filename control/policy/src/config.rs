//! The `[send]` and `[scripts]` sections of config.toml.
//!
//! The types check themselves as they are deserialised, so no value above a ceiling can be loaded.

use std::fmt;
use std::path::PathBuf;

use jiff::civil::Time;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, Serialize};

/// `[send]`: the guards' settings, which hold for every account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SendConfig {
    pub per_minute: Cap<20>,
    pub per_day: Cap<200>,
    pub first_contacts_per_day: Cap<20>,
    pub reactions_per_minute: Cap<40>,
    pub reactions_per_day: Cap<400>,
    pub min_gap: Period,
    pub duplicate_window: Period,
    pub hours: Hours,
    /// How long a send waits for the owner.
    pub approval_expiry: Period,
    /// How many sends may wait at once.
    pub max_pending: Cap<10>,
    /// Whether an MCP client's dialog may approve.
    pub approve_by_dialog: bool,
    /// Whether a waiting send puts a prompt in the owner's chat with themselves.
    pub approve_by_phone: bool,
    /// Where assistants may take attachments from.
    #[serde(deserialize_with = "absolute_paths")]
    pub attach_dirs: Vec<PathBuf>,
    /// A program and its arguments that deliver text in place of the linked device.
    #[serde(deserialize_with = "one_or_many")]
    pub command: Vec<String>,
    pub command_timeout: Period,
}

impl Default for SendConfig {
    fn default() -> Self {
        Self {
            per_minute: Cap(5),
            per_day: Cap(30),
            first_contacts_per_day: Cap(5),
            reactions_per_minute: Cap(15),
            reactions_per_day: Cap(100),
            min_gap: Period(SignedDuration::from_secs(5)),
            duplicate_window: Period(SignedDuration::from_hours(24)),
            hours: Hours::Any,
            approval_expiry: Period(SignedDuration::from_mins(30)),
            max_pending: Cap(3),
            approve_by_dialog: true,
            approve_by_phone: true,
            attach_dirs: Vec::new(),
            command: Vec::new(),
            command_timeout: Period(SignedDuration::from_secs(30)),
        }
    }
}

/// `[scripts]`: how the CLI is treated when it has no terminal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptsConfig {
    /// Scripts go on reading as the owner once there is an assistant or an access rule.
    pub trusted: bool,
}

/// A count of at most `CEILING`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Cap<const CEILING: u32>(u32);

impl<const CEILING: u32> TryFrom<u32> for Cap<CEILING> {
    type Error = String;

    fn try_from(count: u32) -> Result<Self, String> {
        if count > CEILING {
            return Err(format!(
                "{count} is above the ceiling of {CEILING}, which no setting lifts"
            ));
        }
        Ok(Self(count))
    }
}

impl<const CEILING: u32> From<Cap<CEILING>> for u32 {
    fn from(cap: Cap<CEILING>) -> Self {
        cap.0
    }
}

/// A length of time from nothing to a year, written as `5s`, `10m`, `24h` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(SignedDuration);

impl Period {
    pub const ZERO: Self = Self(SignedDuration::ZERO);
    const LONGEST: SignedDuration = SignedDuration::from_hours(365 * 24);

    pub fn get(self) -> SignedDuration {
        self.0
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.trim()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .ok()
            .filter(|length| (SignedDuration::ZERO..=Self::LONGEST).contains(length))
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a time from 0s to 365d; write 5s, 10m or 24h"))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

/// The local hours in which sending is allowed: `any`, or a range that may wrap midnight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Hours {
    Any,
    Between { opens: Time, closes: Time },
}

impl Hours {
    pub fn contains(self, time: Time) -> bool {
        match self {
            Self::Any => true,
            Self::Between { opens, closes } if opens < closes => opens <= time && time < closes,
            Self::Between { opens, closes } => opens <= time || time < closes,
        }
    }
}

impl TryFrom<String> for Hours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        fn time(text: &str) -> Option<Time> {
            let (hour, minute) = text.trim().split_once(':').unwrap_or((text.trim(), "0"));
            match (hour.parse().ok()?, minute.parse().ok()?) {
                (24, 0) => Some(Time::midnight()),
                (hour, minute) => Time::new(hour, minute, 0, 0).ok(),
            }
        }
        if text.trim().is_empty() || text.trim().eq_ignore_ascii_case("any") {
            return Ok(Self::Any);
        }
        match text.split_once(['-', '–']).map(|(from, to)| (time(from), time(to))) {
            Some((Some(opens), Some(closes))) if opens != closes => {
                Ok(Self::Between { opens, closes })
            }
            _ => {
                Err(format!("{text:?} is not two different times such as 08:00-22:00, nor \"any\""))
            }
        }
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Between { opens, closes } => {
                write!(f, "{}-{}", opens.strftime("%H:%M"), closes.strftime("%H:%M"))
            }
        }
    }
}

impl From<Hours> for String {
    fn from(hours: Hours) -> Self {
        hours.to_string()
    }
}

/// A lone string stands for a list of one, and an empty one for none. It is never split.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Written {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Written::deserialize(deserializer)? {
        Written::One(one) if one.is_empty() => Vec::new(),
        Written::One(one) => vec![one],
        Written::Many(many) => many,
    })
}

/// A relative path would mean whatever directory the service happened to start in.
fn absolute_paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths: Vec<_> = one_or_many(deserializer)?.into_iter().map(PathBuf::from).collect();
    match paths.iter().find(|path| !path.is_absolute()) {
        Some(path) => Err(serde::de::Error::custom(format!("{path:?} is not an absolute path"))),
        None => Ok(paths),
    }
}
