//! The switch, the budgets and the audit log, as the API shows them.

use jiff::Timestamp;
use waxwing_api::{ListAuditReply, ListAuditRequest, Quota, Restriction, SendingState};
use waxwing_policy::config::Hours;
use waxwing_policy::ledger::Record;
use waxwing_policy::switch::Switch;
use waxwing_policy::usage::{self, Budget, DAY, MINUTE, Usage};
use waxwing_policy::{Caller, audit, guard};

use crate::reply::after;
use crate::view::View;
use crate::{Error, Outbox, Result};

impl Outbox {
    pub async fn state(&self, caller: &Caller) -> Result<SendingState> {
        self.bind_barred_names().await;
        self.read(caller, |view| view.state()).await
    }

    /// It does not wait for its turn, so turning sending off stops a send that is still uploading.
    pub async fn set_sending(&self, caller: &Caller, enabled: bool) -> Result<SendingState> {
        let action = if enabled { "sending on" } else { "sending off" };
        if enabled && !caller.is_owner() {
            self.note(caller, action, "", "refused").await;
            return Err(Error::NotOwner);
        }
        self.write(caller, move |view| {
            Switch::set(view.db, enabled)?;
            view.audit(audit::Entry { action, outcome: "done", ..Default::default() })?;
            view.state()
        })
        .await
    }

    pub async fn reset_limits(&self) -> Result<SendingState> {
        self.write(&Caller::Owner, |view| {
            usage::reset(view.db)?;
            view.audit(audit::Entry {
                action: "limits reset",
                outcome: "done",
                ..Default::default()
            })?;
            view.state()
        })
        .await
    }

    pub async fn audit_log(&self, request: ListAuditRequest) -> Result<ListAuditReply> {
        self.read(&Caller::Owner, move |view| Ok(audit::list(view.db, &request)?)).await
    }

    /// Audits what has already happened or been refused, which a failure to write must not disguise.
    pub async fn note(&self, caller: &Caller, action: &str, address: &str, outcome: &str) {
        let [action, address, outcome] = [action, address, outcome].map(str::to_owned);
        let written = self.write(caller, move |view| {
            view.audit(audit::Entry {
                action: &action,
                address: &address,
                outcome: &outcome,
                ..Default::default()
            })
        });
        if written.await.is_err() {
            tracing::warn!("cannot write to the audit log");
        }
    }
}

impl View<'_> {
    fn state(&self) -> Result<SendingState> {
        let (config, now) = (&self.settings.send, self.now);
        let Switch { enabled, restriction } = Switch::load(self.db)?;
        let usage = Usage::load(self.db, now, config)?;
        let quota = |budgets, length, limit| {
            let window = usage.window(budgets, length, limit, now);
            Some(Quota { used: window.used, limit, frees_at: window.frees_in.map(after) })
        };
        let local = Timestamp::now().to_zoned_datetime(self.settings.reading.zone.clone());
        let pending = Record::pending(self.db, now)?;
        let (bars, _) = self.bars();
        let problem = bars.problem.as_ref().map(|problem| problem.shown_to(&self.caller));
        let broken = self.settings.config_problem.as_ref().and_then(|_| self.broken_config());
        let problem = broken.map(|refusal| refusal.reason).or(problem);
        Ok(SendingState {
            barred: if self.scope.is_everything() { bars.barred.clone() } else { Vec::new() },
            problem: problem.unwrap_or_default(),
            enabled,
            paused: self.is_paused(),
            minute: quota(Budget::MESSAGES, MINUTE, config.per_minute.into()),
            day: quota(Budget::MESSAGES, DAY, config.per_day.into()),
            first_contacts: quota(
                &[Budget::FirstContact],
                DAY,
                config.first_contacts_per_day.into(),
            ),
            reactions: quota(&[Budget::Reaction], DAY, config.reactions_per_day.into()),
            hours: if config.hours == Hours::Any {
                String::new()
            } else {
                config.hours.to_string()
            },
            outside_hours: !config.hours.contains(local.time()),
            min_gap: config.min_gap.get().unsigned_abs().try_into().ok(),
            restriction: restriction.filter(|(_, until)| *until > now).map(|(code, until)| {
                Restriction {
                    code,
                    reason: guard::restriction_reason(code).unwrap_or_default().to_owned(),
                    until: Some(after(until.since(now))),
                }
            }),
            pending: pending
                .iter()
                .filter(|record| self.caller.is_owner() || record.caller == self.caller)
                .count() as u32,
            by_command: !config.command.is_empty(),
        })
    }
}
