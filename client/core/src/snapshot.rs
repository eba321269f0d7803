//! A value that threads share as snapshots.
//!
//! Readers get an `Arc`, never a lock guard, so nothing that they do with it can hold up a writer.
//! `clippy.toml` keeps the guards of `tokio::sync::watch` out of the rest of the workspace.
#![expect(clippy::disallowed_methods, reason = "each guard is dropped as soon as it is cloned")]

use std::sync::Arc;

use tokio::sync::watch;

#[derive(Default)]
pub struct Published<T>(watch::Sender<Arc<T>>);

impl<T: Clone + PartialEq> Published<T> {
    pub fn new(value: T) -> Self {
        Self(watch::Sender::new(Arc::new(value)))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.borrow().clone()
    }

    /// Applies `change` to a copy, with no lock held, and wakes the watchers if it made a
    /// difference. It runs again if another thread published meanwhile.
    pub fn update(&self, mut change: impl FnMut(&mut T)) {
        let mut overtaken = true;
        while overtaken {
            let before = self.get();
            let mut after = T::clone(&before);
            change(&mut after);
            if after == *before {
                return;
            }
            self.0.send_if_modified(|current| {
                overtaken = !Arc::ptr_eq(current, &before);
                if !overtaken {
                    *current = Arc::new(after);
                }
                !overtaken
            });
        }
    }

    pub fn watch(&self) -> Watcher<T> {
        Watcher(self.0.subscribe())
    }
}

/// Follows a value as it changes. Its waits give `None` once nobody can publish any more.
pub struct Watcher<T>(watch::Receiver<Arc<T>>);

impl<T> Watcher<T> {
    /// The newest value. [`Self::next`] waits for one after it.
    pub fn latest(&mut self) -> Arc<T> {
        self.0.borrow_and_update().clone()
    }

    pub async fn next(&mut self) -> Option<Arc<T>> {
        self.0.changed().await.ok()?;
        Some(self.latest())
    }

    /// The first value, from the newest on, of which `holds` is true.
    pub async fn until(&mut self, mut holds: impl FnMut(&T) -> bool) -> Option<Arc<T>> {
        let mut value = self.latest();
        while !holds(&value) {
            value = self.next().await?;
        }
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_holds_up_no_writer_and_never_changes() {
        let number = Published::new(1);
        let before = number.get();
        number.update(|value| *value += *number.get());
        assert_eq!((*before, *number.get()), (1, 2));
    }

    #[test]
    fn updates_from_several_threads_all_count() {
        let total = Published::new(0);
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (0..5000).for_each(|_| total.update(|total| *total += 1)));
            }
        });
        assert_eq!(*total.get(), 20_000);
    }
}
