//! A client on a store in memory, linked to a simulator.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message as _;
use tempfile::TempDir;
use waxwing_core::{
    Client, Connection, LinkRequest, LinkStep, Options, SendOutcome, State, new_message_id,
};
use waxwing_net::Endpoint;
use waxwing_simulator::{Settings, Simulator};
use waxwing_store::{Batch, Event, Space, Store, StoreError, Value, Write};
use waxwing_whatsapp::Message;
use waxwing_wire::{Jid, Node};

pub const ANA: &str = "+12025550101";
pub const BEN: &str = "+12025550102";

type Gate = Box<dyn FnMut(&Batch) -> Result<(), StoreError> + Send>;

#[derive(Default)]
pub struct Memory {
    pub entries: Mutex<BTreeMap<(Space, String), Value>>,
    pub events: Mutex<Vec<Event>>,
    /// Sees each batch before it is stored, and can refuse it.
    pub gate: Mutex<Option<Gate>>,
    pub unreadable: Mutex<Option<Space>>,
}

impl Store for Memory {
    fn get(&self, space: Space, key: &str) -> Result<Option<Value>, StoreError> {
        if *self.unreadable.lock() == Some(space) {
            return Err(StoreError("read error".into()));
        }
        Ok(self.entries.lock().get(&(space, key.to_owned())).cloned())
    }

    fn scan(&self, space: Space, prefix: &str) -> Result<Vec<(String, Value)>, StoreError> {
        let entries = self.entries.lock();
        let fitting =
            entries.iter().filter(|((other, key), _)| *other == space && key.starts_with(prefix));
        Ok(fitting.map(|((_, key), value)| (key.clone(), value.clone())).collect())
    }

    fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        self.gate.lock().as_mut().map_or(Ok(()), |gate| gate(&batch))?;
        let mut entries = self.entries.lock();
        for write in batch.writes {
            match write {
                Write::Put { space, key, value } => drop(entries.insert((space, key), value)),
                Write::Delete { space, key } => drop(entries.remove(&(space, key))),
                Write::Clear(space) => entries.retain(|(other, _), _| *other != space),
            }
        }
        self.events.lock().extend(batch.events);
        Ok(())
    }

    fn sent_plaintext(&self, _: &Jid, id: &str) -> Result<Option<Bytes>, StoreError> {
        Ok(self.events.lock().iter().find_map(|event| match event {
            Event::Outgoing(sent) if sent.envelope.id == id => Some(sent.plaintext.clone()),
            _ => None,
        }))
    }
}

pub struct Rig {
    pub client: Client,
    pub sim: Simulator,
    pub store: Arc<Memory>,
    scratch: TempDir,
}

fn start(store: &Arc<Memory>, scratch: &TempDir) -> Client {
    Client::start(
        store.clone(),
        Options {
            settings: Default::default(),
            scratch: scratch.path().into(),
            recorder: Default::default(),
        },
    )
    .unwrap()
}

impl Rig {
    pub fn new(settings: Settings) -> Self {
        let (store, scratch) = (Arc::default(), TempDir::new().unwrap());
        Self {
            client: start(&store, &scratch),
            sim: Simulator::start(settings).unwrap(),
            store,
            scratch,
        }
    }

    pub async fn linked() -> Self {
        let rig = Self::linked_with(Settings::without_chats()).await;
        rig.until(|state| !state.history.in_progress()).await;
        rig
    }

    pub async fn linked_with(settings: Settings) -> Self {
        let rig = Self::new(settings);
        let mut steps = rig.client.link(rig.link_request());
        while let Some(step) = steps.recv().await {
            if let LinkStep::Qr { text, .. } = step.unwrap() {
                rig.sim.scan_qr(&text).unwrap();
            }
        }
        rig.until(|state| {
            state.history.has_initial
                && state.account.as_ref().is_some_and(|it| it.push_name.is_some())
        })
        .await;
        rig.sim.wait_acknowledged().unwrap();
        rig
    }

    pub fn link_request(&self) -> LinkRequest {
        let info = self.sim.info();
        LinkRequest {
            endpoint: Endpoint::parse(&info.endpoint, &info.root_key).unwrap(),
            phone: None,
            only_number: None,
        }
    }

    pub async fn until(&self, holds: impl Fn(&State) -> bool) -> Arc<State> {
        let mut state = self.client.watch_state();
        let seen = tokio::time::timeout(Duration::from_secs(120), state.until(holds)).await;
        seen.unwrap_or_else(|_| panic!("stuck at {:?}", self.client.state())).unwrap()
    }

    /// Starts another client on the same store. The one before must have been stopped.
    pub fn start(&mut self) {
        self.client = start(&self.store, &self.scratch);
    }

    pub async fn start_online(&mut self) {
        self.start();
        self.until(|state| state.connection == Connection::Online).await;
    }

    pub async fn send(&self, chat: Jid, text: &str) -> SendOutcome {
        self.client
            .send(
                chat,
                new_message_id(),
                Message { conversation: Some(text.into()), ..Default::default() },
            )
            .await
    }

    pub fn texts(&self) -> Vec<String> {
        let text = |event: &Event| match event {
            Event::Message { plaintext, .. } => {
                Message::decode(plaintext.clone()).ok()?.conversation
            }
            _ => None,
        };
        self.store.events.lock().iter().filter_map(text).collect()
    }

    /// What the client has said that fits.
    pub fn said(&self, fits: impl Fn(&Node) -> bool) -> Vec<Node> {
        self.sim.transcript().into_iter().filter(fits).collect()
    }

    pub fn keys(&self, space: Space, prefix: &str) -> Vec<String> {
        self.store.scan(space, prefix).unwrap().into_iter().map(|(key, _)| key).collect()
    }

    /// Rewrites a stored JSON record, to stand for time that has passed.
    pub fn edit(&self, space: Space, key: &str, change: impl FnOnce(&mut serde_json::Value)) {
        let mut entries = self.store.entries.lock();
        let stored = entries.get_mut(&(space, key.to_owned())).unwrap();
        let mut record = serde_json::from_slice(stored).unwrap();
        change(&mut record);
        *stored = Value::new(record.to_string().into_bytes());
    }
}

pub fn jid(number: &str) -> Jid {
    Jid::pn(number.trim_start_matches('+'))
}

pub fn is_retry(stanza: &Node) -> bool {
    stanza.attr("type") == Some("retry") && stanza.tag == "receipt"
}
