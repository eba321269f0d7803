//! What waxwing says, against what the peers say in the same stories.
//!
//! A lenient simulator would accept a stanza that the real server refuses. The peers' stanzas are
//! known to be accepted, so each difference from them needs a reason in `differences.txt`.

use std::collections::BTreeSet;

use waxwing_conformance::Program;

use super::client::Kind;
use super::shapes::{STEP, Shapes};
use super::{played, stories};

/// What at least two of the three have.
fn usual<T: Ord + Clone>([a, b, c]: [&BTreeSet<T>; 3]) -> BTreeSet<T> {
    &(&(a & b) | &(a & c)) | &(b & c)
}

/// `-` for what most peers send and we do not, `+` for what only we send, `~` for another order.
fn differences(ours: &Shapes, peers: &[Shapes; 3]) -> Vec<String> {
    let missing = &usual(peers.each_ref().map(|peer| &peer.paths)) - &ours.paths;
    let extra = peers.iter().fold(ours.paths.clone(), |extra, peer| &extra - &peer.paths);
    let outermost = |sign, paths: &BTreeSet<String>| -> Vec<_> {
        let is_inner =
            |path: &str| path.rsplit_once(STEP).is_some_and(|(parent, _)| paths.contains(parent));
        paths.iter().filter(|path| !is_inner(path)).map(|path| format!("{sign} {path}")).collect()
    };
    let orders = usual(peers.each_ref().map(|peer| &peer.orders));
    let reordered = orders.iter().filter_map(|order @ (path, first, second)| {
        let is_reversed = ours.orders.contains(&(path.clone(), second.clone(), first.clone()));
        (is_reversed && !ours.orders.contains(order))
            .then(|| format!("~ {path}: {second} before {first}"))
    });
    [outermost('-', &missing), outermost('+', &extra), reordered.collect()].concat()
}

#[test]
fn every_difference_from_baileys_whatsmeow_and_whatsapp_rust_has_a_reason() {
    let shapes = |kind| Shapes::of(stories::ALL.iter().map(|(story, _)| played(story, kind)));
    let peers =
        [Program::Baileys, Program::WhatsappRust, Program::Whatsmeow].map(Kind::Peer).map(shapes);
    let found = BTreeSet::from_iter(differences(&shapes(Kind::Waxwing), &peers));
    let table = include_str!("../../../differences.txt").lines();
    let excused =
        table.filter(|line| line.starts_with(['-', '+', '~'])).map(String::from).collect();
    let (unexplained, outdated) = (&found - &excused, &excused - &found);
    assert!(found == excused, "without a reason: {unexplained:#?}\nno longer true: {outdated:#?}");
}
