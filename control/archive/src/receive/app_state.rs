//! The settings that the owner's devices share: address book, mutes, pins, stars, labels and so on.

use waxwing_store::Mutation;
use waxwing_whatsapp as wa;

use super::seconds;
use crate::{Action, AddOn, ChatRow, MessageRow, NameKind, Result, Setting, Tx, decode};

/// A setting of a chat that both app state and the history tell of.
#[derive(Clone, Copy)]
pub(super) enum Switch {
    Muted = 1,
    Pinned = 2,
    Archived = 4,
    Locked = 8,
}

impl Switch {
    fn column(self) -> &'static str {
        match self {
            Self::Muted => "muted_until",
            Self::Pinned => "pinned",
            Self::Archived => "archived",
            Self::Locked => "locked",
        }
    }
}

impl Tx<'_> {
    pub(super) fn apply_mutation(&mut self, mutation: &Mutation) -> Result<()> {
        // A removed entry reads as one in which nothing is set.
        let nothing = wa::SyncActionValue::default();
        let value = if mutation.removed { &nothing } else { &mutation.value };
        let index: Vec<&str> = mutation.index.iter().map(String::as_str).collect();
        match index[..] {
            ["contact", jid, ..] => {
                let contact = value.contact_action.clone().unwrap_or_default();
                self.join_spellings(&[jid, contact.pn_jid(), contact.lid_jid()])?;
                self.save_name(jid, contact.full_name(), contact.first_name())
            }
            ["lid_contact", jid, ..] => {
                let contact = value.lid_contact_action.clone().unwrap_or_default();
                self.save_name(jid, contact.full_name(), contact.first_name())
            }
            ["pnForLidChat", lid, ..] => self.join_spellings(&[
                lid,
                value.pn_for_lid_chat_action.as_ref().map_or("", |chat| chat.pn_jid()),
            ]),
            ["setting_pushName", ..] => self.set_name(
                ChatRow::ME,
                NameKind::Push,
                value.push_name_setting.as_ref().map_or("", |own| own.name()),
            ),
            ["setting_unarchiveChats", ..] => {
                let on =
                    value.unarchive_chats_setting.as_ref().is_some_and(|it| it.unarchive_chats());
                self.unarchives = Some(on);
                Ok(Setting::UnarchivesChats.set(self, on)?)
            }
            ["label_edit", id, ..] => {
                match value.label_edit_action.as_ref().filter(|label| !label.deleted()) {
                    Some(label) => {
                        self.run("REPLACE INTO label VALUES (?1, ?2)", (id, label.name())).map(drop)
                    }
                    None => self.run("DELETE FROM label WHERE id = ?1", [id]).map(drop),
                }
            }
            ["label_jid", id, jid, ..] => {
                let labelled =
                    value.label_association_action.as_ref().is_some_and(|label| label.labeled());
                let Some(chat) = self.person(jid)? else { return Ok(()) };
                let (add, remove) = (
                    "REPLACE INTO chat_label VALUES (?1, ?2)",
                    "DELETE FROM chat_label WHERE chat = ?1 AND label = ?2",
                );
                self.run(if labelled { add } else { remove }, (chat, id)).map(drop)
            }
            ["call_log", ..] => {
                let record =
                    value.call_log_action.as_ref().and_then(|log| log.call_log_record.as_ref());
                record.map_or(Ok(()), |record| self.record_logged_call(record))
            }
            [action @ ("star" | "deleteMessageForMe"), jid, id, from_me, participant, ..] => {
                let Some(chat) = self.person(jid)? else { return Ok(()) };
                let key = wa::MessageKey {
                    from_me: Some(from_me == "1"),
                    participant: Some(participant.into()),
                    ..Default::default()
                };
                let action = match action {
                    "star" => {
                        Action::Star(value.star_action.as_ref().is_some_and(|star| star.starred()))
                    }
                    _ if mutation.removed => return Ok(()),
                    _ => Action::Hide,
                };
                let (author, at_ms) =
                    (self.author_in_key(chat, ChatRow::ME, &key)?, mutation.value.timestamp());
                self.add(&AddOn {
                    chat,
                    author,
                    target: id.into(),
                    actor: ChatRow::ME,
                    at_ms,
                    live: false,
                    action,
                })
            }
            [
                action @ ("mute" | "pin_v1" | "archive" | "lock" | "markChatAsRead" | "clearChat"
                | "deleteChat"),
                jid,
                ref flags @ ..,
            ] => self
                .person(jid)?
                .map_or(Ok(()), |chat| self.apply_to_chat(chat, action, flags, value)),
            _ => Ok(()),
        }
    }

    fn apply_to_chat(
        &mut self,
        chat: ChatRow,
        action: &str,
        flags: &[&str],
        value: &wa::SyncActionValue,
    ) -> Result<()> {
        // It reaches up to the last message that the phone had, or else to when it was done.
        let reach = |range: &Option<wa::SyncActionMessageRange>| {
            let last = range.as_ref().map_or(0, |range| {
                range.last_message_timestamp().max(range.last_system_message_timestamp())
            });
            seconds(if last > 0 { last } else { value.timestamp() })
        };
        match action {
            "mute" => {
                let mute = value.mute_action.as_ref().filter(|mute| mute.muted());
                self.switch(
                    chat,
                    Switch::Muted,
                    mute.map_or(0, |mute| muted_until(mute.mute_end_timestamp())),
                )
            }
            "pin_v1" => self.switch(
                chat,
                Switch::Pinned,
                value.pin_action.as_ref().is_some_and(|pin| pin.pinned()).into(),
            ),
            "lock" => self.switch(
                chat,
                Switch::Locked,
                value.lock_chat_action.as_ref().is_some_and(|lock| lock.locked()).into(),
            ),
            "archive" => self.switch(
                chat,
                Switch::Archived,
                value.archive_chat_action.as_ref().is_some_and(|it| it.archived()).into(),
            ),
            "markChatAsRead" => match &value.mark_chat_as_read_action {
                Some(mark) if mark.read() => self.mark_read_until(chat, reach(&mark.message_range)),
                // A message read since then has lifted the mark, which a snapshot would set again.
                Some(mark) => {
                    let marked = MessageRow::last_at(reach(&mark.message_range));
                    self.update_chat(chat, "marked_unread = read_to <= ?2", marked)
                }
                None => Ok(()),
            },
            "clearChat" => value.clear_chat_action.as_ref().map_or(Ok(()), |clear| {
                self.clear_chat(chat, reach(&clear.message_range), flags.first() != Some(&"1"))
            }),
            _ => value.delete_chat_action.as_ref().map_or(Ok(()), |delete| {
                self.clear_chat(chat, reach(&delete.message_range), false)?;
                self.settle()?;
                self.run("UPDATE chat SET listed = messages > 0 WHERE id = ?1", [chat]).map(drop)
            }),
        }
    }

    /// Marks as read what `chat` holds up to `time`. A later arrival in that same second is new.
    pub(super) fn mark_read_until(&mut self, chat: ChatRow, time: i64) -> Result<()> {
        let last = self.value(
            "SELECT max(id) FROM message WHERE chat = ?1 AND id <= ?2",
            (chat, MessageRow::last_at(time)),
        )?;
        let before = MessageRow::last_at(time.saturating_sub(1));
        self.mark_read(chat, last.map_or(before, |last: MessageRow| last.max(before)))
    }

    /// Each device does this by itself for a new message, so app state never tells of it.
    pub(crate) fn unarchive_if_phone_does(&mut self, chat: ChatRow) -> Result<()> {
        if self.unarchives.is_none() {
            self.unarchives = Some(Setting::UnarchivesChats.get(self)? == Some(true));
        }
        if self.unarchives == Some(true) {
            self.switch(chat, Switch::Archived, 0)?;
        }
        Ok(())
    }

    fn switch(&mut self, chat: ChatRow, switch: Switch, value: i64) -> Result<()> {
        self.update_chat(
            chat,
            &format!(
                "{} = ?2, synced_settings = synced_settings | {}",
                switch.column(),
                switch as u8
            ),
            value,
        )
    }

    /// Sets what the history says, unless app state, which is more recent, has spoken.
    pub(super) fn suggest_switch(
        &mut self,
        chat: ChatRow,
        switch: Switch,
        value: i64,
    ) -> Result<()> {
        self.update_chat(
            chat,
            &format!("{0} = iif(synced_settings & {1}, {0}, ?2)", switch.column(), switch as u8),
            value,
        )
    }

    fn save_name(&mut self, jid: &str, full: &str, first: &str) -> Result<()> {
        self.person(jid)?.map_or(Ok(()), |person| {
            self.set_name(person, NameKind::Saved, if full.is_empty() { first } else { full })
        })
    }

    /// Joins the phone number and the LID among `jids`, if there are both.
    pub(super) fn join_spellings(&mut self, jids: &[&str]) -> Result<()> {
        let find = |server| {
            jids.iter()
                .filter_map(|jid| decode::address(jid))
                .find(|address| address.ends_with(server))
        };
        match find("@s.whatsapp.net").zip(find("@lid")) {
            // The phone's records may be older than what the server has said since.
            Some((phone, lid)) if self.other_holder(&phone, &lid)?.is_none() => {
                self.join(&phone, &lid)
            }
            _ => Ok(()),
        }
    }
}

/// `chat.muted_until` for a chat that is muted until `end`.
pub(super) fn muted_until(end: i64) -> i64 {
    if end > 0 { seconds(end) } else { -1 }
}
