//! What the server keeps for a client until the client has answered it properly.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use waxwing_signal::PublicKey;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node, Value};

use crate::error::{Verdict, require};
use crate::people::{DeviceId, PersonId};
use crate::world::World;

const CLASSES: [&str; 5] = ["message", "receipt", "notification", "call", "status"];

pub struct Client {
    pub noise_key: PublicKey,
    /// What it said of itself when it was linked.
    pub properties: wa::DeviceProps,
    pub history_to_come: VecDeque<wa::HistorySync>,
    /// Whether the phone has sent what follows the first login.
    pub welcomed: bool,
    /// App-state collections that a script has changed and the client has yet to fetch.
    pub stale_collections: BTreeSet<String>,
    /// How long the stanza that was answered last had been with the client.
    pub last_answer_time: Option<Duration>,
    queue: BTreeMap<u64, Pending>,
    /// Places in the queue by stanza id. Senders choose ids, so they repeat.
    places: HashMap<String, Vec<u64>>,
    next_place: u64,
}

struct Pending {
    encoded: Vec<u8>,
    class: &'static str,
    from: Option<Value>,
    participant: Option<Value>,
    recipient: Option<Value>,
    /// The type of receipt without which it stays queued.
    needs: Option<&'static str>,
    marked_offline: bool,
    /// When it last left for the client.
    delivered: Option<Instant>,
}

impl Client {
    pub fn new(noise_key: PublicKey, properties: wa::DeviceProps) -> Self {
        Self {
            noise_key,
            properties,
            history_to_come: VecDeque::new(),
            welcomed: false,
            stale_collections: BTreeSet::new(),
            last_answer_time: None,
            queue: BTreeMap::new(),
            places: HashMap::new(),
            next_place: 0,
        }
    }

    pub fn pending(&self) -> usize {
        self.queue.len()
    }

    pub fn unanswered(&self) -> impl Iterator<Item = Node> {
        self.queue.values().filter_map(|pending| waxwing_wire::decode(pending.encoded.clone()).ok())
    }

    pub fn next_place(&self) -> u64 {
        self.next_place
    }

    pub fn place_from(&self, cursor: u64) -> Option<u64> {
        self.queue.range(cursor..).next().map(|(place, _)| *place)
    }

    pub fn preview(&self) -> Node {
        let count = |class| self.queue.values().filter(|pending| pending.class == class).count();
        let preview = Node::new("offline_preview").with("count", self.pending()).with("appdata", 0);
        CLASSES.into_iter().fold(preview, |preview, class| preview.with(class, count(class)))
    }

    pub fn deliver(&mut self, place: u64, as_backlog: bool) -> Vec<u8> {
        let pending = self.queue.get_mut(&place).expect("the place comes from `place_from`");
        pending.delivered = Some(Instant::now());
        if as_backlog
            && !pending.marked_offline
            && let Ok(node) = waxwing_wire::decode(pending.encoded.clone())
            && let Ok(marked) = waxwing_wire::encode(&node.with("offline", 1))
        {
            return marked;
        }
        pending.encoded.clone()
    }

    /// The oldest delivered stanzas first.
    fn delivered(&self, id: &str) -> impl Iterator<Item = (u64, &Pending)> {
        let places = self.places.get(id).into_iter().flatten();
        places
            .map(|place| (*place, &self.queue[place]))
            .filter(|(_, pending)| pending.delivered.is_some())
    }

    fn remove(&mut self, id: &str, place: u64) {
        self.last_answer_time =
            self.queue.remove(&place).and_then(|it| it.delivered).map(|at| at.elapsed());
        if let Some(places) = self.places.get_mut(id) {
            places.retain(|other| *other != place);
            if places.is_empty() {
                self.places.remove(id);
            }
        }
    }
}

impl Pending {
    fn is_echoed_by(&self, answer: &Node) -> bool {
        let echoed = [
            (&self.from, "to"),
            (&self.participant, "participant"),
            (&self.recipient, "recipient"),
        ];
        echoed.into_iter().all(|(value, name)| {
            value.as_ref().is_none_or(|value| answer.attr(name) == Some(value.as_str()))
        })
    }
}

