//! The phone's history, from its announcement to the archive.
//!
//! The phone announces each chunk once, so the announcement is stored before it is answered. One
//! task then works through the stored announcements. Inflating and committing happen on other
//! threads, in pieces, so live messages pass between them, and a restart goes on where it was.

pub mod backfill;
mod cut;
mod import;
pub mod progress;

use std::time::Duration;

use prost::Message as _;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use waxwing_store::{Envelope, Event, Gap, GapCause, History, HistoryKind, Space, UnixTime, Value};
use waxwing_whatsapp::{HistorySyncNotification, HistorySyncType};

use self::import::{Failure, Scratch, Worker, import};
use crate::{
    Backfilled, HistoryProgress, HistoryStage,
    journal::Journal,
    live::Live,
    media,
    shared::now,
    stanza,
    table::{Slot, Table},
    waiting::Answers,
};

const MOST_FAILURES: u8 = 3;
const RETRY_AFTER: UnixTime = 30;

/// Both by a key that sorts in the order of importing.
const ANNOUNCEMENTS: Table<Value> = Table::bytes(Space::History, "announcement/");
const CHUNKS: Table<Chunk> = Table::json(Space::History, "chunk/");
const PROGRESS: Slot<HistoryProgress> = Slot::json(Space::History, "progress");

#[derive(Default, Serialize, Deserialize)]
struct Chunk {
    /// Of the message that announced it.
    id: String,
    /// How many of its parts are in the archive, once its first piece is.
    parts_stored: Option<u64>,
    failures: u8,
    not_before: UnixTime,
}

#[derive(Default)]
pub struct Queue {
    announced: Notify,
    /// By chat, and by the id of the request.
    backfills: Answers<Backfilled>,
    inflater: Worker,
    writer: Worker,
}

pub fn progress(journal: &Journal) -> HistoryProgress {
    let pending_chunks = CHUNKS.scan(journal, "").len().try_into().unwrap_or(u32::MAX);
    HistoryProgress { pending_chunks, ..PROGRESS.get(journal).unwrap_or_default() }
}

/// Starts the wait for a newly linked phone's history.
pub fn expect(journal: &Journal, expects_older: bool) {
    PROGRESS.set(
        journal,
        &HistoryProgress { updated: now(), expects_older, ..HistoryProgress::default() },
    );
}

fn advance(live: &Live, change: impl FnOnce(&mut HistoryProgress)) {
    PROGRESS.0.update(&live.journal, "", change);
}

fn publish(live: &Live) {
    let progress = progress(&live.journal);
    live.shared.publish(|state| state.history = progress);
}

fn kind(notification: &HistorySyncNotification) -> HistoryKind {
    match notification.sync_type.and_then(|kind| kind.try_into().ok()) {
        Some(HistorySyncType::InitialBootstrap | HistorySyncType::NoHistory) => {
            HistoryKind::Initial
        }
        Some(HistorySyncType::Recent) => HistoryKind::Recent,
        Some(HistorySyncType::Full) => HistoryKind::Full,
        Some(HistorySyncType::OnDemand) => HistoryKind::OnDemand,
        _ => HistoryKind::Other,
    }
}

pub fn announced(live: &Live, envelope: &Envelope, notification: &HistorySyncNotification) {
    let stage = match kind(notification) {
        HistoryKind::Recent => Some(HistoryStage::Recent),
        HistoryKind::Full => Some(HistoryStage::Older),
        _ => None,
    };
    if let Some(stage) = stage.filter(|_| !progress(&live.journal).in_progress()) {
        advance(live, |progress| progress.restart(stage));
    }
    // A chunk that was uploaded again takes the place of the first.
    for (key, chunk) in CHUNKS.scan(&live.journal, "") {
        if chunk.failures > 0
            && (chunk.id == envelope.id || chunk.id == notification.original_message_id())
        {
            forget(live, &key);
        }
    }
    let rank = match kind(notification) {
        HistoryKind::OnDemand => 0,
        HistoryKind::Initial => 1,
        HistoryKind::Other => 2,
        HistoryKind::Recent => 3,
        HistoryKind::Full => 4,
    };
    let key = format!("{rank}/{:010}/{}", notification.chunk_order(), envelope.id);
    ANNOUNCEMENTS.put(&live.journal, &key, &Value::new(notification.encode_to_vec()));
    CHUNKS.put(&live.journal, &key, &Chunk { id: envelope.id.clone(), ..Chunk::default() });
    live.journal.say(stanza::own_receipt(&live.me, &envelope.id, "hist_sync"));
    live.history.announced.notify_one();
    publish(live);
}

