//! Imports that meet each other or what WhatsApp delivered, and imports that are taken back.

use waxwing_api::ImportRequest;

use super::{ANN, Account, BOB};
use crate::Error;

const CHAT: &str = "27/03/2022, 21:41 - Ann: shall we take the ferry?
27/03/2022, 21:41 - Sam: ok
27/03/2022, 21:41 - Sam: ok
27/03/2022, 21:42 - Sam: it leaves at six
27/03/2022, 21:43 - Ann: see you on the pier
";

fn receive_chat(account: &Account, hour: u8) {
    for (id, sender, time, text) in [
        ("A1", ANN, "41:05", "shall we take the ferry?"),
        ("A2", "", "41:20", "ok"),
        ("A3", "", "42:30", "it leaves at six"),
        ("A4", ANN, "43:59", "see you on the pier"),
    ] {
        account.receive(ANN, sender, id, &format!("2022-03-27T{hour}:{time}"), text);
    }
}

fn into_ann() -> ImportRequest {
    ImportRequest { chat: ANN.into(), ..<_>::default() }
}

#[test]
fn importing_twice_adds_nothing_and_a_longer_export_only_the_rest() {
    let account = Account::new();
    assert_eq!(account.import_text(CHAT).unwrap().added, 5);
    assert_eq!(account.import_text(CHAT).unwrap().added, 0);
    let longer = CHAT.replace("Ann:", "Ann Lee:") + "27/03/2022, 21:43 - Sam: ok";
    assert_eq!(account.import(&account.file("renamed.txt", longer)).added, 1);
    assert_eq!(account.count("SELECT count(*) FROM chat WHERE listed"), 1);
}

#[test]
fn imported_and_live_copies_become_one_in_either_order_and_two_oks_stay_two() {
    let live_first = Account::new();
    receive_chat(&live_first, 21);
    assert_eq!(live_first.import_text(CHAT).unwrap().added, 1);

    let import_first = Account::new();
    import_first.import_text(CHAT).unwrap();
    receive_chat(&import_first, 21);
    crate::adopt::adopt(&import_first.archive).unwrap();

    for account in [live_first, import_first] {
        let messages = account.messages();
        assert!(messages.len() == 5 && messages.iter().all(|message| message.chat == ANN));
        assert_eq!(account.lines().iter().filter(|line| *line == "me Text ok").count(), 2);
        assert_eq!(crate::undo(&account.archive, 0).unwrap().removed, 1);
        assert_eq!(account.messages().len(), 4);
    }
}

#[test]
fn the_same_words_sent_to_two_people_do_not_join_their_chats() {
    let account = Account::new();
    account.receive(BOB, "", "B1", "2022-03-27T21:42:00", "it leaves at six");
    assert_eq!(account.import_text(CHAT).unwrap().added, 5);
    crate::adopt::adopt(&account.archive).unwrap();
    assert_eq!(account.count("SELECT count(*) FROM chat WHERE listed"), 2);
}

#[test]
fn a_wrong_zone_is_noticed_before_it_doubles_the_chat() {
    let account = Account::new();
    receive_chat(&account, 19);
    let path = account.file("a.txt", CHAT);
    let refusal = account.import_with(&path, into_ann()).unwrap_err().to_string();
    assert!(refusal.contains("2:00 hours later") && refusal.contains("--timezone"), "{refusal}");
    let berlin = ImportRequest { timezone: "Europe/Berlin".into(), ..into_ann() };
    assert_eq!(account.import_with(&path, berlin).unwrap().added, 1);
}

#[test]
fn the_archive_settles_a_date_order_that_the_file_does_not() {
    let account = Account::new();
    account.receive(ANN, ANN, "A1", "2024-01-02T10:00:30", "happy new year");
    let path = account.file("a.txt", "01/02/2024, 10:00 - Ann: happy new year");
    assert_eq!(account.import_with(&path, into_ann()).unwrap().duplicates, 1);
}

#[test]
fn saying_who_me_is_corrects_an_earlier_import() {
    let account = Account::new();
    let path = account.file("trip.txt", CHAT);
    assert!(account.import(&path).notes.iter().any(|note| note.contains("--me")));
    assert!(account.messages().iter().all(|message| !message.from_me));
    let me = |name: &str| {
        account.import_with(&path, ImportRequest { me: name.into(), ..<_>::default() })
    };
    assert!(matches!(me("Eve"), Err(Error::NoSuchSender(_))));
    assert_eq!(me("sam").unwrap().added, 0);
    assert_eq!(account.lines()[..2], ["Ann Text shall we take the ferry?", "me Text ok"]);
}

