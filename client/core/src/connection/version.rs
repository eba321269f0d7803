//! The version of WhatsApp Web that the client claims. The server refuses one that is months old.

use std::fmt;

use serde::{Deserialize, Serialize};
use waxwing_net::Endpoint;
use waxwing_store::Space;

use crate::{error::tolerate, journal::Journal, shared::Shared, table::Slot};

const BUILT_IN: Version = Version([2, 3000, 1_045_649_367]);
const FETCHED: Slot<Version> = Slot::json(Space::Account, "version");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub [u32; 3]);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Option<Vec<u32>> =
            text.trim().split('.').map(|part| part.parse().ok()).collect();
        parts?.try_into().ok().map(Self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [primary, secondary, revision] = self.0;
        write!(f, "{primary}.{secondary}.{revision}")
    }
}

fn chosen(shared: &Shared) -> Option<Version> {
    Version::parse(&shared.settings.get().web_version)
}

/// The owner's choice, or else the newest that is known.
pub fn current(shared: &Shared, journal: &Journal) -> Version {
    chosen(shared)
        .unwrap_or_else(|| FETCHED.get(journal).map_or(BUILT_IN, |fetched| fetched.max(BUILT_IN)))
}

/// Asks the endpoint which version it serves. Returns whether [`current`] has changed.
pub async fn refresh(shared: &Shared, journal: &Journal, endpoint: &Endpoint) -> bool {
    if chosen(shared).is_some() {
        return false;
    }

    let fetch = async { shared.network(endpoint)?.web_version().await };
    let Some(served) = tolerate("fetch the current web version", fetch.await) else { return false };
    if Version(served) <= current(shared, journal) {
        return false;
    }
    FETCHED.set(journal, &Version(served));
    tolerate("store the web version", journal.commit()).is_some()
}