fn forget(live: &Live, key: &str) {
    ANNOUNCEMENTS.delete(&live.journal, key);
    CHUNKS.delete(&live.journal, key);
}

pub async fn run(live: &Live) {
    // A crash may have left one behind.
    drop(Scratch::of(live));
    loop {
        let chunks = CHUNKS.scan(&live.journal, "");
        let any_waiting = !chunks.is_empty();
        match chunks.into_iter().find(|(_, chunk)| chunk.not_before <= live.now()) {
            Some((key, chunk)) => attempt(live, &key, chunk).await,
            None if any_waiting => drop(
                tokio::time::timeout(Duration::from_secs(5), live.history.announced.notified())
                    .await,
            ),
            None => live.history.announced.notified().await,
        }
    }
}

async fn attempt(live: &Live, key: &str, mut chunk: Chunk) {
    let stored = ANNOUNCEMENTS.get(&live.journal, key).unwrap_or_default();
    let notification = HistorySyncNotification::decode(stored.as_slice()).unwrap_or_default();
    let result = import(live, key, &mut chunk, &notification).await;
    let ask_phone = matches!(result, Err(Failure::Expired)) && chunk.failures == 0;
    if let Err(failure) = &result {
        match failure {
            Failure::Passing(cause) => tracing::warn!(cause, "could not fetch a history chunk"),
            Failure::Unreadable(cause) => tracing::warn!(cause, "could not read a history chunk"),
            Failure::Expired => tracing::warn!("a history chunk has expired"),
        }
        chunk.failures += u8::from(!matches!(failure, Failure::Passing(_)));
        chunk.not_before = live.now() + (RETRY_AFTER << (2 * chunk.failures.saturating_sub(1)));
    }
    if result.is_err() && chunk.failures < MOST_FAILURES {
        if CHUNKS.get(&live.journal, key).is_some() {
            CHUNKS.put(&live.journal, key, &chunk);
        }
    } else {
        let kind = kind(&notification);
        if result.is_err() && !matches!(kind, HistoryKind::OnDemand | HistoryKind::Other) {
            live.journal.record(Event::Gap(Gap {
                from: 0,
                until: live.me.address.linked_at,
                cause: GapCause::HistoryLost,
            }));
        }
        advance(live, |progress| progress.count(&notification, now()));
        // The first chunk's percentage is not that of the history, and a late chunk's is old.
        let own = notification.progress.filter(|_| kind != HistoryKind::Initial);
        let progress = own.max(progress(&live.journal).percent);
        live.journal.record(Event::History(History::ChunkDone { kind, progress }));
        forget(live, key);
    }
    live.journal.committed().await;
    publish(live);
    if ask_phone {
        renew(live, key, chunk, notification).await;
    }
}

/// Has an expired chunk uploaded again. The phone may name the new place, or announce it anew.
async fn renew(live: &Live, key: &str, chunk: Chunk, mut notification: HistorySyncNotification) {
    let path = media::reupload(live, &chunk.id, notification.media_key(), |request| {
        request.with("category", "peer")
    })
    .await;
    if let (Ok(path), Some(_)) = (path, CHUNKS.get(&live.journal, key)) {
        notification.direct_path = Some(path);
        ANNOUNCEMENTS.put(&live.journal, key, &Value::new(notification.encode_to_vec()));
        CHUNKS.put(&live.journal, key, &Chunk { not_before: 0, ..chunk });
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_chunk_that_format_1_had_half_stored_is_taken_from_its_start() {
        let stored = r#"{"id":"A","pieces_stored":3,"failures":0,"not_before":0}"#;
        assert_eq!(serde_json::from_str::<super::Chunk>(stored).unwrap().parts_stored, None);
    }
}
