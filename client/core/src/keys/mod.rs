//! Signal's records in the store, and the keys that this device and others publish.

pub mod bundle;
pub mod prekeys;
pub mod sessions;

use rayon::prelude::*;

/// Below this much work, waking other threads costs more than it saves.
const WORTH_SPREADING: usize = 32;

/// More than one, so that a core which is busy with a commit at first can still take some.
const PARTS_A_CORE: usize = 2;

/// Calls `work` on parts of `items` that take about as many `operations` each, on all cores if
/// there are enough of those.
pub fn spread<T: Send>(
    items: &mut [T],
    operations: impl Fn(&T) -> usize,
    work: impl Fn(&mut [T]) + Send + Sync,
) {
    let total: usize = items.iter().map(&operations).sum();
    if total < WORTH_SPREADING || items.len() < 2 {
        return work(items);
    }
    let (share, mut taken) = (total.div_ceil(PARTS_A_CORE * rayon::current_num_threads()), 0);
    let parts = items.split_inclusive_mut(|item| {
        let before = taken / share;
        taken += operations(item);
        taken / share > before
    });
    parts.collect::<Vec<_>>().into_par_iter().for_each(&work);
}
