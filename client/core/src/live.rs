//! What the tasks of one logged-in connection share. It is dropped when the connection ends.
//!
//! The tasks run on one thread and interleave only where they wait. So a record is read, changed
//! and staged again with no wait in between.

use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, Instant},
};

use waxwing_net::Network;
use waxwing_store::UnixTime;
use waxwing_wire::Node;

use crate::{
    Error,
    account::Device,
    app_state, groups, history,
    journal::Journal,
    media,
    people::addresses,
    receive::retry,
    shared::{Shared, now},
    stanza,
    waiting::{Agenda, Answers},
};

/// How long the server may take over a query or a message.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Live {
    pub shared: Arc<Shared>,
    pub me: Device,
    pub journal: Journal,
    pub network: Network,
    /// The server's clock at the login, and when that was.
    login: (UnixTime, Instant),
    ids: Ids,
    pub results: Answers<Node>,
    pub acks: Answers<Node>,
    pub errands: Agenda<Errand>,
    /// Retry receipts that wait to be answered.
    pub resends: Agenda<Node>,
    pub addresses: addresses::Cache,
    pub missing: retry::Missing,
    pub groups: groups::Known,
    pub history: history::Queue,
    pub app_state: app_state::Queue,
    pub media: media::Hosts,
}

/// A small job that a stanza calls for and that needs a round trip.
#[derive(PartialEq)]
pub enum Errand {
    UploadPreKeys,
    CheckKeyDigest,
    ReadFlags,
    RotateSignedPreKey,
    FetchBlocklist,
    FetchChannels,
    FetchGroups,
    FetchGroup(waxwing_wire::Jid),
    IssueToken(waxwing_wire::Jid),
    /// Tells the server that what a `<dirty>` named has been fetched again.
    Clean(Node),
}

/// Query ids in the web client's form: a random prefix and a counter.
pub struct Ids {
    prefix: [u8; 2],
    counter: Cell<u64>,
}

impl Default for Ids {
    fn default() -> Self {
        Self { prefix: rand::random(), counter: Cell::new(0) }
    }
}

impl Ids {
    pub fn next(&self) -> String {
        let [first, second] = self.prefix;
        self.counter.update(|counter| counter + 1);
        format!("{first}.{second}-{}", self.counter.get())
    }
}

impl Live {
    pub fn new(
        shared: Arc<Shared>,
        me: Device,
        journal: Journal,
        network: Network,
        server_time: UnixTime,
    ) -> Self {
        let clock_offset = server_time.saturating_sub(now());
        shared.publish(|state| state.clock_offset = Some(clock_offset));
        Self {
            missing: retry::Missing::load(&journal, server_time),
            shared,
            me,
            journal,
            network,
            login: (server_time, Instant::now()),
            ids: Ids::default(),
            results: Answers::default(),
            acks: Answers::default(),
            errands: Agenda::default(),
            resends: Agenda::default(),
            addresses: Default::default(),
            groups: Default::default(),
            history: Default::default(),
            app_state: Default::default(),
            media: Default::default(),
        }
    }

    /// The server's clock, whatever this machine's is set to meanwhile.
    pub fn now(&self) -> UnixTime {
        self.login.0.saturating_add_unsigned(self.login.1.elapsed().as_secs())
    }

    /// When a stanza was sent, or now if it does not say.
    pub fn time_of(&self, stanza: &Node) -> UnixTime {
        stanza::time(stanza).unwrap_or_else(|| self.now())
    }

    pub fn new_id(&self) -> String {
        self.ids.next()
    }

    pub fn phone_timeout(&self) -> Duration {
        self.shared.settings.get().phone_timeout()
    }

    /// Sends an `iq` and waits for its result.
    pub async fn query(&self, query: Node) -> Result<Node, Error> {
        let id = self.new_id();
        let answer = self.results.expect(&id, PATIENCE);
        self.journal.say(query.with("id", id));
        let answer = answer.await.ok_or(Error::Timeout)?;
        stanza::refusal(&answer).map_or(Ok(answer), Err)
    }

    /// Acknowledges a stanza. For a message the web client also says which device it is.
    pub fn ack(&self, stanza: &Node, error: Option<u16>) {
        let from =
            matches!(stanza.tag.as_str(), "message" | "status").then_some(&self.me.address.phone);
        self.journal
            .say(stanza::ack(stanza).with_optional("from", from).with_optional("error", error));
    }
}
