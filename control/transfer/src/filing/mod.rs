//! Files what an [`Intake`] holds, through the archive's own routine, a batch at a time.

mod content;
mod files;

use std::collections::{HashMap, HashSet};

use waxwing_api::{ChatKind, Message, MessageKind as Kind, NameSource};
use waxwing_archive::{
    AddOn, Archive, ChatRow, Filed, Flags, MessageRow, NameKind, NewMessage, Origin, Tx, WireId,
    chat_by_address, message_by_wire_id,
};

use self::files::PendingFile;
use crate::error::Result;
use crate::intake::{Intake, Sides};
use crate::record::{MADE_UP, Record, is_made_up_address};

const FILES_PER_TRANSACTION: usize = 64;

/// By chat, the messages without a real id that the archive had already.
pub(crate) type Repeated = HashMap<ChatRow, HashSet<MessageRow>>;

pub(crate) fn file_messages(archive: &Archive, import: i64, intake: &mut Intake) -> Result<()> {
    archive.write(|tx| join_addresses(tx, intake))?;
    let (total, mut done) = (intake.messages.len, 0);
    let mut batches = intake.messages.batches()?;
    while let Some(mut batch) = batches.next()? {
        intake.report(done, total)?;
        done += batch.len() as u64;
        batch.sort_by_cached_key(Record::seconds);
        let files = archive.write(|tx| -> Result<_> {
            let mut filer = Filer { tx, import, intake, rows: HashMap::new(), files: Vec::new() };
            batch.into_iter().try_for_each(|record| filer.file(record))?;
            Ok(filer.files)
        })?;
        for group in files.chunks(FILES_PER_TRANSACTION) {
            intake.report(done, total)?;
            files::store(archive, group, intake)?;
        }
    }
    let mut batches = intake.reactions.batches()?;
    while let Some(batch) = batches.next()? {
        archive
            .write(|tx| batch.iter().try_for_each(|record| react(tx, &record.message, intake)))?;
    }
    intake.report(total, total)
}

/// Applies the edits and revokes that lie between this export and an earlier one of the same chat.
/// It comes last, as it is not undone.
pub(crate) fn file_revisions(tx: &mut Tx, import: i64, intake: &mut Intake) -> Result<()> {
    for (chat, repeated) in &intake.repeated {
        let outdated = tx.pair_revised(*chat, import, repeated)?;
        intake.summary.added = intake.summary.added.saturating_sub(outdated);
        intake.summary.duplicates += outdated;
    }
    Ok(())
}

/// Gives people and chats the names and tags that they lack. It comes last, as it is not undone.
pub(crate) fn file_names(tx: &mut Tx, intake: &Intake) -> Result<()> {
    for ((address, source), name) in &intake.names {
        let kind = match source {
            NameSource::AddressBook => NameKind::Saved,
            NameSource::Subject => NameKind::Subject,
            NameSource::Business => NameKind::Business,
            NameSource::SelfChosen | NameSource::Unspecified => NameKind::Push,
            NameSource::Number => continue,
        };
        if let Some(chat) = stored_chat(tx, address)? {
            tx.suggest_name(chat, kind, name)?;
        }
    }
    for (address, tag) in &intake.tags {
        if let Some(chat) = stored_chat(tx, address)? {
            tx.run("INSERT OR IGNORE INTO tag VALUES (?1, ?2)", (chat, tag))?;
        }
    }
    Ok(())
}

fn stored_chat(tx: &Tx, address: &str) -> Result<Option<ChatRow>> {
    let sql = "SELECT id FROM address JOIN chat ON id = chat
         WHERE address.address = ?1 AND NOT ignored AND (listed OR erased_to = 0)";
    Ok(tx.value(sql, [address])?)
}

