//! What the owner can set, and what the service supplies.

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Recorder, connection::version::Version, live::PATIENCE};

/// The `[connection]` section of the configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The WhatsApp Web version to claim, such as `2.3000.1045649367`. Empty means the newest known.
    #[serde(deserialize_with = "version_or_empty")]
    pub web_version: String,
    /// The name in the phone's list of linked devices. It is fixed when linking.
    pub device_name: String,
    /// Ask the phone for all its history, not only the last months. It is fixed when linking.
    pub full_history: bool,
    /// How long a connection may be quiet before the server is pinged, and then has to answer.
    pub keepalive_seconds: u32,
    /// How long to wait for the phone to answer a backfill or a request to upload a file again.
    pub phone_timeout_seconds: u32,
    pub address_by: AddressBy,
}

/// Which of a person's addresses a direct message goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AddressBy {
    /// The LID once the phone or the server says that the account has moved to them.
    Auto,
    Lid,
    Number,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            web_version: String::new(),
            device_name: "waxwing".to_owned(),
            full_history: true,
            keepalive_seconds: 25,
            phone_timeout_seconds: 30,
            address_by: AddressBy::Auto,
        }
    }
}

impl Settings {
    pub(crate) fn keepalive(&self) -> Duration {
        Duration::from_secs(self.keepalive_seconds.max(1).into())
    }

    /// How long the server may stay silent about a login, or in the middle of its queue.
    pub(crate) fn login_patience(&self) -> Duration {
        PATIENCE.min(self.keepalive() * 2)
    }

    pub fn phone_timeout(&self) -> Duration {
        Duration::from_secs(self.phone_timeout_seconds.max(1).into())
    }
}

fn version_or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if !text.is_empty() && Version::parse(&text).is_none() {
        return Err(de::Error::custom("a web version is three numbers, such as 2.3000.1045649367"));
    }
    Ok(text)
}

#[derive(Clone)]
pub struct Options {
    pub settings: Settings,
    /// An existing private directory, for history chunks while they are imported.
    pub scratch: PathBuf,
    pub recorder: Arc<Recorder>,
}