#[test]
fn undo_takes_back_one_import_with_its_chat_and_media() {
    let account = Account::new();
    account.file("IMG-20220327-WA0001.jpg", "JPEG");
    let first =
        account.import_text("27/03/2022, 21:41 - Ann: IMG-20220327-WA0001.jpg (file attached)");
    account.import(&account.file("other.txt", "28/03/2022, 10:00 - Eve: stays"));
    assert_eq!(crate::undo(&account.archive, first.unwrap().id).unwrap().removed, 1);
    assert_eq!(account.lines(), ["Eve Text stays"]);
    assert_eq!(account.count("SELECT count(*) FROM chat WHERE name = 'Ann'"), 0);
    assert!(account.media_files().is_empty());
    assert_eq!(crate::list_imports(&account.archive).unwrap().len(), 1);
}

#[test]
fn an_import_whose_caller_leaves_halfway_leaves_nothing() {
    let account = Account::new();
    let text: String =
        (0..5001).map(|n| format!("27/03/2022, 21:41 - Ann: number {n}\n")).collect();
    let request = ImportRequest {
        path: account.file("a.txt", text).to_str().unwrap().into(),
        ..<_>::default()
    };
    let mut filed = 0;
    let outcome = crate::import(&account.archive, &account.settings, request, &mut |_| {
        filed = account.count("SELECT count(*) FROM message");
        filed == 0
    });
    assert!(matches!(outcome, Err(Error::Cancelled)) && filed > 0);
    assert_eq!(account.count("SELECT count(*) FROM message"), 0);
    assert_eq!(account.count("SELECT count(*) FROM chat WHERE listed"), 0);
}

#[test]
fn an_ignored_chat_is_not_imported() {
    let account = Account::new();
    crate::set_ignored(&account.archive, ANN, true).unwrap();
    let summary = account.import_with(&account.file("a.txt", CHAT), into_ann()).unwrap();
    assert_eq!((summary.added, summary.skipped[0].count), (0, 5));
}

#[test]
fn sync_does_not_bring_back_an_erased_chat() {
    let account = Account::new();
    let registered = ImportRequest { register: true, ..into_ann() };
    account.import_with(&account.file("a.txt", CHAT), registered).unwrap();
    assert_eq!(crate::erase(&account.archive, ANN).unwrap(), 5);
    assert_eq!(
        crate::sync(&account.archive, &account.settings).unwrap().imports[0].skipped[0].count,
        5
    );
    assert!(account.messages().is_empty());
}

#[test]
fn importing_again_with_a_chat_moves_the_earlier_import_there() {
    let account = Account::new();
    let path = account.file("WhatsApp Chat with Ann.txt", CHAT);
    account.import(&path);
    assert_eq!(account.import_with(&path, into_ann()).unwrap().added, 0);
    let messages = account.messages();
    assert!(messages.len() == 5 && messages.iter().all(|message| message.chat == ANN));
}

#[test]
fn an_export_that_is_far_longer_at_both_ends_is_still_the_same_chat() {
    let account = Account::new();
    let days = |month: u8| {
        (0..150)
            .map(|n| format!("20/{month:02}/2022, 10:00 - Ann: line number {n}\n"))
            .collect::<String>()
    };
    account.import_text(CHAT).unwrap();
    assert_eq!(account.import_text(days(1) + CHAT + &days(5)).unwrap().added, 300);
}

#[test]
fn a_message_revoked_or_edited_between_two_exports_stays_one_in_either_order() {
    let before = format!(
        "{CHAT}27/03/2022, 21:43 - Ann: IMG-20220327-WA0001.jpg (file attached)\n27/03/2022, 21:44 - Ann: <Media omitted>\n"
    );
    let after = before
        .replace("see you on the pier", "This message was deleted")
        .replace("<Media omitted>", "This message was deleted")
        .replace("at six", "at seven <This message was edited>");
    for exports in [[&before, &after, &before], [&after, &before, &after]] {
        let account = Account::new();
        let added = exports.map(|export| account.import_text(export).unwrap().added);
        assert_eq!(added, if *exports[0] == before { [7, 3, 0] } else { [7, 0, 0] });
        let mut lines = account.lines().split_off(3);
        lines.sort();
        assert_eq!(
            lines,
            ["Ann Image", "Ann Revoked", "Ann Revoked", "me Text it leaves at seven"]
        );
        assert_eq!(account.messages()[3].earlier_versions[0].text, "it leaves at six");
    }
}

