//! Messages to the owner's own chat, which the server may acknowledge and never deliver.

use waxwing_store::{Space, UnixTime};
use waxwing_wire::Node;

use crate::{
    journal::Journal,
    live::Live,
    shared::{DAY, now},
    stanza,
    table::Slot,
};

/// The ids of those that the phone has not confirmed, and when they left by this machine's clock.
const UNCONFIRMED: Slot<Vec<(String, UnixTime)>> = Slot::json(Space::Device, "unconfirmed-notes");
const MOST_KEPT: usize = 64;

pub fn unconfirmed(journal: &Journal) -> Vec<(String, UnixTime)> {
    UNCONFIRMED.get(journal).unwrap_or_default()
}

/// Whether a note that left at `time` should have been confirmed by now, and still matters.
pub fn is_overdue(time: UnixTime, patience: UnixTime) -> bool {
    (patience..DAY).contains(&(now() - time))
}

fn keep(live: &Live, notes: Vec<(String, UnixTime)>) {
    UNCONFIRMED.set(&live.journal, &notes);
    live.shared.publish(|state| state.unconfirmed_notes.clone_from(&notes));
}

pub(super) fn sent(live: &Live, id: &str) {
    let mut notes = unconfirmed(&live.journal);
    notes.push((id.to_owned(), now()));
    keep(live, notes.split_off(notes.len().saturating_sub(MOST_KEPT)));
}

/// Takes any receipt. One from the phone shows that notes reach it, so earlier ones are let go too.
pub fn take_receipt(live: &Live, receipt: &Node) {
    let notes = &live.shared.state.get().unconfirmed_notes;
    let is_from_phone = || {
        stanza::address(receipt, "from").is_some_and(|it| it.device() == 0 && live.me.is_owner(&it))
    };
    if notes.is_empty() || !is_from_phone() {
        return;
    }
    let is_named = |id: &str| stanza::receipt_ids(receipt).any(|named| named == id);
    if let Some(newest) = notes.iter().rposition(|(id, _)| is_named(id)) {
        keep(live, notes[newest + 1..].to_vec());
    }
}
