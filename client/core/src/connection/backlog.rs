//! Pulls the offline queue, which the server hands over only as it is asked to.

use waxwing_wire::Node;

use crate::stanza::number;

/// What the web client asks for at a time.
const BATCH: u64 = 200;

#[derive(Default)]
pub struct Backlog {
    /// Announced and not yet received.
    remaining: u64,
    /// Asked for and not yet received.
    outstanding: u64,
    phase: Phase,
    /// Ticks since anything arrived.
    ticks: u32,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Unannounced,
    Pulling,
    Drained,
}

impl Backlog {
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    pub fn is_drained(&self) -> bool {
        self.phase == Phase::Drained
    }

    /// Whether the server has sent nothing of its queue for this many ticks, nor said that it is over.
    pub fn has_stalled(&self, ticks: u64) -> bool {
        !self.is_drained() && u64::from(self.ticks) > ticks
    }

    /// Counts what has arrived, and returns a request if one is due. It asks as soon as a batch
    /// begins to arrive, so that the next is on its way while this one is stored.
    pub fn arrived(&mut self, stanzas: &[Node]) -> Option<Node> {
        for stanza in stanzas {
            if stanza.tag != "ib" {
                if stanza.attr("offline").is_some() {
                    self.remaining = self.remaining.saturating_sub(1);
                    self.outstanding = self.outstanding.saturating_sub(1);
                    self.ticks = 0;
                }
            } else if let Some(preview) = stanza.child("offline_preview") {
                let remaining = number(preview, "count").unwrap_or_default();
                *self = Self { remaining, outstanding: 0, phase: Phase::Pulling, ticks: 0 };
            } else if stanza.child("offline").is_some() {
                *self = Self { phase: Phase::Drained, ..Self::default() };
            }
        }
        let due = self.phase == Phase::Pulling && self.outstanding < BATCH.min(self.remaining);
        due.then(|| self.request())
    }

    /// Asks again if nothing came since the last tick: the server's count is only an estimate.
    /// The pause doubles, so that a server which has no more to give is not pestered.
    pub fn tick(&mut self) -> Option<Node> {
        self.ticks = self.ticks.saturating_add(1);
        let stalled =
            self.phase == Phase::Pulling && self.ticks > 1 && self.ticks.is_power_of_two();
        stalled.then(|| {
            self.outstanding = 0;
            self.request()
        })
    }

    fn request(&mut self) -> Node {
        self.outstanding += BATCH;
        Node::new("ib").with_child(Node::new("offline_batch").with("count", BATCH))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ib(tag: &str, count: u64) -> [Node; 1] {
        [Node::new("ib").with_child(Node::new(tag).with("count", count))]
    }

    fn queued(count: usize) -> Vec<Node> {
        vec![Node::new("message").with("offline", 1); count]
    }

    #[test]
    fn one_request_is_kept_ahead_however_the_stanzas_trickle_in() {
        let mut backlog = Backlog::default();
        assert!(backlog.arrived(&ib("offline_preview", 1000)).is_some());
        let requests = (0..1000).filter_map(|_| backlog.arrived(&queued(1))).count();
        assert_eq!((requests, backlog.remaining()), (4, 0));
    }

    #[test]
    fn a_queue_that_never_ends_is_asked_for_ever_more_seldom() {
        let mut backlog = Backlog::default();
        backlog.arrived(&ib("offline_preview", 10));
        assert_eq!((0..3600).filter_map(|_| backlog.tick()).count(), 11);
    }

    #[test]
    fn a_queue_longer_than_announced_is_still_pulled_to_its_end() {
        let mut backlog = Backlog::default();
        backlog.arrived(&ib("offline_preview", 10));
        assert!(backlog.arrived(&queued(200)).is_none());
        assert!(backlog.tick().is_none());
        assert!(backlog.tick().is_some());
        backlog.arrived(&ib("offline", 300));
        assert!(backlog.is_drained() && backlog.tick().is_none());
    }
}
