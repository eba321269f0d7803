//! Keeps the account connected: one connection at a time, and the right pause between them.

mod backlog;
mod backoff;
pub mod channel;
pub mod ending;
pub mod errands;
mod keepalive;
pub mod payload;
pub mod probe;
mod serve;
pub mod version;

use std::{
    convert::Infallible,
    future::pending,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};
use waxwing_store::{Space, Store, StoreError, UnixTime};

use self::{backoff::Backoff, channel::Channel, ending::Ending};
use crate::{
    Connection, Halt, Interruption, LinkRequest,
    account::{self, Device, HALT},
    error::tolerate,
    journal::Journal,
    link,
    live::Live,
    shared::{HOUR, Shared, now},
    stanza,
    table::Slot,
};

const LOGINS: Slot<i32> = Slot::json(Space::Device, "logins");

/// What ends the current connection or link attempt, whatever it is doing.
pub enum Control {
    Link(LinkRequest, link::Steps),
    EraseKeys(oneshot::Sender<Result<(), StoreError>>),
    Stop,
}

/// The client's whole life.
pub async fn supervise(
    shared: Arc<Shared>,
    store: Arc<dyn Store>,
    mut controls: mpsc::Receiver<Control>,
) {
    let supervisor = Supervisor { shared, store };
    let mut linking = None;
    loop {
        let control = tokio::select! {
            control = controls.recv() => control.unwrap_or(Control::Stop),
            never = supervisor.work(linking.take()) => match never {},
        };
        supervisor.save_times();
        match control {
            Control::Link(request, steps) => linking = Some((request, steps)),
            Control::EraseKeys(reply) => drop(reply.send(account::erase_keys(
                &supervisor.shared,
                &supervisor.journal(),
                None,
            ))),
            Control::Stop => return,
        }
    }
}

struct Supervisor {
    shared: Arc<Shared>,
    store: Arc<dyn Store>,
}

impl Supervisor {
    fn journal(&self) -> Journal {
        Journal::new(self.store.clone())
    }

    fn save_times(&self) {
        let journal = self.journal();
        account::save_times(&self.shared, &journal);
        tolerate("store the time of the last sync", journal.commit());
    }

    async fn work(&self, linking: Option<(LinkRequest, link::Steps)>) -> Infallible {
        let mut paired = None;
        if let Some((request, steps)) = linking {
            self.shared.enter(Connection::Linking);
            let result = link::pair(&self.shared, &self.journal(), &request, &steps).await;
            // Whoever hears the result must find the state that goes with it.
            tolerate("read the account", account::restore(&self.shared, &self.journal()));
            match result {
                Ok(()) => paired = Some(link::report_login(&self.shared, steps)),
                Err(error) => {
                    self.shared.recorder.note_failed_link(&error);
                    steps.try_send(Err(error)).ok();
                }
            }
        }
        tokio::join!(self.stay_connected(), futures_util::future::OptionFuture::from(paired)).0
    }

    async fn stay_connected(&self) -> Infallible {
        let mut backoff = Backoff::default();
        let mut refreshed_version = false;
        loop {
            let started = Instant::now();
            let logins = self.shared.counters.lock().logins;
            let mut channel = None;
            let ending = AssertUnwindSafe(self.connect(&mut channel)).catch_unwind().await;
            let ending = ending
                .unwrap_or_else(|_| Interruption::Protocol("waxwing hit a bug".to_owned()).into());
            // A server that removed this device sees it hang up only once the keys are gone.
            channel.take_if(|_| !matches!(ending, Ending::Halted(Halt::LoggedOut { .. })));
            if self.shared.counters.lock().logins > logins {
                backoff.connection_lasted(started.elapsed());
                refreshed_version = false;
                self.save_times();
            }
            let interruption = match ending {
                Ending::Restart => Interruption::Server(515),
                Ending::Interrupted(cause) => cause,
                Ending::Outdated => {
                    if std::mem::replace(&mut refreshed_version, true)
                        || !self.refresh_version().await
                    {
                        self.rest(self.outdated(), now()).await;
                        refreshed_version = false;
                    }
                    continue;
                }
                Ending::Halted(cause) => match self.halt(cause).await {
                    Ok(()) => continue,
                    Err(error) => Interruption::Storage(error.0),
                },
            };
            drop(channel);
            let pause = backoff.after(&interruption, &mut rand::rng());
            tracing::info!(cause = %interruption, ?pause, "disconnected");
            let retry_at = now() + pause.as_secs().cast_signed();
            let asked = self.shared.reconnect.notified();
            self.shared.enter(Connection::Waiting { cause: interruption, retry_at });
            timeout(pause, asked).await.ok();
        }
    }

