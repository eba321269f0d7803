//! A first reading of a chat export, for everything that is decided once for the whole file.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use waxwing_api::MessageKind as Kind;

use super::body::{self, Habits};
use super::entries::{Entry, each_entry};
use super::header::{Header, Shape, Style};
use super::order::{Evidence, Lifetime};
use super::words::{is_direction_mark, is_invisible};
use crate::error::{Error, Result};
use crate::evidence::{OPENING, fingerprint};
use crate::known::TELLING_BYTES;
use crate::record::is_notice;

/// How many messages from each end of the file are looked for in the archive.
const SAMPLES_PER_END: usize = 100;
const MAX_SENDERS: usize = 50_000;

pub(super) struct Sample {
    pub header: Header,
    pub sender: String,
    pub text: String,
}

pub(super) struct Survey {
    pub evidence: Evidence,
    pub habits: Habits,
    /// Everyone who wrote, with how much.
    pub senders: BTreeMap<String, u64>,
    /// Who deleted a message as "you".
    pub exporter: Option<String>,
    /// An iPhone attributes its opening notice to the contact or the group.
    pub titled: Option<String>,
    /// Tells apart two exports that have no name.
    pub opening: String,
    /// Its messages and notices.
    pub entries: usize,
    pub samples: Vec<Sample>,
    /// Its first messages, however short.
    pub first: Vec<Sample>,
    /// The fingerprint of each text that could be a sample.
    pub texts: HashSet<u64>,
    /// How often each line of the form `<…>` made a message.
    bracketed: BTreeMap<String, u64>,
}

impl Survey {
    pub fn of(input: impl Read, shapes: &[Shape], lifetime: Lifetime) -> Result<Self> {
        let mut survey = Self {
            evidence: Evidence::new(lifetime),
            habits: Habits::default(),
            senders: BTreeMap::new(),
            exporter: None,
            titled: None,
            opening: String::new(),
            entries: 0,
            samples: Vec::new(),
            first: Vec::new(),
            texts: HashSet::new(),
            bracketed: BTreeMap::new(),
        };
        let mut is_first = true;
        each_entry(
            input,
            |header| shapes.contains(&header.shape),
            |entry| {
                survey.observe_marks(&entry, std::mem::take(&mut is_first));
                survey.observe(&entry);
                if survey.senders.len() > MAX_SENDERS { Err(Error::TooManySenders) } else { Ok(()) }
            },
        )?;
        let commonest =
            std::mem::take(&mut survey.bracketed).into_iter().max_by_key(|(_, count)| *count);
        survey.habits.placeholder =
            commonest.filter(|(_, count)| *count >= 3).map(|(line, _)| line);
        Ok(survey)
    }

    fn observe_marks(&mut self, entry: &Entry, is_first: bool) {
        let marked_body = entry.sender.is_some() && entry.body.starts_with(is_direction_mark);
        if entry.header.shape.style == Style::Brackets && marked_body {
            self.habits.trusty_marks |= is_first || entry.header.marked;
            if is_first && !entry.header.marked {
                self.titled = entry.sender.map(plain_name);
            }
        }
    }

    fn observe(&mut self, entry: &Entry) {
        self.entries += 1;
        let body = body::read(entry, &self.habits);
        let kind = body.message.kind();
        let sender = entry.sender.filter(|_| !is_notice(kind)).map(plain_name);
        self.evidence.observe(entry.line, &entry.header, sender.as_ref().map(|_| entry.body));
        let Some(sender) = sender else { return };
        let text = body.message.text;
        if self.senders.is_empty() {
            self.opening = format!("{sender}\n{text}");
        }
        if body.by_exporter {
            self.exporter = Some(sender.clone());
        }
        *self.senders.entry(sender.clone()).or_default() += 1;
        if self.first.len() < OPENING {
            self.first.push(Sample {
                header: entry.header,
                sender: sender.clone(),
                text: text.clone(),
            });
        }
        if kind != Kind::Text {
            return;
        }
        let line = text.lines().next().unwrap_or_default();
        let inner = line.strip_prefix('<').and_then(|line| line.strip_suffix('>'));
        let is_prose =
            |inner: &str| inner.chars().all(|c| !c.is_ascii() || c.is_alphabetic() || c == ' ');
        if inner.is_some_and(|inner| inner.len() >= TELLING_BYTES && is_prose(inner)) {
            if self.bracketed.len() < SAMPLES_PER_END || self.bracketed.contains_key(line) {
                *self.bracketed.entry(line.into()).or_default() += 1;
            }
        } else if (TELLING_BYTES..4096).contains(&text.len()) {
            self.texts.insert(fingerprint(&text));
            if self.samples.len() == 2 * SAMPLES_PER_END {
                self.samples.remove(SAMPLES_PER_END);
            }
            self.samples.push(Sample { header: entry.header, sender, text });
        }
    }
}

/// A name without its marks, and with ordinary spaces.
pub(super) fn plain_name(name: &str) -> String {
    let visible = name.trim().chars().filter(|c| !is_invisible(*c));
    let ordinary = |c: char| match c {
        '\u{2011}' => '-',
        c if c.is_whitespace() => ' ',
        c => c,
    };
    visible.map(ordinary).collect()
}
