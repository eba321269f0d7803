//! One send from request to outcome.
//!
//! The guards run once before anything is uploaded, and again in the transaction that counts the
//! send and records it as uncertain. So a crash at any later moment leaves the truth behind.

use std::sync::Arc;

use jiff::Timestamp;
use waxwing_api::{GetSendRequest, Guard, SendReply, SendRequest, SendState};
use waxwing_core::Registered;
use waxwing_policy::guard::{self, Refusal, Verdict};
use waxwing_policy::ledger::{Record, Standing};
use waxwing_policy::never_send::same_line;
use waxwing_policy::rules::{Level, Rules};
use waxwing_policy::switch::Switch;
use waxwing_policy::usage::Spent;
use waxwing_policy::{Caller, audit};
use waxwing_wire::Server;

use crate::compose::Draft;
use crate::deliver::Outcome;
use crate::error::ensure;
use crate::party::Party;
use crate::reply::{refused, reply};
use crate::view::{Question, View};
use crate::{Error, Outbox, Result};

const LONGEST_KEY: usize = 200;

/// What the guards say before anything is spent.
pub enum Screening {
    Go,
    NeedsApproval,
    Refused(Refusal),
}

impl Outbox {
    pub async fn send(self: &Arc<Self>, caller: Caller, request: SendRequest) -> Result<SendReply> {
        self.in_turn(|outbox| async move {
            let result = outbox.attempt(&caller, request).await;
            if result.is_err() {
                outbox.note(&caller, "send", "", "error").await;
            }
            result
        })
        .await
    }

    pub async fn get_send(&self, caller: &Caller, request: GetSendRequest) -> Result<SendReply> {
        self.read(caller, move |view| {
            let absent = || Error::NotFound("no send has that id or key".to_owned());
            let record = match request.id.trim() {
                "" => Record::by_key(view.db, &view.caller, &request.key)?,
                id => Record::by_id(view.db, id)?,
            };
            let record = record
                .filter(|record| view.caller.is_owner() || record.caller == view.caller)
                .ok_or_else(absent)?;
            let party = view.stored_party(&record.address)?;
            if party.veiled { Err(absent()) } else { view.report(&record, &party) }
        })
        .await
    }

    async fn attempt(&self, caller: &Caller, mut request: SendRequest) -> Result<SendReply> {
        ensure(request.key.len() <= LONGEST_KEY, "a key may have at most 200 bytes")?;
        let asked = request.clone();
        let (mut question, draft) = self.read(caller, move |view| view.compose(&asked)).await?;
        // If it has to wait, a name could come to mean someone else.
        request.to = question.party.address.to_string();
        let action = if request.dry_run { "dry run" } else { draft.content.action() };
        let mut record = Record {
            id: format!("{:010x}", rand::random::<u64>() >> 24),
            caller: caller.clone(),
            key: Some(request.key.clone()).filter(|key| !key.is_empty()),
            address: question.party.address.to_string(),
            content: question.content,
            fingerprint: draft.fingerprint,
            time: Timestamp::now().as_second(),
            standing: Standing::default(),
            wire_id: None,
            waiting: None,
        };

        let (asked, fresh) = (question.clone(), record.clone());
        let reply = match self.read(caller, move |view| view.repeat(&asked, &fresh)).await? {
            Some(reply) => reply,
            None => match (self.screen(caller, &mut question).await, self.outage()) {
                (Ok(Screening::Refused(refusal)), _) => refused(&question.party.shown, refusal),
                (Err(Error::Client(error)), _) => failed(&question, error.to_string()),
                (Ok(screening), outage) if request.dry_run => {
                    self.check_route(&draft)?;
                    would_send(&question, matches!(screening, Screening::NeedsApproval), outage)
                }
                (Ok(_), Some(outage)) => failed(&question, outage),
                (Ok(Screening::NeedsApproval), None) => {
                    self.check_route(&draft)?;
                    record.address = question.party.address.to_string();
                    self.ask_owner(record, request, &question, &draft).await?
                }
                (Ok(Screening::Go), None) => self.release(record, &question, &draft).await?,
                (Err(error), _) => return Err(error),
            },
        };
        let reply = SendReply { preview: draft.preview(), ..reply };
        self.conclude(caller, action, &question, reply).await
    }

