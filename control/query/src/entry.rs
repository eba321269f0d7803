//! Who or what a row of the `chat` table is: its address, its kind and its names.

use std::sync::Arc;

use rusqlite::{Params, Row};
use waxwing_api::{ChatKind, Contact, NameSource};
use waxwing_archive::{ChatRow, chat_by_address};
use waxwing_text::phone;

use crate::directory::once;
use crate::resolve::comparable;
use crate::{Reader, Result};

/// The owner's row.
pub(crate) const ME: i64 = ChatRow::ME.0;

const SELECT: &str = "SELECT id, kind, address, phone, lid, saved_name, subject, business_name, push_name, listed, ignored FROM chat";

/// A chat or a person; a person's row is also the direct chat with them.
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    /// `chat.id`, which must never leave the service.
    pub row: i64,
    pub kind: ChatKind,
    /// The public id.
    pub address: String,
    /// Digits, with the country code.
    pub phone: Option<String>,
    pub lid: Option<String>,
    pub saved_name: Option<String>,
    pub subject: Option<String>,
    pub business_name: Option<String>,
    pub push_name: Option<String>,
    /// It is a conversation, and not only someone we know of.
    pub listed: bool,
    ignored: bool,
    /// Its names as they are compared, the most trusted first.
    pub(crate) comparable_names: Vec<(String, NameSource)>,
}

impl Entry {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let name = |column| {
            Ok::<_, rusqlite::Error>(
                row.get::<_, Option<String>>(column)?.filter(|name| !name.is_empty()),
            )
        };
        let mut entry = Self {
            row: row.get(0)?,
            kind: ChatKind::try_from(row.get::<_, i32>(1)?).unwrap_or_default(),
            address: row.get(2)?,
            phone: row.get(3)?,
            lid: row.get(4)?,
            saved_name: name(5)?,
            subject: name(6)?,
            business_name: name(7)?,
            push_name: name(8)?,
            listed: row.get(9)?,
            ignored: row.get(10)?,
            comparable_names: Vec::new(),
        };
        entry.comparable_names =
            entry.names().map(|(name, source)| (comparable(name), source)).collect();
        Ok(entry)
    }

    /// By name, with those who have none last.
    pub(crate) fn sort_key(&self) -> (bool, &str, &str) {
        let name = self.comparable_names.first().map(|(name, _)| name.as_str());
        let name = name.or((self.row == ME).then_some("me"));
        (name.is_none(), name.unwrap_or_default(), &self.address)
    }

    /// The name to show, and who chose it.
    pub fn name(&self) -> (String, NameSource) {
        match self.names().next() {
            Some((name, source)) => (name.to_owned(), source),
            None if self.row == ME => ("Me".to_owned(), NameSource::AddressBook),
            None if self.kind == ChatKind::Status => {
                ("Status posts".to_owned(), NameSource::Subject)
            }
            None => (self.number().unwrap_or_else(|| self.address.clone()), NameSource::Number),
        }
    }

    /// Every name that it has, the most trusted first.
    pub(crate) fn names(&self) -> impl Iterator<Item = (&str, NameSource)> {
        [
            (&self.saved_name, NameSource::AddressBook),
            (&self.subject, NameSource::Subject),
            (&self.business_name, NameSource::Business),
            (&self.push_name, NameSource::SelfChosen),
        ]
        .into_iter()
        .filter_map(|(name, source)| Some((name.as_deref()?, source)))
    }

    pub fn number(&self) -> Option<String> {
        self.phone.as_deref().map(phone::display)
    }

    pub(crate) fn is_person(&self) -> bool {
        self.kind == ChatKind::Direct
    }

    pub(crate) fn contact(&self) -> Contact {
        let (name, source) = self.name();
        Contact {
            id: self.address.clone(),
            name,
            name_source: source.into(),
            phone: self.number().unwrap_or_default(),
            lid: self.lid.clone().unwrap_or_default(),
            saved_name: self.saved_name.clone().unwrap_or_default(),
            business_name: self.business_name.clone().unwrap_or_default(),
            push_name: self.push_name.clone().unwrap_or_default(),
            is_me: self.row == ME,
        }
    }
}

