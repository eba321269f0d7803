//! The loop of a logged-in connection: take what has arrived, commit, answer, let the tasks run.
//!
//! Nothing waits for a batch to fill. Whatever arrives during one commit shares the next. In a
//! backlog, batches are decrypted while those before are being committed.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use tokio::{sync::mpsc, time::MissedTickBehavior};
use waxwing_store::{Event, Gap, GapCause, StoreError, UnixTime};
use waxwing_wire::Node;

use super::{backlog::Backlog, channel::Channel, ending::Ending, errands, keepalive::Keepalive};
use crate::{
    Connection, Interruption, account, app_state, groups, history,
    journal::Commit,
    live::{Errand, Live},
    receive, send,
    shared::{DAY, now},
    stanza,
};

const TICK: Duration = Duration::from_secs(1);
/// How often the time of the last sync is stored while nothing else ends the connection.
const CHECKPOINT: Duration = Duration::from_secs(300);
/// How long the server keeps a message for a device that is away.
const QUEUE_LIFETIME: UnixTime = 30 * DAY;
const MAX_TASKS: usize = 128;
/// A smaller batch is committed before the next is looked at.
const WORTH_OVERLAPPING: usize = 64;
/// Tasks must not act on what is not stored yet, so they wait for about this long at most.
const LONGEST_OVERLAP: Duration = Duration::from_secs(3);
/// No batch is begun once this many stanzas wait for the next commit.
const MOST_AHEAD: usize = 6000;

type Tasks<'a> = FuturesUnordered<LocalBoxFuture<'a, Result<(), Interruption>>>;

pub async fn serve(channel: &mut Channel, live: &Live) -> Result<Infallible, Ending> {
    let mut tasks = Tasks::from_iter([
        errands::run(live).map(|ended| ended.map(drop)).boxed_local(),
        history::run(live).map(Ok).boxed_local(),
        app_state::run(live).map(Ok).boxed_local(),
        receive::retry::run(live).map(Ok).boxed_local(),
        send::resend::run(live).map(Ok).boxed_local(),
    ]);
    let keepalive = Keepalive::new(Instant::now(), now());
    let mut server =
        Server { live, channel, keepalive, backlog: Backlog::default(), checkpoint: None };
    let Err(ending) = server.run(&mut tasks).await;
    // An answer that came with the last batch still reaches its caller, unless it was not stored.
    if !matches!(ending, Ending::Interrupted(Interruption::Storage(_))) {
        run_ready(&mut tasks).ok();
    }
    live.shared.counters.lock().backlog = 0;
    Err(ending)
}

/// Lets every task that can go on do so.
fn run_ready(tasks: &mut Tasks<'_>) -> Result<(), Interruption> {
    while let Some(Some(ended)) = tokio::task::unconstrained(tasks.next()).now_or_never() {
        ended?;
    }
    Ok(())
}

struct Server<'a> {
    live: &'a Live,
    channel: &'a mut Channel,
    keepalive: Keepalive,
    backlog: Backlog,
    /// `None` until the offline queue is drained.
    checkpoint: Option<Instant>,
}

/// How a run of batches is going. What has arrived is stored even after a write has failed.
struct Intake {
    /// The first write to the socket that failed.
    written: Result<(), Interruption>,
    /// Why the server is ending the connection.
    ending: Option<Ending>,
    /// A task may have an answer to its query, which it gets to use once this run is over.
    has_result: bool,
}

impl Intake {
    fn goes_on(&self) -> bool {
        self.ending.is_none() && self.written.is_ok()
    }
}

