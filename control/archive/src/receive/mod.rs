//! The archive as the client's [`Store`]: protocol state, and the rows that each event causes.

mod app_state;
mod approvals;
mod bots;
mod calls;
mod groups;
mod history;
mod messages;
mod notices;
mod outgoing;
mod past_message;
mod sealed;

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use rusqlite::OptionalExtension;
use waxwing_api::GapReason;
use waxwing_store::{Batch, Event, GapCause, Space, Store, StoreError, Value, Write};
use waxwing_wire::Jid;

use crate::{Archive, ChatRow, Error, NameKind, Result, Setting, Tx, WireId};

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

impl Store for Archive {
    fn get(&self, space: Space, key: &str) -> Result<Option<Value>, StoreError> {
        Ok(self.read::<_, Error>(|db| {
            let mut select = db
                .prepare_cached("SELECT value FROM protocol_state WHERE space = ?1 AND key = ?2")?;
            Ok(select.query_row((space as u8, key), |row| row.get(0).map(Value::new)).optional()?)
        })?)
    }

    fn scan(&self, space: Space, prefix: &str) -> Result<Vec<(String, Value)>, StoreError> {
        Ok(self.read::<_, Error>(|db| {
            let mut select = db.prepare_cached(
                "SELECT key, value FROM protocol_state WHERE space = ?1 AND key >= ?2 AND key < ?2 || x'ff' ORDER BY key",
            )?;
            let entries = select.query_map((space as u8, prefix), |row| Ok((row.get(0)?, Value::new(row.get(1)?))))?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })?)
    }

    fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        // A savepoint for each event costs more than the event, so that is the second try.
        let outcome = match self.write(|tx| tx.store(&batch, Care::AllAtOnce)) {
            Err(error) if error.is_about_content() => {
                self.write(|tx| tx.store(&batch, Care::OneByOne))
            }
            outcome => outcome,
        };
        Ok(outcome.inspect_err(|error| self.note_damage(error))?)
    }

    fn sent_plaintext(&self, _chat: &Jid, id: &str) -> Result<Option<Bytes>, StoreError> {
        // We choose these ids, so one names one message whatever the chat.
        Ok(self.read::<_, Error>(|db| {
            let mut select =
                db.prepare_cached("SELECT plaintext FROM outgoing WHERE wire_id = ?1")?;
            Ok(select
                .query_row([WireId::from(id)], |row| row.get::<_, Vec<u8>>(0))
                .optional()?
                .map(Bytes::from))
        })?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Care {
    AllAtOnce,
    /// What cannot be written is set aside, and the rest goes on.
    OneByOne,
}

impl Tx<'_> {
    fn store(&mut self, batch: &Batch, care: Care) -> Result<()> {
        for write in &batch.writes {
            match write {
                Write::Put { space, key, value } => self.run(
                    "INSERT INTO protocol_state VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
                    (*space as u8, key, value.as_slice()),
                ),
                Write::Delete { space, key } => {
                    self.run("DELETE FROM protocol_state WHERE space = ?1 AND key = ?2", (*space as u8, key))
                }
                Write::Clear(space) => {
                    self.erased = true;
                    self.run("DELETE FROM protocol_state WHERE space = ?1", [*space as u8])
                }
            }?;
        }
        for event in &batch.events {
            if !self.with_care(care, |tx| tx.apply(event, care))?
                && let Event::Message { envelope, plaintext } = event
            {
                self.with_care(care, |tx| tx.keep_unread_bytes(envelope, plaintext))?;
            }
        }
        Ok(())
    }

    /// Returns false if `work` was set aside.
    fn with_care(
        &mut self,
        care: Care,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        // A message that trips a bug would trip it at every delivery, ahead of all the others.
        let work = |tx: &mut Self| {
            catch_unwind(AssertUnwindSafe(|| work(tx))).unwrap_or(Err(Error::Panicked))
        };
        if care == Care::AllAtOnce {
            return work(self).map(|()| true);
        }
        match self.attempt(work) {
            Err(error) if error.is_about_content() && !self.is_autocommit() => {
                tracing::warn!(%error, "set aside something that could not be filed");
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    fn apply(&mut self, event: &Event, care: Care) -> Result<()> {
        match event {
            Event::Linked { phone, lid, time } => self.link(phone, lid, *time),
            Event::Unlinked { time } => {
                self.run("DELETE FROM outgoing", [])?;
                Ok(Setting::UnlinkedAt.set(self, time)?)
            }
            Event::Synced { time } => Ok(Setting::SyncedAt.set(self, time)?),
            Event::Gap(gap) => {
                let reason = match gap.cause {
                    GapCause::Offline => GapReason::TooLongOffline,
                    GapCause::Relinked => GapReason::Relinked,
                    GapCause::HistoryLost => GapReason::HistoryLost,
                };
                let record = "INSERT INTO gap VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET until = max(until, ?2)";
                self.run(record, (gap.from, gap.until, reason as i32)).map(drop)
            }
            Event::Message { envelope, plaintext } => self.receive(envelope, plaintext),
            Event::Undecryptable { envelope, reason } => {
                self.receive_placeholder(envelope, *reason)
            }
            Event::BotReply(reply) => self.receive_bot_reply(reply),
            Event::Resent { info } => self.receive_resent(info),
            Event::Receipt(receipt) => self.receive_receipt(receipt),
            Event::Outgoing(outgoing) => self.record_outgoing(outgoing),
            Event::SendResult { id, result, .. } => self.record_send_result(&id.into(), *result),
            Event::Mapping { phone, lid } => self.join(phone.as_str(), lid.as_str()),
            Event::LidReplaced { old, new } => self.replace_lid(old.as_str(), new.as_str()),
            Event::IdentityChanged { user, time } => self.note_new_identity(user, *time),
            Event::Blocklist(blocked) => {
                self.run("UPDATE chat SET blocked = 0 WHERE blocked", [])?;
                blocked.iter().try_for_each(|person| {
                    let person = self.chat(person.as_str())?;
                    self.update_chat(person, "blocked = ?2", true)
                })
            }
            Event::Group(group) => self.describe_group(group),
            Event::GroupUpdate(update) => self.update_group(update),
            Event::Channel { chat, name } => {
                let channel = self.chat(chat.as_str())?;
                self.set_name(channel, NameKind::Subject, name)
            }
            Event::Call(call) => self.record_call_step(call),
            Event::History(history) => self.take_history(history, care),
            Event::AppState(mutation) => self.apply_mutation(mutation),
        }
    }

    fn link(&mut self, phone: &Jid, lid: &Jid, time: i64) -> Result<()> {
        let (phone, lid) = (phone.bare(), lid.bare());
        // Before the first link, the owner's addresses are only what an imported file claimed.
        if Setting::LinkedAt.get::<i64>(self)?.is_none() {
            let claimed =
                "DELETE FROM address WHERE chat = ?1 AND address NOT IN ('me@import', ?2, ?3)";
            if self.run(claimed, (ChatRow::ME, phone.as_str(), lid.as_str()))? > 0 {
                self.run("UPDATE chat SET push_name = NULL WHERE id = ?1", [ChatRow::ME])?;
                self.forget_chats();
            }
        }
        for address in [phone, lid] {
            let own = self.chat(address.as_str())?;
            self.merge(ChatRow::ME, own)?;
            self.prefer_address(ChatRow::ME, address.as_str())?;
        }
        self.run(
            "DELETE FROM setting WHERE name IN (?1, ?2)",
            [Setting::UnlinkedAt.name(), Setting::HistoryPercent.name()],
        )?;
        Ok(Setting::LinkedAt.set(self, time)?)
    }
}

/// A time that phones give in seconds or in milliseconds, depending on their make.
fn seconds(time: i64) -> i64 {
    const LATER_THAN_ANY_SECOND: i64 = 100_000_000_000;
    if time > LATER_THAN_ANY_SECOND { time / 1000 } else { time }
}
