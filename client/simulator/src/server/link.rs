//! One connection as the server sees it, and the order in which things are written to it.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::Notify;
use waxwing_wire::Node;

use super::linking::Registration;
use crate::people::DeviceId;
use crate::world::World;

/// Stanzas of a backlog that are sent before the client has to ask for more.
const UNASKED: usize = 5;
/// About how many bytes are taken at once, so that answers need not wait behind a backlog.
const OUTPUT_CHUNK: usize = 128 << 10;

pub type LinkId = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The queue is held back.
    Passive,
    /// Sending what was queued before `end`, as far as the client has asked for it.
    Backlog {
        end: u64,
        count: usize,
        credit: usize,
    },
    Live,
    /// Nothing but what is already in the outbox will be sent.
    Closing,
    /// Half open: nothing is read or written.
    Silent,
}

pub struct Link {
    pub device: Option<DeviceId>,
    pub registration: Option<Registration>,
    pub phase: Phase,
    outbox: VecDeque<Vec<u8>>,
    /// The place in the device's queue from which nothing has been sent on this connection.
    cursor: u64,
    wake: Arc<Notify>,
}

impl Link {
    pub fn new(wake: Arc<Notify>) -> Self {
        Self {
            device: None,
            registration: None,
            phase: Phase::Passive,
            outbox: VecDeque::new(),
            cursor: 0,
            wake,
        }
    }

    pub fn is_listening(&self) -> bool {
        !matches!(self.phase, Phase::Closing | Phase::Silent)
    }

    pub fn wake(&self) {
        self.wake.notify_one();
    }
}

/// Removing a link from the world is what cuts its connection.
impl Drop for Link {
    fn drop(&mut self) {
        self.wake();
    }
}

pub struct Output {
    pub stanzas: Vec<Vec<u8>>,
    pub then_close: bool,
}

impl World {
    /// Sends a stanza that is lost if this connection is.
    pub fn send(&mut self, link: LinkId, node: Node) {
        let encoded = self.encode(node);
        if let Some(link) = self.links.get_mut(&link).filter(|link| link.is_listening()) {
            link.outbox.extend(encoded);
            link.wake();
        }
    }

    /// Sends what is already on its way, then `last`, and closes.
    pub fn end(&mut self, id: LinkId, last: Node) {
        let mut flushed = VecDeque::new();
        while let Some(output) = self.take_output(id).filter(|output| !output.stanzas.is_empty()) {
            flushed.extend(output.stanzas);
        }
        flushed.extend(self.encode(last));
        match self.links.get_mut(&id) {
            Some(link) if link.phase != Phase::Silent => {
                (link.outbox, link.phase) = (flushed, Phase::Closing);
                link.wake();
            }
            _ => drop(self.links.remove(&id)),
        }
    }

    pub fn link_of(&self, device: DeviceId) -> Option<LinkId> {
        let is_current = |link: &Link| link.device == Some(device) && link.phase != Phase::Closing;
        self.links.iter().find(|(_, link)| is_current(link)).map(|(id, _)| *id)
    }

    pub fn is_online(&self, device: DeviceId) -> bool {
        self.link_of(device).is_some_and(|id| self.links[&id].phase == Phase::Live)
    }

    pub fn silence(&mut self, id: LinkId) {
        self.links.entry(id).and_modify(|link| link.phase = Phase::Silent);
    }

    /// Starts delivering the device's queue.
    pub fn activate(&mut self, id: LinkId, device: DeviceId) {
        let Some(link) = self.links.get_mut(&id).filter(|link| link.phase == Phase::Passive) else {
            return;
        };
        let Some(client) = self.clients.get(&device) else { return };
        let (end, count) = (client.next_place(), client.pending());
        let credit = if self.settings.pushes_backlog { usize::MAX } else { UNASKED };
        link.phase = Phase::Backlog { end, count, credit };
        link.wake();
        if count > 0 {
            let preview = client.preview();
            self.send(id, bulletin(preview));
        }
        self.welcome(device);
    }

    pub fn grant_batch(&mut self, id: LinkId, size: usize) {
        let size = if self.settings.streams_backlog { usize::MAX } else { size };
        if let Some(link) = self.links.get_mut(&id)
            && let Phase::Backlog { credit, .. } = &mut link.phase
        {
            *credit = credit.saturating_add(size);
            link.wake();
        }
    }

    /// The next encoded stanzas to write, or `None` if the connection has been cut.
    pub fn take_output(&mut self, id: LinkId) -> Option<Output> {
        let link = self.links.get_mut(&id)?;
        let mut output = Output { stanzas: Vec::new(), then_close: link.phase == Phase::Closing };
        if link.phase != Phase::Silent {
            output.stanzas.extend(link.outbox.drain(..));
        }
        let Some(client) = link.device.and_then(|device| self.clients.get_mut(&device)) else {
            return Some(output);
        };
        let mut size = 0;
        while size < OUTPUT_CHUNK {
            let next = client.place_from(link.cursor);
            match &mut link.phase {
                Phase::Backlog { end, count, .. } if next.is_none_or(|place| place >= *end) => {
                    let is_unanswered = client.place_from(0).is_some_and(|place| place < *end);
                    if self.settings.delays_backlog_end && is_unanswered {
                        break;
                    }
                    let done = bulletin(Node::new("offline").with("count", *count));
                    if self.settings.announces_backlog_end {
                        output.stanzas.extend(waxwing_wire::encode(&done));
                    }
                    link.phase = Phase::Live;
                }
                Phase::Backlog { credit: credit @ 1.., .. } => *credit -= 1,
                Phase::Live => {}
                _ => break,
            }
            let Some(place) = next else { break };
            let stanza = client.deliver(place, link.phase != Phase::Live);
            (link.cursor, size) = (place + 1, size + stanza.len());
            output.stanzas.push(stanza);
        }
        Some(output)
    }
}

/// An `<ib>`: news about the connection that takes no answer.
pub fn bulletin(child: Node) -> Node {
    Node::new("ib").with("from", waxwing_wire::Jid::whatsapp()).with_child(child)
}
