//! What the owner does to a chat besides writing: its settings, read marks and blocks.
//!
//! Whatever other people can notice needs sending to be on.

use jiff::Timestamp;
use waxwing_api::change_chat_request::Change as ChatAsk;
use waxwing_api::{ActionReply, ChangeChatRequest, MarkReadRequest, MessageKind};
use waxwing_archive::{Flags, WireId};
use waxwing_core::{ChatChange, MessageRef};
use waxwing_policy::guard::{Act, Refusal, Verdict};
use waxwing_policy::usage::Digest;
use waxwing_policy::{Caller, audit};

use crate::error::ensure;
use crate::party::{Party, label};
use crate::reply::{refusal, word};
use crate::view::{Question, View};
use crate::{Error, Outbox, Result};

pub const OWNER: &Caller = &Caller::Owner;
const MOST_RECEIPTS: u32 = 1_000;

/// What was done, as a sentence, or why it was not.
pub type Done = std::result::Result<String, Refusal>;

impl Outbox {
    pub async fn mark_read(&self, request: MarkReadRequest) -> Result<ActionReply> {
        let party = self.existing(request.chat).await?;
        let work = async {
            if let Some(refusal) = self.gesture(&party).await? {
                return Ok(Err(refusal));
            }
            let chat = party.clone();
            let (unread, last) =
                self.read(OWNER, move |view| Ok((view.unread(&chat)?, view.last(&chat)?))).await?;
            let client = &self.parts.client;
            if !unread.is_empty() {
                client.send_read_receipts(unread).await?;
            }
            client
                .change_chat(party.address.clone(), ChatChange::MarkRead { read: true, last })
                .await?;
            Ok(Ok(format!("Marked {} as read.", label(&party.shown))))
        };
        self.finish("mark read", &party.shown.chat, work.await).await
    }

    pub async fn change_chat(&self, request: ChangeChatRequest) -> Result<ActionReply> {
        let party = self.read(OWNER, move |view| view.party(&request.chat)).await?;
        let chat = party.clone();
        let last = self.read(OWNER, move |view| view.last(&chat)).await?;
        let until = request
            .mute_for
            .map(|length| Timestamp::now().as_second().saturating_add(length.seconds));
        let (action, change) = match request.change.ok_or(Error::invalid("name a change"))? {
            ChatAsk::Archived(archived) => (
                if archived { "archived" } else { "unarchived" },
                ChatChange::Archive { archived, last },
            ),
            ChatAsk::Pinned(pinned) => {
                (if pinned { "pinned" } else { "unpinned" }, ChatChange::Pin(pinned))
            }
            ChatAsk::Muted(true) => ("muted", ChatChange::Mute { until }),
            ChatAsk::Muted(false) => ("unmuted", ChatChange::Unmute),
            ChatAsk::Blocked(blocked) => return self.block(party, blocked).await,
        };
        ensure(party.row.is_some(), "there is no chat with that number")?;
        let work = async {
            self.parts.client.change_chat(party.address.clone(), change).await?;
            Ok(Ok(format!("{} is {action}.", label(&party.shown))))
        };
        self.finish(action, &party.shown.chat, work.await).await
    }

    /// never-send.txt does not apply: its people are the likeliest to be blocked.
    async fn block(&self, party: Party, blocked: bool) -> Result<ActionReply> {
        ensure(party.is_person() && !party.is_me(), "only another person can be blocked")?;
        let action = if blocked { "blocked" } else { "unblocked" };
        let work = self.if_switched_on(async {
            self.parts.client.set_blocked(party.address.clone(), blocked).await?;
            Ok(format!("{} is {action}.", label(&party.shown)))
        });
        self.finish(action, &party.shown.chat, work.await).await
    }

    pub(crate) async fn existing(&self, chat: String) -> Result<Party> {
        self.read(OWNER, move |view| view.known_party(view.reader().exact_chat(&chat)?.row)).await
    }

    /// What the guards say to something that `party` can notice.
    pub(crate) async fn gesture(&self, party: &Party) -> Result<Option<Refusal>> {
        self.until_files_are_saved().await;
        if party.hides_number() {
            self.look_up_barred().await.ok();
        }
        let question = Question::new(party.clone(), Act::Gesture, Digest::default());
        let verdict = self.read(OWNER, move |view| view.judge(&question)).await?;
        Ok(if let Verdict::Refused(refusal) = verdict { Some(refusal) } else { None })
    }

    pub(crate) async fn if_permitted(
        &self,
        party: &Party,
        work: impl Future<Output = Result<String>>,
    ) -> Result<Done> {
        match self.gesture(party).await? {
            Some(refusal) => Ok(Err(refusal)),
            None => work.await.map(Ok),
        }
    }

    pub(crate) async fn if_switched_on(
        &self,
        work: impl Future<Output = Result<String>>,
    ) -> Result<Done> {
        self.until_files_are_saved().await;
        match self.read(OWNER, |view| view.switched_off()).await? {
            Some(refusal) => Ok(Err(refusal)),
            None => work.await.map(Ok),
        }
    }

    pub(crate) async fn finish(
        &self,
        action: &'static str,
        chat: &str,
        done: Result<Done>,
    ) -> Result<ActionReply> {
        let (outcome, detail) = match &done {
            Ok(Ok(_)) => ("done", String::new()),
            Ok(Err(refusal)) => ("refused", word(refusal.guard.as_str_name())),
            Err(_) => ("error", String::new()),
        };
        let address = chat.to_owned();
        self.write(OWNER, move |view| {
            view.audit(audit::Entry {
                action,
                address: &address,
                outcome,
                detail: &detail,
                ..Default::default()
            })
        })
        .await?;
        let chat = chat.to_owned();
        Ok(match done? {
            Ok(detail) => ActionReply { refusal: None, chat, detail },
            Err(why) => ActionReply {
                detail: format!("Refused: {}.", why.reason),
                refusal: Some(refusal(why)),
                chat,
            },
        })
    }
}

impl View<'_> {
    fn last(&self, chat: &Party) -> Result<Option<MessageRef>> {
        Ok(self.references(chat, "1", 1)?.pop())
    }

    fn unread(&self, chat: &Party) -> Result<Vec<MessageRef>> {
        self.references(
            chat,
            "NOT from_me AND m.id > (SELECT read_to FROM chat WHERE id = ?1)",
            MOST_RECEIPTS,
        )
    }

    /// The newest messages of a chat that meet `condition` and that the phone knows.
    fn references(&self, chat: &Party, condition: &str, limit: u32) -> Result<Vec<MessageRef>> {
        let mut select = self.db.prepare_cached(&format!(
            "SELECT wire_id, from_me, time, (SELECT coalesce(lid, address) FROM chat WHERE id = sender)
             FROM message m WHERE chat = ?1 AND NOT hidden AND NOT flags & ?2 AND kind NOT IN (?3, ?4)
             AND {condition} ORDER BY id DESC LIMIT ?5"
        ))?;
        let params = (
            chat.row,
            Flags::MADE_UP_ID,
            MessageKind::System as i32,
            MessageKind::Call as i32,
            limit,
        );
        let references = select.query_map(params, |row| {
            Ok(MessageRef {
                chat: chat.address.clone(),
                id: row.get::<_, WireId>(0)?.0,
                from_me: row.get(1)?,
                time: row.get(2)?,
                sender: row.get::<_, String>(3)?.parse().ok().filter(|_| chat.is_group()),
            })
        })?;
        Ok(references.collect::<rusqlite::Result<_>>()?)
    }
}
