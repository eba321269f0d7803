//! Everyone who is known in any account, and the names that are bound to them.

use std::collections::{BTreeSet, HashMap, HashSet};

use rusqlite::Connection;
use sha2::{Digest as _, Sha256};
use waxwing_query::comparable;
use waxwing_wire::Jid;

use super::numbers::{SHORTEST, spellings};
use crate::usage::Digest;

/// Jaro-Winkler similarities: worth suggesting, and probably a slip.
const NEAR: f64 = 0.8;
const VERY_NEAR: f64 = 0.9;
const SUGGESTED: usize = 3;

/// A chat of one account. Imported chats are left out, as nothing can be sent to them.
#[derive(Clone, Default)]
pub struct Person {
    pub account: String,
    /// Its id first.
    pub addresses: Vec<String>,
    pub former_numbers: Vec<String>,
    /// From the address book, or a group's subject.
    pub name: Option<String>,
    pub self_chosen: Vec<String>,
}

/// A name from the file that stands for a chat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Binding {
    pub account: String,
    /// Hashed, so that the name of an erased group stays out of the archive.
    name: Digest,
    address: String,
}

#[derive(Default)]
pub struct Directory {
    accounts: Vec<String>,
    people: Vec<Person>,
    /// Each of these gives places in `people`.
    by_address: HashMap<String, Vec<usize>>,
    by_tail: HashMap<String, Vec<usize>>,
    by_name: HashMap<String, Vec<usize>>,
    by_self_chosen: HashMap<String, Vec<usize>>,
    bindings: HashMap<Digest, Vec<Binding>>,
    /// By number: the account that asked, and the address that it was given.
    answers: HashMap<String, Vec<(String, Option<String>)>>,
}

/// Changes whenever [`Directory::add_account`] would read something else.
pub fn version(conn: &Connection) -> rusqlite::Result<[i64; 4]> {
    let mut select = conn.prepare_cached(
        "SELECT (SELECT value FROM setting WHERE name = 'names_version'), (SELECT count(*) FROM barred_name),
                count(*), coalesce(max(tick), 0) FROM looked_up",
    )?;
    select.query_row([], |row| <(i64, i64, i64, i64)>::try_from(row).map(Into::into))
}

impl Person {
    pub(super) fn number(&self) -> Option<Jid> {
        self.addresses.first()?.parse().ok().filter(Jid::is_pn)
    }

    pub(super) fn label(&self) -> String {
        let id = self.number().map(|number| format!("+{}", number.user()));
        let id = id.unwrap_or_else(|| self.addresses[0].clone());
        match (&self.name, self.self_chosen.first()) {
            (Some(name), _) => format!("{name:?} ({id})"),
            (None, Some(name)) => format!("{name:?} ({id}, a name they chose)"),
            (None, None) => id,
        }
    }

    fn every_address(&self) -> impl Iterator<Item = &String> {
        self.addresses.iter().chain(&self.former_numbers)
    }
}

impl Binding {
    pub fn save(&self, conn: &Connection) -> rusqlite::Result<()> {
        let save =
            "INSERT OR IGNORE INTO barred_name SELECT ?, chat FROM address WHERE address = ?";
        conn.execute(save, (self.name, &self.address)).map(drop)
    }

    pub fn delete(&self, conn: &Connection) -> rusqlite::Result<()> {
        conn.execute("DELETE FROM barred_name WHERE name = ?", [self.name]).map(drop)
    }
}

fn hashed(name: &str) -> Digest {
    Sha256::digest(name).into()
}

fn tail(digits: &str) -> &str {
    digits.get(digits.len().saturating_sub(SHORTEST)..).unwrap_or_default()
}

impl Directory {
    pub fn add_account(
        &mut self,
        account: &str,
        conn: &Connection,
        with_people: bool,
    ) -> rusqlite::Result<()> {
        self.accounts.push(account.to_owned());
        let mut bindings = conn
            .prepare_cached("SELECT b.name, address FROM barred_name b JOIN chat ON id = chat")?;
        for binding in bindings.query_map([], |row| row.try_into())? {
            let (name, address) = binding?;
            self.bind(Binding { account: account.to_owned(), name, address });
        }
        if !with_people {
            return Ok(());
        }
        let mut answers = conn.prepare_cached("SELECT address, found FROM looked_up")?;
        for answer in answers.query_map([], |row| row.try_into())? {
            let (number, found) = answer?;
            self.answers.entry(number).or_default().push((account.to_owned(), found));
        }
        let mut people = conn.prepare_cached(
            "SELECT c.address || ' ' || (SELECT group_concat(address, ' ') FROM address WHERE chat = c.id),
                    (SELECT group_concat(address, ' ') FROM former_number WHERE chat = c.id),
                    coalesce(saved_name, subject), business_name, push_name
             FROM chat c WHERE c.address NOT LIKE '%@import'",
        )?;
        let mut rows = people.query([])?;
        while let Some(row) = rows.next()? {
            let words = |column| -> rusqlite::Result<Vec<String>> {
                let list: Option<String> = row.get(column)?;
                Ok(list.iter().flat_map(|list| list.split(' ')).map(str::to_owned).collect())
            };
            let self_chosen: [Option<String>; 2] = [row.get(3)?, row.get(4)?];
            self.add(Person {
                account: account.to_owned(),
                addresses: words(0)?,
                former_numbers: words(1)?,
                name: row.get(2)?,
                self_chosen: self_chosen.into_iter().flatten().collect(),
            });
        }
        Ok(())
    }

    pub(super) fn bind(&mut self, binding: Binding) {
        self.bindings.entry(binding.name).or_default().push(binding);
    }

