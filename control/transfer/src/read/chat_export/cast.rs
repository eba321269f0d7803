//! Works out which chat an export belongs to, who is who in it, and which of them is the owner.

use std::collections::{BTreeMap, HashMap};

use waxwing_api::{ChatKind, Message, NameSource};

use super::survey::{Survey, plain_name};
use super::words;
use crate::error::{Error, Result};
use crate::evidence::Sample;
use crate::intake::{Intake, Sides};
use crate::known::{KnownChat, Sighting, chat_of_exchange, number_in, spelling};
use crate::read::Source;
use crate::record::is_made_up_address;

pub(super) struct Cast {
    pub chat: String,
    kind: ChatKind,
    me: Option<String>,
    /// The address of each sender, by their name in the file.
    people: HashMap<String, String>,
}

impl Cast {
    pub fn decide(
        source: &Source,
        survey: &Survey,
        stems: &[String],
        sample: &Sample,
        intake: &mut Intake,
    ) -> Result<Self> {
        let sightings = source.known.sightings(sample.probes)?;
        let title = Title::of(survey, stems);
        let name = if title.nameless { &survey.opening } else { &title.name };
        let by_name = source.known.address_for_name(name, sample)?;
        let chat = choose_chat(source, &title, &by_name, sample, &sightings)?;
        let senders = || survey.senders.keys();
        let is_title = |name: &str| title.from_phone && spelling(&title.name) == spelling(name);
        let peer = senders().find(|name| chat.answers_to(name) || is_title(name));
        let is_crowd =
            senders().len() > 2 || (title.from_phone && peer.is_none() && senders().len() == 2);
        let kind = chat.kind.unwrap_or(if is_crowd { ChatKind::Group } else { ChatKind::Direct });
        let is_pair = kind == ChatKind::Direct && senders().len() <= 2;
        let clues = Clues {
            survey,
            chat: &chat,
            sightings: &sightings,
            is_pair,
            peer: peer.filter(|_| is_pair),
        };
        let me = clues.me(source, intake)?;

        // A chat that is only named after its file, or by the owner, is nobody.
        let is_person = !is_made_up_address(&chat.address) || is_title(&chat.name);
        let mut people = HashMap::new();
        for name in senders().filter(|name| Some(*name) != me.as_ref()) {
            let is_other_side = Some(name) == peer || me.is_some();
            let is_the_chat = is_pair && (chat.answers_to(name) || (is_person && is_other_side));
            let address =
                if is_the_chat { chat.address.clone() } else { source.known.person(name)? };
            // The owner's name for someone must not become the one that shows when they are denied.
            if !source.known.namesakes(name)?.contains(&address) {
                name_person(&address, name, intake);
            }
            people.insert(name.clone(), address);
        }

        if is_made_up_address(&chat.address) {
            let source = if kind == ChatKind::Direct {
                NameSource::AddressBook
            } else {
                NameSource::Subject
            };
            intake.name(&chat.address, source, &chat.name);
            intake.note(format!(
                "The chat is kept as \"{}\", as none from WhatsApp matches. To join it to one, \
                 import again with --chat.",
                chat.name
            ));
        } else {
            intake.note(format!("The chat is \"{}\".", chat.name));
            if source.known.shares_messages(&by_name, sample)? {
                intake.same_chat = Some((by_name, chat.address.clone()));
            }
        }
        Ok(Self { chat: chat.address, kind, me, people })
    }

    /// Fills in where a message belongs and who wrote it.
    pub fn address(&self, message: &mut Message, sender: Option<&str>) {
        message.chat.clone_from(&self.chat);
        message.set_chat_kind(self.kind);
        if let Some(name) = sender.map(plain_name) {
            message.from_me = self.me.as_ref() == Some(&name);
            message.sender = self.people.get(&name).cloned().unwrap_or_default();
        }
    }
}

/// What can tell which sender is the owner.
struct Clues<'a> {
    survey: &'a Survey,
    chat: &'a KnownChat,
    sightings: &'a [Sighting<'a>],
    /// It is a direct chat, and nobody else wrote in it.
    is_pair: bool,
    /// The sender after whom such a chat is named.
    peer: Option<&'a String>,
}

