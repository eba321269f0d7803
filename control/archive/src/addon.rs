//! Edits, revokes, reactions, votes, receipts and the like: what refers to another message.
//!
//! An add-on whose target is not there yet is held, and applied when it comes. Each has the same
//! effect whatever the order, and however often it is applied. Who may do what is settled before:
//! an edit names its own actor as the target's author, so a forged one never finds a target.

use prost::Message as _;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};
use waxwing_api::{ChangeKind, ChatKind, Delivery, MessageKind};
use waxwing_cipher::add_on::option_hash;

use crate::decode::Sealed;
use crate::filing::Stored;
use crate::lookup::with_wire_id;
use crate::upkeep::DAY;
use crate::{ChatRow, Content, Detail, Flags, MessageRow, Result, Tx, WireId};

#[derive(Clone)]
pub struct AddOn {
    pub chat: ChatRow,
    /// The author of the target; [`ChatRow::NOBODY`] for anyone but the owner.
    pub author: ChatRow,
    pub target: WireId,
    pub actor: ChatRow,
    pub at_ms: i64,
    /// It has just happened, so watchers are told.
    pub live: bool,
    pub action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    /// `detail` is an encoded [`Detail`], for a poll or an event.
    Edit {
        text: String,
        mentions: Vec<String>,
        detail: Vec<u8>,
    },
    Revoke,
    /// A revoke of someone else's message, which counts if the actor is an admin of the group.
    RevokeAsAdmin,
    /// The same from a plain member, which counts if actor and author turn out to be one person.
    RevokeIfAuthor,
    /// An emoji, or nothing to take it back.
    React(String),
    /// The SHA-256 of each option chosen.
    Vote(Vec<Vec<u8>>),
    /// To an event: 0 going, 1 not going, 2 maybe.
    Answer(Option<usize>),
    AddOption(String),
    Keep(bool),
    Star(bool),
    /// The owner deleted it for themselves.
    Hide,
    /// The owner read it on another device.
    Read,
    /// A [`Delivery`] of one of the owner's messages.
    Receipt(i32),
    /// One of the others, encrypted under the target's secret.
    Sealed(Sealed),
}

impl Action {
    /// How long to hold it. What only ever takes away, or is sent only once, is held for ever.
    fn patience(&self) -> Option<i64> {
        match self {
            Self::Revoke | Self::RevokeAsAdmin | Self::Hide | Self::Star(_) | Self::Keep(_) => None,
            Self::Read | Self::Receipt(_) => Some(2 * DAY),
            _ => Some(30 * DAY),
        }
    }

    fn needs_content(&self) -> bool {
        !matches!(
            self,
            Self::Revoke
                | Self::RevokeAsAdmin
                | Self::React(_)
                | Self::Hide
                | Self::Read
                | Self::Receipt(_)
        )
    }
}

impl ToSql for Action {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        let json = serde_json::to_string(self)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        json.to_sql(slot)
    }
}

impl FromSql for Action {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map_err(|error| FromSqlError::Other(error.into()))
    }
}

type HeldRow = (i64, ChatRow, ChatRow, WireId, ChatRow, i64, bool, Action);

