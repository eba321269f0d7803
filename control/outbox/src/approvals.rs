//! Sends that wait for the owner, and the three ways in which the owner answers.
//!
//! An approval composes the request again and must arrive at the same recipient and fingerprint.

use std::sync::Arc;

use jiff::SignedDuration;
use prost::Message as _;
use waxwing_api::{
    AnswerDialogRequest, Approval, ApproveRequest, Guard, ListApprovalsReply, SendReply,
    SendRequest, SendState, time,
};
use waxwing_core::SendOutcome;
use waxwing_policy::guard::{Act, Refusal};
use waxwing_policy::ledger::{Record, Standing, Waiting};
use waxwing_policy::{Caller, audit, clock};
use waxwing_wire::Jid;

use crate::compose::Draft;
use crate::content::{Content, digest};
use crate::prompts::prompt_text;
use crate::reply::{LAPSED, after, refused};
use crate::send::{Screening, failed};
use crate::view::{Question, View};
use crate::{Error, Outbox, Result, wire};

impl Outbox {
    pub async fn approvals(&self) -> Result<ListApprovalsReply> {
        self.read(&Caller::Owner, |view| {
            let mut approvals = Vec::new();
            for Record { id, caller, address, time, waiting, .. } in
                Record::pending(view.db, view.now)?
            {
                let Some(Waiting { preview, file_sha256, lapses, .. }) = waiting else { continue };
                approvals.push(Approval {
                    id,
                    caller: caller.to_string(),
                    recipient: Some(view.stored_party(&address)?.shown),
                    preview,
                    file_sha256,
                    time: Some(time::from_seconds(time)),
                    expires_at: Some(after(lapses.since(view.now))),
                });
            }
            Ok(ListApprovalsReply { approvals })
        })
        .await
    }

    pub async fn approve(self: &Arc<Self>, request: ApproveRequest) -> Result<SendReply> {
        self.in_turn(|outbox| async move {
            let is_meant =
                move |_: &View, record: &Record, _: &Waiting| record.id == request.id.trim();
            let record = outbox.claim(&Caller::Owner, is_meant).await?;
            outbox.decide(record, !request.reject, "terminal").await
        })
        .await
    }

    pub async fn answer_dialog(
        self: &Arc<Self>,
        caller: Caller,
        request: AnswerDialogRequest,
    ) -> Result<SendReply> {
        self.in_turn(|outbox| async move {
            // Hashed first, so that the time a comparison takes says nothing about the id.
            let offered = dialog_hash(&request.dialog_id);
            let is_meant = move |view: &View, record: &Record, waiting: &Waiting| {
                view.accepts_dialog()
                    && record.caller == view.caller
                    && waiting.dialog_id.as_ref() == Some(&offered)
            };
            let record = outbox.claim(&caller, is_meant).await?;
            outbox.decide(record, request.approve, "dialog").await
        })
        .await
    }

    /// Records a send as pending. Asking twice for the same thing makes one request.
    pub(crate) async fn ask_owner(
        &self,
        fresh: Record,
        request: SendRequest,
        question: &Question,
        draft: &Draft,
    ) -> Result<SendReply> {
        let (caller, party, preview) =
            (fresh.caller.clone(), question.party.clone(), draft.preview());
        let file_sha256 = if let Content::File(file) = &draft.content {
            hex::encode(file.sha256)
        } else {
            String::new()
        };
        let state = self.parts.client.state();
        let phone = state
            .account
            .clone()
            .filter(|_| state.connection.is_logged_in())
            .map(|account| account.phone);
        let (has_phone, about) = (phone.is_some(), draft.about.clone());
        let (reply, prompt) = self
            .write(&caller, move |view| {
                let config = &view.settings.send;
                let dialog_id = (request.dialog && view.accepts_dialog())
                    .then(|| hex::encode(rand::random::<[u8; 16]>()));
                let same = |other: &Record| {
                    (&other.caller, &other.address, other.fingerprint, &other.key)
                        == (&fresh.caller, &fresh.address, fresh.fingerprint, &fresh.key)
                };
                let mut record =
                    Record::pending(view.db, view.now)?.into_iter().find(same).unwrap_or(fresh);
                let lapses = clock::advance(view.db)?.plus(config.approval_expiry.get());
                record.standing = Standing::new(SendState::Pending, "");
                let waiting = record.waiting.get_or_insert_with(|| Waiting {
                    request: request.encode_to_vec(),
                    preview,
                    file_sha256,
                    lapses,
                    dialog_id: None,
                    prompt_id: None,
                    prompt_answer: None,
                });
                waiting.dialog_id = dialog_id.as_deref().map(dialog_hash);
                let prompts = has_phone
                    && config.approve_by_phone
                    && dialog_id.is_none()
                    && waiting.prompt_id.is_none();
                let prompt_id = prompts
                    .then(|| waiting.prompt_id.insert(waxwing_core::new_message_id()).clone());
                view.save(&record)?;
                view.tie(&record, about.as_deref())?;
                Ok((
                    SendReply {
                        dialog_id: dialog_id.unwrap_or_default(),
                        ..view.report(&record, &party)?
                    },
                    prompt_id,
                ))
            })
            .await?;
        self.new_request.notify_one();
        let Some((phone, id)) = phone.zip(prompt) else { return Ok(reply) };
        let prompt = wire::text_message(prompt_text(&caller, question, &reply), None);
        let outcome = self.parts.client.send(phone, id, prompt).await;
        if !matches!(outcome, SendOutcome::NeverLeft(_) | SendOutcome::Refused(_)) {
            return Ok(reply);
        }
        // The request can still be approved at a terminal, and must not promise more.
        let party = question.party.clone();
        self.write(&caller, move |view| {
            let pending = Record::pending(view.db, view.now)?;
            let Some(mut record) = pending.into_iter().find(|it| it.id == reply.id) else {
                return Ok(reply);
            };
            record.waiting = record.waiting.map(|waiting| Waiting { prompt_id: None, ..waiting });
            record.save(view.db)?;
            view.report(&record, &party)
        })
        .await
    }

