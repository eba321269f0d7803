//! Clears the demo away once there is a real account, unless the owner has added to it.

use std::fs;

use waxwing_api::{ChangeKind, DEMO_ACCOUNT};

use crate::service::Service;

const REMOVED: &str =
    "The demo was removed, as nothing had been added to it. `waxwing demo` makes a new one.";
const KEPT: &str = "The demo is kept, as it may hold something of yours, so commands now need --account. \
                    `waxwing accounts remove demo` removes it.";

/// Says what became of it, if there was one.
pub async fn clear_away(service: &Service) -> Option<&'static str> {
    service.accounts.all().iter().find(|(name, _)| name == DEMO_ACCOUNT)?;
    let is_removed = is_untouched(service).await == Some(true)
        && service.accounts.remove(Some(DEMO_ACCOUNT)).await.is_ok();
    Some(if is_removed { REMOVED } else { KEPT })
}

async fn is_untouched(service: &Service) -> Option<bool> {
    let tour_end: i64 = fs::read_to_string(service.home.demo_tour_end()).ok()?.parse().ok()?;
    let demo = service.accounts.pick(Some(DEMO_ACCOUNT)).ok()?;
    let added = demo.read(move |db| {
        let mut select = db.prepare(
            "SELECT 1 FROM change WHERE id > ?1 AND kind != ?2
             UNION ALL SELECT 1 FROM send WHERE time > ?1 / 1000000 OR lapses NOT NULL
             UNION ALL SELECT 1 FROM import UNION ALL SELECT 1 FROM import_source
             UNION ALL SELECT 1 FROM tag UNION ALL SELECT 1 FROM access_rule",
        )?;
        Ok(select.exists((tour_end, ChangeKind::Receipt as i32))?)
    });
    added.await.ok().map(|added| !added)
}