impl Clues<'_> {
    fn me(&self, source: &Source, intake: &mut Intake) -> Result<Option<String>> {
        let (senders, typed) = (&self.survey.senders, &source.request.me);
        if !typed.is_empty() {
            if let Some(me) = named_sender(senders, typed) {
                intake.sides = Sides::Corrected;
                return Ok(Some(me));
            }
            // Elsewhere the owner may just never have written.
            if self.is_pair && senders.len() == 2 {
                return Err(Error::NoSuchSender(list(senders)));
            }
            intake.note(format!("Nobody in the file is called \"{typed}\"."));
        }

        let owner = source.known.owner()?;
        let others = || senders.keys().filter(|name| Some(*name) != self.peer).map(String::as_str);
        let own_copy =
            self.sightings.iter().find(|seen| seen.from_me && seen.chat == self.chat.address);
        let me = (self.survey.exporter.as_deref())
            .or(own_copy.map(|seen| seen.sender))
            .or(others().find(|name| self.peer.is_some() || owner.answers_to(name)));
        if let Some(me) = me {
            intake.note(format!(
                "\"{me}\" is taken to be you. If that is wrong, import again with --me."
            ));
        } else if others().next().is_some() {
            intake.sides = Sides::Unknown;
            intake.note(format!(
                "The file does not say which sender is you. If one is, import it again with --me \
                 and one of: {}.",
                list(senders)
            ));
        }
        Ok(me.map(Into::into))
    }
}

/// A tilde marks the name that someone outside the address book chose for themselves.
fn name_person(address: &str, name: &str, intake: &mut Intake) {
    match name.strip_prefix('~') {
        Some(chosen) => intake.name(address, NameSource::SelfChosen, chosen),
        None if is_made_up_address(address) => intake.name(address, NameSource::AddressBook, name),
        // An address-book name lets `send` pick a recipient, which a file's word must not.
        None => intake.name(address, NameSource::SelfChosen, name),
    }
}

struct Title {
    name: String,
    /// The phone gave it, so it is the contact's or the group's name.
    from_phone: bool,
    /// Neither the file nor its content has a name, so `name` only lists the senders.
    nameless: bool,
}

impl Title {
    fn of(survey: &Survey, stems: &[String]) -> Self {
        let framed = stems.iter().find_map(|stem| words::chat_in_file_name(stem));
        if let Some(name) = framed.or(survey.titled.as_deref()) {
            return Self { name: plain_name(name), from_phone: true, nameless: false };
        }
        match stems.iter().find(|stem| *stem != "_chat") {
            Some(stem) => Self { name: plain_name(stem), from_phone: false, nameless: false },
            None => Self { name: list(&survey.senders), from_phone: false, nameless: true },
        }
    }
}

/// `by_name` is where the chat is kept if none in the archive matches.
fn choose_chat(
    source: &Source,
    title: &Title,
    by_name: &str,
    sample: &Sample,
    sightings: &[Sighting],
) -> Result<KnownChat> {
    let known = &source.known;
    if !source.request.chat.is_empty() {
        return known.chosen_chat(&source.request.chat);
    }
    if let Some(address) = number_in(&title.name).filter(|_| !title.nameless) {
        return known.chat_at(&address, &title.name);
    }
    let namesakes = if title.nameless { Vec::new() } else { known.namesakes(&title.name)? };
    let mut fitting = Vec::new();
    for address in &namesakes {
        fitting.extend(known.shares_messages(address, sample)?.then_some(address.as_str()));
    }
    let from_whatsapp = sightings.iter().filter(|seen| !is_made_up_address(&seen.chat));
    let by_content = (fitting.pop().filter(|_| fitting.is_empty()))
        .or_else(|| chat_of_exchange(from_whatsapp))
        .or_else(|| chat_of_exchange(sightings.iter().filter(|_| !title.from_phone)));
    // Kept apart it would escape the real chat's rule, and joined it could put someone else's words there.
    if by_content.is_none() && !namesakes.is_empty() && !known.shares_messages(by_name, sample)? {
        return Err(Error::ChatNeeded { name: title.name.clone(), ids: namesakes.join(" or ") });
    }
    known.chat_at(by_content.unwrap_or(by_name), &title.name)
}

fn named_sender(senders: &BTreeMap<String, u64>, typed: &str) -> Option<String> {
    let typed = plain_name(typed);
    if senders.contains_key(&typed) {
        return Some(typed);
    }
    let mut alike = senders.keys().filter(|name| spelling(name) == spelling(&typed));
    alike.next().filter(|_| alike.next().is_none()).cloned()
}

/// The senders who wrote most.
fn list(senders: &BTreeMap<String, u64>) -> String {
    const SHOWN: usize = 8;
    let mut names: Vec<_> = senders.iter().collect();
    names.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let shown: Vec<&str> = names.iter().take(SHOWN).map(|(name, _)| name.as_str()).collect();
    shown.join(", ") + if names.len() > SHOWN { ", …" } else { "" }
}
