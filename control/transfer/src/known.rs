//! What the archive already knows that helps to place a source: names, people and messages.

use std::collections::{BTreeMap, HashSet};

use rusqlite::{Connection, OptionalExtension};
use waxwing_api::ChatKind;
use waxwing_archive::{Archive, ChatRow, Flags, MessageRow, chat_by_address};
use waxwing_query::{Entry, Reader, Scope, Settings, Target};
use waxwing_text::{fold, phone};
use waxwing_wire::Jid;

use crate::error::Result;
use crate::record::{is_made_up_address, made_up_address};

/// Shorter texts turn up in any chat at any time.
pub(crate) const TELLING_BYTES: usize = 10;
/// How long before and after its printed time a message can have been sent.
pub(crate) const SLACK: (i64, i64) = (2, 60);
/// The greatest difference between two zones.
pub(crate) const WIDEST: i64 = 26 * 3600;

#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    pub archive: &'a Archive,
    pub settings: &'a Settings,
}

pub(crate) struct KnownChat {
    pub address: String,
    pub name: String,
    /// `None` if it is up to the source.
    pub kind: Option<ChatKind>,
    /// Its names, folded, and the digits of its number.
    spellings: Vec<String>,
}

impl KnownChat {
    pub fn answers_to(&self, name: &str) -> bool {
        self.spellings.contains(&spelling(name))
    }

    fn of(entry: &Entry) -> Self {
        let names = [
            &entry.saved_name,
            &entry.subject,
            &entry.business_name,
            &entry.push_name,
            &entry.phone,
        ];
        Self {
            address: entry.address.clone(),
            name: entry.name().0,
            kind: Some(entry.kind),
            spellings: names.into_iter().flatten().map(|name| spelling(name)).collect(),
        }
    }
}

/// What is left of a name or number when the ways of writing it are set aside.
pub(crate) fn spelling(name: &str) -> String {
    phone::digits(name).unwrap_or_else(|| fold(name))
}

/// A message of a source, to look for in the archive.
pub(crate) struct Probe<'a> {
    pub seconds: i64,
    pub sender: &'a str,
    pub text: &'a str,
}

/// A probe that was found.
pub(crate) struct Sighting<'a> {
    pub chat: String,
    /// As the source calls them.
    pub sender: &'a str,
    pub from_me: bool,
}

/// By how much a source's times are ahead of the same messages in the archive.
pub(crate) struct Shift {
    pub seconds: i64,
    /// Those came from an export too, so either may be the one that is wrong.
    pub from_export: bool,
}

/// The one chat in which two people were sighted. One person's words may have gone to several.
pub(crate) fn chat_of_exchange<'a>(
    sightings: impl Iterator<Item = &'a Sighting<'a>>,
) -> Option<&'a str> {
    let mut speakers = BTreeMap::<&str, HashSet<&str>>::new();
    for seen in sightings {
        speakers.entry(&seen.chat).or_default().insert(seen.sender);
    }
    speakers.retain(|_, speakers| speakers.len() >= 2);
    speakers.pop_first().filter(|_| speakers.is_empty()).map(|(chat, _)| chat)
}