impl World {
    /// Queues a stanza of a kind that needs an answer; any other is sent if the client is there.
    pub fn enqueue(&mut self, device: DeviceId, mut node: Node) {
        let link = self.link_of(device);
        let Some(class) = CLASSES.into_iter().chain(["iq"]).find(|class| node.tag == class) else {
            return link.into_iter().for_each(|link| self.send(link, node.clone()));
        };
        let is_own = |name| {
            node.jid(name)
                .ok()
                .and_then(|jid| self.device_at(&jid))
                .is_some_and(|it| it.person == device.person)
        };
        let needs = match (class, node.attr("category")) {
            ("message", Some("peer")) => Some("peer_msg"),
            ("message", _) if is_own("from") => Some("sender"),
            _ => None,
        };
        let marked_offline =
            !self.is_online(device) && self.clients.get(&device).is_some_and(|it| it.welcomed);
        if marked_offline && class != "iq" {
            node.set("offline", 0);
        }
        let [from, participant, recipient] =
            ["from", "participant", "recipient"].map(|name| node.value(name).cloned());
        let id = node.attr("id").unwrap_or_default().to_owned();
        let (Some(encoded), Some(client)) = (self.encode(node), self.clients.get_mut(&device))
        else {
            return;
        };
        let pending = Pending {
            encoded,
            class,
            from,
            participant,
            recipient,
            needs,
            marked_offline,
            delivered: None,
        };
        client.queue.insert(client.next_place, pending);
        client.places.entry(id).or_default().push(client.next_place);
        client.next_place += 1;
        link.inspect(|link| self.links[link].wake());
        self.add_unknown_stanza(device);
    }

    pub fn enqueue_for_all(&mut self, person: PersonId, node: &Node) {
        self.clients_of(person).into_iter().for_each(|client| self.enqueue(client, node.clone()));
    }

    /// Takes the answer to a query that the server had queued.
    pub(super) fn settle(&mut self, device: DeviceId, answer: &Node) {
        let id = answer.attr("id").unwrap_or_default();
        if let Some(client) = self.clients.get_mut(&device) {
            let query = client
                .delivered(id)
                .find(|(_, pending)| pending.class == "iq")
                .map(|(place, _)| place);
            query.into_iter().for_each(|place| client.remove(id, place));
        }
    }

    pub(super) fn handle_ack(&mut self, device: DeviceId, ack: &Node) -> Verdict {
        let class: String = ack.required("class")?;
        self.take_answer(device, &ack.required::<String>("id")?, &class, ack)
    }

    /// Applies an ack or a receipt to the stanza that it answers. A repeated answer does nothing.
    pub(super) fn take_answer(
        &mut self,
        device: DeviceId,
        id: &str,
        class: &str,
        answer: &Node,
    ) -> Verdict {
        let Some(client) = self.clients.get(&device) else { return Ok(()) };
        let is_receipt = answer.tag == "receipt";
        let candidates = || {
            client
                .delivered(id)
                .filter(|(_, it)| it.class == class || (it.class, class) == ("status", "message"))
        };
        let exact = candidates().find(|(_, pending)| pending.is_echoed_by(answer));
        let Some((place, pending)) =
            exact.or_else(|| candidates().find(|(_, it)| self.is_same_sender(it, answer)))
        else {
            return Ok(());
        };
        let (is_exact, needs, kind) = (exact.is_some(), pending.needs, answer.attr("type"));
        let Some(client) = self.clients.get_mut(&device) else { return Ok(()) };
        match (is_receipt, kind) {
            // The ack that follows a request to send again is enough, whoever sent the message.
            (true, Some("retry")) => _ = client.queue.entry(place).and_modify(|it| it.needs = None),
            (true, _) if needs.is_none() || needs == kind => client.remove(id, place),
            (false, _) if needs.is_none() || answer.attr("error").is_some() => {
                client.remove(id, place)
            }
            _ => {}
        }
        // Reported without refusing the stanza, so that one slip does not also stall the queue.
        // whatsmeow sends `peer_msg` to the account's number, whichever name the phone used.
        let verdict = require(
            is_exact || kind == Some("peer_msg"),
            "an answer must echo `from` as `to`, `participant` and `recipient`",
        );
        self.record(verdict, answer);
        Ok(())
    }

    fn is_same_sender(&self, pending: &Pending, answer: &Node) -> bool {
        let person = |text: &str| {
            text.parse::<Jid>().ok().and_then(|jid| self.device_at(&jid)).map(|it| it.person)
        };
        let same = |value: &Option<Value>, name| match (value, answer.attr(name)) {
            (Some(value), Some(echo)) => person(value.as_str()) == person(echo),
            _ => true,
        };
        same(&pending.from, "to") && same(&pending.participant, "participant")
    }
}