impl Reader<'_> {
    /// Does not check the scope: `row` must come from something that the caller may see.
    pub fn entry(&self, row: i64) -> Result<Arc<Entry>> {
        Ok(self.as_shown(self.stored_entry(row)?))
    }

    /// A denied person can be met in a group, where the owner's name for them must not show.
    fn as_shown(&self, entry: Arc<Entry>) -> Arc<Entry> {
        if entry.saved_name.is_none() || !self.scope.denied().contains(&entry.row) {
            return entry;
        }
        let mut entry = Entry { saved_name: None, ..Entry::clone(&entry) };
        entry.comparable_names.retain(|(_, source)| *source != NameSource::AddressBook);
        Arc::new(entry)
    }

    fn stored_entry(&self, row: i64) -> Result<Arc<Entry>> {
        if let Some(entry) = self.directory.by_row.lock().get(&row) {
            return Ok(entry.clone());
        }
        let mut select = self.db.prepare_cached(&format!("{SELECT} WHERE id = ?"))?;
        let entry = Arc::new(select.query_one([row], Entry::from_row)?);
        self.directory.by_row.lock().insert(row, entry.clone());
        Ok(entry)
    }

    pub(crate) fn entry_at(&self, address: &str) -> Result<Option<Arc<Entry>>> {
        chat_by_address(self.db, address)?.map(|row| self.entry(row.0)).transpose()
    }

    /// Everyone and everything that the caller can name, in the order of [`Entry::sort_key`].
    pub(crate) fn known_entries(&self) -> Result<Vec<Arc<Entry>>> {
        let mut entries = match self.scope.named() {
            Some(rows) => {
                self.entries_among("SELECT value FROM json_each(?1)", json_list(&rows))?
            }
            None => once(&self.directory.everyone, || self.sorted_entries(SELECT, []))?.clone(),
        };
        entries.retain(|entry| self.knows(entry));
        Ok(entries)
    }

    /// Those who have written in, or belong to, a chat that the caller may see.
    pub(crate) fn participants(&self) -> Result<Vec<Arc<Entry>>> {
        let (among, chats) = self.visible(false)?.sql();
        let people = format!(
            "SELECT person FROM speaker WHERE chat {among} AND messages > 0 UNION SELECT person FROM member WHERE chat {among}"
        );
        Ok(self.entries_among(&people, chats)?.into_iter().map(|it| self.as_shown(it)).collect())
    }

    fn entries_among(&self, rows: &str, list: String) -> Result<Vec<Arc<Entry>>> {
        self.sorted_entries(&format!("{SELECT} WHERE id IN ({rows})"), [list])
    }

    fn sorted_entries(&self, sql: &str, params: impl Params) -> Result<Vec<Arc<Entry>>> {
        let mut entries = self.rows(sql, params, |row| Entry::from_row(row).map(Arc::new))?;
        entries.sort_unstable_by(|one, other| one.sort_key().cmp(&other.sort_key()));
        Ok(entries)
    }

    /// The row of the chat that holds status posts, once there is one.
    pub(crate) fn status_row(&self) -> Result<Option<i64>> {
        let read = || Ok(chat_by_address(self.db, "status@broadcast")?.map(|row| row.0));
        once(&self.status, read).copied()
    }

    /// Someone who is neither a chat nor in the address book may have been met in a hidden group,
    /// so only the owner, or a rule that names them, makes them known.
    pub(crate) fn knows(&self, entry: &Entry) -> bool {
        if self.scope.is_everything() {
            return true;
        }
        let stands_alone = entry.listed || entry.saved_name.is_some() || entry.row == ME;
        self.scope.sees(entry.row)
            && !entry.ignored
            && (stands_alone || self.scope.names(entry.row))
    }
}

/// For `json_each`.
pub(crate) fn json_list(rows: &[i64]) -> String {
    serde_json::Value::from(rows).to_string()
}
