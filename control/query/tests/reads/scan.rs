//! Search against a plain scan that shares no code with it.
//!
//! Texts are made of words whose plain spelling is known, so the scan needs no folding or tokenizer.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use waxwing_api::{MessageKind, SearchRequest};
use waxwing_archive::{Content, NewMessage, Origin};
use waxwing_query::Scope;

use crate::fixture::*;

/// Each as it is written, and as it is plainly spelt.
const SPACED: &[(&str, &str)] = &[
    ("Café", "cafe"),
    ("cafeteria", "cafeteria"),
    ("STRASSE", "strasse"),
    ("Straße", "strasse"),
    ("Eva", "eva"),
    ("relevant", "relevant"),
    ("AND", "and"),
    ("or", "or"),
    ("NEAR", "near"),
    ("Привет", "привет"),
    ("приём", "прием"),
    ("Οδός", "οδοσ"),
    ("مَرْحَبًا", "مرحبا"),
    ("שָׁלוֹם", "שלום"),
    ("काल", "काल"),
    ("कल", "कल"),
    ("ＷｉＦｉ", "wifi"),
    ("Việt", "viet"),
    ("the", "the"),
    ("then", "then"),
    ("there", "there"),
    ("they", "they"),
    ("theme", "theme"),
    ("theory", "theory"),
    ("thesis", "thesis"),
    ("their", "their"),
    ("these", "these"),
    ("theft", "theft"),
    ("42", "42"),
    ("Donaudampfschifffahrtsgesellschaft", "donaudampfschifffahrtsgesellschaft"),
    ("Donaudampfschifffahrtsgesellen", "donaudampfschifffahrtsgesellen"),
];
const UNSPACED: &[&str] = &[
    "在图书馆见",
    "北京",
    "东北",
    "京都に行く",
    "ラーメン",
    "내일학교에서",
    "กินข้าว",
    "🎉",
    "🚲🎉",
];
const SEPARATORS: [&str; 5] = [" ", ", ", "\n", " - ", "! *"];
const CHATS: [&str; 4] = [ANA, BEN, CY, CHOIR];

fn word(at: usize) -> (&'static str, &'static str) {
    SPACED
        .get(at)
        .copied()
        .unwrap_or_else(|| (UNSPACED[at - SPACED.len()], UNSPACED[at - SPACED.len()]))
}

fn any_word() -> impl Strategy<Value = usize> {
    0..SPACED.len() + UNSPACED.len()
}

#[derive(Clone, Debug)]
enum Term {
    Written(usize),
    /// Some characters of a word: its start if it is spaced, else any stretch.
    Part {
        word: usize,
        skip: usize,
        take: usize,
    },
    Phrase(usize, usize),
    Not(usize),
}

impl Term {
    fn part(at: usize, skip: usize, take: usize, substring: bool) -> String {
        let plain = word(at).1;
        let skip = if at < SPACED.len() && !substring { 0 } else { skip % plain.chars().count() };
        plain.chars().skip(skip).take(take).collect()
    }

    fn typed(&self, substring: bool) -> String {
        match *self {
            Self::Written(at) => word(at).0.to_owned(),
            Self::Part { word, skip, take } => Self::part(word, skip, take, substring),
            Self::Phrase(one, next) => format!("\"{} {}\"", word(one).0, word(next).1),
            Self::Not(at) => format!("-{}", word(at).0),
        }
    }

    fn holds(&self, words: &[usize], substring: bool) -> bool {
        let plain = || words.iter().map(|at| word(*at).1);
        let anywhere = |at: usize| substring || at >= SPACED.len();
        let has = |at: usize, part: &str| {
            plain()
                .any(|word| if anywhere(at) { word.contains(part) } else { word.starts_with(part) })
        };
        match *self {
            Self::Written(at) => has(at, word(at).1),
            Self::Part { word, skip, take } => has(word, &Self::part(word, skip, take, substring)),
            Self::Phrase(one, next) => {
                plain().zip(plain().skip(1)).any(|pair| pair == (word(one).1, word(next).1))
            }
            Self::Not(at) if anywhere(at) => !has(at, word(at).1),
            Self::Not(at) => plain().all(|other| other != word(at).1),
        }
    }
}

fn any_term() -> impl Strategy<Value = Term> {
    prop_oneof![
        any_word().prop_map(Term::Written),
        (any_word(), 0..9usize, 1..5usize).prop_map(|(word, skip, take)| Term::Part {
            word,
            skip,
            take
        }),
        (0..SPACED.len(), 0..SPACED.len()).prop_map(|(one, next)| Term::Phrase(one, next)),
        any_word().prop_map(Term::Not),
    ]
}