/// Makes one person of each pair of addresses, unless WhatsApp has paired either differently.
fn join_addresses(tx: &mut Tx, intake: &Intake) -> Result<()> {
    let paired = "SELECT 1 FROM address JOIN chat ON id = chat
                  WHERE address.address IN (?1, ?2) AND phone NOT NULL AND lid NOT NULL";
    for (lid, phone) in &intake.phones {
        let is_used = intake.addresses.contains(lid) || intake.addresses.contains(phone);
        if is_used && tx.value::<bool>(paired, (lid, phone))?.is_none() {
            tx.join(phone, lid)?;
        }
    }
    // The first link replaces this with the account's real number.
    let is_nameless = "SELECT 1 FROM chat WHERE id = 1 AND phone IS NULL AND lid IS NULL";
    if let Some(owner) = &intake.owner
        && tx.value::<bool>(is_nameless, [])?.is_some()
        && chat_by_address(tx, owner)?.is_none()
    {
        let own = tx.chat(owner)?;
        tx.merge(ChatRow::ME, own)?;
    }
    if let Some((named, real)) = &intake.same_chat {
        let (named, real) = (tx.chat(named)?, tx.chat(real)?);
        tx.merge(real, named)?;
    }
    Ok(())
}

fn react(tx: &mut Tx, target: &Message, intake: &mut Intake) -> Result<()> {
    let (chat, id) = (chat_by_address(tx, &target.chat)?, WireId::from(&target.whatsapp_id));
    let found = chat.map(|chat| message_by_wire_id(tx, chat, &id)).transpose()?.flatten();
    match chat.zip(found) {
        Some((chat, (_, author))) => add_ons(tx, chat, author, &id, content::reactions(target)),
        None => {
            intake.skip("they are reactions to messages that are not there", 1);
            Ok(())
        }
    }
}

fn add_ons(
    tx: &mut Tx,
    chat: ChatRow,
    author: ChatRow,
    target: &WireId,
    changes: Vec<content::Change>,
) -> Result<()> {
    for content::Change { actor, at_ms, action } in changes {
        let actor = actor.map_or(Ok(author), |address| tx.chat(&address))?;
        tx.add(&AddOn { chat, author, target: target.clone(), actor, at_ms, live: false, action })?;
    }
    Ok(())
}

/// Files one batch.
struct Filer<'a, 't, 'i> {
    tx: &'a mut Tx<'t>,
    import: i64,
    intake: &'a mut Intake<'i>,
    rows: HashMap<String, ChatRow>,
    files: Vec<PendingFile>,
}

