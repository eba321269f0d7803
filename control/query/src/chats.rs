//! Lists and descriptions of chats, from the summaries that the archive keeps for each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use waxwing_api::time::from_seconds;
use waxwing_api::{
    Chat, ChatKind, ChatMember, GetChatRequest, GetChatResponse, ListChatsRequest,
    ListChatsResponse,
};
use waxwing_archive::MessageRow;

use crate::place::limit;
use crate::resolve::Sought;
use crate::selection::{Chats, Order, Selection, Span};
use crate::{Entry, Reader, Result, USUAL_PAGE};

/// Starts a cursor among the chats without messages, which come last and go by address.
const AMONG_EMPTY: char = '@';

/// A chat's place in a list.
struct Listed {
    row: i64,
    /// The message that the list is sorted by.
    key: Option<MessageRow>,
}

impl Reader<'_> {
    pub fn list_chats(&self, request: &ListChatsRequest) -> Result<ListChatsResponse> {
        let limit = limit(request.limit, USUAL_PAGE)?;
        let visible = self.visible(request.kind() == ChatKind::Status)?;
        let listed = self.listed(request, &visible, limit + 1)?;

        let described = listed
            .iter()
            .take(limit)
            .map(|chat| self.summary(chat.row))
            .collect::<Result<Vec<_>>>()?;
        let last_rows: Vec<MessageRow> = described.iter().filter_map(|(_, last)| *last).collect();
        let mut last_messages: HashMap<MessageRow, _> =
            last_rows.iter().copied().zip(self.messages(&last_rows)?).collect();
        let mut chats = Vec::new();
        for ((mut chat, last), place) in described.into_iter().zip(&listed) {
            chat.last_message = last.and_then(|row| last_messages.remove(&row));
            // The reply is full.
            if last.is_some() && chat.last_message.is_none() {
                break;
            }
            chat.waiting_since =
                place.key.filter(|_| request.unanswered).map(|row| from_seconds(row.time()));
            chats.push(chat);
        }
        let next_cursor = match listed[..chats.len()].last().filter(|_| chats.len() < listed.len())
        {
            Some(Listed { key: Some(key), .. }) => self.cursor(*key)?,
            Some(Listed { key: None, row }) => {
                format!("{AMONG_EMPTY}{}", self.entry(*row)?.address)
            }
            None => String::new(),
        };
        // Every status post may be from someone who is hidden.
        chats.retain(|chat| chat.kind() != ChatKind::Status || chat.last_message.is_some());
        Ok(ListChatsResponse {
            chats,
            next_cursor,
            coverage: self.coverage(&visible, self.span(&request.since, "")?)?,
        })
    }

    fn listed(
        &self,
        request: &ListChatsRequest,
        visible: &Chats,
        limit: usize,
    ) -> Result<Vec<Listed>> {
        let wanted = self.wanted(request)?;
        let since = self.time(&request.since)?.map(MessageRow::first_at);
        let (span, after_address) = match request.cursor.strip_prefix(AMONG_EMPTY) {
            Some(address) => (Span::ALL.before(Span::ALL.first), address),
            None if request.cursor.is_empty() => (Span::ALL, ""),
            None if request.unanswered => (self.sides(&request.cursor)?.1, ""),
            None => (self.sides(&request.cursor)?.0, ""),
        };
        let (kind, key, order) = match (request.unanswered, request.kind()) {
            (true, ChatKind::Unspecified) => (ChatKind::Direct, "waiting_since", ""),
            (true, kind) => (kind, "waiting_since", ""),
            (false, kind) => (kind, "last_message", "DESC"),
        };
        let (among, rows) = visible.sql();
        let sql = format!(
            "SELECT id, {key} FROM chat WHERE listed AND NOT ignored AND id {among} AND (?2 = 0 OR kind = ?2)
               AND (NOT ?3 OR unread OR marked_unread) AND (?4 IS NULL OR last_message >= ?4)
               AND iif({key} IS NULL, NOT ?5 AND address > ?6, {key} BETWEEN ?7 AND ?8) AND NOT (?5 AND blocked)
             ORDER BY {key} {order}, address"
        );
        let mut statement = self.db.prepare_cached(&sql)?;
        let params = (
            rows,
            kind as i32,
            request.unread,
            since,
            request.unanswered,
            after_address,
            span.first,
            span.last,
        );
        let listed =
            statement.query_map(params, |row| Ok(Listed { row: row.get(0)?, key: row.get(1)? }))?;
        let is_unwanted =
            |chat: &Listed| wanted.as_ref().is_some_and(|wanted| !wanted.contains(&chat.row));
        Ok(listed
            .filter(|chat| !chat.as_ref().is_ok_and(is_unwanted))
            .take(limit)
            .collect::<rusqlite::Result<_>>()?)
    }

    /// The chats that have the request's tag and fit its query, if it has either.
    fn wanted(&self, request: &ListChatsRequest) -> Result<Option<HashSet<i64>>> {
        if request.query.trim().is_empty() && request.tag.is_empty() {
            return Ok(None);
        }
        let mut entries = self.known_entries()?;
        if !request.query.trim().is_empty() {
            let sought = Sought::new(&request.query)?;
            entries.retain(|entry| sought.fit(entry).is_some());
        }
        if request.tag.is_empty() {
            Ok(Some(entries.iter().map(|entry| entry.row).collect()))
        } else {
            self.tagged(&request.tag, &entries).map(Some)
        }
    }

    /// A chat without its last message.
    pub fn describe(&self, chat: i64) -> Result<Chat> {
        Ok(self.summary(chat)?.0)
    }

    /// Also returns the row of its last message.
    fn summary(&self, row: i64) -> Result<(Chat, Option<MessageRow>)> {
        let entry = self.entry(row)?;
        let sql = "SELECT last_message, max(unread, marked_unread), messages, pinned, archived, locked, blocked, timer,
                          muted_until = -1 OR muted_until > unixepoch() FROM chat WHERE id = ?";
        let (
            mut last,
            unread,
            mut message_count,
            pinned,
            archived,
            locked,
            blocked,
            disappearing_seconds,
            muted,
        ) = self.db.prepare_cached(sql)?.query_one([row], |row| row.try_into())?;
        if entry.kind == ChatKind::Status && !self.scope.is_everything() {
            let posters =
                self.rows("SELECT person, messages FROM speaker WHERE chat = ?", [row], |row| {
                    <(i64, u64)>::try_from(row)
                })?;
            message_count = posters
                .iter()
                .filter(|(person, _)| !self.scope.denied().contains(person))
                .map(|(_, count)| count)
                .sum();
            last = self.end_of(row, Order::NewestFirst)?;
        }
        let labels =
            "SELECT name FROM chat_label JOIN label ON id = label WHERE chat = ? ORDER BY name";
        let (name, source) = entry.name();
        let chat = Chat {
            id: entry.address.clone(),
            name,
            name_source: source.into(),
            kind: entry.kind.into(),
            phone: entry.number().unwrap_or_default(),
            tags: self.tags(&entry)?,
            labels: self.rows(labels, [row], |row| row.get(0))?,
            unread,
            message_count,
            pinned,
            archived,
            locked,
            blocked,
            muted,
            disappearing_seconds,
            last_message: None,
            waiting_since: None,
        };
        Ok((chat, last))
    }

    fn end_of(&self, chat: i64, order: Order) -> Result<Option<MessageRow>> {
        Ok(self.walk(&Selection::of(Chats::These(vec![chat])), Span::ALL, order, 1)?.pop())
    }

    pub fn get_chat(&self, request: &GetChatRequest) -> Result<GetChatResponse> {
        let entry = self.chat(&request.chat)?;
        let (mut chat, last) = self.summary(entry.row)?;
        chat.last_message = self.messages(last.as_slice())?.pop();
        let mut members = Vec::new();
        for (person, admin) in
            self.rows("SELECT person, role > 0 FROM member WHERE chat = ?", [entry.row], |row| {
                row.try_into()
            })?
        {
            members.push((self.entry(person)?, admin));
        }
        members.sort_by(|(one, _), (other, _)| one.sort_key().cmp(&other.sort_key()));
        let member = |(person, admin): (Arc<Entry>, _)| ChatMember {
            contact: Some(person.contact()),
            admin,
        };
        let description = "SELECT coalesce(description, '') FROM chat WHERE id = ?";
        Ok(GetChatResponse {
            chat: Some(chat),
            contact: entry.is_person().then(|| entry.contact()),
            description: self
                .db
                .prepare_cached(description)?
                .query_one([entry.row], |row| row.get(0))?,
            members: members.into_iter().map(member).collect(),
            first_time: self
                .end_of(entry.row, Order::OldestFirst)?
                .map(|row| from_seconds(row.time())),
            coverage: self.chat_coverage(entry.row, Span::ALL)?,
        })
    }
}
