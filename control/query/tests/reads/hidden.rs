//! An archive with hidden chats answers every read exactly as one that never had them.

use std::sync::atomic::Ordering;

use proptest::prelude::*;
use waxwing_api::*;
use waxwing_archive::{Action, Content, NameKind, Origin};
use waxwing_query::{Reader, Result, Scope};

use crate::fixture::*;

const CLINIC: &str = "12025550140@s.whatsapp.net";
const PATIENT: &str = "12025550141@s.whatsapp.net";
const WARD: &str = "120363000000000009@g.us";

/// Chat and sender. Those from `FIRST_HIDDEN` on are in one archive only.
const LINES: [(&str, &str); 9] = [
    (ANA, ANA),
    (ANA, ME),
    (CHOIR, ANA),
    (CHOIR, BEN),
    (STATUS, ANA),
    (CLINIC, CLINIC),
    (WARD, PATIENT),
    (WARD, BEN),
    (STATUS, CLINIC),
];
const FIRST_HIDDEN: usize = 5;
const WORDS: [&str; 4] = ["anna's results", "results are in", "see you", "annual concert"];

fn fill(fixture: &Fixture, start: i64, events: &[(usize, usize, bool)], with_hidden: bool) {
    let names = [
        (CLINIC, NameKind::Saved, "Ana's clinic"),
        (WARD, NameKind::Subject, "Choir ward"),
        (PATIENT, NameKind::Push, "Ana P"),
    ];
    names
        .into_iter()
        .filter(|_| with_hidden)
        .for_each(|(address, kind, name)| fixture.name(address, kind, name));
    fixture.name(ANA, NameKind::Saved, "Ana Silva");
    fixture.name(CHOIR, NameKind::Subject, "Choir practice");
    fixture.say(STATUS, ANA, "first");
    let prying = Content {
        mentions: vec![CLINIC.into(), PATIENT.into()],
        ..Content::new(MessageKind::Text, "anna knows @12025550140 and @12025550141")
    };
    fixture.file(CHOIR, ANA, Origin::Live, prying);
    for (number, &(line, word, reacts)) in
        events.iter().enumerate().filter(|(_, (line, ..))| with_hidden || *line < FIRST_HIDDEN)
    {
        let ((chat, sender), text) = (LINES[line], format!("{} {number}", WORDS[word]));
        fixture.time.set(start + number as i64 / 4);
        fixture.clock.store((start + number as i64) * 1_000_000, Ordering::Relaxed);
        fixture.say(chat, sender, &text);
        if reacts {
            fixture.act(chat, sender, &text, sender, Action::React("👍".into()));
        }
    }
}

fn every_answer(reader: &Reader, hidden_ids: &[String]) -> Vec<String> {
    let mut answers = Vec::new();
    let mut note =
        |answer: Result<String>| answers.push(answer.unwrap_or_else(|error| error.to_string()));
    fn shown(answer: Result<impl std::fmt::Debug>) -> Result<String> {
        answer.map(|answer| format!("{answer:?}"))
    }
    note(shown(reader.get_stats(&GetStatsRequest {})));
    for (unanswered, kind) in
        [(false, ChatKind::Unspecified), (true, ChatKind::Group), (false, ChatKind::Status)]
    {
        note(shown(reader.list_chats(&ListChatsRequest {
            unanswered,
            kind: kind.into(),
            limit: 1,
            ..Default::default()
        })));
    }
    for name in [
        "",
        "ana",
        "choir",
        "clinic",
        "ward",
        "Ana P",
        "0140",
        "+12025550141",
        CLINIC,
        WARD,
        PATIENT,
        STATUS,
    ] {
        let text = || name.to_owned();
        note(shown(reader.get_chat(&GetChatRequest { chat: text() })));
        note(shown(reader.read(&ReadRequest { chat: text(), limit: 3, ..Default::default() })));
        note(shown(reader.list_contacts(&ListContactsRequest {
            query: text(),
            limit: 1,
            ..Default::default()
        })));
        note(shown(reader.list_chats(&ListChatsRequest { query: text(), ..Default::default() })));
        note(shown(reader.search(&SearchRequest {
            query: "ann".into(),
            sender: text(),
            include_status: true,
            limit: 2,
            context: 2,
            ..Default::default()
        })));
        note(shown(reader.exact_chat(name).map(|chat| chat.address.clone())));
        let request = CatchUpRequest {
            chat: text(),
            since: "2020-01-01".into(),
            limit: 4,
            ..Default::default()
        };
        note(shown(reader.catch_up("a", &request).map(|(reply, _)| reply)));
        let watch =
            reader.watch(&WatchRequest { after: "0".into(), chat: text(), include_status: true });
        note(shown(watch.and_then(|mut watch| reader.changes(&mut watch))));
    }
    for id in hidden_ids {
        note(shown(reader.message(id)));
        note(shown(reader.read_document(&ReadDocumentRequest { message: id.clone(), page: 1 })));
        note(shown(reader.read(&ReadRequest { around: id.clone(), ..Default::default() })));
        note(shown(reader.read(&ReadRequest { older_than: id.clone(), ..Default::default() })));
    }
    answers
}

#[test]
fn hidden_chats_change_no_answer() {
    let events = prop::collection::vec((0..LINES.len(), 0..WORDS.len(), any::<bool>()), 10..30);
    let outcome = seeded(12).run(&(events, any::<bool>()), |(events, by_name)| {
        let (with, without) = (Fixture::new(), Fixture::new());
        let start = with.time.get();
        for (fixture, with_hidden) in [(&with, true), (&without, false)] {
            fixture.time.set(start - 1);
            fixture.clock.store((start - 1) * 1_000_000, Ordering::Relaxed);
            fill(fixture, start, &events, with_hidden);
        }
        let all = with
            .read(|reader| {
                reader.search(&SearchRequest { include_status: true, ..Default::default() })
            })
            .messages;
        let hidden =
            all.into_iter().filter(|message| message.chat == WARD || message.sender == CLINIC);
        let hidden_ids: Vec<String> = hidden.map(|message| message.id).collect();

        let answers = |fixture: &Fixture, denied: &[&str]| {
            let base = if by_name {
                Scope::only([ANA, CHOIR, STATUS].map(|chat| fixture.row(chat)))
            } else {
                Scope::except([])
            };
            let scope = base.without(denied.iter().map(|chat| fixture.row(chat)));
            fixture.within(&scope, |reader| Ok(every_answer(reader, &hidden_ids))).unwrap()
        };
        for (one, other) in answers(&with, &[CLINIC, WARD]).into_iter().zip(answers(&without, &[]))
        {
            prop_assert_eq!(one, other);
        }
        Ok(())
    });
    outcome.unwrap();
}
