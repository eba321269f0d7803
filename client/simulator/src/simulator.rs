//! The handle: starting a simulator, waiting on it, and reading what it saw.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use waxwing_cipher::app_state::Mutation;
use waxwing_whatsapp as wa;
use waxwing_wire::{Jid, Node};

use crate::net::Port;
use crate::observed::{self, Login, Received, Seen, Stanza};
use crate::people::{PersonId, digits};
use crate::world::World;
use crate::{Error, Settings};

/// The number of the account that a new [`Simulator`] stands for.
pub const OWNER: &str = "+12025550100";

/// How long a wait lasts without progress.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

/// A simulated service, seen from one account. It stops when the last clone is dropped.
///
/// It runs on its own thread and every method blocks, so it suits sync and async tests alike.
#[derive(Clone)]
pub struct Simulator {
    running: Arc<Running>,
    pub(crate) owner: PersonId,
}

struct Running(Port);

impl Drop for Running {
    fn drop(&mut self) {
        let world = self.0.shared.world.lock();
        if world.settings.fails_on_violation && !world.violations.is_empty() {
            let first = world.violations[..world.violations.len().min(10)].join("\n");
            let report = format!("{} protocol violations:\n{first}", world.violations.len());
            if std::thread::panicking() { eprintln!("{report}") } else { panic!("{report}") }
        }
    }
}

/// What a client must be told to link here and nowhere else.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Info {
    pub endpoint: String,
    /// In hexadecimal.
    pub root_key: String,
    pub version_url: String,
    pub media_host: String,
    pub number: String,
    /// Whether the account has a linked client.
    pub linked: bool,
}

/// A group as the server has it. People are listed by number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupInfo {
    pub id: Jid,
    pub subject: String,
    pub members: Vec<String>,
    pub admins: Vec<String>,
    pub invite_code: String,
}

impl Simulator {
    pub fn start(settings: Settings) -> Result<Self, Error> {
        let port = Port::open(settings)?;
        let owner = port.shared.world.lock().person(&digits(OWNER)?);
        Ok(Self { running: Arc::new(Running(port)), owner })
    }

    /// The same service with someone else as `me`.
    pub fn account(&self, number: &str) -> Result<Self, Error> {
        Ok(Self {
            owner: self.update(|world| world.named_person(self.owner, number))?,
            ..self.clone()
        })
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        self.running.0.shared.update(change)
    }

    fn read<T>(&self, look: impl FnOnce(&World) -> T) -> T {
        look(&self.running.0.shared.world.lock())
    }

    pub fn info(&self) -> Info {
        self.read(|world| Info {
            endpoint: self.running.0.endpoint.clone(),
            root_key: hex::encode(self.running.0.root_key.as_bytes()),
            version_url: format!("http://{}/sw.js", world.media_host),
            media_host: world.media_host.clone(),
            number: world[self.owner].number(),
            linked: !world.clients_of(self.owner).is_empty(),
        })
    }

