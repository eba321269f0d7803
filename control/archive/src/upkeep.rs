//! Work that time causes: timers running out, and records that are no longer needed.

use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use waxwing_api::MessageKind;

use crate::{Archive, Error, MessageRow, Result, Setting, Tx, expiry, index};

pub(crate) const DAY: i64 = 24 * 60 * 60;
/// Edits come within minutes, but may wait on the server for as long as it keeps a queue.
pub(crate) const SECRET_LIFE: i64 = 30 * DAY;
const OUTGOING_LIFE: i64 = 30 * DAY;
const CHANGE_LIFE: i64 = 180 * DAY;

/// The least time between two rounds, so that a stream of commits causes few of them.
const PAUSE: Duration = Duration::from_millis(250);
/// Fewer messages than this wait for a quiet time to be indexed.
const WORTH_INDEXING: usize = 32;
/// Timers stand still while a laptop sleeps, so the clock is read at least this often.
const LONGEST_WAIT: i64 = 30;

impl Archive {
    /// Applies each timer when it is due, indexes those that came singly, drops old
    /// records once a day, and gives memory back in quiet times. It never ends: run it for as long
    /// as the account is open.
    pub async fn keep_up(self) {
        let mut commits = self.subscribe();
        let (mut pruned_at, mut quiet) = (0, false);
        loop {
            commits.mark_unchanged();
            let prune = (self.now() - pruned_at).abs() >= DAY;
            let archive = self.clone();
            let wait = match spawn_blocking(move || archive.round(prune, quiet)).await {
                Ok(Ok(wait)) => {
                    pruned_at = if prune { self.now() } else { pruned_at };
                    wait
                }
                Ok(Err(error)) => {
                    tracing::warn!(%error, "the archive's upkeep failed");
                    LONGEST_WAIT
                }
                Err(_) => LONGEST_WAIT,
            };
            sleep(PAUSE).await;
            quiet =
                timeout(Duration::from_secs(wait.unsigned_abs()), commits.changed()).await.is_err();
        }
    }

    /// Returns the seconds until the next round.
    fn round(&self, prune: bool, quiet: bool) -> Result<i64> {
        let now = self.now();
        let (mut due, has_work) =
            self.read(|db| Ok::<_, Error>((expiry::next_hiding(db)?, expiry::has_work(db, now)?)))?;
        if prune || has_work || self.log_is_stale() {
            due = self.write(|tx| {
                if prune { tx.prune().and_then(|()| tx.expire()) } else { tx.expire() }
            })?;
        }
        let waiting = self.read(|db| index::waiting(db).map_err(Error::from))?;
        if waiting >= if quiet { 1 } else { WORTH_INDEXING } {
            self.write(|tx| tx.index_waiting())?;
        }
        self.rewind_log()?;
        if quiet {
            self.release_memory()?;
        }
        let wait = if self.log_is_stale() { 0 } else { LONGEST_WAIT };
        Ok(due.map_or(wait, |due| due.saturating_sub(self.now()).clamp(0, wait)))
    }
}

impl Tx<'_> {
    /// Catches up with what happened while the archive was closed.
    pub(crate) fn resume(&mut self) -> Result<()> {
        self.reindex_if_outdated()?;
        self.purge_index()?;
        self.expire().map(drop)
    }

    /// Drops what has outlived its use.
    pub fn prune(&mut self) -> Result<()> {
        let now = self.now();
        let dropped = self.run("DELETE FROM held WHERE until < ?1", [now])?
            + self.run("DELETE FROM outgoing WHERE at < ?1", [now - OUTGOING_LIFE])?;
        self.erased |= dropped > 0;
        // In the announcement group of a community, reactions and comments are encrypted too.
        self.run(
            "DELETE FROM secret WHERE message < ?1 AND NOT EXISTS (
                 SELECT 1 FROM message m JOIN chat c ON c.id = m.chat
                 WHERE m.id = secret.message AND (m.kind IN (?2, ?3) OR c.announce))",
            (
                MessageRow::first_at(now - SECRET_LIFE),
                MessageKind::Poll as i32,
                MessageKind::Event as i32,
            ),
        )?;
        // The newest change stays, as the next one's id must lie above it.
        let old = "SELECT max(id) FROM change WHERE id < min(?1, (SELECT max(id) FROM change))";
        if let Some(last) = self.value::<i64>(old, [(now - CHANGE_LIFE) * 1_000_000])? {
            self.run("DELETE FROM change WHERE id <= ?1", [last])?;
            Setting::ChangesDroppedTo.set(self.db, last)?;
        }
        Ok(())
    }
}