impl<'a> Server<'a> {
    async fn run(&mut self, tasks: &mut Tasks<'a>) -> Result<Infallible, Ending> {
        let live = self.live;
        let (sender, mut jobs) = mpsc::channel(MAX_TASKS);
        *live.shared.jobs.lock() = sender;
        live.shared.enter(Connection::CatchingUp);
        tracing::info!("logged in");
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            run_ready(tasks)?;
            self.flush().await?;
            // The socket comes before the clock, so that a slow commit is not taken for silence.
            tokio::select! {
                biased;
                Some(job) = jobs.recv(), if tasks.len() < MAX_TASKS => tasks.push(job(live).map(Ok).boxed_local()),
                batch = self.channel.next_batch() => self.take(batch?).await?,
                Some(ended) = tasks.next() => ended?,
                () = live.journal.wanted() => {}
                _ = ticks.tick() => self.tick().await?,
            }
        }
    }

    async fn take(&mut self, batch: Vec<Node>) -> Result<(), Ending> {
        let mut intake = Intake { written: Ok(()), ending: None, has_result: false };
        let (mut staged, mut released, began) = (batch.len(), Vec::new(), Instant::now());
        self.handle(batch, &mut intake).await;
        while staged >= WORTH_OVERLAPPING && began.elapsed() < LONGEST_OVERLAP && intake.goes_on() {
            let (started, mut commit) = (self.commit_starts(), self.live.journal.start_commit());
            self.send(released, &mut intake).await;
            staged = self.take_during(&mut commit, &mut intake).await;
            released = self.counted(started, commit.finish())?;
            self.live.shared.counters.lock().backlog = self.backlog.remaining();
        }
        self.send(released, &mut intake).await;
        let Intake { written, ending, .. } = intake;
        let flushed = self.flush().await;
        match (flushed, ending) {
            (Err(unstored @ Ending::Interrupted(Interruption::Storage(_))), _) => {
                return Err(unstored);
            }
            // The server's own reason says more than the write that failed because of it.
            (_, Some(ending)) => return Err(ending),
            (flushed, None) => flushed?,
        }
        written?;
        self.keepalive.heard(Instant::now());
        self.live.shared.counters.lock().backlog = self.backlog.remaining();
        if self.is_caught_up() {
            self.note_synced().await?;
        }
        Ok(())
    }

    async fn handle(&mut self, mut batch: Vec<Node>, intake: &mut Intake) {
        intake.ending = cut_at_ending(&mut batch);
        let request = self.backlog.arrived(&batch);
        self.send(request, intake).await;
        receive::handle(self.live, &batch);
        intake.has_result |= batch.last().is_some_and(|stanza| stanza.tag == "iq");
    }

    /// Handles what arrives while `commit` lasts, and returns how many stanzas that was.
    async fn take_during(&mut self, commit: &mut Commit<'_>, intake: &mut Intake) -> usize {
        let (mut taken, before) = (0, self.channel.bytes_read);
        while taken < MOST_AHEAD && !self.channel.has_read_much_since(before) && intake.goes_on() {
            tokio::select! {
                biased;
                () = commit.ended() => break,
                () = self.channel.stirred() => {}
            }
            let batch =
                self.channel.arrived_batch(|stanza| !(intake.has_result && is_news(stanza)));
            if batch.is_empty() {
                break;
            }
            taken += batch.len();
            self.handle(batch, intake).await;
        }
        taken
    }

    async fn send(&mut self, stanzas: impl IntoIterator<Item = Node>, intake: &mut Intake) {
        if intake.written.is_ok() {
            intake.written = self.channel.send(stanzas).await;
        }
    }

    async fn note_synced(&mut self) -> Result<(), Ending> {
        let (live, time) = (self.live, self.live.now());
        let before = live.shared.state.get().last_synced.max(Some(live.me.address.linked_at));
        if let Some(from) =
            before.filter(|from| self.checkpoint.is_none() && time - from > QUEUE_LIFETIME)
        {
            live.journal.record(Event::Gap(Gap {
                from,
                until: time - QUEUE_LIFETIME,
                cause: GapCause::Offline,
            }));
        }
        live.shared.publish(|state| state.last_synced = Some(time));
        if self.checkpoint.is_none_or(|last| last.elapsed() >= CHECKPOINT) {
            self.checkpoint = Some(Instant::now());
            account::save_times(&live.shared, &live.journal);
            live.errands.add(Errand::RotateSignedPreKey);
            self.flush().await?;
            live.shared.enter(Connection::Online);
        }
        Ok(())
    }

    /// The server does not always mark the end of its queue.
    fn is_caught_up(&self) -> bool {
        let patience = self.live.shared.settings.get().login_patience();
        self.backlog.is_drained() || self.backlog.has_stalled(patience.as_secs() / TICK.as_secs())
    }

    async fn tick(&mut self) -> Result<(), Ending> {
        let period = self.live.shared.settings.get().keepalive();
        if self.keepalive.tick(Instant::now(), now(), period)? {
            self.live.journal.say(stanza::get("w:p").with("id", self.live.new_id()));
        }
        if let Some(request) = self.backlog.tick() {
            self.live.journal.say(request);
        }
        if self.checkpoint.is_none() && self.is_caught_up() {
            self.note_synced().await?;
        }
        groups::resume_if_due(self.live);
        Ok(())
    }

    async fn flush(&mut self) -> Result<(), Ending> {
        let stanzas = self.counted(self.commit_starts(), self.live.journal.commit())?;
        Ok(self.channel.send(stanzas).await?)
    }

    /// `None` if there is nothing to write.
    fn commit_starts(&self) -> Option<Instant> {
        self.live.journal.has_changes().then(Instant::now)
    }

    fn counted(
        &self,
        started: Option<Instant>,
        stanzas: Result<Vec<Node>, StoreError>,
    ) -> Result<Vec<Node>, StoreError> {
        if let Some(started) = started {
            let mut counters = self.live.shared.counters.lock();
            counters.commit_time += started.elapsed();
            *(if stanzas.is_ok() {
                &mut counters.commits
            } else {
                &mut counters.failed_commits
            }) += 1;
        }
        stanzas
    }
}

/// Whether it could outdate the result of a query that came before it. What was queued is older.
fn is_news(stanza: &Node) -> bool {
    match stanza.tag.as_str() {
        "iq" => false,
        "ack" => stanza.attr("class") != Some("receipt"),
        _ => stanza.attr("offline").is_none(),
    }
}

/// If a stanza of the batch ends the connection, drops it and those after it, and says why.
fn cut_at_ending(batch: &mut Vec<Node>) -> Option<Ending> {
    let (index, ending) = batch
        .iter()
        .enumerate()
        .find_map(|(index, stanza)| Some((index, Ending::of(stanza, now())?)))?;
    batch.truncate(index);
    Some(ending)
}
