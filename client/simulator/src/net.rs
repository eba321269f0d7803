//! The simulator's loopback port, served from a thread of its own.

mod http;
mod socket;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread;

use axum::routing::get;
use axum::serve::ListenerExt;
use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;
use waxwing_signal::{KeyPair, PublicKey};
use waxwing_wire::noise::issue_chain;

use crate::world::World;
use crate::{Error, Settings};

/// Until 2100, so that a test may set its client's clock as it likes.
const CERTIFICATE_VALIDITY: std::ops::RangeInclusive<u64> = 1..=4_102_444_800;

pub struct Shared {
    pub world: Mutex<World>,
    pub changed: Condvar,
    noise_key: KeyPair,
    chain: Vec<u8>,
}

impl Shared {
    /// Changes the world and wakes whoever waits on it.
    pub fn update<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let outcome = change(&mut self.world.lock());
        self.changed.notify_all();
        outcome
    }
}

/// The port closes when this is dropped.
pub struct Port {
    pub shared: Arc<Shared>,
    pub endpoint: String,
    pub root_key: PublicKey,
    _running: oneshot::Sender<()>,
}

impl Port {
    pub fn open(settings: Settings) -> Result<Self, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let host = listener.local_addr()?.to_string();
        let endpoint = format!("ws://{host}/ws/chat");
        let mut world = World::new(settings, host);
        let [root, noise_key] = [(); 2].map(|()| KeyPair::generate(&mut world.rng));
        let chain = issue_chain(&root, &noise_key.public(), CERTIFICATE_VALIDITY, &mut world.rng);
        let shared = Arc::new(Shared {
            world: Mutex::new(world),
            changed: Condvar::new(),
            noise_key,
            chain,
        });

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        {
            let _context = runtime.enter();
            let listener = tokio::net::TcpListener::from_std(listener)?
                .tap_io(|stream| _ = stream.set_nodelay(true));
            let routes =
                http::routes().route("/ws/chat", get(socket::upgrade)).with_state(shared.clone());
            runtime.spawn(axum::serve(listener, routes).into_future());
            runtime.spawn(keep_agenda(shared.clone()));
        }
        let (running, stopped) = oneshot::channel();
        thread::Builder::new().name("simulator".into()).spawn(move || runtime.block_on(stopped))?;
        Ok(Self { shared, endpoint, root_key: root.public(), _running: running })
    }
}

async fn keep_agenda(shared: Arc<Shared>) {
    let changed = shared.world.lock().agenda.changed.clone();
    loop {
        let pause = shared.update(World::run_due_tasks);
        tokio::time::timeout(pause, changed.notified()).await.ok();
    }
}
