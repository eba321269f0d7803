//! Tags: those that the owner sets by hand, and those that `tag_regex` finds in names.

use std::collections::HashSet;
use std::sync::Arc;

use waxwing_api::{NameSource, TagChatRequest, TagChatResponse};

use crate::entry::Entry;
use crate::resolve::comparable;
use crate::{Error, Reader, Result};

const LONGEST_TAG_CHARS: usize = 64;

impl Reader<'_> {
    /// The reader's connection must be the archive's writer.
    pub fn tag_chat(&self, request: &TagChatRequest) -> Result<TagChatResponse> {
        let chat = self.chat(&request.chat)?.row;
        let is_fit = |tag: &str| {
            (1..=LONGEST_TAG_CHARS).contains(&tag.chars().count())
                && !tag.contains(char::is_control)
        };
        if !request.add.iter().all(|tag| is_fit(bare(tag))) {
            return Err(Error::Invalid(format!(
                "a tag is one line of 1 to {LONGEST_TAG_CHARS} characters"
            )));
        }
        // Another spelling of a tag takes the place of the one that is there.
        let replaced: HashSet<String> =
            request.remove.iter().chain(&request.add).map(|tag| comparable(bare(tag))).collect();
        for tag in self.tags_by_hand(chat)?.iter().filter(|tag| replaced.contains(&comparable(tag)))
        {
            self.db.execute("DELETE FROM tag WHERE chat = ? AND name = ?", (chat, tag))?;
        }
        for tag in &request.add {
            self.db.execute("INSERT OR IGNORE INTO tag VALUES (?, ?)", (chat, bare(tag)))?;
        }
        Ok(TagChatResponse { chat: Some(self.describe(chat)?) })
    }

    pub(crate) fn tags(&self, entry: &Entry) -> Result<Vec<String>> {
        let mut tags = self.tags_by_hand(entry.row)?;
        tags.extend(self.tags_in_name(entry));
        tags.sort_by_cached_key(|tag| comparable(tag));
        tags.dedup_by_key(|tag| comparable(tag));
        Ok(tags)
    }

    fn tags_by_hand(&self, chat: i64) -> Result<Vec<String>> {
        self.rows("SELECT name FROM tag WHERE chat = ?", [chat], |row| row.get(0))
    }

    /// The rows among `entries` that have `tag`.
    pub(crate) fn tagged(&self, tag: &str, entries: &[Arc<Entry>]) -> Result<HashSet<i64>> {
        let tag = comparable(bare(tag));
        let by_hand: Vec<(i64, String)> =
            self.rows("SELECT chat, name FROM tag", [], |row| row.try_into())?;
        let by_hand: HashSet<i64> = by_hand
            .into_iter()
            .filter(|(_, name)| comparable(name) == tag)
            .map(|(row, _)| row)
            .collect();
        let has_tag = |entry: &&Arc<Entry>| {
            by_hand.contains(&entry.row)
                || (self.settings.tag_regex.is_set()
                    && self.tags_in_name(entry).iter().any(|name| comparable(name) == tag))
        };
        Ok(entries.iter().filter(has_tag).map(|entry| entry.row).collect())
    }

    /// A name that someone chose for themselves gives no tag, since a tag can be sent to.
    fn tags_in_name(&self, entry: &Entry) -> Vec<String> {
        match entry.names().next() {
            Some((name, NameSource::AddressBook | NameSource::Subject)) => {
                self.settings.tag_regex.tags(name).map(|tag| bare(&tag).to_owned()).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn bare(tag: &str) -> &str {
    tag.trim().trim_start_matches('#')
}
