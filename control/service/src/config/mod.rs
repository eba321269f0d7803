//! The owner's settings. Each section's type checks itself as it is read.

mod encryption;
mod file;

use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use tonic::Status;
use waxwing_api::Setting;
use waxwing_archive::Key;
use waxwing_policy::{ScriptsConfig, SendConfig};
use waxwing_query::TagRegex;

use self::encryption::EncryptionConfig;
pub use self::file::ConfigFile;
use crate::{downloads::MediaConfig, extraction::TranscribeConfig};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "country")]
    default_country: String,
    #[serde(deserialize_with = "zone_name")]
    timezone: String,
    pub tag_regex: TagRegex,
    pub send: SendConfig,
    pub scripts: ScriptsConfig,
    pub media: MediaConfig,
    pub transcribe: TranscribeConfig,
    pub connection: waxwing_core::Settings,
    encryption: EncryptionConfig,
}

/// The settings that calls go by.
pub struct InForce {
    /// The last that could be read.
    pub config: Config,
    pub zone: TimeZone,
    /// Why config.toml could not be read. The owner may have meant to tighten a guard, so nothing
    /// is sent and no script is trusted until it can.
    pub problem: Option<String>,
    /// The file has only just changed and may be half saved, so nothing is sent or fetched by it yet.
    pub is_being_saved: bool,
}

/// What a restricted caller is told of a problem, whose line could hold anything.
const UNUSABLE: &str =
    "config.toml cannot be used; `waxwing doctor` at a terminal shows the owner why";

impl InForce {
    fn new(mut config: Config, problem: Option<String>, is_being_saved: bool) -> Self {
        config.scripts.trusted &= problem.is_none();
        let zone = TimeZone::get(&config.timezone).unwrap_or_else(|_| TimeZone::system());
        Self { config, zone, problem, is_being_saved }
    }

    pub fn problem_for(&self, sees_everything: bool) -> Option<String> {
        self.problem.as_deref().map(|it| if sees_everything { it } else { UNUSABLE }.to_owned())
    }

    pub fn zone_name(&self) -> Option<&str> {
        Some(self.config.timezone.as_str()).filter(|name| !name.is_empty())
    }

    pub fn for_reading(&self, link: &waxwing_core::State) -> waxwing_query::Settings {
        waxwing_query::Settings {
            zone: self.zone.clone(),
            default_country: self.default_country().map(str::to_owned),
            tag_regex: self.config.tag_regex.clone(),
            behind: crate::status::behind(link),
        }
    }

    /// Blocks. A file that cannot be read may name a key, so no archive opens without one then.
    pub fn archive_key(&self) -> Result<Option<Key>, String> {
        match (self.config.encryption.key()?, &self.problem) {
            (None, Some(_)) if Key::SUPPORTED => Err(UNUSABLE.to_owned()),
            (key, _) => Ok(key),
        }
    }

    pub fn default_country(&self) -> Option<&str> {
        Some(self.config.default_country.as_str()).filter(|code| !code.is_empty())
    }
}

impl Config {
    /// Every key in dotted form, with its value.
    fn entries(&self) -> Vec<(String, toml::Value)> {
        let table = toml::Table::try_from(self).expect("the settings are plain values");
        let dotted = |(name, value): (String, toml::Value)| match value {
            toml::Value::Table(section) => {
                section.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect()
            }
            value => vec![(name, value)],
        };
        let mut entries: Vec<_> = table.into_iter().flat_map(dotted).collect();
        entries.sort_by_key(|(key, _)| file::TEMPLATE.find(&format!("# {key} = ")));
        entries
    }

    fn value(&self, key: &str) -> Result<toml::Value, Status> {
        self.entries()
            .into_iter()
            .find(|entry| entry.0 == key)
            .map(|entry| entry.1)
            .ok_or_else(|| unknown(key))
    }

    /// The keys that bear on sending and access and now have another value, each with that value.
    pub fn guards_changed_since(&self, before: &Self) -> Vec<String> {
        let is_guard = |key: &str| {
            !["media.", "transcribe.", "connection.", "encryption."]
                .iter()
                .any(|section| key.starts_with(section))
        };
        let pairs = self.entries().into_iter().zip(before.entries());
        let changed = pairs.filter(|(now, before)| now != before && is_guard(&now.0));
        // A command's arguments may hold a password.
        changed
            .map(
                |((key, value), _)| {
                    if key == "send.command" { key } else { format!("{key} = {value}") }
                },
            )
            .collect()
    }

    /// One key, a section's keys, or with an empty `selection` all of them.
    pub fn settings(&self, selection: &str) -> Result<Vec<Setting>, Status> {
        let selected =
            |key: &str| ["", key, key.split('.').next().unwrap_or(key)].contains(&selection);
        let entries = self.entries().into_iter().filter(|(key, _)| selected(key));
        let settings: Vec<_> = entries.map(|(key, value)| setting(key, value)).collect();
        if settings.is_empty() { Err(unknown(selection)) } else { Ok(settings) }
    }
}

fn setting(key: String, value: toml::Value) -> Setting {
    Setting {
        key,
        value: value.as_str().map_or_else(|| value.to_string(), str::to_owned),
        note: String::new(),
    }
}

fn unknown(key: &str) -> Status {
    Status::invalid_argument(format!(
        "there is no setting {key:?}; `waxwing config get` lists them"
    ))
}

fn country<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let code = String::deserialize(deserializer)?.trim().to_ascii_uppercase();
    if !code.is_empty() {
        waxwing_text::phone::check_country(&code).map_err(D::Error::custom)?;
    }
    Ok(code)
}

fn zone_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?.trim().to_owned();
    if !name.is_empty() && TimeZone::get(&name).is_err() {
        return Err(D::Error::custom(format!(
            "{name:?} is not a time zone; write one such as Europe/Lisbon"
        )));
    }
    Ok(name)
}
