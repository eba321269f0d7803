//! Runs of messages, what each one carries, and the filters of search.

use waxwing_api::*;
use waxwing_archive::{Action, Content, Detail, NameKind, NewMedia, NewQuote, Origin};

use crate::fixture::*;

fn read(fixture: &Fixture, request: ReadRequest) -> ReadResponse {
    fixture.read(|reader| reader.read(&request))
}

#[test]
fn a_chat_is_read_from_either_end_or_around_a_message() {
    let fixture = Fixture::new();
    fixture.time.set(1_780_000_000);
    for text in ["a", "b", "c", "d", "e"] {
        fixture.say(ANA, ANA, text);
        fixture.say(BEN, BEN, text);
    }
    let two = || ReadRequest { chat: ANA.into(), limit: 2, ..Default::default() };
    let last = read(&fixture, two());
    assert_eq!((texts(&last.messages), last.newer_cursor.as_str()), (vec!["d", "e"], ""));
    let middle = read(&fixture, ReadRequest { older_than: last.older_cursor, ..two() });
    assert_eq!(texts(&middle.messages), ["b", "c"]);
    assert_eq!(
        texts(&read(&fixture, ReadRequest { newer_than: middle.newer_cursor, ..two() }).messages),
        ["d", "e"]
    );

    let around = |id: &str| {
        read(&fixture, ReadRequest { around: id[..9].into(), limit: 3, ..Default::default() })
            .messages
    };
    assert_eq!(texts(&around(&middle.messages[1].id)), ["b", "c", "d"]);
    assert_eq!(texts(&around(&last.messages[1].id)), ["c", "d", "e"]);
    let stretch = ReadRequest {
        since: "2026-05-28T20:26:42Z".into(),
        before: "2026-05-28 20:26:45".into(),
        ..Default::default()
    };
    assert_eq!(texts(&read(&fixture, stretch).messages), ["b", "b", "c"]);
}

#[test]
fn a_page_of_long_messages_ends_early_and_leads_to_the_rest() {
    let fixture = Fixture::new();
    (0..5).for_each(|number| fixture.say(ANA, ANA, &format!("{number}{}", ".".repeat(400_000))));
    let newest = read(&fixture, ReadRequest::default());
    let rest =
        read(&fixture, ReadRequest { older_than: newest.older_cursor, ..Default::default() });
    let starts: String =
        rest.messages.iter().chain(&newest.messages).map(|message| &message.text[..1]).collect();
    assert_eq!((starts.as_str(), newest.messages.len()), ("01234", 3));
}

#[test]
fn a_message_carries_names_its_quote_its_reactions_and_its_past() {
    let fixture = Fixture::new();
    fixture.name(ANA, NameKind::Saved, "Ana");
    fixture.say(CHOIR, ANA, "gate 12");
    let text = "@12025550101 not @120255501019";
    let quote = NewQuote {
        sender: ANA.into(),
        wire_id: "gate 12".into(),
        chat: None,
        kind: MessageKind::Text,
        text: "forged".into(),
    };
    fixture.file(
        CHOIR,
        BEN,
        Origin::Live,
        Content {
            mentions: vec![ANA.into()],
            quote: Some(quote),
            ..Content::new(MessageKind::Text, text)
        },
    );
    fixture.act(
        CHOIR,
        ANA,
        "gate 12",
        ANA,
        Action::Edit { text: "gate 21".into(), mentions: Vec::new(), detail: Vec::new() },
    );
    fixture.act(CHOIR, BEN, text, ANA, Action::React("👍".into()));

    let [first, reply] = &read(&fixture, ReadRequest::default()).messages[..] else {
        panic!("two messages")
    };
    assert!(
        first.edited && first.earlier_versions.iter().map(|version| &version.text).eq(["gate 12"])
    );
    assert_eq!((reply.text.as_str(), reply.raw_text.as_str()), ("@Ana not @120255501019", text));
    let quote = reply.reply_to.as_ref().unwrap();
    assert_eq!(
        (&quote.id, quote.text.as_str(), quote.sender_name.as_str()),
        (&first.id, "gate 21", "Ana")
    );
    assert_eq!(
        (reply.reactions[0].emoji.as_str(), reply.reactions[0].sender_name.as_str()),
        ("👍", "Ana")
    );
}

