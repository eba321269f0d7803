//! Takes one chunk from the media host into the archive, piece by piece.

use std::{io, path::PathBuf, sync::Arc};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::{
    runtime::Handle,
    sync::{OnceCell, mpsc},
    task::{JoinError, spawn_blocking},
};
use waxwing_cipher::media::Reference;
use waxwing_net::NetError;
use waxwing_store::{Batch, Event, HistoryKind, Value};
use waxwing_whatsapp::HistorySyncNotification;

use super::{
    CHUNKS, Chunk, advance, backfill,
    cut::{self, Source, Survey},
    kind, publish,
};
use crate::{
    Error,
    live::Live,
    media,
    people::{addresses, tokens},
};

/// The most that a chunk may take as downloaded. Real ones take a few megabytes.
const LARGEST_CHUNK: u64 = 1 << 30;

/// Why a chunk was not imported.
pub enum Failure {
    /// Trying again later may well work.
    Passing(String),
    Expired,
    Unreadable(String),
}

/// A downloaded chunk holds messages in the clear, so it is removed however the import ends.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn of(live: &Live) -> Self {
        Self(live.shared.scratch.join(format!("history-{}", live.me.address.lid.user())))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).ok();
    }
}

async fn fetch(
    live: &Live,
    notification: &HistorySyncNotification,
    download: &Scratch,
) -> Result<Option<Source>, Failure> {
    if let Some(inline) = &notification.initial_hist_bootstrap_inline_payload {
        return Ok(Some(Source::Inline(inline.clone().into())));
    }
    if notification.direct_path.is_none() {
        return Ok(None);
    }
    let file =
        Reference::history(notification).map_err(|error| Failure::Unreadable(error.to_string()))?;
    let hosts =
        media::hosts(live).await.map_err(|error: Error| Failure::Passing(error.to_string()))?;
    match live.network.download_to_file(&hosts, &file, LARGEST_CHUNK, &download.0).await {
        Ok(_) => Ok(Some(Source::File(download.0.clone()))),
        Err(NetError::Expired) => Err(Failure::Expired),
        Err(error) if error.is_transient() || matches!(error, NetError::File(_)) => {
            Err(Failure::Passing(error.to_string()))
        }
        Err(error) => Err(Failure::Unreadable(error.to_string())),
    }
}

/// A thread for one sort of job. The system's allocator keeps a heap for each thread, so in a
/// larger pool every one of them would keep a piece's worth of memory.
#[derive(Default)]
pub struct Worker(OnceCell<Arc<ThreadPool>>);

impl Worker {
    /// The inner error is a panic.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Result<T, JoinError>, Failure> {
        let start = async || ThreadPoolBuilder::new().num_threads(1).build().map(Arc::new);
        let pool = self.0.get_or_try_init(start).await;
        let pool = pool.map_err(|error| Failure::Passing(error.to_string()))?.clone();
        Ok(spawn_blocking(move || pool.install(work)).await)
    }
}

async fn inflating<T: Send + 'static>(
    live: &Live,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let result = live.history.inflater.run(work).await?.map_err(io::Error::other).flatten();
    result.map_err(|error| Failure::Unreadable(error.to_string()))
}

pub(super) async fn import(
    live: &Live,
    key: &str,
    chunk: &mut Chunk,
    notification: &HistorySyncNotification,
) -> Result<(), Failure> {
    let download = Scratch::of(live);
    let Some(source) = fetch(live, notification, &download).await? else { return Ok(()) };
    let surveyed = source.clone();
    let mut survey = inflating(live, move || cut::survey(&surveyed)).await?;
    take_protocol_state(live, &mut survey);
    live.journal.committed().await;

    let kind = kind(notification);
    let answers = if kind == HistoryKind::OnDemand {
        backfill::answers(live, notification, &survey)
    } else {
        Vec::new()
    };
    let (sender, mut pieces) = mpsc::channel(1);
    let runtime = Handle::current();
    let cutting = inflating(live, move || {
        // The next piece is begun only once this one has been taken, so that memory holds two.
        cut::cut(&source, survey, kind, |piece| {
            sender.blocking_send(piece).is_ok() && runtime.block_on(sender.reserve()).is_ok()
        })
    });
    let storing = async move {
        let mut parts = 0;
        while let Some(piece) = pieces.recv().await {
            parts += piece.parts;
            if Some(parts) > chunk.parts_stored {
                commit(live, piece.events).await?;
                // A crash just here stores the piece twice, which does no harm.
                chunk.parts_stored = Some(parts);
                CHUNKS.put(&live.journal, key, chunk);
                advance(live, |progress| progress.messages += piece.messages);
                publish(live);
            }
        }
        Ok(())
    };
    let (cut, stored) = tokio::join!(cutting, storing);
    stored.and(cut)?;
    for (waiter, answer) in answers {
        live.history.backfills.deliver(&waiter, &answer);
    }
    Ok(())
}

/// Commits beside the journal. A failure spoils the journal, and so ends the connection.
async fn commit(live: &Live, events: Vec<Event>) -> Result<(), Failure> {
    let store = live.journal.store().clone();
    match live
        .history
        .writer
        .run(move || store.commit(Batch { writes: Vec::new(), events }))
        .await?
    {
        Ok(result) => live.journal.checked(result),
        Err(error) => {
            tracing::error!(%error, "skipped a piece of history that the archive could not take")
        }
    }
    Ok(())
}

/// Takes the mappings and tokens out of a chunk. The archive hears of the mappings first.
fn take_protocol_state(live: &Live, survey: &mut Survey) {
    for mapping in std::mem::take(&mut survey.directory.phone_number_to_lid_mappings) {
        addresses::recall(live, mapping.pn_jid(), mapping.lid_jid());
    }
    for contact in &survey.directory.inline_contacts {
        addresses::recall(live, contact.pn_jid(), contact.lid_jid());
    }
    if let Some(salt) =
        survey.directory.nct_salt.take().filter(|_| tokens::SALT.get(&live.journal).is_none())
    {
        tokens::SALT.set(&live.journal, &Value::new(salt));
    }
    for (chat, _) in &mut survey.chats {
        let lid =
            chat.lid_jid.as_ref().or(chat.account_lid.as_ref()).map_or(chat.id(), String::as_str);
        addresses::recall(live, chat.pn_jid.as_deref().unwrap_or(chat.id()), lid);
        tokens::take_from_history(live, chat);
    }
}
