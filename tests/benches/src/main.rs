//! Measures waxwing against its peers and a baseline archive, and times everything that it offers.
//!
//! `docs/performance.md` has the method. It reads `/proc`, so it runs only on Linux.

mod archive;
mod corpus;
mod measure;
mod protocol;
mod report;
mod sweep;

use clap::Parser;

use crate::corpus::Corpus;
use crate::report::Report;

#[derive(Parser)]
#[command(name = "tests/benches/run")]
pub struct Options {
    /// Run only the cases whose names start with one of these, such as backlog, search or sweep
    cases: Vec<String>,
    /// Print one object a line, with `case`, `peer` and `ratio`
    #[arg(long)]
    json: bool,
    /// How often each contestant runs each case
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Shrink every workload to this percentage
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u8).range(1..=100))]
    percent: u8,
    /// Messages in each file that the sweep imports, before --percent
    #[arg(long, default_value_t = 1_000_000)]
    imported: usize,
    /// Run only these of the other clients
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "whatsapp-rust,whatsapp-rust-defaults,baileys"
    )]
    peers: Vec<protocol::Kind>,
    /// Picks the words, the chats and the order of the messages
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Options {
    fn wants(&self, case: &str) -> bool {
        self.cases.is_empty() || self.cases.iter().any(|start| case.starts_with(start))
    }

    fn scaled(&self, full: usize) -> usize {
        (full * usize::from(self.percent)).div_ceil(100)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    waxwing_archive::sqlite::configure();
    let options = Options::parse();
    let mut report = Report::new(options.json);
    protocol::run(&options, &mut report).await;
    if archive::CASES.iter().chain(&sweep::CASES).any(|case| options.wants(case)) {
        let corpus = Corpus::generate(options.seed, options.scaled(1_000_000));
        let world = archive::run(&options, &corpus, &mut report).await;
        sweep::run(&options, &corpus, world, &mut report).await;
    }
    assert!(report.has_rows(), "no case has such a name");
}