    /// Returns only when another attempt is due; for an account without keys, never.
    async fn connect(&self, open: &mut Option<Channel>) -> Ending {
        let attempt = async {
            let journal = self.journal();
            let Some(device) = account::restore(&self.shared, &journal)? else {
                return pending().await;
            };
            if let Some((cause, since)) = HALT.get(&journal) {
                self.rest(cause, since).await;
                HALT.clear(&journal);
                self.shared.enter(Connection::Connecting);
            }
            let (channel, live) = self.log_in(device, journal).await?;
            serve::serve(open.insert(channel), &live).await
        };
        let Err::<Infallible, _>(ending) = attempt.await;
        ending
    }

    async fn log_in(&self, device: Device, journal: Journal) -> Result<(Channel, Live), Ending> {
        // Writing the count also finds a full disk before the server is troubled.
        let logins = LOGINS.get(&journal).unwrap_or_default();
        LOGINS.set(&journal, &logins.saturating_add(1));
        let version = version::current(&self.shared, &journal);
        self.shared.recorder.note(format_args!("logging in as web version {version}"));
        let payload = payload::login(&device, version, logins);
        journal.commit()?;

        let network = self.shared.network(&device.endpoint)?;
        let mut channel =
            Channel::open(&network, &device.noise, &payload, self.shared.recorder.clone()).await?;
        let verdict = async {
            loop {
                let stanza = channel.next().await?;
                match Ending::of(&stanza, now()) {
                    Some(ending) => return Err(ending),
                    None if stanza.tag == "success" => return Ok(stanza),
                    None => {}
                }
            }
        };
        let patience = self.shared.settings.get().login_patience();
        let success = timeout(patience, verdict).await.map_err(|_| Interruption::Silent)??;
        self.shared.counters.lock().logins += 1;
        let server_time = stanza::time(&success).unwrap_or_else(now);
        Ok((channel, Live::new(self.shared.clone(), device, journal, network, server_time)))
    }

    fn outdated(&self) -> Halt {
        Halt::Outdated { version: version::current(&self.shared, &self.journal()).to_string() }
    }

    /// Whether a different version is now known. A slow fetch does not keep the owner guessing.
    async fn refresh_version(&self) -> bool {
        let Some(endpoint) = self.shared.endpoint.lock().clone() else { return false };
        let journal = self.journal();
        let explain = async {
            sleep(Duration::from_secs(3)).await;
            self.shared.enter(Connection::Stopped { cause: self.outdated(), since: now() });
            pending().await
        };
        tokio::select! {
            changed = version::refresh(&self.shared, &journal, &endpoint) => changed,
            never = explain => never,
        }
    }

    async fn halt(&self, cause: Halt) -> Result<(), StoreError> {
        tracing::warn!(%cause, "stopped connecting");
        let journal = self.journal();
        match cause {
            Halt::LoggedOut { .. } => {
                return account::erase_keys(&self.shared, &journal, Some(cause));
            }
            // Stored, so that restarting the service does not knock again.
            Halt::Banned { .. } => HALT.set(&journal, &(cause, now())),
            _ => self.rest(cause, now()).await,
        }
        journal.commit().map(drop)
    }

    /// Shows a halt for as long as it lasts.
    async fn rest(&self, cause: Halt, since: UnixTime) {
        let asked = self.shared.reconnect.notified();
        let mut settings = self.shared.settings.watch();
        let version = settings.latest().web_version.clone();
        self.shared.enter(Connection::Stopped { cause: cause.clone(), since });
        match cause {
            Halt::Banned { until: Some(until), .. } => sleep_until(until).await,
            Halt::Outdated { .. } => tokio::select! {
                () = asked => {}
                () = sleep_until(since + HOUR) => {}
                () = settings.until(|settings| settings.web_version != version).map(drop) => {}
            },
            _ => asked.await,
        }
    }
}

/// Follows the wall clock, which goes on while the machine sleeps.
async fn sleep_until(time: UnixTime) {
    while let Ok(left @ 1..) = u64::try_from(time - now()) {
        sleep(Duration::from_secs(left.min(60))).await;
    }
}
