//! One open account: its archive, its client, and the background work on them.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use rusqlite::Connection;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{Code, Status};
use waxwing_api::{Home, error::with_reason};
use waxwing_archive::{Archive, Tx};
use waxwing_core::{Client, Options, State};
use waxwing_outbox::{NeverSend, Outbox, Parts};
use waxwing_policy::Scripts;
use waxwing_query::KeptNames;

use crate::{
    backfill::Backfills,
    call::blocking,
    config::ConfigFile,
    downloads,
    errors::{Failure, from_client},
    extraction::{self, Extractor, ForSending},
    report::Recorders,
    scripts::ScriptRestriction,
    status,
};

/// Lets a stream of commits cause few rounds of background work.
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// The server's clock is heard at least this often anyway, so an earlier ping would tell nothing.
const NEAR_SECONDS: i64 = 30;
const TIMER_PAUSE: Duration = Duration::from_secs(2);

/// How long readers keep names in memory.
const NAMES_LIFE: Duration = Duration::from_secs(300);

/// What every account is opened with.
#[derive(Clone)]
pub struct Surroundings {
    pub home: Home,
    pub config: Arc<ConfigFile>,
    pub extractor: Arc<Extractor>,
    pub shares_agent_socket: bool,
    pub recorders: Arc<Recorders>,
    pub never_send: Arc<NeverSend>,
    pub restriction: Arc<ScriptRestriction>,
}

pub struct Account {
    pub name: String,
    pub directory: PathBuf,
    pub archive: Archive,
    pub client: Client,
    pub outbox: Arc<Outbox>,
    pub backfills: Backfills,
    pub names: KeptNames,
    pub settings_changed: watch::Sender<()>,
    pub closing: CancellationToken,
    chores: TaskTracker,
    around: Surroundings,
}

impl Account {
    /// Blocks, and must run within the runtime. The error is a sentence for the owner.
    pub fn open(name: &str, around: &Surroundings) -> Result<Arc<Self>, String> {
        let directory = around.home.accounts().join(name);
        let key = around.config.current().archive_key()?;
        let archive = Archive::open_with_key(&directory, key).map_err(|error| error.to_string())?;

        waxwing_transfer::recover(&archive).map_err(|error| error.to_string())?;
        let scratch = directory.join("scratch");
        fs::create_dir_all(&scratch)
            .map_err(|error| format!("cannot write to {}: {error}", directory.display()))?;

        let settings = around.config.current().config.connection.clone();
        let options = Options { settings, scratch, recorder: around.recorders.of(name) };
        // Before anything arrives that could rename someone.
        around.never_send.set_archive(name, Some(archive.clone()));
        around.never_send.bind(around.config.current().default_country());
        let client = Client::start(Arc::new(archive.clone()), options).map_err(|error| {
            around.never_send.set_archive(name, None);
            error.to_string()
        })?;
        let outbox = around.outbox(name, &archive, &client);
        let account = Arc::new(Self {
            name: name.to_owned(),
            directory,
            archive,
            client,
            outbox,
            backfills: Backfills::default(),
            names: KeptNames::default(),
            settings_changed: watch::Sender::new(()),
            closing: CancellationToken::new(),
            chores: TaskTracker::new(),
            around: around.clone(),
        });
        account.spawn(account.archive.clone().keep_up());
        account.spawn(waxwing_transfer::adopt_imported_chats(account.archive.clone()));
        account.spawn(account.outbox.clone().run());
        account.spawn(account.outbox.clone().keep_bars_current());
        account.spawn(account.clone().keep_confirming_timers());
        account.spawn(downloads::keep_downloading(account.clone(), around.config.clone()));
        account.spawn(extraction::keep_reading_documents(account.clone(), around.clone()));
        account.spawn(extraction::keep_transcribing(account.clone(), around.clone()));
        account.spawn(Backfills::work(account.clone()));
        account.spawn(account.clone().keep_forgetting_names());
        account.share_restriction();
        Ok(account)
    }

    /// A message whose timer has run out is erased once the server's clock has passed that time with
    /// nothing left in its queue. This finds that out soon, and not at the next checkpoint.
    async fn keep_confirming_timers(self: Arc<Self>) {
        let round = || async {
            let due = self.read(|db| Ok(waxwing_archive::next_erasure(db)?)).await?;
            let mut state = self.client.watch_state();
            let is_near = |state: &State| {
                state.connection == waxwing_core::Connection::Online
                    && state.last_synced >= due.map(|due| due.saturating_sub(NEAR_SECONDS))
            };
            if due.is_none() {
                return Ok(false);
            }
            if timeout(TIMER_PAUSE, state.until(is_near)).await.is_ok() {
                self.client.record_sync().await.map_err(from_client)?;
                sleep(TIMER_PAUSE).await;
            }
            Ok(true)
        };
        self.after_each_commit("erasing what has disappeared", TIMER_PAUSE, round).await;
    }

