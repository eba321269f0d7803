//! App state: the contacts and chat settings that the owner's devices share.
//!
//! One task brings collections up to date. Trouble with one of them never holds up messages or
//! the others: it is shown as stale while [`repair`] does what it can.

pub mod keys;
pub mod repair;
pub mod write;

use std::{cell::RefCell, collections::HashSet, time::Duration};

use prost::Message as _;
use tokio::{
    sync::{Mutex, Notify},
    time::timeout,
};
use waxwing_cipher::{
    app_state::{AppStateError, Collection, Mutation},
    media::Reference,
};
use waxwing_store::{Event, Space, Value};
use waxwing_whatsapp as wa;
use waxwing_wire::Node;

use crate::{
    Error,
    account::PUSH_NAME,
    connection::errands::announce_absence,
    error::tolerate,
    live::Live,
    media,
    people::{addresses, tokens},
    stanza,
    table::Table,
    waiting::Agenda,
};

const NAMESPACE: &str = "w:sync:app:state";
const COLLECTIONS: [&str; 5] =
    ["critical_block", "critical_unblock_low", "regular_high", "regular_low", "regular"];
const LARGEST_BLOB: u64 = 64 << 20;
const MOST_ROUNDS: usize = 500;
const STALE_RETRY: Duration = Duration::from_secs(30 * 60);

const STORED: Table<Value> = Table::bytes(Space::AppState, "collection/");

#[derive(Default)]
pub struct Queue {
    due: Agenda<&'static str>,
    /// Held from reading a collection's version to storing the next one.
    turn: Mutex<()>,
    keys_shared: Notify,
    keys_asked_for: RefCell<HashSet<Vec<u8>>>,
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error(transparent)]
    Request(#[from] Error),
    #[error(transparent)]
    State(#[from] AppStateError),
    #[error("the collection's hash differs from its writer's")]
    Diverged,
}

fn known(name: &str) -> Option<&'static str> {
    COLLECTIONS.into_iter().find(|known| *known == name)
}

pub fn refresh(live: &Live, name: &str) {
    if let Some(name) = known(name) {
        live.app_state.due.add(name);
    }
}

pub fn refresh_all(live: &Live) {
    COLLECTIONS.into_iter().for_each(|name| refresh(live, name));
}

pub async fn run(live: &Live) {
    keys::await_first_share(live).await;
    loop {
        let Ok(name) = timeout(STALE_RETRY, live.app_state.due.next()).await else {
            live.shared.state.get().stale_collections.iter().for_each(|name| refresh(live, name));
            continue;
        };

        let _turn = live.app_state.turn.lock().await;
        let mut result = catch_up(live, name, false).await;
        if let Err(trouble) = result {
            result = repair::attempt(live, name, trouble).await;
        }
        live.journal.committed().await;
        set_stale(live, name, tolerate("bring the app state up to date", result).is_none());
    }
}

fn set_stale(live: &Live, name: &'static str, stale: bool) {
    live.shared.publish(|state| {
        state.stale_collections.retain(|other| *other != name);
        state.stale_collections.extend(stale.then_some(name));
        state.stale_collections.sort_unstable();
    });
}

fn load(live: &Live, name: &str) -> Collection {
    let stored =
        STORED.get(&live.journal, name).and_then(|bytes| Collection::from_bytes(name, &bytes).ok());
    stored.unwrap_or_else(|| Collection::new(name))
}

fn save(live: &Live, name: &str, collection: &Collection) {
    STORED.put(&live.journal, name, &Value::new(collection.to_bytes()));
}

/// Sends a `<collection>` and returns the one that answers it.
async fn exchange(live: &Live, collection: Node) -> Result<Node, Error> {
    let result = live
        .query(stanza::set(NAMESPACE).with_child(Node::new("sync").with_child(collection)))
        .await?;
    let answer = result.required_child("sync")?.required_child("collection")?;
    stanza::refusal(answer).map_or_else(|| Ok(answer.clone()), Err)
}

async fn download<T: prost::Message + Default>(
    live: &Live,
    blob: &wa::ExternalBlobReference,
) -> Result<T, Error> {
    let file = Reference::app_state(blob).map_err(|error| Error::Malformed(error.to_string()))?;
    Ok(T::decode(
        live.network
            .download_to_vec(&media::hosts(live).await?, &file, LARGEST_BLOB)
            .await?
            .as_slice(),
    )?)
}

