//! What all calls share, and the chores that the process does by the clock.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use sd_notify::NotifyState;
use tokio::time::{Instant, sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use waxwing_api::Home;
use waxwing_core::Trace;
use waxwing_outbox::NeverSend;
use waxwing_policy::{Caller, Scripts, audit};

use crate::{
    StartError,
    account::Surroundings,
    accounts::Accounts,
    config::{ConfigFile, InForce},
    extraction::Extractor,
    report::Recorders,
    scripts::ScriptRestriction,
};

const TICK: Duration = Duration::from_secs(2);
const IDLE_LIFE: Duration = Duration::from_secs(10 * 60);

pub struct Service {
    pub home: Home,
    pub config: Arc<ConfigFile>,
    pub accounts: Accounts,
    pub extractor: Arc<Extractor>,
    pub recorders: Arc<Recorders>,
    pub never_send: Arc<NeverSend>,
    pub restriction: Arc<ScriptRestriction>,
    pub shares_agent_socket: bool,
    pub stopping: CancellationToken,
    /// The calls under way, streams included.
    pub calls: TaskTracker,
    last_call: Mutex<Instant>,
    applied: Mutex<Arc<InForce>>,
}

impl Service {
    pub(crate) async fn open(
        home: Home,
        shares_agent_socket: bool,
        trace: Option<Trace>,
    ) -> Result<Self, StartError> {
        let config = Arc::new(ConfigFile::open(home.config()));
        let extractor = Arc::new(Extractor::new(home.clone())?);
        let recorders = Arc::new(Recorders::new(trace));
        let never_send = Arc::new(NeverSend::new(&home));
        let restriction = Arc::new(ScriptRestriction::new(home.clone()));
        let surroundings = Surroundings {
            never_send: never_send.clone(),
            restriction: restriction.clone(),
            home: home.clone(),
            config: config.clone(),
            extractor: extractor.clone(),
            shares_agent_socket,
            recorders: recorders.clone(),
        };
        let accounts = Accounts::open(surroundings).await;
        Ok(Self {
            accounts: accounts
                .map_err(|source| StartError::File { path: home.accounts(), source })?,
            home,
            applied: Mutex::new(config.current()),
            config,
            extractor,
            recorders,
            never_send,
            restriction,
            shares_agent_socket,
            stopping: CancellationToken::new(),
            calls: TaskTracker::new(),
            last_call: Mutex::new(Instant::now()),
        })
    }

    pub fn note_call(&self) {
        *self.last_call.lock() = Instant::now();
    }

    pub fn scripts(&self) -> Scripts {
        self.restriction.scripts(&self.config.current().config.scripts)
    }

    /// Whether scripts see only what assistants see.
    pub fn restricts_scripts(&self) -> bool {
        match self.scripts() {
            Scripts::UntilFirstRule => {
                self.accounts.open_ones().iter().any(|account| account.share_restriction())
            }
            scripts => scripts == Scripts::Restricted,
        }
    }

    pub fn sees_everything(&self, caller: &Caller) -> bool {
        match caller {
            Caller::Owner => true,
            Caller::Script => !self.restricts_scripts(),
            Caller::Assistant(_) => false,
        }
    }

    /// Passes changed settings on to the clients, and changed guards to the audit logs.
    pub async fn apply_config(&self) {
        let current = self.config.current();
        if current.is_being_saved {
            return;
        }
        let before = std::mem::replace(&mut *self.applied.lock(), current.clone());
        if Arc::ptr_eq(&before, &current) {
            return;
        }
        let guards = current.config.guards_changed_since(&before.config);
        for account in self.accounts.open_ones() {
            if current.config.connection != before.config.connection {
                account.client.configure(current.config.connection.clone());
            }
            account.settings_changed.send_replace(());
            for detail in guards.clone() {
                let logged = account.write(move |tx| {
                    let entry = audit::Entry {
                        action: "config",
                        outcome: "changed",
                        detail: &detail,
                        ..Default::default()
                    };
                    Ok(entry.record(tx)?)
                });
                logged
                    .await
                    .inspect_err(|error| tracing::warn!("cannot audit: {}", error.message()))
                    .ok();
            }
        }
    }

    /// Returns only when `may_idle_out` and there has been nothing to do for long.
    pub async fn tend(&self, may_idle_out: bool) {
        let chores = async {
            loop {
                sleep(TICK).await;
                self.accounts.reopen_failed().await;
                self.apply_config().await;
                self.extractor.retire_idle_workers();
                let linked = self
                    .accounts
                    .open_ones()
                    .iter()
                    .any(|account| account.state().account.is_some());
                if linked || !self.calls.is_empty() || self.recorders.have_news() {
                    self.note_call();
                } else if may_idle_out && self.last_call.lock().elapsed() > IDLE_LIFE {
                    return;
                }
            }
        };
        // Apart from the chores, which may have to wait for a long write.
        let watchdog = async {
            loop {
                sd_notify::notify(&[NotifyState::Watchdog]).ok();
                sleep(TICK).await;
            }
        };
        tokio::select! {
            () = chores => {}
            () = watchdog => {}
        }
    }
}