#[test]
fn search_finds_what_a_plain_scan_finds() {
    let fixture = Fixture::new();
    let mut runner = seeded(150);
    // Enough for a search to go from probing the newest rows to the index.
    let corpus =
        prop::collection::vec((0..CHATS.len(), prop::collection::vec(any_word(), 1..5)), 2600);
    let mut corpus = corpus.new_tree(&mut runner).unwrap().current();
    // Every fifth word is rare.
    for (_, (_, words)) in corpus.iter_mut().enumerate().filter(|(number, _)| number % 10 != 0) {
        words.iter_mut().filter(|at| **at % 5 == 1).for_each(|at| *at -= 1);
    }
    let numbered = Vec::from_iter(corpus.iter().enumerate());
    // What is filed alone is not indexed yet.
    let is_alone = |number: usize| number % 101 == 5;
    for batch in numbered.chunk_by(|(one, _), (next, _)| !is_alone(*one) && !is_alone(*next)) {
        fixture.write(|tx| {
            for &(number, (chat, words)) in batch {
                let text = words
                    .iter()
                    .map(|at| word(*at).0)
                    .collect::<Vec<_>>()
                    .join(SEPARATORS[number % SEPARATORS.len()]);
                let (chat, sender) = (tx.chat(CHATS[*chat])?, tx.chat(CHATS[number % 2])?);
                // Three come in a second, but for one second that is crowded with 600.
                let second = (number.min(1000) + number.saturating_sub(1600)) as i64 / 3;
                let (id, content) =
                    (format!("n{number}").into(), Content::new(MessageKind::Text, text));
                tx.file(&NewMessage::new(
                    chat,
                    sender,
                    id,
                    1_700_000_000 + second,
                    Origin::History,
                    content,
                ))?;
            }
            Ok(())
        });
    }
    let scopes = [
        (Scope::everything(), 0..4),
        (Scope::only([ANA, BEN].map(|chat| fixture.row(chat))), 0..2),
        (Scope::only([fixture.row(BEN)]), 1..2),
        (Scope::except([fixture.row(ANA)]), 1..4),
    ];

    let hits = std::cell::Cell::new(0);
    let queries = (
        prop::collection::vec(any_term(), 1..3),
        prop::bool::weighted(0.2),
        0..scopes.len(),
        prop::bool::weighted(0.2),
    );
    let outcome = runner.run(&queries, |(terms, substring, scope, from_ben)| {
        let substring = substring && !terms.iter().any(|term| matches!(term, Term::Phrase(..)));
        let (scope, chats) = &scopes[scope];
        let fits = |(number, (chat, words)): &(usize, &(usize, Vec<usize>))| {
            chats.contains(chat)
                && (!from_ben || number % 2 == 1)
                && terms.iter().all(|term| term.holds(words, substring))
        };
        let expected: Vec<String> = corpus
            .iter()
            .enumerate()
            .rev()
            .filter(fits)
            .map(|(number, _)| format!("n{number}"))
            .collect();

        let query = terms.iter().map(|term| term.typed(substring)).collect::<Vec<_>>().join(" ");
        let sender = if from_ben { BEN } else { "" }.to_owned();
        let mut request = SearchRequest {
            query,
            substring,
            sender,
            limit: 2 + expected.len() as u32 / 2,
            ..Default::default()
        };
        let mut found = Vec::new();
        loop {
            let page = fixture.within(scope, |reader| reader.search(&request)).unwrap();
            found.extend(page.messages.into_iter().map(|message| message.whatsapp_id));
            request.cursor = page.next_cursor;
            if request.cursor.is_empty() {
                break;
            }
        }
        hits.set(hits.get() + found.len());
        prop_assert!(
            found == expected,
            "{:?} found {} of {}",
            request.query,
            found.len(),
            expected.len()
        );
        Ok(())
    });
    outcome.unwrap();
    assert!(hits.get() > 5000, "the queries should find something");
}

#[test]
fn no_query_is_syntax() {
    let fixture = Fixture::new();
    fixture.say(ANA, ANA, "tokens: a OR b, NOT c* (d) ^e {f} 50% §c2");
    let query = "(tokens:|OR|NOT|NEAR|§c|§s|[a-f\"'*()^{}%_:;+\\\\ \0-]|.){1,12}";
    let outcome = seeded(300).run(&(query, any::<bool>()), |(query, substring)| {
        let request = SearchRequest { query, substring, ..Default::default() };
        let outcome = fixture.within(&Scope::everything(), |reader| reader.search(&request));
        prop_assert!(
            outcome.as_ref().err().is_none_or(|error| error.starts_with("give words")),
            "{outcome:?}"
        );
        Ok(())
    });
    outcome.unwrap();
}
