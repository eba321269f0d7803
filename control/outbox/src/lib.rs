//! The one way out of an account: every message and every act that others can see passes here.
//!
//! A request is composed into a draft, judged by the policy's guards, counted durably, and only
//! then handed to the client. Sends take turns, and nothing is ever sent again by itself.

mod access;
mod actions;
mod approvals;
mod attachment;
mod command;
mod compose;
mod content;
mod deliver;
mod error;
mod groups;
mod kinds;
mod link;
mod look_ups;
mod never_send;
mod party;
mod prompts;
mod record;
mod reply;
mod send;
mod state;
mod view;
mod wire;

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, Notify};
use waxwing_api::Home;
use waxwing_archive::Archive;
use waxwing_core::Client;
use waxwing_extract::picture::Picture;
use waxwing_extract::playable::{Playable, Recording};
use waxwing_policy::guard_file::SETTLING;
use waxwing_policy::{Caller, Scripts, SendConfig};

pub use error::{Error, Result};
pub use link::link_to_number;
pub use look_ups::UnresolvedNumber;
pub use never_send::NeverSend;
use view::View;

/// The configuration in force.
pub struct Settings {
    pub send: SendConfig,
    pub scripts: Scripts,
    pub reading: waxwing_query::Settings,
    /// Why config.toml cannot be used. It may hold stricter limits, so nothing is sent meanwhile.
    pub config_problem: Option<String>,
    /// config.toml has only just changed, and may be half saved.
    pub is_being_saved: bool,
    /// Other users can reach `agent.sock`, so no dialog on it can be trusted.
    pub agent_socket_shared: bool,
}

/// The worker process, which reads files that strangers may have made. A call blocks, and its error
/// is a sentence for the caller.
pub trait Decoder: Send + Sync {
    fn picture(&self, bytes: Vec<u8>) -> std::result::Result<Picture, String>;
    fn playable(&self, recording: Recording) -> std::result::Result<Option<Playable>, String>;
}

/// What an outbox works with.
pub struct Parts {
    pub account: String,
    pub never_send: Arc<NeverSend>,
    pub decoder: Box<dyn Decoder>,
    pub archive: Archive,
    pub client: Client,
    pub home: Home,
    pub settings: Arc<dyn Fn() -> Settings + Send + Sync>,
}

pub struct Outbox {
    parts: Arc<Parts>,
    /// Held from the first guard to the outcome, so that two sends cannot share the last of a cap.
    turn: Mutex<()>,
    /// Rung when a send becomes pending.
    new_request: Notify,
    /// Held while numbers are looked up, so that the barred ones go first.
    looking_up: Mutex<()>,
}

impl Outbox {
    pub fn new(parts: Parts) -> Arc<Self> {
        Arc::new(Self {
            parts: Arc::new(parts),
            turn: Mutex::new(()),
            new_request: Notify::new(),
            looking_up: Mutex::default(),
        })
    }

    /// Runs `work` in its turn and to its end, even if the caller hangs up: a send that was cut
    /// short would be left uncertain for no reason.
    async fn in_turn<T, F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (outbox, work) = (self.clone(), work(self.clone()));
        tokio::spawn(async move {
            outbox.until_files_are_saved().await;
            let _turn = outbox.turn.lock().await;
            work.await
        })
        .await?
    }

    /// Gives config.toml and never-send.txt a moment to settle. The guards refuse if they have not.
    async fn until_files_are_saved(&self) {
        let deadline = Instant::now() + 2 * SETTLING;
        while ((self.parts.settings)().is_being_saved || self.parts.never_send.is_being_saved())
            && Instant::now() < deadline
        {
            tokio::time::sleep(SETTLING / 50).await;
        }
        self.bind_barred_names().await;
    }

    /// Binds the names in never-send.txt to those who have them now.
    pub async fn bind_barred_names(&self) {
        let parts = self.parts.clone();
        let bind = move || {
            parts.never_send.bind((parts.settings)().reading.default_country.as_deref());
        };
        tokio::task::spawn_blocking(bind).await.ok();
    }

    async fn read<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl FnOnce(&View) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (parts, caller) = (self.parts.clone(), caller.clone());
        tokio::task::spawn_blocking(move || {
            parts.archive.read(|db| work(&View::new(db, &parts, caller)?))
        })
        .await?
    }

    /// Like [`Self::read`], in a transaction that is durable by the time this returns.
    async fn write<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl FnOnce(&View) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (parts, caller) = (self.parts.clone(), caller.clone());
        tokio::task::spawn_blocking(move || {
            parts.archive.write(|db| work(&View::new(db, &parts, caller)?))
        })
        .await?
    }
}
