//! The person or group that a call concerns, with every address that they are known by.
//!
//! To a caller who may not see them they are veiled: a bare address with no name, past or rule,
//! exactly like one that the archive has never met.

use rusqlite::Connection;
use waxwing_api::{Delivery, MessageKind, Recipient};
use waxwing_archive::{ChatRow, chat_by_address};
use waxwing_policy::ledger;
use waxwing_policy::rules::{Level, Rules};
use waxwing_query::Target;
use waxwing_text::phone;
use waxwing_wire::{Jid, Server};

use crate::view::View;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Party {
    pub address: Jid,
    pub addresses: Vec<Jid>,
    pub row: Option<i64>,
    pub shown: Recipient,
    pub veiled: bool,
}

impl Party {
    pub fn unknown(address: Jid) -> Self {
        let number = if address.server() == Server::Pn {
            phone::display(address.user())
        } else {
            String::new()
        };
        let shown = Recipient { chat: address.to_string(), name: String::new(), number };
        Self { addresses: vec![address.clone()], address, row: None, shown, veiled: false }
    }

    /// What names it in a command.
    pub fn handle(&self) -> String {
        if self.shown.number.is_empty() { &self.shown.chat } else { &self.shown.number }.clone()
    }

    pub fn is_person(&self) -> bool {
        matches!(self.address.server(), Server::Pn | Server::Lid)
    }

    pub fn is_group(&self) -> bool {
        self.address.server() == Server::Group
    }

    /// Whether it is a person who is known only by a LID.
    pub fn hides_number(&self) -> bool {
        self.is_person() && !self.addresses.iter().any(Jid::is_pn)
    }

    pub fn is_me(&self) -> bool {
        self.row == Some(ChatRow::ME.0)
    }

    /// Whether nothing has passed between the owner and this person. Notices do not count, nor does
    /// a message of ours that may never have arrived.
    pub fn is_stranger(&self, db: &Connection) -> Result<bool> {
        if self.veiled || self.is_group() || self.is_me() {
            return Ok(self.veiled);
        }
        let mut known = db
            .prepare_cached(
                "SELECT 1 FROM message WHERE chat = ? AND NOT hidden AND kind NOT IN (?, ?)
                 AND NOT (from_me AND state = ?)",
            )?
            .exists((
                self.row,
                MessageKind::System as i32,
                MessageKind::Call as i32,
                Delivery::Uncertain as i32,
            ))?;
        for address in &self.addresses {
            known |= ledger::has_reached(db, address.as_str())?;
        }
        Ok(!known)
    }
}

/// How a sentence names a recipient.
pub fn label(recipient: &Recipient) -> String {
    let id = if recipient.number.is_empty() { &recipient.chat } else { &recipient.number };
    // Quoted and escaped, since any member can choose a group's subject.
    let whom =
        if recipient.name.is_empty() { id.clone() } else { format!("{:?} ({id})", recipient.name) };
    if recipient.chat.parse().is_ok_and(|chat: Jid| chat.is_group()) {
        format!("the group {whom}")
    } else {
        whom
    }
}

/// A label with no word in it that other people chose, for a sentence that an assistant reads as ours.
pub fn own_label(recipient: &Recipient) -> String {
    let name = if recipient.number.is_empty() { "" } else { &recipient.name };
    label(&Recipient { name: name.to_owned(), ..recipient.clone() })
}

impl View<'_> {
    /// Resolves what the caller typed, strictly.
    pub fn party(&self, text: &str) -> Result<Party> {
        match self.reader().recipient(text)? {
            Target::Known(entry) => self.known_party(entry.row),
            Target::New(address) => self.party_at(address),
        }
    }

    pub fn party_at(&self, address: Jid) -> Result<Party> {
        let party = match self.row_of(address.as_str())? {
            Some(row) => self.known_party(row)?,
            None => Party::unknown(address.clone()),
        };
        let is_named = Rules::load(self.db)?.naming(&party.addresses) > Some(Level::Deny);
        let is_known = || matches!(self.reader().recipient(address.as_str()), Ok(Target::Known(_)));
        if self.scope.is_everything() || is_named || is_known() {
            return Ok(party);
        }
        Ok(Party { veiled: true, ..Party::unknown(address) })
    }

    /// `party`, with the addresses that have been learnt since it was resolved.
    pub fn as_now(&self, party: &Party) -> Result<Party> {
        let mut party = party.clone();
        if let Some(row) = self.row_of(party.address.as_str())?.filter(|_| !party.veiled) {
            let now = self.known_party(row)?;
            party.addresses.extend(now.addresses);
            party.row = now.row;
        }
        Ok(party)
    }

    pub fn row_of(&self, address: &str) -> Result<Option<i64>> {
        Ok(chat_by_address(self.db, address)?.map(|row| row.0))
    }

    /// `row` must come from something that the caller may see.
    pub fn known_party(&self, row: i64) -> Result<Party> {
        let mut select = self.db.prepare_cached("SELECT address FROM address WHERE chat = ?")?;
        let addresses = select
            .query_map([row], |row| row.get(0))?
            .collect::<rusqlite::Result<Vec<String>>>()?;
        let shown = self.shown(row)?;
        Ok(Party {
            address: shown
                .chat
                .parse()
                .map_err(|_| Error::invalid("that chat has no usable address"))?,
            addresses: addresses.iter().filter_map(|address| address.parse().ok()).collect(),
            row: Some(row),
            shown,
            veiled: false,
        })
    }

    fn shown(&self, row: i64) -> Result<Recipient> {
        let entry = self.reader().entry(row)?;
        let name = entry.saved_name.clone().or_else(|| entry.subject.clone()).unwrap_or_default();
        Ok(Recipient {
            chat: entry.address.clone(),
            name,
            number: entry.number().unwrap_or_default(),
        })
    }

    /// The party at an address that was stored earlier.
    pub fn stored_party(&self, address: &str) -> Result<Party> {
        self.party_at(address.parse().map_err(|_| Error::invalid("a stored address is damaged"))?)
    }
}