#[test]
fn each_filter_narrows_a_search() {
    let fixture = Fixture::new();
    fixture.say(ANA, ANA, "plan at HTTPS://example.org");
    fixture.say(ANA, ME, "my plan");
    fixture.say(CHOIR, BEN, "plan b, ring 202-555-0177");
    fixture.say(STATUS, ANA, "plan in a status");
    let media =
        Some(NewMedia { file_name: Some("Floor_plan März.pdf".into()), ..Default::default() });
    fixture.file(
        CHOIR,
        ANA,
        Origin::Live,
        Content { media, ..Content::new(MessageKind::Document, "here") },
    );
    let location =
        Some(Box::new(Location { address: "1 Quay Street".into(), ..Default::default() }));
    fixture.file(
        BEN,
        BEN,
        Origin::Live,
        Content {
            detail: Detail { location, ..Default::default() },
            ..Content::new(MessageKind::Location, "")
        },
    );
    fixture.act(CHOIR, BEN, "plan b, ring 202-555-0177", ME, Action::Star(true));
    fixture.write(|tx| {
        tx.chat(ANA).and_then(|chat| tx.run("INSERT INTO tag VALUES (?, 'family')", [chat]))
    });

    let search = |request: SearchRequest| fixture.read(|reader| reader.search(&request));
    let starts = |request| {
        search(request)
            .messages
            .iter()
            .map(|message| message.text.chars().take(6).collect::<String>())
            .collect::<Vec<_>>()
    };
    let plan = || SearchRequest { query: "plan".into(), ..Default::default() };
    assert_eq!(starts(plan()), ["here", "plan b", "my pla", "plan a"]);
    assert_eq!(
        starts(SearchRequest { include_status: true, sender: ANA.into(), ..plan() }),
        ["here", "plan i", "plan a"]
    );
    assert_eq!(starts(SearchRequest { chat: CHOIR.into(), ..plan() }), ["here", "plan b"]);
    assert_eq!(
        starts(SearchRequest {
            tag: "Family".into(),
            direction: Direction::Incoming.into(),
            ..plan()
        }),
        ["plan a"]
    );
    assert_eq!(starts(SearchRequest { sender: "me".into(), ..Default::default() }), ["my pla"]);
    assert_eq!(
        starts(SearchRequest { query: "nowhere my ring -at".into(), any_word: true, ..plan() }),
        ["plan b", "my pla"]
    );
    assert_eq!(starts(SearchRequest { has_media: true, ..plan() }), ["here"]);
    assert_eq!(starts(SearchRequest { has_link: true, ..Default::default() }), ["plan a"]);
    assert_eq!(starts(SearchRequest { starred: true, ..Default::default() }), ["plan b"]);
    assert_eq!(
        starts(SearchRequest { query: "+1 (202) 555 0177".into(), ..Default::default() }),
        ["plan b"]
    );
    assert_eq!(starts(SearchRequest { since: "10m".into(), ..plan() }), [""; 0]);

    assert_eq!(
        search(SearchRequest { kind: MessageKind::Location.into(), ..Default::default() }).hits[0]
            .snippet,
        "1 Quay Street"
    );
    let hit = search(SearchRequest { query: "marz".into(), context: 1, ..Default::default() })
        .hits
        .remove(0);
    assert_eq!(
        &hit.snippet[hit.highlights[0].start as usize..hit.highlights[0].end as usize],
        "März"
    );
    assert_eq!((texts(&hit.before), hit.after.len()), (vec!["plan b, ring 202-555-0177"], 0));
}

#[test]
fn a_hit_in_a_document_names_its_page() {
    let fixture = Fixture::new();
    let media = Some(NewMedia { file_name: Some("bill.pdf".into()), ..Default::default() });
    fixture.file(
        ANA,
        ANA,
        Origin::Live,
        Content { media, ..Content::new(MessageKind::Document, "here") },
    );
    let id = read(&fixture, ReadRequest::default()).messages.remove(0).id;
    let row = fixture.read(|reader| reader.locate(&id)).row;
    fixture.write(|tx| tx.set_pages(row, &["Invoice for May".into(), "Invoice QX7-204".into()]));

    let hits = |query: &str| {
        fixture
            .read(|reader| {
                reader.search(&SearchRequest { query: query.into(), ..Default::default() })
            })
            .hits
    };
    let found = &hits("invoice qx7-204")[0];
    assert_eq!((found.page, found.snippet.as_str()), (2, "Invoice QX7-204"));
    assert_eq!((hits("bill may")[0].page, hits("bill -may").len()), (0, 0));

    let page = |page| {
        fixture.within(&waxwing_query::Scope::everything(), |reader| {
            reader.read_document(&ReadDocumentRequest { message: id.clone(), page })
        })
    };
    assert_eq!(page(2).map(|page| (page.text, page.pages)), Ok(("Invoice QX7-204".into(), 2)));
    assert_eq!(page(3).unwrap_err(), "that document ends at page 2");
}

#[test]
fn a_mention_is_found_by_the_name_that_it_is_shown_with_today() {
    let fixture = Fixture::new();
    let mut content =
        waxwing_archive::Content::new(waxwing_api::MessageKind::Text, "ask @880000000000103 first");
    content.mentions = vec!["880000000000103@lid".into()];
    fixture.say(CHOIR, ANA, "ring 880000000000103");
    fixture.write(|tx| tx.join(CY, "880000000000103@lid"));
    fixture.name(CY, waxwing_archive::NameKind::Saved, "Zoë Marsh");
    let hits = |scope: &waxwing_query::Scope, query: &str| {
        let request = waxwing_api::SearchRequest { query: query.into(), ..Default::default() };
        fixture.within(scope, |reader| reader.search(&request)).unwrap().messages.len()
    };
    assert_eq!(hits(&waxwing_query::Scope::everything(), "zoe"), 0);
    fixture.file(CHOIR, ANA, waxwing_archive::Origin::Live, content);
    fixture.write(|tx| tx.index_waiting());
    let queries =
        ["zoe", "@Zoë", "ask mars", "\"marsh first\"", "880000000000103", "ask -zoe", "ring zoe"];
    assert_eq!(
        queries.map(|query| hits(&waxwing_query::Scope::everything(), query)),
        [1, 1, 1, 1, 2, 0, 0]
    );
    let choir_only = waxwing_query::Scope::only([fixture.row(CHOIR)]);
    assert_eq!(["zoe", "ask"].map(|query| hits(&choir_only, query)), [0, 1]);
}
