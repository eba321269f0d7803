//! Holds what a reader has read until the whole source has proved sound.
//!
//! Records wait in unnamed files, so that memory stays flat and a bad last line costs the archive
//! nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use prost::Message as _;
use waxwing_api::time::from_seconds;
use waxwing_api::{
    ImportProgress, ImportSummary, Message, MessageKind as Kind, NameSource, Reaction,
    SkippedRecords,
};

use crate::Progress;
use crate::error::{Error, Result};
use crate::filing::Repeated;
use crate::read::lines::MAX_MESSAGE_BYTES;
use crate::record::{IdMaker, Record, has_attachment, is_made_up_address, is_notice};

/// 1 January 2009, the year in which WhatsApp began.
pub(crate) const EARLIEST: i64 = 1_230_768_000;
/// Clocks and zones may be wrong by this much.
const FUTURE_ALLOWED: i64 = 2 * 86_400;
const RECORDS_PER_REPORT: u64 = 8192;

/// How a source tells the owner's messages from the others'.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sides {
    Stated,
    Unknown,
    /// The owner said which sender they are, which also corrects an earlier import.
    Corrected,
}

pub(crate) struct Intake<'a> {
    pub scratch: &'a Path,
    pub summary: ImportSummary,
    pub ids: IdMaker,
    pub messages: Spool,
    /// Each is a record that holds only its target's chat and id, and one reaction.
    pub reactions: Spool,
    pub names: HashMap<(String, NameSource), String>,
    /// The address by phone number of each LID.
    pub phones: HashMap<String, String>,
    /// Each a chat and a tag of it.
    pub tags: Vec<(String, String)>,
    /// Everyone who wrote and every chat written in.
    pub addresses: HashSet<String>,
    pub sides: Sides,
    /// The address that the source gives to the owner.
    pub owner: Option<String>,
    /// Nobody named the source just now, so it may not bring back what the owner erased.
    pub is_refresh: bool,
    /// A chat that an earlier import knew only by name, and the real one that it turns out to be.
    pub same_chat: Option<(String, String)>,
    pub repeated: Repeated,
    progress: Progress<'a>,
    chats: HashSet<String>,
    skipped: BTreeMap<&'static str, u64>,
    latest: i64,
}

impl<'a> Intake<'a> {
    pub fn new(scratch: &'a Path, now: i64, progress: Progress<'a>) -> Result<Self> {
        Ok(Self {
            scratch,
            summary: ImportSummary { time: Some(from_seconds(now)), ..ImportSummary::default() },
            ids: IdMaker::default(),
            messages: Spool::new(scratch)?,
            reactions: Spool::new(scratch)?,
            names: HashMap::new(),
            phones: HashMap::new(),
            tags: Vec::new(),
            addresses: HashSet::new(),
            sides: Sides::Stated,
            owner: None,
            is_refresh: false,
            same_chat: None,
            repeated: Repeated::new(),
            progress,
            chats: HashSet::new(),
            skipped: BTreeMap::new(),
            latest: now + FUTURE_ALLOWED,
        })
    }

    /// The last moment at which a message can claim to have been sent.
    pub fn latest(&self) -> i64 {
        self.latest
    }

    pub fn message(&mut self, mut record: Record) -> Result<()> {
        let seconds = record.seconds();
        let fault = if !(EARLIEST..=self.latest).contains(&seconds) {
            Some("their time is missing, before 2009 or in the future")
        } else if record.message.chat.is_empty() {
            Some("they belong to no chat")
        } else if record.encoded_len() > 2 * MAX_MESSAGE_BYTES {
            Some("they are larger than any WhatsApp message")
        } else {
            None
        };
        if let Some(reason) = fault {
            self.skip(reason, 1);
            return Ok(());
        }

        let message = &mut record.message;
        if matches!(message.kind(), Kind::Revoked | Kind::ViewOnce) {
            // Other programs keep what the author took back or meant to be seen once.
            message.text.clear();
            (message.location, message.poll) = (None, None);
        }
        if has_attachment(message.kind()) {
            message.attachment.get_or_insert_default();
        } else {
            (message.attachment, record.download) = (None, None);
            record.file.clear();
        }
        if message.whatsapp_id.is_empty() {
            message.whatsapp_id = self.ids.next(message, seconds);
        }
        self.count(&record.message, seconds);
        self.messages.push(&record)?;
        if self.messages.len.is_multiple_of(RECORDS_PER_REPORT) {
            self.report(self.messages.len, 0)?;
        }
        Ok(())
    }

