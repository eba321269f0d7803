//! Puts a send's standing into the API's reply, with a sentence for a person.

use jiff::{SignedDuration, Timestamp};
use waxwing_api::{Guard, Recipient, SendReply, SendState};
use waxwing_archive::{ChatRow, MessageCode, WireId, chat_by_address, message_by_key};
use waxwing_policy::audit;
use waxwing_policy::guard::Refusal;
use waxwing_policy::ledger::{Record, Standing};
use waxwing_policy::usage::Digest;

use crate::Result;
use crate::party::{Party, own_label};
use crate::view::View;

pub const LAPSED: &str = "the owner did not approve it in time";

/// The first whole second at which `wait` is over.
pub fn after(wait: SignedDuration) -> waxwing_api::time::Timestamp {
    let milliseconds = Timestamp::now().as_millisecond().saturating_add(wait.as_millis() as i64);
    waxwing_api::time::from_seconds(milliseconds.saturating_add(999) / 1000)
}

pub fn refusal(Refusal { guard, reason, wait }: Refusal) -> waxwing_api::Refusal {
    waxwing_api::Refusal { guard: guard.into(), reason, retry_at: wait.map(after) }
}

/// The audit log's word for a state or a guard: its name in the API, without the prefix.
pub fn word(name: &str) -> String {
    name.trim_start_matches("SEND_STATE_")
        .trim_start_matches("GUARD_")
        .to_lowercase()
        .replace('_', " ")
}

pub fn refused(recipient: &Recipient, why: Refusal) -> SendReply {
    let reply = reply(recipient, Standing::refused(why.guard, &why.reason));
    SendReply { refusal: Some(refusal(why)), ..reply }
}

pub fn reply(
    recipient: &Recipient,
    Standing { state, guard, error_code, reason }: Standing,
) -> SendReply {
    let to = own_label(recipient);
    let detail = match state {
        SendState::Refused => format!("Refused ({}): {reason}.", word(guard.as_str_name())),
        SendState::Pending => {
            format!("Not sent yet: the message to {to} is pending the owner's approval{reason}.")
        }
        SendState::Sent => format!("Sent to {to}."),
        SendState::Failed => format!("Failed, and not queued: {reason}."),
        SendState::Delivered => format!("Delivered to {to}."),
        SendState::Read => format!("Read by {to}."),
        SendState::WouldSend => format!("Dry run: the guards would let this go to {to}{reason}."),
        SendState::Uncertain | SendState::Unspecified => {
            format!(
                "Uncertain: {reason}. It may have reached {to}, so do not send it again; a receipt will settle it."
            )
        }
    };
    let refusal = (state == SendState::Refused).then(|| refusal(Refusal::new(guard, reason)));
    SendReply {
        state: state.into(),
        recipient: Some(recipient.clone()),
        refusal,
        detail,
        error_code,
        ..SendReply::default()
    }
}

impl View<'_> {
    /// How a recorded send stands now.
    pub fn report(&self, record: &Record, party: &Party) -> Result<SendReply> {
        let reply = match &record.waiting {
            Some(waiting) if waiting.lapses <= self.now => {
                reply(&party.shown, Standing::refused(Guard::Approval, LAPSED))
            }
            Some(waiting) => {
                let by_phone = match &waiting.prompt_id {
                    Some(id) if self.parts.client.unconfirmed_notes().contains(id) => {
                        ". Their phone has not confirmed the prompt, so they may not have seen it"
                    }
                    Some(_) => ", or a 👍 on the prompt on their phone",
                    None => "",
                };
                let how = format!(": `waxwing approve {}` at a terminal{by_phone}", record.id);
                SendReply {
                    preview: waiting.preview.clone(),
                    needs_approval: true,
                    expires_at: Some(after(waiting.lapses.since(self.now))),
                    ..reply(&party.shown, Standing::new(SendState::Pending, how))
                }
            }
            None => reply(&party.shown, record.standing.clone()),
        };
        Ok(SendReply {
            id: record.id.clone(),
            message: self.filed_id(record)?.unwrap_or_default(),
            ..reply
        })
    }

    /// The archive's id for the message that a send made.
    fn filed_id(&self, record: &Record) -> Result<Option<String>> {
        let (Some(chat), Some(wire_id)) =
            (chat_by_address(self.db, &record.address)?, &record.wire_id)
        else {
            return Ok(None);
        };
        let Some(row) = message_by_key(self.db, chat, ChatRow::ME, &WireId(wire_id.clone()))?
        else {
            return Ok(None);
        };
        let code: MessageCode =
            self.db.query_row("SELECT code FROM message WHERE id = ?", [row], |row| row.get(0))?;
        Ok(Some(code.to_string()))
    }

    /// Notes an attempt's end in the audit log.
    pub fn audit_reply(&self, action: &str, content: Digest, reply: &SendReply) -> Result<()> {
        let detail = match (&reply.refusal, reply.error_code) {
            (Some(refusal), _) => word(refusal.guard().as_str_name()),
            _ if reply.repeated => "repeated key".to_owned(),
            (None, 0) => String::new(),
            (None, code) => format!("error {code}"),
        };
        // Its message may have been erased by now.
        let stored = Record::by_id(self.db, &reply.id)?.map(|record| record.content);
        self.audit(audit::Entry {
            action,
            address: reply.recipient.as_ref().map_or("", |recipient| &recipient.chat),
            outcome: &word(reply.state().as_str_name()),
            detail: &detail,
            content: Some(stored.unwrap_or(content)),
            send: &reply.id,
            ..Default::default()
        })
    }
}