impl Tx<'_> {
    /// Applies `addon`, or holds it until it can be.
    pub fn add(&mut self, addon: &AddOn) -> Result<()> {
        if let Action::RevokeAsAdmin = addon.action
            && let Some(is_admin) = self.is_admin(addon.chat, addon.actor)?
        {
            let action = if is_admin { Action::Revoke } else { Action::RevokeIfAuthor };
            return self.add(&AddOn { action, ..addon.clone() });
        }
        if matches!(addon.action, Action::RevokeAsAdmin | Action::RevokeIfAuthor)
            && addon.actor == addon.author
        {
            return self.add(&AddOn { action: Action::Revoke, ..addon.clone() });
        }
        // An ignored chat stores nothing new, but what it still holds can be revoked.
        let ignored = self.facts(addon.chat)?.ignored;
        if ignored && !matches!(addon.action, Action::Revoke) || self.try_apply(addon)? {
            return Ok(());
        }
        let AddOn { chat, author, target, actor, at_ms, live, action } = addon;
        if matches!(action, Action::Revoke) {
            self.erase_traces(*chat, *author, target)?;
        }
        if !ignored
            && (action.patience().is_none() || !self.revoke_is_held(*chat, *author, target)?)
        {
            let until = action.patience().map(|patience| self.now() + patience);
            self.run(
                "INSERT INTO held SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE NOT EXISTS (
                     SELECT 1 FROM held WHERE (wire_id, chat, author, actor, at_ms, action) = (?3, ?1, ?2, ?4, ?5, ?8))",
                (chat, author, target, actor, at_ms, live, until, action),
            )?;
        }
        Ok(())
    }

    /// `None` while the group's members are not known.
    fn is_admin(&self, chat: ChatRow, person: ChatRow) -> Result<Option<bool>> {
        self.value(
            "SELECT max(person = ?2 AND role > 0) FROM member WHERE chat = ?1",
            (chat, person),
        )
    }

    pub(crate) fn release_held_for(&mut self, target: &WireId) -> Result<()> {
        let held = "SELECT id, chat, author, wire_id, actor, at_ms, live, action FROM held WHERE wire_id = ?1";
        self.release(self.rows(held, [target])?)
    }

    /// Tries again what is held in a chat or concerns a person, after more was learnt of them.
    pub(crate) fn release_held_in(&mut self, chat: ChatRow) -> Result<()> {
        let held = "SELECT id, chat, author, wire_id, actor, at_ms, live, action FROM held WHERE ?1 IN (chat, author, actor)";
        self.release(self.rows(held, [chat])?)
    }

    fn release(&mut self, mut held: Vec<HeldRow>) -> Result<()> {
        held.sort_by_key(|&(id, .., at_ms, _, _)| (at_ms, id));
        for (id, ..) in &held {
            self.run("DELETE FROM held WHERE id = ?1", [id])?;
        }
        held.into_iter().try_for_each(|(_, chat, author, target, actor, at_ms, live, action)| {
            self.add(&AddOn { chat, author, target, actor, at_ms, live, action })
        })
    }

    fn target_of(&self, addon: &AddOn) -> Result<Option<MessageRow>> {
        let fits = |sender| {
            if addon.author == ChatRow::NOBODY {
                sender != ChatRow::ME
            } else {
                sender == addon.author
            }
        };
        let candidates = with_wire_id(self.db, addon.chat, &addon.target)?;
        Ok(candidates.into_iter().filter(|&(_, sender)| fits(sender)).map(|(row, _)| row).min())
    }

    /// Returns false if `addon` has to wait.
    fn try_apply(&mut self, addon: &AddOn) -> Result<bool> {
        let Some(row) = self.target_of(addon)? else { return Ok(false) };
        let target = self.stored(row)?;
        if target.kind == MessageKind::Undecrypted && addon.action.needs_content() {
            return Ok(false);
        }
        let (is_erased, mut is_whole) = (target.kind == MessageKind::Revoked, true);
        let change = match &addon.action {
            Action::Hide => self.hide(row).map(|()| None)?,
            Action::Read => self.mark_read(target.chat, row).map(|()| None)?,
            Action::Receipt(state) => {
                self.record_receipt(&target, addon, *state)?.then_some(ChangeKind::Receipt)
            }
            _ if is_erased => None,
            Action::RevokeAsAdmin | Action::RevokeIfAuthor => return Ok(false),
            Action::Sealed(sealed) => return self.unseal(&target, addon, sealed),
            Action::Revoke if matches!(target.kind, MessageKind::System | MessageKind::Call) => {
                None
            }
            Action::Revoke => self
                .erase_content(&target, MessageKind::Revoked)
                .map(|()| Some(ChangeKind::Revoke))?,
            Action::Edit { text, mentions, detail } => {
                self.edit(&target, addon.at_ms, text, mentions, detail)?.then_some(ChangeKind::Edit)
            }
            Action::React(emoji) => {
                let changed = self.run(
                    "INSERT INTO reaction VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT DO UPDATE SET (at_ms, emoji) = (?3, ?4) WHERE (?3, ?4 = '', ?4) > (at_ms, emoji = '', emoji)",
                    (row, addon.actor, addon.at_ms, emoji),
                )?;
                (changed > 0).then_some(ChangeKind::Reaction)
            }
            Action::Vote(hashes) => {
                let Some(poll) = self.detail(row)?.poll else { return Ok(true) };
                let chosen = |name: &str| hashes.iter().any(|hash| hash[..] == option_hash(name));
                let choices =
                    poll.options.iter().enumerate().filter(|(_, option)| chosen(&option.name));
                let choices = Vec::from_iter(choices.map(|(position, _)| position));
                // It may name an option that an edit has yet to bring.
                is_whole = choices.len() >= hashes.len();
                self.vote(row, addon, choices)?
            }
            Action::Answer(_) if target.kind != MessageKind::Event => None,
            Action::Answer(choice) => self.vote(row, addon, choice.iter().copied().collect())?,
            Action::AddOption(name) => self.add_option(row, name)?.then_some(ChangeKind::Update),
            Action::Keep(kept) => {
                let changed = self.run(
                    "UPDATE expiry SET (kept, kept_ms) = (?2, ?3) WHERE message = ?1 AND (?3, ?2) > (kept_ms, kept)",
                    (row, kept, addon.at_ms),
                )?;
                if changed > 0 && *kept {
                    self.undo_time_out(row)?;
                }
                (changed > 0).then_some(ChangeKind::Update)
            }
            Action::Star(starred) => self.set_flag(row, Flags::STARRED, *starred).map(|()| None)?,
        };
        if let Some(kind) = change.filter(|_| addon.live) {
            self.log(kind, row, Some(addon.actor))?;
        }
        if target.kind == MessageKind::Poll
            && matches!(change, Some(ChangeKind::Edit | ChangeKind::Update))
        {
            self.release_held_for(&addon.target)?;
        }
        Ok(is_whole)
    }

    fn edit(
        &mut self,
        target: &Stored,
        at_ms: i64,
        text: &str,
        mentions: &[String],
        detail: &[u8],
    ) -> Result<bool> {
        use MessageKind::*;
        if !matches!(target.kind, Text | Image | Video | Document | Poll | Event) {
            return Ok(false);
        }
        let (row, at_ms) = (target.row, at_ms.max(1));
        // A copy that came already edited does not hold the original wording.
        self.run(
            "INSERT OR IGNORE INTO version SELECT id, 0, coalesce(text, '') FROM message WHERE id = ?1 AND NOT flags & ?2",
            (row, Flags::EDITED),
        )?;
        if self.run("INSERT OR IGNORE INTO version VALUES (?1, ?2, ?3)", (row, at_ms, text))? == 0 {
            return Ok(false);
        }
        self.write_mentions(row, mentions)?;
        self.show_latest_version(row)?;
        if self.value("SELECT max(at_ms) FROM version WHERE message = ?1", [row])? == Some(at_ms) {
            match (target.kind, Detail::decode(detail).unwrap_or_default()) {
                (Event, detail @ Detail { event: Some(_), .. }) => self.replace_detail(row, detail),
                (Poll, detail) => self.edit_poll(row, text, detail.poll),
                _ => Ok(()),
            }?;
        }
        Ok(true)
    }

    pub(crate) fn show_latest_version(&mut self, row: MessageRow) -> Result<()> {
        self.unsettle(row)?;
        self.run(
            "UPDATE message SET flags = flags | ?2, text = nullif(v.text, '')
             FROM (SELECT text FROM version WHERE message = ?1 ORDER BY at_ms DESC, text DESC LIMIT 1) v WHERE id = ?1",
            (row, Flags::EDITED),
        )
        .map(drop)
    }

    pub(crate) fn replace_detail(&mut self, row: MessageRow, detail: Detail) -> Result<()> {
        self.unsettle(row)?;
        self.write_detail(row, &detail)?;
        let extra = Content { detail, ..Content::default() }.extra();
        self.run("UPDATE message SET extra = ?2 WHERE id = ?1", (row, extra)).map(drop)
    }

    /// Returns whether the message as a whole got further.
    fn record_receipt(&mut self, target: &Stored, addon: &AddOn, state: i32) -> Result<bool> {
        if self.facts(target.chat)?.kind != ChatKind::Direct && state >= Delivery::Delivered as i32
        {
            self.run(
                "INSERT INTO receipt VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET (state, at) = (?3, ?4) WHERE ?3 > state",
                (target.row, addon.actor, state, addon.at_ms / 1000),
            )?;
        }
        Ok(self.run(
            "UPDATE message SET state = ?2 WHERE id = ?1 AND state < ?2",
            (target.row, state),
        )? > 0)
    }
}
