//! The phone's history: chats with their settings and unread counts, names, and how far it reaches.

use bytes::Bytes;
use waxwing_api::{ChatKind, MessageKind};
use waxwing_store::{History, HistoryKind, Role};
use waxwing_whatsapp as wa;

use super::app_state::{Switch, muted_until};
use super::past_message::PastMessage;
use super::{Care, seconds};
use crate::content::non_empty;
use crate::{
    ChatRow, Flags, HistoryEnd, MessageRow, NameKind, Origin, Result, Setting, Tx, decode,
};

impl Tx<'_> {
    pub(super) fn take_history(&mut self, history: &History, care: Care) -> Result<()> {
        match history {
            History::Directory(directory) => self.take_directory(directory),
            History::Chat { kind, conversation, messages } => {
                self.take_conversation(*kind, conversation, messages, care)
            }
            History::Statuses(posts) => {
                let chat = self.chat(waxwing_wire::Jid::status().as_str())?;
                self.take_messages(chat, posts, care).map(drop)
            }
            History::ChunkDone {
                kind: HistoryKind::Initial | HistoryKind::Recent | HistoryKind::Full,
                progress: Some(percent),
            } => Ok(Setting::HistoryPercent.set(self, percent.min(&100))?),
            History::ChunkDone { .. } => Ok(()),
        }
    }

    fn take_directory(&mut self, directory: &wa::HistorySync) -> Result<()> {
        for entry in &directory.pushnames {
            if let Some(person) = self.person(entry.id())? {
                self.note_names(person, 0, entry.pushname.as_deref(), None)?;
            }
        }
        for contact in &directory.inline_contacts {
            self.join_spellings(&[contact.pn_jid(), contact.lid_jid()])?;
            if let Some(person) =
                self.person(non_empty(contact.pn_jid()).unwrap_or(contact.lid_jid()))?
            {
                self.suggest_name(
                    person,
                    NameKind::Saved,
                    non_empty(contact.full_name()).unwrap_or(contact.first_name()),
                )?;
                self.suggest_name(person, NameKind::Push, contact.username())?;
            }
        }
        directory.call_log_records.iter().try_for_each(|record| self.record_logged_call(record))
    }

    fn take_conversation(
        &mut self,
        kind: HistoryKind,
        conversation: &wa::Conversation,
        messages: &[Bytes],
        care: Care,
    ) -> Result<()> {
        self.join_spellings(&[conversation.id(), conversation.pn_jid(), conversation.lid_jid()])?;
        let has_passed_on = self.other_holder(conversation.id(), conversation.lid_jid())?.is_some()
            && decode::address(conversation.lid_jid()).is_some();
        let address = if has_passed_on { conversation.lid_jid() } else { conversation.id() };
        let Some(chat) = self.person(address)? else { return Ok(()) };
        // Even of a chat that is otherwise passed over: the lock hides it from assistants.
        if conversation.locked() {
            self.suggest_switch(chat, Switch::Locked, 1)?;
        }
        if self.facts(chat)?.ignored {
            return Ok(());
        }
        // Filing needs to know, as such a group's messages keep their secrets.
        if conversation.is_default_subgroup() {
            self.update_chat(chat, "announce = ?2", true)?;
        }
        let span = self.take_messages(chat, messages, care)?;
        let listed_at =
            conversation.conversation_timestamp().max(conversation.last_msg_timestamp());
        let newest =
            seconds(listed_at.try_into().unwrap_or(0)).max(span.map_or(0, |(_, newest)| newest));
        let erased_to = self.facts(chat)?.erased_to;
        if erased_to > 0 && newest <= erased_to {
            return Ok(());
        }
        self.describe_conversation(chat, conversation)?;
        // A chat that comes without messages has had none since the time of its last.
        let oldest = span.map(|(oldest, _)| oldest).or((newest > 0).then_some(newest));
        self.note_reach(chat, conversation, oldest, kind)?;
        if let (HistoryKind::Initial | HistoryKind::Recent, Some(unread)) =
            (kind, conversation.unread_count)
        {
            // Later chunks are about older messages, and count nothing.
            self.run(
                "UPDATE chat SET phone_unread = ?2, phone_unread_at = ?3 WHERE id = ?1 AND phone_unread_at < ?3",
                (chat, unread, newest),
            )?;
        }
        self.mark_phone_unread(chat)?;
        if kind == HistoryKind::Initial && conversation.marked_as_unread() {
            self.update_chat(chat, "marked_unread = ?2", true)?;
        }
        self.expire().map(drop)
    }

    /// Returns the times of the oldest and the newest.
    fn take_messages(
        &mut self,
        chat: ChatRow,
        messages: &[Bytes],
        care: Care,
    ) -> Result<Option<(i64, i64)>> {
        let mut messages: Vec<PastMessage> =
            messages.iter().filter_map(PastMessage::decode).collect();
        // Phones list the newest first. Order within a second is kept only by the order of filing.
        if messages.first().map(PastMessage::time) >= messages.last().map(PastMessage::time) {
            messages.reverse();
        }
        let times = messages.iter().map(PastMessage::time).filter(|&time| time > 0);
        let span = times.clone().min().zip(times.max());
        for message in messages {
            if !self.with_care(care, |tx| {
                tx.take_past_message(chat, &message, Origin::History, decode::read)
            })? {
                self.with_care(care, |tx| {
                    tx.take_past_message(chat, &message, Origin::History, decode::unread)
                })?;
            }
        }
        Ok(span)
    }

    fn describe_conversation(
        &mut self,
        chat: ChatRow,
        conversation: &wa::Conversation,
    ) -> Result<()> {
        // A direct chat's name may be one that the other side chose, so it is trusted no further.
        let is_direct = self.facts(chat)?.kind == ChatKind::Direct;
        let kind = if is_direct { NameKind::Push } else { NameKind::Subject };
        // A chat that is known only by LID may have no other name than these.
        let names = [conversation.name(), conversation.display_name(), conversation.username()];
        self.suggest_name(chat, kind, names.into_iter().find_map(non_empty).unwrap_or_default())?;
        self.run(
            "UPDATE chat SET description = coalesce(description, ?2), community = coalesce(community, ?3),
                 listed = listed OR cleared_to = 0 WHERE id = ?1",
            (chat, non_empty(conversation.description()), decode::address(conversation.parent_group_id())),
        )?;
        if conversation.is_parent_group() {
            self.update_chat(chat, "kind = ?2", ChatKind::Community as i32)?;
        }
        // Once a group's members are known, so is its timer, and both are more recent than this.
        if !self.has_members(chat)? {
            if let Some(timer) = conversation.ephemeral_expiration {
                self.set_timer(chat, timer, seconds(conversation.ephemeral_setting_timestamp()))?;
            }
            for member in &conversation.participant {
                let role = match member.rank() {
                    wa::GroupRank::Regular => Role::Member,
                    wa::GroupRank::Admin => Role::Admin,
                    wa::GroupRank::Superadmin => Role::Owner,
                };
                self.person(member.user_jid())?
                    .map_or(Ok(()), |person| self.set_member(chat, person, role))?;
            }
        }
        let mute = conversation
            .mute_end_time
            .filter(|&end| end != 0)
            .map(|end| muted_until(end.cast_signed()));
        let pinned = conversation.pinned.map(|at| i64::from(at > 0));
        [
            (Switch::Muted, mute),
            (Switch::Pinned, pinned),
            (Switch::Archived, conversation.archived.map(i64::from)),
        ]
        .into_iter()
        .try_for_each(|(switch, value)| {
            value.map_or(Ok(()), |value| self.suggest_switch(chat, switch, value))
        })
    }

    fn note_reach(
        &mut self,
        chat: ChatRow,
        conversation: &wa::Conversation,
        oldest: Option<i64>,
        kind: HistoryKind,
    ) -> Result<()> {
        use wa::EndOfHistoryTransferType::*;
        let end = match conversation
            .end_of_history_transfer_type
            .map(|_| conversation.end_of_history_transfer_type())
        {
            None => HistoryEnd::Unknown,
            Some(CompleteAndNoMoreMessageRemainOnPrimary) => HistoryEnd::StartOfChat,
            Some(CompleteOnDemandSyncWithMoreMsgOnPrimaryButNoAccess) => HistoryEnd::Withheld,
            Some(_) => HistoryEnd::MoreOnPhone,
        };
        self.update_chat(chat, "history_end = max(history_end, ?2)", end as i32)?;
        // A backfill starts from the oldest message, so it says nothing of a gap after that.
        let since = if end == HistoryEnd::StartOfChat { Some(0) } else { oldest };
        if let (Some(since), Some(linked_at), false) =
            (since, Setting::LinkedAt.get::<i64>(self)?, kind == HistoryKind::OnDemand)
        {
            self.run(
                "INSERT INTO refill VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET since = min(since, ?3)",
                (chat, linked_at, since),
            )?;
        }
        Ok(())
    }

    /// Makes the last `phone_unread` of their messages unread, and those before them read. The
    /// count comes first, and its messages may follow over several chunks.
    fn mark_phone_unread(&mut self, chat: ChatRow) -> Result<()> {
        let counted =
            "SELECT phone_unread, phone_unread_at FROM chat WHERE id = ?1 AND phone_unread_at > 0";
        let Some((count, time)) = self.row::<(usize, i64)>(counted, [chat])? else { return Ok(()) };
        let rows = self.rows::<(MessageRow, Flags)>(
            "SELECT id, flags FROM message WHERE chat = ?1 AND id <= ?2 AND NOT from_me AND NOT notice AND import IS NULL
                 AND kind NOT IN (?3, ?4) ORDER BY id DESC LIMIT ?5",
            (chat, MessageRow::last_at(time), MessageKind::Revoked as i32, MessageKind::Call as i32, count + 1),
        )?;
        for &(row, _) in rows.iter().take(count).filter(|(_, flags)| !flags.has(Flags::CAME_UNREAD))
        {
            self.set_flag(row, Flags::CAME_UNREAD, true)?;
        }
        if let Some(&(last_read, _)) = rows.get(count)
            && self.run(
                "UPDATE chat SET read_to = ?2 WHERE id = ?1 AND read_to < ?2",
                (chat, last_read),
            )? > 0
        {
            self.recount_unread(chat);
        }
        Ok(())
    }
}
