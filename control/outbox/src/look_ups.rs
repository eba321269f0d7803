//! Asks WhatsApp about numbers, within one budget.
//!
//! Barred and denied numbers go first: until the LID behind each is known, hiding one's number would
//! be a way round the bar.

use std::sync::Arc;
use std::time::{Duration, Instant};

use waxwing_core::Registered;
use waxwing_policy::rules::{Level, Rules};
use waxwing_policy::{Caller, look_ups, usage};
use waxwing_wire::Jid;

use crate::view::View;
use crate::{Error, Outbox, Result};

const POLL: Duration = Duration::from_secs(2);
const AFTER_FAILURE: Duration = Duration::from_secs(120);
const TIDY_EVERY: Duration = Duration::from_secs(60 * 60);

/// A listed or denied number whose LID is not known, in words for the owner.
pub struct UnresolvedNumber {
    pub detail: String,
    pub remedy: String,
}

impl Outbox {
    /// Whether a number is on WhatsApp. A restricted caller may ask only about one that a rule names.
    pub async fn look_up(&self, caller: &Caller, number: Jid) -> Result<Option<Registered>> {
        let asked = number.clone();
        let may_ask = move |view: &View| {
            let party = view.party_at(asked)?;
            let rule = Rules::load(view.db)?.naming(&party.addresses).filter(|_| !party.veiled);
            Ok(view.scope.is_everything() || rule > Some(Level::Deny))
        };
        if !self.read(caller, may_ask).await? {
            return Err(Error::NotNamed);
        }
        self.look_up_after_barred(&number).await
    }

    pub(crate) async fn look_up_after_barred(&self, number: &Jid) -> Result<Option<Registered>> {
        self.look_up_barred().await?;
        let _looking_up = self.looking_up.lock().await;
        self.ask_server(number).await
    }

    /// Goes as far as the connection and the budget allow.
    pub(crate) async fn look_up_barred(&self) -> Result<()> {
        let _looking_up = self.looking_up.lock().await;
        if !self.parts.client.state().connection.is_logged_in() {
            return Ok(());
        }
        while let Some(number) = self.read(&Caller::Owner, |view| view.next_to_look_up()).await? {
            let found = self.ask_server(&number).await?.map(|found| found.phone);
            self.write(&Caller::Owner, move |view| {
                Ok(look_ups::record(view.db, &number, found.as_ref())?)
            })
            .await?;
        }
        Ok(())
    }

    async fn ask_server(&self, number: &Jid) -> Result<Option<Registered>> {
        self.write(&Caller::Owner, |view| match look_ups::wait(view.db)? {
            Some(wait) => Err(Error::TooManyLookUps(wait)),
            None => Ok(look_ups::spend(view.db)?),
        })
        .await?;
        Ok(self.parts.client.resolve(number.user()).await?)
    }

    /// Binds barred names, looks barred numbers up and drops old hashes, until it is dropped.
    pub async fn keep_bars_current(self: Arc<Self>) {
        let mut tidied: Option<Instant> = None;
        loop {
            self.bind_barred_names().await;
            if tidied.is_none_or(|tidied| tidied.elapsed() > TIDY_EVERY) {
                tidied = self
                    .write(&Caller::Owner, |view| view.tidy())
                    .await
                    .ok()
                    .map(|()| Instant::now());
            }
            let looked_up = self.look_up_barred().await;
            let is_refused =
                looked_up.is_err() && self.parts.client.state().connection.is_logged_in();
            tokio::time::sleep(if is_refused { AFTER_FAILURE } else { POLL }).await;
        }
    }

    pub async fn unresolved_numbers(&self) -> Result<Vec<UnresolvedNumber>> {
        self.read(&Caller::Owner, |view| {
            let mut found = Vec::new();
            for listed in view.bars().0.unresolved.iter().filter(|it| it.account == view.parts.account) {
                let detail = format!(
                    "nothing is sent to chats whose number is hidden, as any could be line {} of never-send.txt, {:?}",
                    listed.line, listed.entry
                );
                found.push(UnresolvedNumber { detail, remedy: view.remedy(listed.number.as_ref())? });
            }
            for number in Rules::load(view.db)?.unresolved() {
                let detail = format!(
                    "assistants see no chat whose number is hidden, as any could be the denied +{}",
                    number.user()
                );
                found.push(UnresolvedNumber { detail, remedy: view.remedy(Some(&number))? });
            }
            Ok(found)
        })
        .await
    }
}

impl View<'_> {
    fn next_to_look_up(&self) -> Result<Option<Jid>> {
        if look_ups::wait(self.db)?.is_some() {
            return Ok(None);
        }
        let (bars, is_settled) = self.bars();
        let listed =
            bars.unresolved.iter().filter(|it| is_settled && it.account == self.parts.account);
        for number in
            Rules::load(self.db)?.unresolved().chain(listed.filter_map(|it| it.number.clone()))
        {
            if !look_ups::is_answered(self.db, &number)? {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    fn remedy(&self, number: Option<&Jid>) -> Result<String> {
        let is_online = self.parts.client.state().connection.is_logged_in();
        let remedy = match (number, look_ups::wait(self.db)?) {
            (None, _) => "Write it with + and its country code, or set default_country".to_owned(),
            (Some(number), _) if look_ups::is_answered(self.db, number)? => {
                "WhatsApp did not say which chat is theirs; allow each such chat by its id"
                    .to_owned()
            }
            _ if !is_online => "It is looked up once waxwing is connected".to_owned(),
            (_, Some(wait)) => format!(
                "Wait: {} numbers are looked up in an hour, and the next in {} minutes",
                look_ups::PER_HOUR,
                wait.as_mins() + 1
            ),
            (_, None) => "Wait: it is being looked up".to_owned(),
        };
        Ok(remedy)
    }

    fn tidy(&self) -> Result<()> {
        if self.parts.client.state().connection.is_logged_in() {
            look_ups::forget_old_answers(self.db)?;
        }
        if self.settings.config_problem.is_none() && !self.settings.is_being_saved {
            usage::forget_old_content(self.db, &self.settings.send)?;
        }
        Ok(())
    }
}
