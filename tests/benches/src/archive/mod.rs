//! The cases on a large archive: against the baseline, and for memory against the other clients.

pub mod baseline;
pub mod history;
mod reads;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use waxwing_scenarios::World;

use self::baseline::Baseline;
use crate::Options;
use crate::corpus::Corpus;
use crate::measure::Process;
use crate::protocol::{Contestant, Kind};
use crate::report::{Comparison, Report, Rounds};

const IDLE_MEMORY: &str = "idle-memory";
/// The first needs no baseline.
pub const CASES: [&str; 9] = [
    IDLE_MEMORY,
    "history-ingest",
    "archive-size",
    "search-common",
    "search-in-chat",
    "search-rare",
    "search-rare-snippets",
    "list-chats",
    "read-last-50",
];
const MEMORY_LIMIT_MB: f64 = 100.0;
const REST: Duration = Duration::from_secs(1);

/// Returns a world whose running service holds the corpus.
pub async fn run(options: &Options, corpus: &Corpus, report: &mut Report) -> World {
    let rounds = if options.wants("history-ingest") { options.rounds.into() } else { 1 };
    let (mut ingest, mut peak, mut last) = (Rounds::default(), Rounds::default(), None);
    let per_message = 1e6 / corpus.lines.len() as f64;
    for _ in 0..rounds {
        drop(last.take());
        let ingested = history::ingest(corpus).await;
        ingest.add(ingested.wall * per_message, Some(ingested.cpu * per_message));
        peak.add(ingested.peak_mb, None);
        last = Some(ingested.world);
    }
    let mut world = last.expect("there is at least one round");
    world.stop().await;
    let size = Rounds::single(megabytes(&account(&world)));
    world.start().await;

    if CASES[1..].iter().any(|case| options.wants(case)) {
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let (baseline, commits) = Baseline::fill(&directory.path().join("db"), corpus, rounds);
        let their_size = Rounds::single(megabytes(directory.path()));
        let limit = Rounds::single(MEMORY_LIMIT_MB);
        for (case, peer, unit, goal, ours, theirs) in [
            ("history-ingest", "baseline", "µs/msg", 20.0, &ingest, &commits),
            ("history-ingest-memory", "limit", "MB", 1.0, &peak, &limit),
            ("archive-size", "baseline", "MB", 2.0, &size, &their_size),
        ] {
            if options.wants(case) {
                report.compare(Comparison { case, peer, unit, goal: Some(goal), ours, theirs });
            }
        }
        reads::compare(options, corpus, &mut world, &baseline, report).await;
    }
    if options.wants(IDLE_MEMORY) {
        idle_memory(options, &mut world, report).await;
    }
    world
}

fn account(world: &World) -> PathBuf {
    world.home.accounts().join("default")
}

/// Of the files directly in `directory`.
fn megabytes(directory: &Path) -> f64 {
    let entries = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().metadata().unwrap());
    entries.filter(fs::Metadata::is_file).map(|file| file.len() as f64 / 1e6).sum()
}

/// A second after each has been started and gone online. The peers have no messages.
async fn idle_memory(options: &Options, world: &mut World, report: &mut Report) {
    let mut peers = Vec::new();
    for &kind in &options.peers {
        peers.push((Contestant::link(kind).await, Rounds::default()));
    }
    let mut ours = Rounds::default();
    for _ in 0..options.rounds {
        world.restart().await;
        world.sim.wait_online().unwrap();
        for (peer, _) in &mut peers {
            peer.stop().await;
            peer.start().await;
            peer.settle();
        }
        tokio::time::sleep(REST).await;
        ours.add(Process(world.pid()).resident_mb(), None);
        peers.iter_mut().for_each(|(peer, theirs)| theirs.add(peer.process().resident_mb(), None));
    }
    for (contestant, theirs) in &peers {
        let (peer, ours) = (&contestant.kind.name(), &ours);
        let goal = (contestant.kind == Kind::WhatsappRust).then_some(1.0);
        report.compare(Comparison { case: IDLE_MEMORY, peer, unit: "MB", goal, ours, theirs });
    }
}
