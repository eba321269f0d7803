//! Commit, then speak: the staging area for everything that the client changes, learns or says.
//!
//! Reads see what is staged. A read that fails looks like a missing entry, but it also spoils the
//! journal, so that nothing decided on that basis is ever committed or sent. Dropping a journal is
//! always safe: the server sends again whatever was not acknowledged.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    mem,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
};

use tokio::sync::{Notify, oneshot, watch};
use waxwing_store::{Batch, Event, Space, Store, StoreError, Value, Write};
use waxwing_wire::Node;

/// How many earlier writes are kept at hand, such as the sessions of those who have just written.
const MOST_REMEMBERED: usize = 512;

pub struct Journal {
    store: Arc<dyn Store>,
    staged: RefCell<Staged>,
    /// The writes of the latest commits, which nobody else changes. The last may still be under way.
    written: RefCell<Writes>,
    fault: RefCell<Option<StoreError>>,
    wanted: Notify,
}

/// `None` deletes.
type Writes = BTreeMap<(Space, String), Option<Value>>;

#[derive(Default)]
struct Staged {
    cleared: Vec<Space>,
    writes: Writes,
    events: Vec<Event>,
    held: Held,
}

/// What waits for a commit.
#[derive(Default)]
struct Held {
    stanzas: Vec<Node>,
    departures: Vec<Departure>,
    waiters: Vec<oneshot::Sender<()>>,
}

/// Tells, on any thread, whether a stanza was released to the socket.
#[derive(Clone, Default)]
pub struct Departure(Arc<AtomicBool>);