/// The snapshot and patches of an answer, with all that they refer to.
async fn gather(
    live: &Live,
    answer: &Node,
) -> Result<(Option<wa::SyncdSnapshot>, Vec<wa::SyncdPatch>), Error> {
    let mut snapshot = None;
    if let Some(node) = answer.child("snapshot").filter(|node| !node.bytes().is_empty()) {
        snapshot = Some(download(live, &wa::ExternalBlobReference::decode(node.bytes())?).await?);
    }
    let mut patches = Vec::new();
    for node in answer.children_named("patches").flat_map(|patches| patches.children_named("patch"))
    {
        let mut patch = wa::SyncdPatch::decode(node.bytes())?;
        if let Some(blob) = patch.external_mutations.take() {
            patch.mutations = download::<wa::SyncdMutations>(live, &blob).await?.mutations;
        }
        patches.push(patch);
    }
    Ok((snapshot, patches))
}

/// Applies all that the server has: from the stored version on, or `afresh` from a snapshot.
async fn catch_up(live: &Live, name: &str, mut afresh: bool) -> Result<(), Trouble> {
    let mut diverged = false;
    for _ in 0..MOST_ROUNDS {
        let version = Some(load(live, name).version()).filter(|version| *version > 0 && !afresh);
        let request = Node::new("collection")
            .with("name", name)
            .with("return_snapshot", version.is_none())
            .with_optional("version", version);
        let answer = exchange(live, request).await?;
        let (snapshot, patches) = gather(live, &answer).await?;

        let mut collection =
            if std::mem::take(&mut afresh) { Collection::new(name) } else { load(live, name) };
        let mut find_key = keys::finder(live);
        let changed = snapshot.is_some() || !patches.is_empty();
        if let Some(snapshot) = snapshot {
            announce(live, collection.apply_snapshot(&snapshot, &mut find_key)?, true);
        }
        let applied = patches.iter().try_for_each(|patch| {
            if patch.version.as_ref().is_none_or(|patch| patch.version() > collection.version()) {
                let applied = collection.apply_patch(patch, &mut find_key)?;
                diverged |= applied.diverged;
                announce(live, applied.mutations, version.is_none());
            }
            Ok::<_, AppStateError>(())
        });
        if changed {
            save(live, name, &collection);
        }
        applied?;
        if !changed || answer.attr("has_more_patches") != Some("true") {
            break;
        }
    }
    if diverged { Err(Trouble::Diverged) } else { Ok(()) }
}

/// Takes what concerns the protocol, and passes the rest to the archive.
fn announce(live: &Live, mutations: Vec<Mutation>, from_snapshot: bool) {
    for Mutation { operation, index, value, .. } in mutations {
        let removed = operation == wa::SyncdOperation::Remove;
        if let Some(action) = value.nct_salt_sync_action {
            match action.salt.filter(|_| !removed) {
                Some(salt) => tokens::SALT.set(&live.journal, &Value::new(salt)),
                None => tokens::SALT.clear(&live.journal),
            }
            continue;
        }
        let subject = index.get(1).map_or("", String::as_str);
        if let Some(contact) = &value.contact_action {
            addresses::recall(
                live,
                contact.pn_jid.as_deref().unwrap_or(subject),
                contact.lid_jid.as_deref().unwrap_or(subject),
            );
        }
        if let Some(action) = &value.pn_for_lid_chat_action {
            addresses::recall(live, action.pn_jid(), subject);
        }
        if let Some(name) = value
            .push_name_setting
            .as_ref()
            .and_then(|setting| setting.name.as_ref())
            .filter(|_| !removed)
        {
            rename_owner(live, name);
        }
        live.journal.record(Event::AppState(waxwing_store::Mutation {
            index,
            value: Box::new(value),
            removed,
            from_snapshot,
        }));
    }
}

fn rename_owner(live: &Live, name: &String) {
    if PUSH_NAME.get(&live.journal).as_ref() != Some(name) && !name.is_empty() {
        PUSH_NAME.set(&live.journal, name);
        announce_absence(live, name);
        live.shared.publish(|state| {
            state.account.iter_mut().for_each(|account| account.push_name = Some(name.clone()))
        });
    }
}