#[test]
fn exports_of_two_chats_with_one_name_stay_apart_and_each_grows_by_itself() {
    let account = Account::new();
    let other = "27/03/2022, 21:41 - Ann: your invoice is overdue\n27/03/2022, 21:41 - Sam: ok\n";
    let longer = format!("{other}28/03/2022, 09:00 - Sam: paid\n");
    let added =
        [CHAT, other, CHAT, &longer].map(|export| account.import_text(export).unwrap().added);
    assert_eq!(added, [5, 2, 0, 1]);
    assert_eq!(
        account.count("SELECT count(*) FROM chat WHERE name = 'Ann' AND messages IN (5, 3)"),
        2
    );
    assert_eq!(account.count("SELECT count(*) FROM message WHERE sender NOT IN (1, chat)"), 0);
}

#[test]
fn an_export_that_shares_only_a_name_with_a_real_chat_needs_to_be_told() {
    let account = Account::new();
    account.receive(ANN, ANN, "A", "2022-03-27T10:00:30", "Happy new year to you all");
    let name = |tx: &mut waxwing_archive::Tx| {
        let ann = tx.chat(ANN)?;
        tx.set_name(ann, waxwing_archive::NameKind::Saved, "Ann")
    };
    account.archive.write(name).unwrap();
    let path = account.file("WhatsApp Chat with Ann.txt", "28/03/2022, 10:00 - Ann: ok");
    assert!(account.refusal(&path).contains(&format!("--chat {ANN}")));

    account.import_with(&path, ImportRequest { chat: "Ann".into(), ..<_>::default() }).unwrap();
    assert_eq!(account.import(&path).added, 0);
    assert!(account.messages().iter().all(|message| message.chat == ANN));
}

#[test]
fn exports_of_one_name_with_only_short_texts_are_one_chat_only_if_they_begin_alike() {
    let account = Account::new();
    let first = "27/03/2022, 10:00 - Ann: ok\n27/03/2022, 10:01 - Ann: yes\n";
    account.import_text(first).unwrap();
    account.import_text("28/03/2022, 10:00 - Ann: ok\n28/03/2022, 10:01 - Ann: no\n").unwrap();
    assert_eq!(
        account.import_text(format!("{first}29/03/2022, 10:00 - Ann: bye")).unwrap().added,
        1
    );
    let chats = Vec::from_iter(account.messages().into_iter().map(|message| message.chat));
    assert!(chats[0] == chats[4] && chats[0] != chats[2], "{chats:?}");
}

#[test]
fn a_greeting_that_went_to_two_namesakes_joins_nothing() {
    let account = Account::new();
    let me = ImportRequest { me: "Robin".into(), ..Default::default() };
    let greeting = "25/12/2021, 09:00 - Robin: Merry Christmas to you and yours\n";
    for (reply, request) in [("", me), ("thx", <_>::default()), ("you too", <_>::default())] {
        let reply = format!("25/12/2021, 09:30 - Sam: {reply}!");
        let path = account.file("WhatsApp Chat with Sam.txt", format!("{greeting}{reply}"));
        assert_eq!(account.import_with(&path, request).unwrap().added, 2);
    }
    assert_eq!(account.count("SELECT count(DISTINCT chat) FROM message"), 3);
}

#[test]
fn an_export_with_nothing_to_compare_adds_nothing_the_second_time() {
    for line in [
        "Ann added Sam",
        "Ann: <Media omitted>",
        "Ann: This message was deleted",
        "Ann: null",
        "Ann: Missed voice call",
    ] {
        let account = Account::new();
        let added = [(); 2]
            .map(|()| account.import_text(format!("27/03/2022, 21:41 - {line}")).unwrap().added);
        assert_eq!(added, [1, 0], "{line}");
    }
}

#[test]
fn an_export_whose_notices_are_told_only_by_later_lines_adds_nothing_the_second_time() {
    let account = Account::new();
    let text = "[27/03/2022, 21:40:00] Bo: ok\n[27/03/2022, 21:41:00] Bo: \u{200e}zzz\n\
                \u{200e}[27/03/2022, 21:42:00] Bo: \u{200e}image omitted\n";
    assert_eq!([(); 2].map(|()| account.import_text(text).unwrap().added), [3, 0]);
}

#[test]
fn an_export_with_a_pasted_line_adds_nothing_the_second_time() {
    let account = Account::new();
    let line = |at| format!("27/03/{}, 21:{at} - Bo: ok\n", if at == 15 { 2099 } else { 2022 });
    let text = String::from_iter((10..50).map(line));
    assert_eq!([(); 2].map(|()| account.import_text(&text).unwrap().added), [39, 0]);
}