impl Departure {
    pub fn happened(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

impl Journal {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let (staged, written, fault) = Default::default();
        Self { store, staged, written, fault, wanted: Notify::new() }
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// Passes on the result of a call to the store; an error spoils the journal.
    pub fn checked<T: Default>(&self, result: Result<T, StoreError>) -> T {
        result.unwrap_or_else(|error| {
            self.fault.borrow_mut().get_or_insert(error);
            self.wanted.notify_one();
            T::default()
        })
    }

    pub fn get(&self, space: Space, key: String) -> Option<Value> {
        let entry = (space, key);
        let (staged, written) = (self.staged.borrow(), self.written.borrow());
        match staged.writes.get(&entry).or_else(|| written.get(&entry)) {
            Some(staged) => staged.clone(),
            None => self.checked(self.store.get(space, &entry.1)),
        }
    }

    pub fn scan(&self, space: Space, prefix: &str) -> BTreeMap<String, Value> {
        let mut found = BTreeMap::from_iter(self.checked(self.store.scan(space, prefix)));
        let (staged, written) = (self.staged.borrow(), self.written.borrow());
        for ((_, key), value) in [&*written, &staged.writes].into_iter().flat_map(|writes| {
            let later = writes.range((space, prefix.to_owned())..);
            later.take_while(|((s, key), _)| *s == space && key.starts_with(prefix))
        }) {
            match value {
                Some(value) => found.insert(key.clone(), value.clone()),
                None => found.remove(key),
            };
        }
        found
    }

    pub fn write(&self, space: Space, key: String, value: Option<Value>) {
        self.stage(|staged| drop(staged.writes.insert((space, key), value)));
    }

    /// Empties the spaces before this batch's writes. Reads see it only after the commit.
    pub fn clear(&self, spaces: &[Space]) {
        self.stage(|staged| staged.cleared.extend(spaces));
    }

    pub fn record(&self, event: Event) {
        self.stage(|staged| staged.events.push(event));
    }

    /// Sends a stanza once everything staged so far is on disk.
    pub fn say(&self, stanza: Node) {
        self.stage(|staged| staged.held.stanzas.push(stanza));
    }

    /// Marks `departure` when the stanzas staged so far are released.
    pub fn track(&self, departure: &Departure) {
        self.stage(|staged| staged.held.departures.push(departure.clone()));
    }

    fn stage(&self, change: impl FnOnce(&mut Staged)) {
        change(&mut self.staged.borrow_mut());
        self.wanted.notify_one();
    }

    /// Whether a commit would write to disk.
    pub fn has_changes(&self) -> bool {
        let staged = self.staged.borrow();
        !(staged.cleared.is_empty() && staged.writes.is_empty() && staged.events.is_empty())
    }

    /// Returns when there may be something to commit.
    pub async fn wanted(&self) {
        self.wanted.notified().await;
    }

    /// Returns once what is staged has been committed. If that fails, the caller is dropped.
    pub async fn committed(&self) {
        if self.has_changes() {
            let (waiter, done) = oneshot::channel();
            self.stage(|staged| staged.held.waiters.push(waiter));
            if done.await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }

    /// Makes the staged changes durable, and returns the stanzas that may now be sent.
    pub fn commit(&self) -> Result<Vec<Node>, StoreError> {
        let (batch, held) = self.take_staged();
        if let Some(batch) = batch {
            self.checked(self.store.commit(batch));
        }
        self.release(held)
    }

    /// Begins a commit on another thread. Until it is finished, reads see its changes as if they
    /// were stored, what is staged is left for the next, and no other commit may be made.
    pub fn start_commit(&self) -> Commit<'_> {
        let ((batch, held), store) = (self.take_staged(), self.store.clone());
        let ((sender, outcome), (alive, ended)) = (mpsc::channel(), watch::channel(()));
        // On a thread of its own it would get less than a core while the pool decrypts.
        rayon::spawn(move || {
            let commit = move || batch.map_or(Ok(()), |batch| store.commit(batch));
            sender.send(catch_unwind(AssertUnwindSafe(commit))).ok();
            drop(alive);
        });
        Commit { journal: self, outcome, ended, held }
    }

    /// What there is to write, if anything may be, and what waits for that.
    fn take_staged(&self) -> (Option<Batch>, Held) {
        let Staged { cleared, writes, events, held } = self.staged.take();
        let mut written = self.written.borrow_mut();
        if written.len() > MOST_REMEMBERED || !cleared.is_empty() {
            written.clear();
        }
        written.extend(writes.clone());
        let writes = writes.into_iter().map(|((space, key), value)| match value {
            Some(value) => Write::Put { space, key, value },
            None => Write::Delete { space, key },
        });
        let batch =
            Batch { writes: cleared.into_iter().map(Write::Clear).chain(writes).collect(), events };
        ((self.fault.borrow().is_none() && !batch.is_empty()).then_some(batch), held)
    }

    fn release(&self, held: Held) -> Result<Vec<Node>, StoreError> {
        if let Some(fault) = self.fault.borrow().clone() {
            return Err(fault);
        }
        for departure in held.departures {
            departure.0.store(true, Ordering::SeqCst);
        }
        for waiter in held.waiters {
            waiter.send(()).ok();
        }
        Ok(held.stanzas)
    }
}

/// A commit that another thread is making.
pub struct Commit<'a> {
    journal: &'a Journal,
    outcome: mpsc::Receiver<thread::Result<Result<(), StoreError>>>,
    /// Closes once there is an outcome.
    ended: watch::Receiver<()>,
    held: Held,
}

impl Commit<'_> {
    /// Returns once [`Self::finish`] would not have to wait.
    pub async fn ended(&mut self) {
        self.ended.changed().await.ok();
    }

    /// Waits for it, and returns the stanzas that may now be sent.
    pub fn finish(mut self) -> Result<Vec<Node>, StoreError> {
        let outcome = self.outcome.recv().expect("the pool runs every job");
        self.journal.checked(outcome.unwrap_or_else(|panic| resume_unwind(panic)));
        self.journal.release(mem::take(&mut self.held))
    }
}

/// Whoever reads the store next must not find it changing.
impl Drop for Commit<'_> {
    fn drop(&mut self) {
        if let Ok(Ok(outcome)) = self.outcome.recv() {
            self.journal.checked(outcome);
        }
    }
}
