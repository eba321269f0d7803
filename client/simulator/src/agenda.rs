//! What the server and the phones will do later by themselves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::world::World;

type Task = Box<dyn FnOnce(&mut World) + Send>;

#[derive(Default)]
pub struct Agenda {
    /// By when they are due, and then in the order in which they were added.
    tasks: BTreeMap<(Instant, u64), Task>,
    added: u64,
    /// Wakes whoever calls [`World::run_due_tasks`].
    pub changed: Arc<Notify>,
}

impl World {
    /// With no `delay`, the task still comes after the answer to the stanza in hand.
    pub fn after(&mut self, delay: Duration, task: impl FnOnce(&mut Self) + Send + 'static) {
        let agenda = &mut self.agenda;
        agenda.added += 1;
        agenda.tasks.insert((Instant::now() + delay, agenda.added), Box::new(task));
        agenda.changed.notify_one();
    }

    /// Returns how long it is until the next task is due.
    pub fn run_due_tasks(&mut self) -> Duration {
        let now = Instant::now();
        while let Some(next) = self.agenda.tasks.first_entry() {
            match next.key().0 {
                due if due > now => return due - now,
                _ => next.remove()(self),
            }
        }
        Duration::MAX
    }
}