impl Known<'_> {
    fn read<T>(&self, work: impl FnOnce(&Connection, &Reader) -> Result<T>) -> Result<T> {
        self.archive.read(|db| work(db, &Reader::new(db, &Scope::everything(), self.settings)))
    }

    pub fn owner(&self) -> Result<KnownChat> {
        self.read(|_, reader| Ok(KnownChat::of(&*reader.entry(ChatRow::ME.0)?)))
    }

    /// The chat at `address`, or a new one there called `name`.
    pub fn chat_at(&self, address: &str, name: &str) -> Result<KnownChat> {
        let entry = self.read(|db, reader| {
            Ok(chat_by_address(db, address)?.map(|row| reader.entry(row.0)).transpose()?)
        })?;
        if let Some(entry) =
            entry.filter(|entry| entry.listed || !is_made_up_address(&entry.address))
        {
            return Ok(KnownChat::of(&entry));
        }
        let jid = address.parse::<Jid>().ok().filter(|_| !is_made_up_address(address));
        let kind =
            jid.as_ref().map(|jid| if jid.is_group() { ChatKind::Group } else { ChatKind::Direct });
        let spellings = jid.iter().map(|jid| jid.user().into()).chain([spelling(name)]).collect();
        Ok(KnownChat { address: address.into(), name: name.into(), kind, spellings })
    }

    /// The chat that the owner named. A name that is like none in the archive makes a new one.
    pub fn chosen_chat(&self, text: &str) -> Result<KnownChat> {
        let text = text.trim();
        let address = self.read(|db, reader| match reader.recipient(text) {
            Ok(Target::Known(entry)) => Ok(entry.address.clone()),
            Ok(Target::New(jid)) => Ok(jid.to_string()),
            Err(error) if phone::digits(text).is_some() || text.contains('@') => Err(error.into()),
            Err(error) => match &called(db, "name", text)?[..] {
                [] => Ok(made_up_address(text)),
                [only] => Ok(only.clone()),
                _ => Err(error.into()),
            },
        })?;
        self.chat_at(&address, text)
    }

    /// The chats from WhatsApp that have this name. A name alone does not show that one is meant.
    pub fn namesakes(&self, name: &str) -> Result<Vec<String>> {
        self.real_ones("coalesce(saved_name, subject)", name)
    }

    /// The address of whoever an export calls `name`.
    pub fn person(&self, name: &str) -> Result<String> {
        let mut found = self.real_ones("saved_name", name)?;
        let only = found.pop().filter(|_| found.is_empty());
        Ok(number_in(name).or(only).unwrap_or_else(|| made_up_address(name)))
    }

    fn real_ones(&self, column: &str, name: &str) -> Result<Vec<String>> {
        let mut found = self.archive.read(|db| called(db, column, name))?;
        found.retain(|address| !is_made_up_address(address));
        Ok(found)
    }

    /// Whoever has these digits as their phone number or their LID.
    pub fn person_with_digits(&self, digits: &str) -> Result<Option<String>> {
        let sql =
            "SELECT address FROM address WHERE address IN (?1 || '@s.whatsapp.net', ?1 || '@lid')";
        self.archive.read(|db| Ok(db.query_row(sql, [digits], |row| row.get(0)).optional()?))
    }

    /// Where the archive has each probe's text at the probe's time.
    pub fn sightings<'a>(&self, probes: &[Probe<'a>]) -> Result<Vec<Sighting<'a>>> {
        self.archive.read(|db| {
            let mut select = db.prepare(
                "SELECT c.address, m.from_me FROM message m CROSS JOIN chat c ON c.id = m.chat
                 WHERE m.id BETWEEN ?1 AND ?2 AND m.text = ?3",
            )?;
            let mut sightings = Vec::new();
            for Probe { seconds, sender, text } in probes {
                let (first, last) = (
                    MessageRow::first_at(seconds - SLACK.0),
                    MessageRow::last_at(seconds + SLACK.1),
                );
                let found = select.query_map((first, last, text), |row| {
                    Ok(Sighting { chat: row.get(0)?, sender, from_me: row.get(1)? })
                })?;
                sightings.extend(found.collect::<rusqlite::Result<Vec<_>>>()?);
            }
            Ok(sightings)
        })
    }

    /// The difference between zones at which most of the probes are found in `chat`, unless none.
    pub fn shift(&self, chat: &str, probes: &[Probe]) -> Result<Option<Shift>> {
        const QUARTER: i64 = 15 * 60;
        const DAY: i64 = 24 * 3600;
        const CONVINCING: usize = 3;
        let mut texts = BTreeMap::<(i64, bool), HashSet<&str>>::new();
        self.archive.read(|db| -> Result<()> {
            let Some(chat) = chat_by_address(db, chat)? else { return Ok(()) };
            let mut select = db.prepare(
                "SELECT time, flags & ?5 FROM message WHERE chat = ?1 AND id BETWEEN ?2 AND ?3 AND text = ?4",
            )?;
            for Probe { seconds, text, .. } in probes {
                let (first, last) = (MessageRow::first_at(seconds - WIDEST), MessageRow::last_at(seconds + WIDEST));
                let params = (chat, first, last, text, Flags::MADE_UP_ID);
                for found in select.query_map(params, |row| <(i64, bool)>::try_from(row))? {
                    let (time, from_export) = found?;
                    let ahead = seconds - time + SLACK.1;
                    let shift = ahead.div_euclid(QUARTER) * QUARTER;
                    // The same greeting at the same hour of the next day is no shift.
                    if ahead - shift <= 2 * SLACK.1 && shift.abs() != DAY {
                        texts.entry((shift, from_export)).or_default().insert(text);
                    }
                }
            }
            Ok(())
        })?;
        let best =
            texts.into_iter().max_by_key(|((seconds, _), texts)| (texts.len(), *seconds == 0));
        let best = best.filter(|((seconds, _), texts)| *seconds != 0 && texts.len() >= CONVINCING);
        Ok(best.map(|((seconds, from_export), _)| Shift { seconds, from_export }))
    }
}

/// The address that a name spells out, as it does for someone who is not in the address book.
pub(crate) fn number_in(name: &str) -> Option<String> {
    let digits = phone::parse(name, None).ok().filter(|_| name.starts_with('+'))?;
    Some(Jid::pn(&digits).to_string())
}

/// The addresses of the chats whose `column` is `name`.
fn called(db: &Connection, column: &str, name: &str) -> Result<Vec<String>> {
    let sql = format!("SELECT address FROM chat WHERE {column} = ?1 COLLATE NOCASE");
    Ok(db.prepare_cached(&sql)?.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
