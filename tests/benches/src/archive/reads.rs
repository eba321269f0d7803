//! Searching and reading, beside the baseline.
//!
//! The baseline has no server, so both are called as libraries. The sweep times the same reads
//! through the service.

use std::time::Instant;

use waxwing_api::{ListChatsRequest, ReadRequest, SearchRequest};
use waxwing_archive::Archive;
use waxwing_query::{KeptNames, Reader, Scope, Settings};
use waxwing_scenarios::World;

use super::baseline::Baseline;
use crate::Options;
use crate::corpus::{COMMON_WORD, Corpus, RARE_WORD};
use crate::measure::{milliseconds, typical};
use crate::report::{Comparison, Report, Rounds};

const PAGE: u32 = 50;
/// A chat of middling size: about 7,000 messages of a million.
const CHAT: usize = 20;

enum Read<'a> {
    Search(&'a str, Option<&'a str>),
    /// A search for which the baseline cuts snippets too.
    Snippets(&'a str),
    Chats,
    Last(&'a str),
}

impl Read<'_> {
    fn ours(&self, reader: &Reader) -> waxwing_query::Result<usize> {
        Ok(match *self {
            Self::Search(word, chat) => {
                let (query, chat) = (word.into(), chat.unwrap_or_default().into());
                let request = SearchRequest { query, chat, limit: PAGE, ..Default::default() };
                let hits = reader.search(&request)?.messages;
                hits.iter().filter(|hit| hit.text.contains(word)).count()
            }
            Self::Snippets(word) => Self::Search(word, None).ours(reader)?,
            Self::Chats => reader
                .list_chats(&ListChatsRequest { limit: PAGE, ..Default::default() })?
                .chats
                .len(),
            Self::Last(chat) => {
                let request = ReadRequest { chat: chat.into(), limit: PAGE, ..Default::default() };
                reader.read(&request)?.messages.len()
            }
        })
    }

    fn theirs(&self, baseline: &Baseline) -> usize {
        match *self {
            Self::Search(word, chat) => baseline.search(word, chat),
            Self::Snippets(word) => baseline.search_with_snippets(word),
            Self::Chats => baseline.chats(),
            Self::Last(chat) => baseline.read(chat),
        }
    }
}

pub async fn compare(
    options: &Options,
    corpus: &Corpus,
    world: &mut World,
    baseline: &Baseline,
    report: &mut Report,
) {
    world.stop().await;
    let archive = Archive::open(&super::account(world)).unwrap();
    let (scope, settings, names) = (Scope::everything(), Settings::default(), KeptNames::default());
    let chat = corpus.chats[CHAT].address.as_str();
    for (case, goal, read) in [
        ("search-common", Some(100.0), Read::Search(COMMON_WORD, None)),
        ("search-in-chat", Some(100.0), Read::Search(COMMON_WORD, Some(chat))),
        ("search-rare", Some(1.0), Read::Search(RARE_WORD, None)),
        ("search-rare-snippets", None, Read::Snippets(RARE_WORD)),
        ("list-chats", None, Read::Chats),
        ("read-last-50", None, Read::Last(chat)),
    ] {
        if !options.wants(case) {
            continue;
        }
        let expected = read.theirs(baseline);
        assert!(expected > 0, "{case} should find something");
        let time = async |read: &dyn Fn() -> usize| {
            typical(async || {
                let start = Instant::now();
                assert_eq!(read(), expected, "results of {case}");
                milliseconds(start)
            })
            .await
        };
        let ask = || {
            archive
                .read(|db| read.ours(&Reader::new(db, &scope, &settings).keeping(&names)?))
                .unwrap()
        };
        let (mut ours, mut theirs) = (Rounds::default(), Rounds::default());
        for _ in 0..options.rounds {
            ours.add(time(&ask).await, None);
            theirs.add(time(&|| read.theirs(baseline)).await, None);
        }
        let (ours, theirs) = (&ours, &theirs);
        report.compare(Comparison { case, peer: "baseline", unit: "ms", goal, ours, theirs });
    }
    drop(archive);
    world.start().await;
}