    fn count(&mut self, message: &Message, seconds: i64) {
        if !self.chats.contains(&message.chat) {
            self.chats.insert(message.chat.clone());
            self.summary.chats += 1;
        }
        for address in [&message.chat, &message.sender] {
            if !self.addresses.contains(address) {
                self.addresses.insert(address.clone());
            }
        }
        let summary = &mut self.summary;
        if is_notice(message.kind()) {
            summary.notices += 1;
            return;
        }
        summary.messages += 1;
        summary.first =
            Some(from_seconds(summary.first.map_or(seconds, |t| t.seconds.min(seconds))));
        summary.last = Some(from_seconds(summary.last.map_or(seconds, |t| t.seconds.max(seconds))));
    }

    pub fn reaction(&mut self, chat: String, target: String, reaction: Reaction) -> Result<()> {
        let reactions = vec![reaction];
        self.reactions
            .push(&Message { chat, whatsapp_id: target, reactions, ..<_>::default() }.into())
    }

    /// Names that only spell a number are left out: they would hide a better one that comes later.
    pub fn name(&mut self, address: &str, source: NameSource, name: &str) {
        let name = name.trim();
        let is_number =
            || waxwing_text::phone::digits(name).is_some() && !is_made_up_address(address);
        if !address.is_empty() && !name.is_empty() && name != address && !is_number() {
            self.names.insert((address.into(), source), name.into());
        }
    }

    /// A name to show until a better one is known.
    pub fn fallback_name(&mut self, address: &str, name: &str) {
        if !self.names.contains_key(&(address.into(), NameSource::SelfChosen)) {
            self.name(address, NameSource::SelfChosen, name);
        }
    }

    pub fn skip(&mut self, reason: &'static str, count: u64) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count;
        }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.summary.notes.push(note.into());
    }

    pub fn report(&mut self, done: u64, total: u64) -> Result<()> {
        let wanted = (self.progress)(ImportProgress { done, total, summary: None });
        if wanted { Ok(()) } else { Err(Error::Cancelled) }
    }

    pub fn summarise(&self) -> ImportSummary {
        let entry = |(reason, count): (&&str, &u64)| SkippedRecords {
            reason: (*reason).into(),
            count: *count,
        };
        ImportSummary { skipped: self.skipped.iter().map(entry).collect(), ..self.summary.clone() }
    }
}

/// Records on disk, each after its length.
pub(crate) struct Spool {
    file: BufWriter<File>,
    pub len: u64,
}

impl Spool {
    fn new(directory: &Path) -> Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile_in(directory)?), len: 0 })
    }

    fn push(&mut self, record: &Record) -> Result<()> {
        let bytes = record.encode_to_vec();
        self.file.write_all(&bytes.len().to_le_bytes())?;
        self.file.write_all(&bytes)?;
        self.len += 1;
        Ok(())
    }

    /// Reads everything back in batches, each small enough for one short transaction.
    pub fn batches(&mut self) -> Result<Batches> {
        self.file.rewind()?;
        Ok(Batches { file: BufReader::new(self.file.get_ref().try_clone()?), left: self.len })
    }
}

pub(crate) struct Batches {
    file: BufReader<File>,
    left: u64,
}

impl Batches {
    /// A commit rewrites much of an index however few rows it adds.
    const RECORDS: usize = 15_000;
    const BYTES: usize = 8 << 20;

    pub fn next(&mut self) -> Result<Option<Vec<Record>>> {
        let mut batch = Vec::with_capacity(Self::RECORDS.min(self.left as usize));
        let (mut bytes, mut total) = (Vec::new(), 0);
        while self.left > 0 && batch.len() < Self::RECORDS && total < Self::BYTES {
            let mut length = [0; size_of::<usize>()];
            self.file.read_exact(&mut length)?;
            bytes.resize(usize::from_le_bytes(length), 0);
            self.file.read_exact(&mut bytes)?;
            batch.push(Record::decode(bytes.as_slice()).map_err(std::io::Error::other)?);
            total += bytes.len();
            self.left -= 1;
        }
        Ok((!batch.is_empty()).then_some(batch))
    }
}
