//! Patches, snapshots, the phone's plain copy and the stored form of a collection.

use std::sync::LazyLock;

use prost::Message as _;
use waxwing_cipher::app_state::{Collection, Key, Mutation};
use waxwing_fuzz::{ANA, CHOIR, rng};
use waxwing_whatsapp::{
    SyncActionData, SyncdOperation, SyncdPatch, SyncdPlainTextRecord, SyncdSnapshot,
    SyncdSnapshotRecovery, SyncdVersion,
};

use crate::Parser;

const NAME: &str = "regular";

pub const PARSERS: [Parser; 4] = [
    Parser { check: patch, seeds: || vec![STATE.1.encode_to_vec()], schema: Some("SyncdPatch") },
    Parser { check: snapshot, seeds: snapshot_seeds, schema: Some("SyncdSnapshot") },
    Parser { check: recovery, seeds: recovery_seeds, schema: Some("SyncdSnapshotRecovery") },
    Parser { check: stored, seeds: || vec![STATE.0.to_bytes()], schema: None },
];

/// A collection at version 1, and the patch that made it.
static STATE: LazyLock<(Collection, SyncdPatch)> = LazyLock::new(|| {
    let pin = |operation, chat: &str| Mutation {
        operation,
        index: vec!["pin_v1".into(), chat.into()],
        value: Default::default(),
        version: 5,
    };
    let mut collection = Collection::new(NAME);
    let mutations = [pin(SyncdOperation::Set, ANA), pin(SyncdOperation::Remove, CHOIR)];
    let patch = next_patch(&collection, &mutations);
    collection.apply_patch(&patch, keys).unwrap();
    (collection, patch)
});

fn keys(id: &[u8]) -> Option<Key> {
    (!id.is_empty()).then(|| Key::new(id, &[9; 32]))
}

fn next_patch(collection: &Collection, mutations: &[Mutation]) -> SyncdPatch {
    let version = Some(SyncdVersion { version: collection.version().checked_add(1) });
    SyncdPatch { version, ..collection.write_patch(&keys(b"k").unwrap(), mutations, &mut rng()) }
}

fn patch(bytes: &[u8]) {
    let Ok(patch) = SyncdPatch::decode(bytes) else { return };
    let mut collection = Collection::new(NAME);
    match collection.apply_patch(&patch, keys) {
        Ok(_) => assert_eq!(collection, STATE.0),
        Err(_) => assert_eq!(collection, Collection::new(NAME)),
    }
}

fn snapshot(bytes: &[u8]) {
    let Ok(snapshot) = SyncdSnapshot::decode(bytes) else { return };
    let mut collection = Collection::new(NAME);
    match collection.apply_snapshot(&snapshot, keys) {
        Ok(_) => assert_eq!(collection, STATE.0),
        Err(_) => assert_eq!(collection, Collection::new(NAME)),
    }
}

/// The copy has no MAC, so it also supplies any mutations to seal in a patch and read back.
fn recovery(bytes: &[u8]) {
    let Ok(copy) = SyncdSnapshotRecovery::decode(bytes) else { return };
    let Ok((mut collection, mutations)) = Collection::recover(NAME, &copy, keys) else { return };
    assert_eq!(Collection::from_bytes(NAME, &collection.to_bytes()).as_ref(), Ok(&collection));
    if collection.version() < u64::MAX {
        let applied = collection.apply_patch(&next_patch(&collection, &mutations), keys).unwrap();
        assert_eq!((applied.mutations, applied.diverged), (mutations, false));
    }
}

fn stored(bytes: &[u8]) {
    let Ok(mut collection) = Collection::from_bytes(NAME, bytes) else { return };
    assert_eq!(Collection::from_bytes(NAME, &collection.to_bytes()).as_ref(), Ok(&collection));
    _ = collection.apply_patch(&STATE.1, keys);
}

fn snapshot_seeds() -> Vec<Vec<u8>> {
    let patches = std::slice::from_ref(&STATE.1);
    vec![STATE.0.write_snapshot(&keys(b"k").unwrap(), patches).encode_to_vec()]
}

fn recovery_seeds() -> Vec<Vec<u8>> {
    let data = SyncActionData { index: Some(br#"["mute","a"]"#.into()), ..Default::default() };
    let copy = SyncdSnapshotRecovery {
        version: STATE.1.version,
        collection_name: Some(NAME.into()),
        mutation_records: vec![SyncdPlainTextRecord {
            value: Some(data),
            key_id: Some(b"k".into()),
            mac: Some(vec![1; 32]),
        }],
        collection_lthash: Some(vec![2; 128]),
    };
    vec![copy.encode_to_vec()]
}