    /// Audits the reply. One that reports a send is returned even if the log cannot be written,
    /// since an error would invite the caller to send again.
    pub(crate) async fn conclude(
        &self,
        caller: &Caller,
        action: &'static str,
        question: &Question,
        reply: SendReply,
    ) -> Result<SendReply> {
        let (content, noted) = (question.content, reply.clone());
        match self.write(caller, move |view| view.audit_reply(action, content, &noted)).await {
            Err(error) if reply.id.is_empty() => Err(error),
            _ => Ok(reply),
        }
    }

    /// Runs the guards. A number that is new to us is first looked up, and the guards then apply
    /// to the address that WhatsApp gives for it as well.
    pub(crate) async fn screen(
        &self,
        caller: &Caller,
        question: &mut Question,
    ) -> Result<Screening> {
        let asked = question.clone();
        let (screening, may_look_up) = self
            .read(caller, move |view| Ok((view.screen(&asked)?, view.may_look_up(&asked)?)))
            .await?;
        let is_final = matches!(&screening, Screening::Refused(refusal) if refusal.guard < Guard::FirstContact);
        if question.party.hides_number() && !question.party.veiled {
            // The guard refuses as long as a look-up is missing.
            self.look_up_barred().await.ok();
            let asked = question.clone();
            let screening;
            (screening, question.party) = self
                .read(caller, move |view| Ok((view.screen(&asked)?, view.as_now(&asked.party)?)))
                .await?;
            return Ok(screening);
        }
        if is_final || !may_look_up || self.sends_by_command() || self.outage().is_some() {
            return Ok(screening);
        }
        let registered = match (self.look_up_after_barred(&question.party.address).await, screening)
        {
            (Ok(Some(registered)), _) => registered,
            (Ok(None) | Err(Error::TooManyLookUps(_)), refused @ Screening::Refused(_)) => {
                return Ok(refused);
            }
            (Ok(None), _) => {
                let reason = format!("{} is not on WhatsApp", question.party.handle());
                return Ok(Screening::Refused(Refusal::new(Guard::Unregistered, reason)));
            }
            (Err(Error::TooManyLookUps(wait)), _) => {
                let reason =
                    "a first contact is looked up first, and this hour's look-ups are used up";
                return Ok(Screening::Refused(Refusal::until(
                    Guard::FirstContact,
                    reason,
                    Some(wait),
                )));
            }
            (Err(error), _) => return Err(error),
        };
        let mut asked = question.clone();
        let screening;
        (screening, *question) = self
            .read(caller, move |view| {
                view.readdress(&mut asked, registered)?;
                Ok((view.screen(&asked)?, asked))
            })
            .await?;
        Ok(screening)
    }

    /// Lets a screened draft out, if the guards still agree.
    pub(crate) async fn release(
        &self,
        mut record: Record,
        question: &Question,
        draft: &Draft,
    ) -> Result<SendReply> {
        let parcel = match self.pack(&question.party, draft).await {
            Err(Error::Client(error)) => return Ok(failed(question, error.to_string())),
            other => other?,
        };
        let (caller, action) = (record.caller.clone(), draft.content.action());
        let was_pending = record.waiting.take().is_some();
        record.address = question.party.address.to_string();
        record.wire_id = parcel.wire_id();
        record.standing = Standing::new(SendState::Uncertain, "no confirmation has been recorded");
        let (asked, leaving, about) = (question.clone(), record.clone(), draft.about.clone());
        let spent = match self
            .write(&caller, move |view| view.commit_to(&asked, &leaving, about.as_deref(), action))
            .await?
        {
            Ok(spent) => spent,
            Err(refusal) => return Ok(refused(&question.party.shown, refusal)),
        };

        let outcome = self.dispatch(parcel, &spent).await;
        let (party, id) = (question.party.clone(), record.id.clone());
        let settled = self.write(&caller, move |view| {
            view.settle(&mut record, spent, outcome, was_pending)?;
            // A receipt may have come already, but the answer to a send is the server's.
            view.report(&record, &party)
        });
        Ok(settled.await.unwrap_or_else(|error| {
            let standing = Standing::new(
                SendState::Uncertain,
                format!("its outcome could not be stored: {error}"),
            );
            SendReply { id, ..reply(&question.party.shown, standing) }
        }))
    }
}

pub fn failed(question: &Question, reason: String) -> SendReply {
    reply(&question.party.shown, Standing::new(SendState::Failed, reason))
}

