//! What the handle and the client's thread share, for as long as the client runs.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use futures_util::future::LocalBoxFuture;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use waxwing_net::{Endpoint, NetError, Network};
use waxwing_store::UnixTime;

use crate::{
    Connection, Counters, Options, Recorder, Settings, State, link, live::Live, snapshot::Published,
};

pub const HOUR: UnixTime = 3600;
pub const DAY: UnixTime = 24 * HOUR;

/// Work for the connection that is logged in.
pub type Job = Box<dyn for<'a> FnOnce(&'a Live) -> LocalBoxFuture<'a, ()> + Send>;

pub struct Shared {
    pub state: Published<State>,
    pub settings: Published<Settings>,
    pub counters: Mutex<Counters>,
    /// Closed unless a connection is logged in.
    pub jobs: Mutex<mpsc::Sender<Job>>,
    /// Closed unless a link is under way.
    pub link_answers: Mutex<mpsc::Sender<link::Answer>>,
    pub reconnect: Notify,
    pub endpoint: Mutex<Option<Endpoint>>,
    network: Mutex<Option<Network>>,
    pub scratch: PathBuf,
    pub recorder: Arc<Recorder>,
}

impl Shared {
    pub fn new(options: Options) -> Self {
        Self {
            state: Published::default(),
            settings: Published::new(options.settings),
            counters: Mutex::default(),
            jobs: Mutex::new(mpsc::channel(1).0),
            link_answers: Mutex::new(mpsc::channel(1).0),
            reconnect: Notify::new(),
            endpoint: Mutex::default(),
            network: Mutex::default(),
            scratch: options.scratch,
            recorder: options.recorder,
        }
    }

    pub fn publish(&self, change: impl FnMut(&mut State)) {
        let before = self.state.get();
        self.state.update(change);
        let after = self.state.get();
        if after.connection != before.connection {
            self.recorder.note_state(&after.connection);
        }
    }

    pub fn enter(&self, connection: Connection) {
        self.publish(|state| state.connection = connection.clone());
    }

    /// The way to `endpoint`. It is kept, because making one reads the platform's certificates.
    pub fn network(&self, endpoint: &Endpoint) -> Result<Network, NetError> {
        let mut kept = self.network.lock();
        match kept.as_ref().filter(|network| network.endpoint() == endpoint) {
            Some(network) => Ok(network.clone()),
            None => Ok(kept.insert(Network::new(endpoint.clone())?).clone()),
        }
    }
}

/// This machine's clock.
pub fn now() -> UnixTime {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed())
}
