//! One caller's view of the account for the length of one transaction, and the facts for the guards.

use jiff::Timestamp;
use rusqlite::Connection;
use waxwing_api::Guard;
use waxwing_policy::clock::{self, Tick};
use waxwing_policy::config::Period;
use waxwing_policy::guard::{self, Act, Attempt, Authority, Facts, Permit, Refusal, Verdict};
use waxwing_policy::guard_file::SETTLING;
use waxwing_policy::ledger::Record;
use waxwing_policy::rules::{Level, Rules};
use waxwing_policy::switch::Switch;
use waxwing_policy::usage::{self, Digest, Spent, Usage};
use waxwing_policy::{Caller, SendConfig, audit};
use waxwing_query::{Reader, Scope};

use crate::party::Party;
use crate::{Error, Parts, Result, Settings};

pub struct View<'a> {
    pub db: &'a Connection,
    pub parts: &'a Parts,
    pub caller: Caller,
    pub settings: Settings,
    pub scope: Scope,
    pub now: Tick,
}

/// What the guards are asked about.
#[derive(Clone)]
pub struct Question {
    pub party: Party,
    pub act: Act,
    pub content: Digest,
    /// The same for two messages that a reader would take for one.
    pub likeness: Digest,
    pub forbidden: Option<Refusal>,
    pub first_contact: bool,
    pub again: bool,
    pub approved: bool,
}

impl Question {
    pub fn new(party: Party, act: Act, content: Digest) -> Self {
        Self {
            party,
            act,
            content,
            likeness: content,
            forbidden: None,
            first_contact: false,
            again: false,
            approved: false,
        }
    }
}

impl<'a> View<'a> {
    pub fn new(db: &'a Connection, parts: &'a Parts, caller: Caller) -> Result<Self> {
        let settings = (parts.settings)();
        let scope = waxwing_policy::scope(db, &caller, settings.scripts)?;
        Ok(Self { db, parts, caller, settings, scope, now: clock::now(db)? })
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader::new(self.db, &self.scope, &self.settings.reading)
    }

    pub fn audit(&self, entry: audit::Entry) -> Result<()> {
        Ok(audit::Entry { caller: Some(&self.caller), ..entry }.record(self.db)?)
    }

    /// Any doubt about whether the file exists counts as yes.
    pub fn is_paused(&self) -> bool {
        let found = self.parts.home.paused().symlink_metadata();
        !found.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
            || !self.parts.never_send.is_in_place()
    }

    /// The first guard alone.
    pub fn switched_off(&self) -> Result<Option<Refusal>> {
        Ok(self
            .broken_config()
            .or(guard::switches(Switch::load(self.db)?.enabled, self.is_paused())))
    }

    pub(crate) fn broken_config(&self) -> Option<Refusal> {
        let reason = match self.settings.config_problem {
            None => return self.settings.is_being_saved.then(|| being_saved("config.toml")),
            Some(_) if !self.parts.never_send.is_in_place() => {
                "waxwing's home was moved while the service runs, so nothing is sent until `waxwing stop`"
            }
            Some(_) => {
                "config.toml cannot be used, so nothing is sent; `waxwing doctor` shows the owner why"
            }
        };
        Some(Refusal::new(Guard::SendingOff, reason))
    }

    pub fn judge(&self, question: &Question) -> Result<Verdict> {
        if let Some(refusal) = self.broken_config() {
            return Ok(Verdict::Refused(refusal));
        }
        let question = &Question { party: self.as_now(&question.party)?, ..question.clone() };
        Ok(guard::judge(&self.attempt(question)?, &self.facts(question)?, &self.settings.send))
    }

    /// Counts all of the owner's `questions` or none. They leave as one act, so no gap lies between them.
    pub fn spend_together(
        &self,
        questions: &[Question],
    ) -> Result<std::result::Result<Vec<Spent>, Refusal>> {
        if let Some(refusal) = self.broken_config() {
            return Ok(Err(refusal));
        }
        let config = SendConfig { min_gap: Period::ZERO, ..self.settings.send.clone() };
        let mut permits = Vec::new();
        for question in questions {
            let mut facts = self.facts(question)?;
            permits.iter().for_each(|permit| facts.usage.count(permit));
            match guard::judge(&self.attempt(question)?, &facts, &config) {
                Verdict::Go(permit) => permits.push(permit),
                Verdict::Refused(refusal) => return Ok(Err(refusal)),
                Verdict::NeedsApproval => return Err(Error::NotOwner),
            }
        }
        let spend = |(permit, question): (Permit, &Question)| {
            permit.spend(self.db, &question.party.address)
        };
        Ok(Ok(permits.into_iter().zip(questions).map(spend).collect::<rusqlite::Result<_>>()?))
    }

    fn attempt(&self, question: &Question) -> Result<Attempt> {
        let Question { party, act, likeness: content, first_contact, again, approved, .. } =
            question.clone();
        let authority = if self.caller.is_owner() {
            Authority::Owner { first_contact, again }
        } else {
            let rules = Rules::load(self.db)?;
            let named = rules.naming(&party.addresses).filter(|_| !party.veiled);
            let is_hidden = !party.veiled && !self.assistants_see(party.row)?;
            let level = named.or(rules.all).filter(|_| !is_hidden).unwrap_or(Level::Deny);
            Authority::Delegate { level, named: named.is_some(), approved }
        };
        Ok(Attempt {
            act,
            authority,
            content,
            forbidden: question.forbidden.clone(),
            recipient: party.handle(),
        })
    }

    /// A script may read as the owner, but sends only within what assistants see.
    pub fn assistants_see(&self, chat: Option<i64>) -> Result<bool> {
        let scope = Rules::load(self.db)?.scope(self.db)?;
        Ok(chat.is_none_or(|chat| scope.sees(chat)))
    }

    fn facts(&self, Question { party, content, likeness, .. }: &Question) -> Result<Facts> {
        let (db, now, reading) = (self.db, self.now, &self.settings.reading);
        let Switch { enabled, restriction } = Switch::load(db)?;
        let pending = Record::pending(db, now)?;
        Ok(Facts {
            enabled,
            paused: self.is_paused(),
            barred: self.barred(party)?,
            stranger: party.is_stranger(db)?,
            restriction,
            usage: Usage::load(db, now, &self.settings.send)?,
            last_duplicate: usage::last_duplicate(db, &party.addresses, likeness)?
                .max(usage::last_duplicate(db, &party.addresses, content)?),
            waiting: pending
                .into_iter()
                .filter_map(|record| Some(record.waiting?.lapses))
                .collect(),
            now,
            local: Timestamp::now().to_zoned_datetime(reading.zone.clone()),
        })
    }
}

pub fn being_saved(file: &str) -> Refusal {
    let reason = format!("{file} is being saved; try again in a moment");
    Refusal { wait: SETTLING.try_into().ok(), ..Refusal::new(Guard::SendingOff, reason) }
}