impl Filer<'_, '_, '_> {
    fn file(&mut self, record: Record) -> Result<()> {
        let time = record.seconds();
        let Record { mut message, file, download } = record;
        let chat = self.row(&message.chat, message.chat_kind())?;
        let erased = "SELECT 1 FROM chat WHERE id = ?1 AND erased_to >= ?2";
        if self.intake.is_refresh && self.tx.value::<bool>(erased, (chat, time))?.is_some() {
            self.intake.skip("you erased their chat", 1);
            return Ok(());
        }
        let is_loose = message.whatsapp_id.starts_with(MADE_UP);
        let wire_id = WireId(message.whatsapp_id.trim_start_matches(MADE_UP).into());
        let sender = self.sender(&message, chat, (!is_loose).then_some(&wire_id))?;
        self.complete_quote(chat, &mut message)?;

        content::drop_inapplicable_edits(&mut message, !is_loose);
        let changes = content::changes(&mut message);
        let transcript = std::mem::take(&mut message.transcript);
        let flags = [
            (Flags::MADE_UP_ID, is_loose),
            (Flags::SIDE_UNKNOWN, self.intake.sides == Sides::Unknown),
            (Flags::STARRED, message.starred),
            (Flags::EDITED, message.edited && message.earlier_versions.is_empty()),
        ];
        let new = NewMessage {
            chat,
            sender,
            wire_id,
            time,
            origin: Origin::Import(self.import),
            flags: flags
                .into_iter()
                .filter(|(_, set)| *set)
                .fold(Flags::default(), |all, (flag, _)| all | flag),
            delivery: message.delivery(),
            expires: message.expire_time.filter(|_| !message.kept).map(|time| time.seconds),
            content: content::of(message, download),
        };
        let row = match self.tx.file(&new)? {
            Filed::Ignored => {
                self.intake.skip("their chat is ignored", 1);
                return Ok(());
            }
            Filed::Known(row) => {
                self.intake.summary.duplicates += 1;
                if is_loose {
                    self.intake.repeated.entry(chat).or_default().insert(row);
                    self.correct_side(row, sender)?;
                }
                row
            }
            Filed::Added(row) => {
                self.intake.summary.added += 1;
                add_ons(self.tx, chat, sender, &new.wire_id, changes)?;
                if !transcript.is_empty() {
                    self.tx.set_transcript(row, &transcript)?;
                }
                row
            }
        };
        let lacks_file = "SELECT 1 FROM media WHERE message = ?1 AND file IS NULL";
        if !file.is_empty() && self.tx.value::<bool>(lacks_file, [row])?.is_some() {
            let sha256 = new.content.media.and_then(|media| media.sha256);
            self.files.push(PendingFile { row, path: file.into(), sha256 });
        }
        Ok(())
    }

    /// The row at `address`, noted for the day that the import is taken back.
    fn row(&mut self, address: &str, kind: ChatKind) -> Result<ChatRow> {
        if let Some(row) = self.rows.get(address) {
            return Ok(*row);
        }
        let row = match kind {
            ChatKind::Unspecified => self.tx.chat(address)?,
            _ if !is_made_up_address(address) => self.tx.chat(address)?,
            kind => {
                let row = self.tx.chat_of_kind(address, kind)?;
                let unused = "UPDATE chat SET kind = ?2 WHERE id = ?1 AND id != 1 AND name IS NULL AND NOT listed";
                self.tx.run(unused, (row, kind as i32))?;
                row
            }
        };
        self.tx.run(
            "INSERT OR IGNORE INTO import_chat SELECT ?1, id FROM chat
             WHERE id = ?2 AND id != 1 AND (NOT listed OR address LIKE '%@import')",
            (self.import, row),
        )?;
        self.rows.insert(address.into(), row);
        Ok(row)
    }

    /// Where the source does not really know, a copy in the archive with the same real id does.
    fn sender(&mut self, message: &Message, chat: ChatRow, id: Option<&WireId>) -> Result<ChatRow> {
        if message.from_me && message.kind() != Kind::System {
            return Ok(ChatRow::ME);
        }
        let is_vague = message.sender.is_empty() || is_made_up_address(&message.sender);
        if let Some(id) = id.filter(|_| is_vague || message.kind() == Kind::System)
            && let Some((_, sender)) = message_by_wire_id(self.tx, chat, id)?
        {
            return Ok(sender);
        }
        if message.sender.is_empty() || (message.from_me && message.sender == message.chat) {
            return Ok(ChatRow::NOBODY);
        }
        self.row(&message.sender, ChatKind::Unspecified)
    }

    /// Most sources give only the id of what a reply answers.
    fn complete_quote(&mut self, chat: ChatRow, message: &mut Message) -> Result<()> {
        let Some(quote) = &mut message.reply_to else { return Ok(()) };
        if let Some((_, author)) =
            message_by_wire_id(self.tx, chat, &WireId::from(&quote.whatsapp_id))?
        {
            let address = self.tx.value("SELECT address FROM chat WHERE id = ?1", [author])?;
            quote.sender = address.unwrap_or_default();
        }
        Ok(())
    }

    fn correct_side(&mut self, row: MessageRow, sender: ChatRow) -> Result<()> {
        let doubtful = match self.intake.sides {
            Sides::Unknown => return Ok(()),
            Sides::Stated => {
                "SELECT 1 FROM message WHERE id = ?1 AND flags & ?2 AND flags & ?3 AND from_me != (?4 = 1)"
            }
            Sides::Corrected => {
                "SELECT 1 FROM message WHERE id = ?1 AND flags & ?2 AND (flags & ?3 OR sender != ?4)"
            }
        };
        if self
            .tx
            .value::<bool>(doubtful, (row, Flags::MADE_UP_ID, Flags::SIDE_UNKNOWN, sender))?
            .is_some()
        {
            self.tx.set_sender(row, sender)?;
        }
        Ok(())
    }
}
