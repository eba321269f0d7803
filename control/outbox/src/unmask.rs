//! Finds the LIDs behind numbers that the owner has barred, so that hiding a number escapes nothing.
//!
//! The directory is asked by number, so it is the barred numbers that have to be looked up.
//! Look-ups are few, because many get an account restricted.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use waxwing_policy::Caller;
use waxwing_policy::never_send::NeverSend;
use waxwing_policy::rules::{Level, Rules};
use waxwing_wire::Jid;

use crate::view::View;
use crate::{Outbox, Result};

const MOST_LOOK_UPS: usize = 20;
const WINDOW: Duration = Duration::from_secs(24 * 60 * 60);

/// When each number was looked up.
pub type Asked = HashMap<Jid, Instant>;

impl Outbox {
    /// Looks up the numbers in never-send.txt, and those that are denied.
    pub(crate) async fn unmask_barred(&self) -> Result<()> {
        let barred = |view: &View| {
            let country = view.settings.reading.default_country.as_deref();
            // The guard refuses if the list cannot be read.
            let listed =
                NeverSend::load(&view.parts.home.never_send(), country).unwrap_or_default();
            let denied =
                Rules::load(view.db)?.named.into_iter().filter(|rule| rule.level == Level::Deny);
            Ok(listed
                .numbers()
                .chain(denied.filter_map(|rule| rule.address.parse().ok()))
                .collect())
        };
        self.unmask(self.read(&Caller::Owner, barred).await?).await
    }

    /// Looks up those of `addresses` that are numbers with no known LID. The archive joins the two.
    pub(crate) async fn unmask(&self, addresses: Vec<Jid>) -> Result<()> {
        if !self.parts.client.state().connection.is_logged_in() {
            return Ok(());
        }
        let lacking_lid = move |view: &View| {
            let mut numbers = Vec::new();
            for number in addresses.into_iter().filter(Jid::is_pn) {
                let known = view.party_at(number.clone())?.addresses;
                numbers.extend((!known.iter().any(Jid::is_lid)).then_some(number));
            }
            Ok(numbers)
        };
        let mut asked = self.asked.lock().await;
        asked.retain(|_, time| time.elapsed() < WINDOW);
        for number in self.read(&Caller::Owner, lacking_lid).await? {
            if asked.len() < MOST_LOOK_UPS && !asked.contains_key(&number) {
                self.parts.client.resolve(number.user()).await?;
                asked.insert(number, Instant::now());
            }
        }
        Ok(())
    }
}
