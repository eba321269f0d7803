//! The list of contacts, and the counts of everything.

use waxwing_api::time::from_seconds;
use waxwing_api::{
    ChatKind, Contact, GetStatsRequest, GetStatsResponse, ListContactsRequest, ListContactsResponse,
};
use waxwing_archive::MessageRow;

use crate::entry::ME;
use crate::place::{bad_cursor, limit};
use crate::resolve::Sought;
use crate::selection::Span;
use crate::{Reader, Result, USUAL_PAGE};

impl Reader<'_> {
    pub fn list_contacts(&self, request: &ListContactsRequest) -> Result<ListContactsResponse> {
        let limit = limit(request.limit, USUAL_PAGE)?;
        let sought =
            (!request.query.trim().is_empty()).then(|| Sought::new(&request.query)).transpose()?;
        let mut entries = self.known_entries()?;
        if !request.cursor.is_empty() {
            let last = self
                .entry_at(&request.cursor)?
                .filter(|entry| self.knows(entry))
                .ok_or_else(bad_cursor)?;
            entries.drain(..entries.partition_point(|entry| entry.sort_key() <= last.sort_key()));
        }
        let people = entries.iter().filter(|entry| entry.is_person() && entry.row != ME);
        let mut fitting = people
            .filter(|person| sought.as_ref().is_none_or(|sought| sought.fit(person).is_some()));
        let contacts: Vec<Contact> =
            fitting.by_ref().take(limit).map(|person| person.contact()).collect();
        let last = contacts.last().filter(|_| fitting.next().is_some());
        let next_cursor = last.map(|last| last.id.clone()).unwrap_or_default();
        Ok(ListContactsResponse { contacts, next_cursor })
    }

    pub fn get_stats(&self, _: &GetStatsRequest) -> Result<GetStatsResponse> {
        let is_owner = self.scope.is_everything();
        // The summary of status posts counts those of hidden people too.
        let visible = self.visible(is_owner)?;
        let (among, rows) = visible.sql();
        let all_are_known = is_owner || self.scope.named().is_some();
        let sql = format!(
            "SELECT coalesce(sum(messages), 0), coalesce(sum(unread), 0), min(first_message), max(last_message),
                    count(*) FILTER (WHERE listed AND NOT ignored AND kind != ?2),
                    count(*) FILTER (WHERE kind = ?3 AND id != {ME} AND (?4 OR NOT ignored) AND (?5 OR listed OR saved_name != ''))
             FROM chat WHERE id {among}"
        );
        let params =
            (rows, ChatKind::Status as i32, ChatKind::Direct as i32, is_owner, all_are_known);
        let (messages, unread, first, last, chats, contacts) =
            self.db.prepare_cached(&sql)?.query_one(params, |row| row.try_into())?;
        let [first_time, last_time] =
            [first, last].map(|row: Option<MessageRow>| row.map(|row| from_seconds(row.time())));
        Ok(GetStatsResponse {
            messages,
            chats,
            contacts,
            unread,
            first_time,
            last_time,
            coverage: self.coverage(&visible, Span::ALL)?,
            time_zone: self.settings.zone.iana_name().unwrap_or_default().to_owned(),
        })
    }
}