    pub(super) fn add(&mut self, person: Person) {
        if person.addresses.is_empty() {
            return;
        }
        let place = self.people.len();
        let note = |index: &mut HashMap<String, Vec<usize>>, key: String| {
            let places = index.entry(key).or_default();
            places.extend((places.last() != Some(&place)).then_some(place));
        };
        for address in person.every_address() {
            note(&mut self.by_address, address.clone());
            if let Some(digits) = address.strip_suffix("@s.whatsapp.net") {
                note(&mut self.by_tail, tail(digits).to_owned());
            }
        }
        person.name.iter().for_each(|name| note(&mut self.by_name, comparable(name)));
        person.self_chosen.iter().for_each(|name| note(&mut self.by_self_chosen, comparable(name)));
        if !self.accounts.contains(&person.account) {
            self.accounts.push(person.account.clone());
        }
        self.people.push(person);
    }

    pub(super) fn accounts(&self) -> impl Iterator<Item = &str> {
        self.accounts.iter().map(String::as_str)
    }

    fn among<'a>(&'a self, places: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Person> {
        places.into_iter().flatten().map(|place| &self.people[*place])
    }

    /// Whoever has this address or once had it.
    pub(super) fn at(&self, address: &str) -> impl Iterator<Item = &Person> + use<'_> {
        self.among(self.by_address.get(address))
    }

    pub(super) fn ending_in<'a>(&'a self, digits: &str) -> impl Iterator<Item = &'a Person> {
        let ending = format!("{digits}@s.whatsapp.net");
        self.among(self.by_tail.get(tail(digits)))
            .filter(move |person| person.every_address().any(|address| address.ends_with(&ending)))
    }

    /// Their own, and those of whoever had their number before or after them.
    pub(super) fn addresses_around<'a>(
        &'a self,
        person: &'a Person,
    ) -> impl Iterator<Item = &'a String> {
        person.every_address().flat_map(|address| self.at(address)).flat_map(Person::every_address)
    }

    /// Its spellings, and the addresses that the server has given for it.
    pub(super) fn addresses_of_number(&self, number: &Jid) -> BTreeSet<String> {
        let answers = self.answers.get(number.as_str()).into_iter().flatten();
        let spelt = spellings(number.user()).into_iter().map(|digits| Jid::pn(&digits).to_string());
        spelt.chain(answers.filter_map(|(_, found)| found.clone())).collect()
    }

    /// Whether `account` knows the number's LID, or that it has none.
    pub(super) fn has_resolved(&self, account: &str, number: &Jid) -> bool {
        let has_lid = |address: &String| {
            self.at(address).any(|person| {
                person.account == account
                    && person.addresses.contains(address)
                    && person.addresses.iter().any(|it| it.ends_with("@lid"))
            })
        };
        let mut answers = self.answers.get(number.as_str()).into_iter().flatten();
        answers.any(|(asker, found)| asker == account && found.is_none())
            || self.addresses_of_number(number).iter().any(has_lid)
    }

    /// Those who are bound to `name`, or have it from the address book or as a group.
    pub(super) fn surely_called(&self, name: &str) -> Vec<&Person> {
        let bindings = self.bindings.get(&hashed(name)).into_iter().flatten();
        let bound = bindings.flat_map(|binding| {
            self.at(&binding.address).filter(|person| person.account == binding.account)
        });
        bound.chain(self.among(self.by_name.get(name))).collect()
    }

    /// Failing those, whoever chose it, unless it could be short for a name in the address book.
    pub(super) fn called(&self, name: &str) -> Vec<&Person> {
        let mut people = self.surely_called(name);
        if people.is_empty()
            && let chosen @ Some(_) = self.by_self_chosen.get(name)
            && !self.by_name.keys().any(|other| has_words(other, name))
        {
            people.extend(self.among(chosen));
        }
        people
    }

    pub(super) fn binding_to_add(&self, name: &str, person: &Person) -> Option<Binding> {
        let (account, address) = (person.account.clone(), person.addresses[0].clone());
        let binding = Binding { account, name: hashed(name), address };
        let is_stored = self.bindings.get(&binding.name).is_some_and(|it| it.contains(&binding));
        (!is_stored).then_some(binding)
    }

    pub(super) fn bindings_but(&self, names: &HashSet<String>) -> Vec<Binding> {
        let kept: HashSet<Digest> = names.iter().map(|name| hashed(name)).collect();
        self.bindings.values().flatten().filter(|it| !kept.contains(&it.name)).cloned().collect()
    }

    pub(super) fn has_name_like(&self, text: &str) -> bool {
        self.by_name.keys().any(|name| likeness(name, text) >= VERY_NEAR)
    }

    pub(super) fn nearest(&self, texts: &[String]) -> Vec<String> {
        let mut near = Vec::new();
        for (name, places) in self.by_name.iter().chain(&self.by_self_chosen) {
            let likeness = texts.iter().map(|text| likeness(name, text)).fold(0.0, f64::max);
            if likeness >= NEAR {
                near.extend(self.among(Some(places)).map(|person| (likeness, person.label())));
            }
        }
        near.sort_by(|one, other| other.0.total_cmp(&one.0).then_with(|| one.1.cmp(&other.1)));
        let mut seen = HashSet::new();
        let labels = near.into_iter().map(|(_, label)| label);
        labels.filter(|label| seen.insert(label.clone())).take(SUGGESTED).collect()
    }
}

fn has_words(name: &str, words: &str) -> bool {
    let in_name = |word: &str| name.split([' ', ',']).any(|own| own == word);
    words.split([' ', ',']).filter(|word| !word.is_empty()).all(in_name)
}

fn likeness(name: &str, text: &str) -> f64 {
    let spelt = strsim::jaro_winkler(name, text);
    if has_words(name, text) { spelt.max(VERY_NEAR) } else { spelt }
}
