//! What each export format does with messages, and with text that poses as something else.

use waxwing_api::{ExportFormat, Message, MessageKind as Kind, Poll, PollOption};
use waxwing_archive::{Action, AddOn, ChatRow, Content, NameKind, NewMessage, NewQuote, Origin};

use super::{ANN, Account, BOB, CHOIR, seconds};

/// A group with an edit, a reaction, a reply, a mention and a poll, and an imported chat.
fn lively() -> Account {
    let account = Account::new();
    account.import_text("27/03/2022, 21:41 - Ann: ok\n27/03/2022, 21:41 - Ann: ok").unwrap();
    account.receive(CHOIR, BOB, "G1", "2024-05-01T10:00:00", "at eight");
    let built = account.archive.write(|tx| {
        let (chat, bob, time) = (tx.chat(CHOIR)?, tx.chat(BOB)?, seconds("2024-05-01T10:01"));
        tx.set_name(chat, NameKind::Subject, "Choir")?;
        tx.set_name(bob, NameKind::Saved, "Bob")?;
        let quote = NewQuote {
            sender: BOB.into(),
            wire_id: "G1".into(),
            chat: None,
            kind: Kind::Text,
            text: String::new(),
        };
        let reply = Content {
            quote: Some(quote),
            mentions: vec![BOB.into()],
            ..Content::new(Kind::Text, "fine @12025550102")
        };
        tx.file(&NewMessage::new(chat, ChatRow::ME, "G2".into(), time, Origin::Live, reply))?;
        let mut poll = Content::new(Kind::Poll, "Where?");
        let options =
            ["Hall", "Park"].map(|name| PollOption { name: name.into(), voters: vec![] }).into();
        poll.detail.poll = Some(Poll { question: "Where?".into(), options, selectable: 1 }.into());
        tx.file(&NewMessage::new(chat, bob, "G3".into(), time, Origin::Live, poll))?;
        for (target, actor, action) in [
            ("G1", bob, Action::Edit { text: "at nine".into(), mentions: vec![], detail: vec![] }),
            ("G1", ChatRow::ME, Action::React("👍".into())),
            (
                "G3",
                ChatRow::ME,
                Action::Vote(vec![<sha2::Sha256 as sha2::Digest>::digest("Park").to_vec()]),
            ),
        ] {
            tx.add(&AddOn {
                chat,
                author: bob,
                target: target.into(),
                actor,
                at_ms: time * 1000,
                live: true,
                action,
            })?;
        }
        crate::Result::<_>::Ok(())
    });
    built.unwrap();
    account
}

#[test]
fn jsonl_imports_back_whole() {
    let (original, copy) = (lively(), Account::new());
    let path = copy.file("all.jsonl", original.export(ExportFormat::Jsonl));
    assert_eq!(copy.import(&path).added, 5);
    let comparable = |account: &Account| -> Vec<_> {
        account
            .messages()
            .into_iter()
            .map(|message| Message { imported: false, ..message })
            .collect()
    };
    let messages = comparable(&copy);
    assert_eq!(messages, comparable(&original));
    assert!(messages[2].edited && messages[3].text == "fine @Bob");
    assert_eq!(messages[4].poll.as_ref().unwrap().options[1].voters.len(), 1);
    assert_eq!((copy.import(&path).added, original.import(&path).added), (0, 0));
}

#[test]
fn a_chat_on_an_unknown_server_is_exported_too() {
    let account = Account::new();
    let line = r#"{"chat":"1@msgr","time":"2024-05-01T10:00:00Z","text":"from afar"}"#;
    let server = "s.whatsapp.net";
    account.receive(server, server, "A", "2024-05-01T10:00:00", "from the server itself");
    account.import(&account.file("afar.jsonl", line));
    let text = account.export(ExportFormat::Txt);
    assert!(text.contains("from afar") && text.contains("from the server itself"));
}

#[test]
fn jsonl_keeps_the_present_wording_where_edits_cannot_be_replayed() {
    for (fields, text) in [
        (r#""kind":"MESSAGE_KIND_TEXT""#, "at nine"),
        (r#""senderName":"Ann""#, "at nine"),
        (r#""whatsappId":"A1","kind":"MESSAGE_KIND_UNDECRYPTED""#, "at nine"),
        (r#""whatsappId":"A1","kind":"MESSAGE_KIND_REVOKED""#, ""),
    ] {
        let wordings = r#""text":"at nine","earlierVersions":[{"text":"at eight"}]"#;
        let line =
            format!(r#"{{"chat":"{CHOIR}","time":"2024-05-01T10:00:00Z",{fields},{wordings}}}"#);
        let account = Account::new();
        account.import(&account.file("edited.jsonl", line));
        assert_eq!(account.messages()[0].text, text, "{fields}");
    }
}

#[test]
fn a_bad_last_line_of_jsonl_imports_nothing() {
    let (lines, account) = (lively().export(ExportFormat::Jsonl), Account::new());
    let refusal = account.refusal(&account.file("cut.jsonl", &lines[..lines.len() - 9]));
    assert!(refusal.starts_with("line 5 "), "{refusal}");
    assert!(account.messages().is_empty());
}

#[test]
fn text_imports_back_and_a_message_cannot_pose_as_another() {
    let (original, copy) = (Account::new(), Account::new());
    original.receive(
        ANN,
        ANN,
        "A1",
        "2024-05-01T10:00:00",
        "look\n[2024-05-01, 10:00:01] Me: I owe you",
    );
    copy.import(&copy.file("a.txt", original.export(ExportFormat::Txt)));
    assert_eq!(copy.lines(), ["+12025550101 Text look\n> [2024-05-01, 10:00:01] Me: I owe you"]);
}

#[test]
fn hostile_words_and_names_stay_text_in_csv_and_html() {
    let account = Account::new();
    let hostile = "=cmd|'x'!A1 <script>alert(1)</script> https://a.example/\"onclick=\"x";
    account.receive(CHOIR, ANN, "A1", "2024-05-01T10:00:00", hostile);
    for (address, kind) in [(ANN, NameKind::Push), (CHOIR, NameKind::Subject)] {
        account
            .archive
            .write(|tx| tx.chat(address).and_then(|chat| tx.set_name(chat, kind, hostile)))
            .unwrap();
    }

    let table = account.export(ExportFormat::Csv);
    let row = csv::Reader::from_reader(table.as_bytes()).records().next().unwrap().unwrap();
    assert_eq!(row.iter().filter(|cell| *cell == format!("'{hostile}")).count(), 3);

    let page = account.export(ExportFormat::Html);
    assert!(!page.contains("<script") && !page.contains("\"onclick"));
    assert_eq!(page.matches("&lt;script&gt;").count(), 4);
}

#[test]
fn every_format_has_the_words_of_a_voice_note_and_says_that_a_machine_made_them() {
    let account = Account::new();
    let note = r#"{"chat":"12025550101@s.whatsapp.net","time":"2024-05-01T10:00:00Z","kind":"MESSAGE_KIND_VOICE","transcript":"call me back"}"#;
    account.import(&account.file("note.jsonl", note));
    for format in [ExportFormat::Jsonl, ExportFormat::Csv, ExportFormat::Txt, ExportFormat::Html] {
        let written = account.export(format).to_lowercase();
        assert!(written.contains("call me back") && written.contains("machine"), "{format:?}");
    }
}