    /// Waits until `holds`, which is checked a hundred times a second. `what` is for the error.
    pub fn wait_until(
        &self,
        what: &str,
        mut holds: impl FnMut(&Self) -> bool,
    ) -> Result<(), Error> {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            if Instant::now() > deadline {
                return Err(Error::Timeout(what.to_owned()));
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// Waits until `left` is zero, for as long as it keeps changing.
    fn wait_for_none(&self, what: &str, left: impl Fn(&World) -> usize) -> Result<(), Error> {
        let shared = &self.running.0.shared;
        let mut world = shared.world.lock();
        while let before @ 1.. = left(&world) {
            let deadline = Instant::now() + PATIENCE;
            if shared
                .changed
                .wait_while_until(&mut world, |world| left(world) == before, deadline)
                .timed_out()
            {
                return Err(Error::Timeout(what.to_owned()));
            }
        }
        Ok(())
    }

    /// Waits until a client of this account has logged in and been sent its backlog.
    pub fn wait_online(&self) -> Result<(), Error> {
        self.wait_for_none("the client is online", |world| {
            usize::from(!self.has_online_client(world))
        })
    }

    /// Waits until this account's clients have answered everything, and left if they were told to.
    pub fn wait_acknowledged(&self) -> Result<(), Error> {
        self.wait_for_none("the client has acknowledged everything; is it running?", |world| {
            let clients =
                world.clients_of(self.owner).into_iter().map(|client| &world.clients[&client]);
            let is_removed = |device: &_| !world.clients.contains_key(device);
            let leaving =
                world.links.values().filter_map(|link| link.device).filter(is_removed).count();
            leaving
                + clients
                    .map(|it| {
                        let history =
                            if world.settings.phone_online { it.history_to_come.len() } else { 0 };
                        // Counted twice, so that sending a chunk is progress too.
                        it.pending()
                            + 2 * history
                            + it.stale_collections.len()
                            + usize::from(!it.welcomed)
                    })
                    .sum::<usize>()
        })
    }

    fn has_online_client(&self, world: &World) -> bool {
        world.clients_of(self.owner).into_iter().any(|client| world.is_online(client))
    }

    pub fn is_online(&self) -> bool {
        self.read(|world| self.has_online_client(world))
    }

    /// This account's linked clients.
    pub fn clients(&self) -> Vec<Jid> {
        self.read(|world| {
            world.clients_of(self.owner).into_iter().map(|it| world.address(it, false)).collect()
        })
    }

    /// The phone's list of linked devices. It keeps the name only of a kind that it knows.
    pub fn device_names(&self) -> Vec<String> {
        self.read(|world| {
            let name = |client| match &world.clients[&client].properties {
                it if it.platform_type() == wa::PlatformType::Unknown => "Other device".to_owned(),
                it => it.os().to_owned(),
            };
            world.clients_of(self.owner).into_iter().map(name).collect()
        })
    }

    /// The code that the phone asks the owner to compare after the passkey, if it does.
    pub fn confirmation_code(&self) -> Option<String> {
        self.read(|world| world.confirmation_code(self.owner))
    }

    /// How many stanzas this account's clients have yet to answer.
    pub fn pending(&self) -> usize {
        self.read(|world| {
            world.clients_of(self.owner).iter().map(|client| world.clients[client].pending()).sum()
        })
    }

    /// The first ten of those, to show why a wait does not end.
    pub fn unanswered(&self) -> Vec<Node> {
        self.read(|world| {
            world
                .clients_of(self.owner)
                .iter()
                .flat_map(|it| world.clients[it].unanswered())
                .take(10)
                .collect()
        })
    }

    /// How many connections anyone has opened.
    pub fn connections(&self) -> usize {
        self.read(|world| world.connections)
    }

    /// Every finished handshake, of any account.
    pub fn logins(&self) -> Vec<Login> {
        self.read(|world| world.logins.clone())
    }

    /// What this account's clients have said, and any client that was not yet linked.
    pub fn transcript(&self) -> Vec<Node> {
        self.read(|world| {
            let is_ours = |it: &&Stanza| {
                it.client.as_ref().is_none_or(|client| client.same_user(&world[self.owner].pn))
            };
            world.transcript.iter().filter(is_ours).map(|it| it.node.clone()).collect()
        })
    }

    /// Each decryption, by any simulated device, of something that this account's clients sent.
    pub fn received(&self) -> Vec<Received> {
        self.read(|world| self.own_messages(world).cloned().collect())
    }

    /// When the server was last handed a message by any client, before it did anything with it.
    pub fn last_message_arrival(&self) -> Option<Instant> {
        self.read(|world| world.last_message_arrival)
    }

    /// From the server's sending of the stanza that the account's client answered last, to that answer.
    pub fn last_answer_time(&self) -> Option<Duration> {
        self.read(|world| world.clients[world.clients_of(self.owner).first()?].last_answer_time)
    }

    /// What this account's clients have sent, as other people see it.
    pub fn inbox(&self) -> Vec<Seen> {
        self.read(|world| observed::inbox(self.own_messages(world)))
    }

    fn own_messages<'a>(&self, world: &'a World) -> impl Iterator<Item = &'a Received> {
        let owner = &world[self.owner].pn;
        world.received.iter().filter(move |received| received.sent.author == *owner)
    }

    /// Fetches, checks and decrypts the file that a message refers to.
    pub fn download(&self, message: &wa::Message) -> Result<Vec<u8>, Error> {
        self.read(|world| world.download(message))
            .unwrap_or(Err("the message has no file".into()))
            .map_err(Error::Refused)
    }

    /// The account's current app state, whoever wrote it.
    pub fn app_state_contents(&self) -> Vec<Mutation> {
        self.read(|world| world[self.owner].app_state.settings())
    }

    /// The numbers that this account has blocked.
    pub fn blocked(&self) -> Vec<String> {
        self.read(|world| {
            world[self.owner].blocked.iter().map(|&person| world[person].number()).collect()
        })
    }

    /// By subject or address.
    pub fn group(&self, name: &str) -> Result<GroupInfo, Error> {
        self.read(|world| {
            let id = world.named_group(name)?;
            let group = &world.groups[&id];
            let members = || group.members.keys().copied();
            Ok(GroupInfo {
                subject: group.subject.clone(),
                members: members().map(|member| world[member].number()).collect(),
                admins: members()
                    .filter(|&it| group.is_admin(it))
                    .map(|admin| world[admin].number())
                    .collect(),
                invite_code: group.invite_code.clone(),
                id,
            })
        })
    }

    /// What clients have done that no correct client does. Taking them excuses them.
    pub fn take_violations(&self) -> Vec<String> {
        self.update(|world| std::mem::take(&mut world.violations))
    }
}
