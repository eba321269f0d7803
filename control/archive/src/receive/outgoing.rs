//! What this device sends, and the receipts for all of the owner's messages.
//!
//! A message is filed as uncertain before it leaves. An edit, reaction or revoke takes effect only
//! once the server or a recipient has confirmed it.

use waxwing_api::{ChangeKind, ChatKind, Delivery};
use waxwing_store::{Outgoing, Receipt, ReceiptKind, SendResult};

use super::messages::Arrival;
use crate::decode::{self, Change, Reading};
use crate::{Action, AddOn, ChatRow, MessageRow, Origin, Result, Tx, WireId, message_by_key};

impl Tx<'_> {
    pub(super) fn record_outgoing(&mut self, outgoing: &Outgoing) -> Result<()> {
        let arrival = self.arrival(&outgoing.envelope, Origin::Sending)?;
        let reading = decode::read(&outgoing.plaintext);
        let about = match &reading {
            Reading::Post(post) => post.content.quote.as_ref().map(|quote| quote.wire_id.clone()),
            Reading::Change { change: Change::Do(Action::Revoke), .. } => None,
            Reading::Change { key, .. } => Some(key.id().into()),
            Reading::Timer(_) | Reading::Nothing => None,
        };
        if !self.facts(arrival.chat)?.ignored && !self.is_spent_prompt(arrival.id.as_str())? {
            self.run(
                "INSERT OR IGNORE INTO outgoing VALUES (?1, ?2, ?3, ?4, 0, ?5)",
                (&arrival.id, arrival.chat, arrival.time, about, &outgoing.plaintext[..]),
            )?;
        }
        if let Reading::Post(_) = reading {
            self.take(&arrival, reading, |_| {})?;
        }
        Ok(())
    }

    pub(super) fn record_send_result(&mut self, id: &WireId, result: SendResult) -> Result<()> {
        match result {
            SendResult::Acknowledged { time } => self.confirm_outgoing(id, Some(time)),
            SendResult::Refused(_) => {
                let refused =
                    "DELETE FROM outgoing WHERE wire_id = ?1 AND NOT settled RETURNING chat";
                let Some(chat) = self.value(refused, [id])? else { return Ok(()) };
                // Nobody has it, so it must not pass for an earlier message to the guard on first contacts.
                let Some(row) = message_by_key(self, chat, ChatRow::ME, id)? else { return Ok(()) };
                self.delete(row)?;
                self.settle()?;
                self.run("UPDATE chat SET listed = 0, synced_from = NULL WHERE id = ?1 AND messages = 0 AND kind = ?2", (chat, ChatKind::Direct as i32)).map(drop)
            }
        }
    }

    /// `time` is the server's, if it was the server that confirmed it.
    fn confirm_outgoing(&mut self, id: &WireId, time: Option<i64>) -> Result<()> {
        let confirm = "UPDATE outgoing SET settled = 1 WHERE wire_id = ?1 AND NOT settled RETURNING chat, at, plaintext";
        let Some((chat, estimate, plaintext)) =
            self.row::<(ChatRow, i64, Vec<u8>)>(confirm, [id])?
        else {
            return Ok(());
        };
        let time = time.filter(|&time| time > 0).unwrap_or(estimate);
        let Some(mut row) = message_by_key(self, chat, ChatRow::ME, id)? else {
            let arrival =
                Arrival { chat, sender: ChatRow::ME, id: id.clone(), time, origin: Origin::Live };
            return self.take(&arrival, decode::read(&plaintext), |_| {}).map(drop);
        };
        if row.time() != time {
            row = self.move_to_time(row, id, time)?;
        }
        self.run(
            "UPDATE message SET state = max(state, ?2) WHERE id = ?1",
            (row, Delivery::Sent as i32),
        )?;
        self.log(ChangeKind::Message, row, None)
    }

    fn move_to_time(&mut self, row: MessageRow, id: &WireId, time: i64) -> Result<MessageRow> {
        let moved = self.free_row(&self.vacancy(id, time)?, id)?;
        self.unsettle_both(row, moved)?;
        self.run("UPDATE message SET id = ?2 WHERE id = ?1", (row, moved))?;
        Ok(moved)
    }

    pub(super) fn receive_receipt(&mut self, receipt: &Receipt) -> Result<()> {
        let chat = self.chat(receipt.chat.as_str())?;
        let (author, actor, action) = match (receipt.from_me, receipt.kind) {
            (true, ReceiptKind::Delivered) => return Ok(()),
            (true, _) => (ChatRow::NOBODY, ChatRow::ME, Action::Read),
            (false, kind) => {
                let state = match kind {
                    ReceiptKind::Delivered => Delivery::Delivered,
                    ReceiptKind::Read => Delivery::Read,
                    ReceiptKind::Played => Delivery::Played,
                };
                (ChatRow::ME, self.chat(receipt.by.as_str())?, Action::Receipt(state as i32))
            }
        };
        for id in &receipt.ids {
            let (target, at_ms) = (WireId::from(id), receipt.time.saturating_mul(1000));
            let mut chat = chat;
            if !receipt.from_me {
                let level = if receipt.kind == ReceiptKind::Delivered { 1 } else { 2 };
                self.run(
                    "UPDATE send SET receipt = ?2 WHERE wa_id = ?1 AND receipt < ?2",
                    (id, level),
                )?;
                self.confirm_outgoing(&target, None)?;
                // It may come under an address that is not yet known to be the recipient's.
                chat = self
                    .value("SELECT chat FROM outgoing WHERE wire_id = ?1", [&target])?
                    .unwrap_or(chat);
            }
            self.add(&AddOn {
                chat,
                author,
                target,
                actor,
                at_ms,
                live: true,
                action: action.clone(),
            })?;
        }
        Ok(())
    }
}