    /// Finds a pending send and uses up its dialog.
    pub(crate) async fn claim(
        &self,
        caller: &Caller,
        is_meant: impl Fn(&View, &Record, &Waiting) -> bool + Send + 'static,
    ) -> Result<Record> {
        self.write(caller, move |view| {
            for mut record in Record::pending(view.db, view.now)? {
                if record.waiting.as_ref().is_some_and(|waiting| is_meant(view, &record, waiting)) {
                    record.waiting =
                        record.waiting.map(|waiting| Waiting { dialog_id: None, ..waiting });
                    record.save(view.db)?;
                    return Ok(record);
                }
            }
            Err(Error::NotFound(
                "no such send is waiting: it was answered or has lapsed; see `waxwing approve`"
                    .to_owned(),
            ))
        })
        .await
    }

    pub(crate) async fn decide(
        &self,
        mut record: Record,
        approved: bool,
        by: &'static str,
    ) -> Result<SendReply> {
        let (caller, noted) = (record.caller.clone(), record.clone());
        let action = if approved { "approve" } else { "reject" };
        self.write(&Caller::Owner, move |view| view.audit(entry(&noted, action, by))).await?;

        let address = record.address.clone();
        let party = self.read(&caller, move |view| view.stored_party(&address)).await?;
        let question = Question::new(party, Act::Message, record.content);
        let turned_down =
            |reason: String| refused(&question.party.shown, Refusal::new(Guard::Approval, reason));
        let mut reply = if approved {
            match self.release_approved(&record).await {
                Ok(reply) => reply,
                Err(error @ (Error::Storage(_) | Error::Task(_))) => return Err(error),
                Err(error) => {
                    turned_down(format!("the approved message can no longer be sent: {error}"))
                }
            }
        } else {
            turned_down("the owner rejected it".to_owned())
        };

        // With no id it was stopped before it was counted, so its record still says pending.
        if reply.id.is_empty() {
            reply.id = record.id.clone();
            let refusal = reply.refusal.clone().unwrap_or_default();
            let soon = after(SignedDuration::from_secs(61)).seconds;
            if refusal.retry_at.is_some_and(|retry_at| retry_at.seconds <= soon) {
                reply.needs_approval = true;
                reply.detail += &format!(" It is still waiting: `waxwing approve {}`.", record.id);
            } else {
                record.waiting = None;
                record.standing = match reply.state() {
                    SendState::Refused => Standing::refused(refusal.guard(), refusal.reason),
                    state => Standing::new(state, "it could not leave when it was approved"),
                };
                self.write(&caller, move |view| view.save(&record)).await?;
            }
        }
        self.conclude(&caller, "send", &question, reply).await
    }

    async fn release_approved(&self, record: &Record) -> Result<SendReply> {
        let stored = record.waiting.as_ref().map_or(&[][..], |waiting| &waiting.request);
        let request =
            SendRequest::decode(stored).map_err(|_| Error::invalid("its record is damaged"))?;
        let (mut question, draft) =
            self.read(&record.caller, move |view| view.compose(&request)).await?;
        question.approved = true;
        let is_approved = |address: &Jid| address.as_str() == record.address;
        let reply = match (self.screen(&record.caller, &mut question).await?, self.outage()) {
            (Screening::Refused(refusal), _) => refused(&question.party.shown, refusal),
            _ if draft.fingerprint != record.fingerprint
                || !question.party.addresses.iter().any(is_approved) =>
            {
                return Err(Error::invalid(
                    "its file, text or recipient changed after the request",
                ));
            }
            (_, Some(outage)) => failed(&question, outage),
            (_, None) => self.release(record.clone(), &question, &draft).await?,
        };
        Ok(SendReply {
            preview: record
                .waiting
                .as_ref()
                .map(|waiting| waiting.preview.clone())
                .unwrap_or_default(),
            ..reply
        })
    }
}

impl View<'_> {
    fn accepts_dialog(&self) -> bool {
        matches!(self.caller, Caller::Assistant(_))
            && self.settings.send.approve_by_dialog
            && !self.settings.agent_socket_shared
    }

    pub fn lapse(&self, id: &str) -> Result<()> {
        let Some(mut record) =
            Record::by_id(self.db, id)?.filter(|record| record.waiting.is_some())
        else {
            return Ok(());
        };
        (record.waiting, record.standing) = (None, Standing::refused(Guard::Approval, LAPSED));
        self.save(&record)?;
        Ok(entry(&record, "expire", "").record(self.db)?)
    }
}

fn entry<'a>(record: &'a Record, action: &'a str, detail: &'a str) -> audit::Entry<'a> {
    let (address, send) = (&record.address, &record.id);
    audit::Entry {
        caller: None,
        action,
        address,
        outcome: "done",
        detail,
        content: Some(record.content),
        send,
    }
}

fn dialog_hash(dialog_id: &str) -> String {
    hex::encode(digest(&[dialog_id]))
}