fn would_send(question: &Question, needs_approval: bool, outage: Option<String>) -> SendReply {
    let approval = if needs_approval { " once the owner approves" } else { "" };
    let outage =
        outage.map(|outage| format!(", but it would fail now: {outage}")).unwrap_or_default();
    let standing = Standing::new(SendState::WouldSend, format!("{approval}{outage}"));
    SendReply { needs_approval, ..reply(&question.party.shown, standing) }
}

impl View<'_> {
    /// The state of the send that `fresh`'s key is already bound to, if it is.
    fn repeat(&self, question: &Question, fresh: &Record) -> Result<Option<SendReply>> {
        let Some(key) = &fresh.key else { return Ok(None) };
        let Some(record) = Record::by_key(self.db, &self.caller, key)? else { return Ok(None) };
        let party = self.stored_party(&record.address)?;
        let same_party = party
            .addresses
            .iter()
            .any(|address| question.party.addresses.iter().any(|asked| same_line(asked, address)));
        if party.veiled || !same_party || !record.fits(&fresh.fingerprint) {
            return Err(Error::KeyInUse);
        }
        Ok(Some(SendReply { repeated: true, ..self.report(&record, &party)? }))
    }

    fn screen(&self, question: &Question) -> Result<Screening> {
        Ok(match self.judge(question)? {
            Verdict::Go(_) => Screening::Go,
            Verdict::NeedsApproval => Screening::NeedsApproval,
            Verdict::Refused(refusal) => Screening::Refused(refusal),
        })
    }

    /// Assistants cause a look-up only for a number that a rule names, so they cannot probe.
    fn may_look_up(&self, Question { party, .. }: &Question) -> Result<bool> {
        let is_named =
            !party.veiled && Rules::load(self.db)?.naming(&party.addresses) >= Some(Level::Send);
        Ok(party.address.server() == Server::Pn
            && (self.caller.is_owner() || is_named)
            && party.is_stranger(self.db)?)
    }

    /// The addresses typed and returned all count, so a rule or a listing under either one holds.
    fn readdress(
        &self,
        question: &mut Question,
        Registered { phone, lid }: Registered,
    ) -> Result<()> {
        let typed = &question.party;
        let mut party = match self.row_of(phone.as_str())? {
            Some(row) => self.known_party(row)?,
            None => Party::unknown(phone),
        };
        party.addresses.extend(typed.addresses.iter().cloned().chain(lid));
        if !self.caller.is_owner() && !self.assistants_see(party.row)? {
            party.shown = typed.shown.clone();
        }
        question.party = party;
        Ok(())
    }

    fn commit_to(
        &self,
        question: &Question,
        record: &Record,
        about: Option<&str>,
        action: &str,
    ) -> Result<std::result::Result<Spent, Refusal>> {
        // An erasure may have withdrawn it since it was approved.
        if let Some(Record { waiting: None, standing, .. }) = Record::by_id(self.db, &record.id)? {
            return Ok(Err(Refusal::new(Guard::Approval, standing.reason)));
        }
        let permit = match self.judge(question)? {
            Verdict::Go(permit) => permit,
            Verdict::NeedsApproval => {
                return Ok(Err(Refusal::new(
                    Guard::Approval,
                    "this chat now needs the owner's approval; ask again",
                )));
            }
            Verdict::Refused(refusal) => return Ok(Err(refusal)),
        };
        self.save(record)?;
        self.tie(record, about)?;
        self.audit(audit::Entry {
            action,
            address: &record.address,
            outcome: "leaving",
            content: Some(record.content),
            send: &record.id,
            ..Default::default()
        })?;
        Ok(Ok(permit.spend(self.db, &question.party.address)?))
    }

    fn settle(
        &self,
        record: &mut Record,
        spent: Spent,
        outcome: Outcome,
        was_pending: bool,
    ) -> Result<()> {
        record.standing = match outcome {
            Outcome::Sent => Standing::new(SendState::Sent, ""),
            Outcome::Uncertain(reason) => Standing::new(SendState::Uncertain, reason),
            Outcome::NeverLeft(reason) => {
                spent.refund(self.db)?;
                record.key.take_if(|_| !was_pending);
                Standing::new(SendState::Failed, reason)
            }
            Outcome::Rejected { code, reason } => {
                spent.not_delivered(self.db)?;
                if guard::restriction_reason(code).is_some() {
                    Switch::restrict(self.db, code)?;
                }
                Standing { error_code: code, ..Standing::new(SendState::Failed, reason) }
            }
        };
        self.save(record)
    }
}