    async fn keep_forgetting_names(self: Arc<Self>) {
        loop {
            sleep(NAMES_LIFE).await;
            self.names.forget();
        }
    }

    fn spawn(&self, chore: impl Future<Output = ()> + Send + 'static) {
        self.chores.spawn(self.closing.clone().run_until_cancelled_owned(chore));
    }

    /// Runs `round` for as long as it says that it found work, and again once something has changed.
    pub async fn after_each_commit<F: Future<Output = Result<bool, Status>>>(
        &self,
        what: &str,
        retry_pause: Duration,
        round: impl Fn() -> F,
    ) {
        let (mut commits, mut settings) =
            (self.archive.subscribe(), self.settings_changed.subscribe());
        loop {
            commits.mark_unchanged();
            match round().await {
                Ok(true) => continue,
                Ok(false) => tokio::select! {
                    _ = commits.changed() => {}
                    _ = settings.changed() => {}
                },
                Err(error) => {
                    tracing::warn!("{what} has to wait: {}", error.message());
                    tokio::time::timeout(retry_pause, settings.changed()).await.ok();
                }
            }
            sleep(ROUND_PAUSE).await;
        }
    }

    /// Returns once what has arrived is committed.
    pub async fn close(&self) {
        self.closing.cancel();
        self.chores.close();
        self.client.stop().await;
        self.chores.wait().await;
        self.around.never_send.set_archive(&self.name, None);
    }

    pub fn state(&self) -> Arc<State> {
        self.client.state()
    }

    pub fn is_online(&self) -> bool {
        self.client.state().connection.is_logged_in()
    }

    pub async fn until_online(&self) {
        self.client.watch_state().until(|state| state.connection.is_logged_in()).await;
    }

    /// Gives a login that is under way or about to begin a moment, as a command may only just have
    /// started the service, or the server may just have cut the connection.
    pub async fn until_settled(&self) {
        use waxwing_core::{Connection::*, Interruption::*};
        let give_up_at = (jiff::Timestamp::now() + status::LOGIN_PATIENCE).as_second();
        let mut state = self.client.watch_state();
        let settled = state.until(|state| match &state.connection {
            Connecting => false,
            Waiting { cause: Closed | Silent | Slept | Server(_), retry_at } => {
                *retry_at >= give_up_at
            }
            _ => true,
        });
        tokio::time::timeout(status::LOGIN_PATIENCE, settled).await.ok();
    }

    /// Refuses, with the cause and remedy, unless the client is logged in.
    pub async fn require_online(&self) -> Result<(), Status> {
        self.until_settled().await;
        if self.is_online() {
            return Ok(());
        }
        let status = status::of(self, &self.around.config.current().zone);
        Err(with_reason(
            Code::Unavailable,
            "NOT_CONNECTED",
            format!("{}. {}", status.summary, status.remedy),
        ))
    }

    /// Restricts scripts in every account if this one has had a rule, and returns whether it has.
    /// Rules that cannot be read restrict for as long as that lasts.
    pub fn share_restriction(&self) -> bool {
        let had_rule = self.archive.read(|db| {
            Ok::<_, Failure>(waxwing_policy::scripts_restricted(db, Scripts::UntilFirstRule)?)
        });
        if matches!(had_rule, Ok(true)) {
            self.around.restriction.turn_on();
        }
        had_rule.unwrap_or(true)
    }

    /// An unscoped read, off the runtime's threads.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Status> {
        let archive = self.archive.clone();
        blocking(move || Ok(archive.read(work)?)).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Status> {
        let archive = self.archive.clone();
        blocking(move || Ok(archive.write(work)?)).await
    }
}

impl Surroundings {
    fn outbox(&self, name: &str, archive: &Archive, client: &Client) -> Arc<Outbox> {
        let (restriction, extractor) = (self.restriction.clone(), self.extractor.clone());
        let runtime = tokio::runtime::Handle::current();
        let (file, agent_socket_shared, linked) =
            (self.config.clone(), self.shares_agent_socket, client.clone());
        let settings = Arc::new(move || {
            let now = file.current();
            waxwing_outbox::Settings {
                send: now.config.send.clone(),
                scripts: restriction.scripts(&now.config.scripts),
                is_being_saved: now.is_being_saved,
                reading: now.for_reading(&linked.state()),
                config_problem: now.problem.clone(),
                agent_socket_shared,
            }
        });
        Outbox::new(Parts {
            account: name.to_owned(),
            never_send: self.never_send.clone(),
            decoder: Box::new(ForSending { extractor, runtime }),
            archive: archive.clone(),
            client: client.clone(),
            home: self.home.clone(),
            settings,
        })
    }
}
