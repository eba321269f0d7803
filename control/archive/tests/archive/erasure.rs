//! What is erased leaves the disk, and stays away.

use waxwing_archive::{MessageRow, new_media};
use waxwing_whatsapp as wa;

use crate::fixture::*;

fn download_all(fixture: &Fixture) {
    fixture.write(|tx| {
        for row in new_media(tx, 10)? {
            let file = tempfile::NamedTempFile::new_in(fixture.archive.media_directory())?;
            tx.attach_file(row, file.path(), &[1; 32])?;
        }
        Ok(())
    });
}

fn fleeting(words: &str) -> wa::Message {
    text_in(wa::ContextInfo { expiration: Some(100), ..Default::default() }, words)
}

#[test]
fn a_revoke_erases_the_text_its_versions_and_its_quotes_from_the_file_and_the_log() {
    let ana = direct(ANA);
    let fixture = Fixture::with([me_to(ANA).sends("R", 1, reply(ANA, "A", "zugzwang", "noted"))]);
    fixture.commit([ana.says("A", 0, "zugzwang")]);
    fixture.commit([ana.edits(ANA, "A", 2, "quixotic")]);
    assert!(fixture.on_disk("zugzwang") && fixture.on_disk("quixotic") && fixture.on_disk(SECRET));

    fixture.commit([ana.revokes(ANA, "A", 3)]);
    fixture.commit([
        history(conversation(ANA), [ana.past("A", 0, text("zugzwang"))]),
        ana.edits(ANA, "A", 4, "quixotic"),
    ]);

    assert_eq!(fixture.texts(), ["<Revoked>", "noted"]);
    // The index stores a word without the letters that it shares with the one before.
    assert!(!fixture.on_disk("gzwang") && !fixture.on_disk("ixotic") && !fixture.on_disk(SECRET));
    fixture.assert_consistent();
}

#[test]
fn the_log_is_cleared_once_a_reader_lets_go_of_it() {
    let fixture = Fixture::with([direct(ANA).says("A", 0, "zugzwang")]);
    let reading = fixture.archive.read::<_, waxwing_archive::Error>(|db| {
        db.query_row("SELECT count(*) FROM message", [], |_| Ok(()))?;
        fixture.commit([direct(ANA).revokes(ANA, "A", 1)]);
        Ok(fixture.on_disk("zugzwang"))
    });
    assert!(reading.unwrap(), "the reader's snapshot still needs it");
    fixture.write(|_| Ok(()));
    assert!(!fixture.on_disk("gzwang"));
}

#[test]
fn a_shared_file_goes_with_the_last_of_its_messages() {
    let fixture =
        Fixture::with([direct(ANA).sends("A", 0, photo("")), direct(BEN).sends("B", 0, photo(""))]);
    download_all(&fixture);
    assert_eq!(fixture.files().len(), 1);
    assert_eq!(fixture.files()[0].extension().unwrap(), "jpg");
    fixture.commit([direct(ANA).revokes(ANA, "A", 1)]);
    assert_eq!(fixture.files().len(), 1);
    fixture.commit([direct(BEN).revokes(BEN, "B", 1)]);
    assert!(fixture.files().is_empty());
}

#[test]
fn a_late_verdict_of_absence_leaves_a_stored_file_alone() {
    let fixture = Fixture::with([direct(ANA).sends("A", 0, photo(""))]);
    download_all(&fixture);
    fixture.write(|tx| {
        tx.set_media_absent(
            MessageRow::first_at(NOW),
            waxwing_archive::MediaState::Absent,
            "not downloaded yet",
        )
    });
    assert_eq!(
        (fixture.files().len(), fixture.select("SELECT state FROM media").concat().as_str()),
        (1, "1")
    );
}

#[test]
fn a_download_that_ends_after_the_revoke_is_not_kept() {
    let fixture =
        Fixture::with([direct(ANA).sends("A", 0, photo("")), direct(ANA).revokes(ANA, "A", 1)]);
    let file = tempfile::NamedTempFile::new_in(fixture.archive.media_directory()).unwrap();
    assert_eq!(
        fixture.write(|tx| tx.attach_file(MessageRow::first_at(NOW), file.path(), &[1; 32])),
        None
    );
}

#[test]
fn a_timer_erases_all_but_what_is_kept_in_the_chat() {
    let ana = direct(ANA);
    let keep = wa::KeepInChatMessage {
        key: ana.key(ANA, "B"),
        keep_type: Some(wa::KeepType::KeepForAll as i32),
        timestamp_ms: None,
    };
    let keep = wa::Message { keep_in_chat_message: Some(keep.into()), ..Default::default() };
    let fixture = Fixture::with([
        ana.sends("K", 5, keep),
        ana.sends("A", 0, fleeting("zugzwang")),
        ana.sends("B", 1, fleeting("kept")),
    ]);
    fixture.wait(99);
    assert_eq!(fixture.write(|tx| tx.expire()), Some(NOW + 100));
    assert_eq!(fixture.texts(), ["zugzwang", "kept"]);

    fixture.wait(10);
    assert_eq!(fixture.write(|tx| tx.expire()), None);
    assert!(fixture.texts() == ["kept"] && fixture.on_disk("zugzwang"));
    fixture.commit([waxwing_store::Event::Synced { time: NOW + 109 }]);
    fixture.commit([history(
        conversation(ANA),
        [ana.past("A", 0, text("zugzwang")), ana.past("old", -500, fleeting("zugzwang"))],
    )]);

    assert_eq!(fixture.texts(), ["kept"]);
    assert!(!fixture.on_disk("gzwang"));
    fixture.assert_consistent();
}

#[test]
fn view_once_content_is_never_stored_even_in_a_quote() {
    let wrapper = wa::FutureProofMessage { message: Some(photo("zugzwang").into()) };
    let once = wa::Message { view_once_message_v2: Some(wrapper.into()), ..Default::default() };
    let (stanza_id, participant) = (Some("elsewhere".into()), Some(ANA.into()));
    let quoting = wa::ContextInfo {
        stanza_id,
        participant,
        quoted_message: Some(once.clone().into()),
        ..Default::default()
    };
    let fixture = Fixture::with([
        direct(ANA).sends("A", 0, once),
        me_to(ANA).sends("R", 1, text_in(quoting, "wow")),
    ]);
    assert_eq!(fixture.texts(), ["<ViewOnce>", "wow"]);
    assert!(!fixture.on_disk("gzwang") && !fixture.on_disk("/v/photo"));
}

#[test]
fn an_erased_chat_is_not_refilled_by_history_and_an_ignored_one_by_anything() {
    let ana = direct(ANA);
    let fixture =
        Fixture::with([ana.sends("A", -5, photo("zugzwang")), direct(BEN).says("B", -4, "stays")]);
    download_all(&fixture);
    assert_eq!(fixture.write(|tx| tx.chat(ANA).and_then(|chat| tx.erase_chat(chat))), 1);
    fixture.commit([history(conversation(ANA), [ana.past("A", -5, photo("zugzwang"))])]);
    assert_eq!(fixture.chat(ANA, "listed, messages"), "0|0");
    assert!(!fixture.on_disk("gzwang") && fixture.files().is_empty());

    fixture.commit([ana.says("C", 1, "new")]);
    fixture.write(|tx| tx.chat(ANA).and_then(|chat| tx.set_ignored(chat, true)));
    let status = Voice { chat: "status@broadcast", sender: ANA };
    fixture.commit([
        ana.says("D", 2, "zugzwang"),
        ana.edits(ANA, "E", 3, "zugzwang"),
        status.says("S", 4, "zugzwang"),
    ]);
    assert_eq!(fixture.texts(), ["stays", "new"]);
    assert!(!fixture.on_disk("gzwang"));
    fixture.assert_consistent();
}

#[test]
fn what_came_under_an_unknown_address_of_an_ignored_person_goes_once_that_is_known() {
    let fixture = Fixture::with([direct(ANA).says("A", 0, "from before")]);
    fixture.write(|tx| tx.chat(ANA).and_then(|chat| tx.set_ignored(chat, true)));
    fixture.commit([direct(ANA_LID).says("B", 1, "zugzwang"), ana_is_one()]);
    assert_eq!(fixture.texts(), ["from before"]);
    fixture.assert_consistent();
}

#[test]
fn words_leave_the_disk_also_when_many_messages_go_or_move_at_once() {
    let many = |voice: Voice, word: &'static str| {
        (0..200).map(move |number| voice.says(&format!("{word}{number}"), number, word))
    };
    let fixture = Fixture::with(many(direct(BEN), "quixotic").chain(many(direct(ANA), "stays")));
    fixture.commit(
        many(direct(ANA_LID), "moves").skip(1).chain([direct(ANA_LID).says("Z", 0, "zugzwang")]),
    );

    fixture.commit([ana_is_one()]);
    fixture.commit([direct(ANA).revokes(ANA, "Z", 1)]);
    assert!(!fixture.on_disk("gzwang"));

    fixture.write(|tx| tx.chat(BEN).and_then(|chat| tx.erase_chat(chat)));
    assert!(!fixture.on_disk("ixotic"));
    fixture.assert_consistent();
}

#[test]
fn the_words_of_a_file_are_found_and_erased_with_its_message() {
    let document = wa::Message { document_message: Some(Box::default()), ..Default::default() };
    let voice = wa::AudioMessage {
        ptt: Some(true),
        direct_path: Some("/v/note".into()),
        ..Default::default()
    };
    let voice = wa::Message { audio_message: Some(voice.into()), ..Default::default() };
    let ana = direct(ANA);
    let fixture = Fixture::with([ana.sends("A", 0, document), ana.sends("B", 1, voice)]);
    let awaiting = || {
        fixture
            .write(|tx| Ok(waxwing_archive::awaiting_text(tx, waxwing_api::MessageKind::Voice, 9)?))
    };
    assert!(awaiting().is_empty());
    download_all(&fixture);
    assert_eq!(awaiting(), [MessageRow::first_at(NOW + 1)]);
    let extract = || {
        fixture.write(|tx| {
            tx.set_pages(MessageRow::first_at(NOW), &["cover".into(), "zugzwang".into()])?;
            tx.set_transcript(MessageRow::first_at(NOW + 1), "quixotic")
        });
    };
    extract();
    assert_eq!((fixture.hits("zugzwang"), fixture.hits("quixotic"), awaiting().len()), (1, 1, 0));

    fixture.commit([ana.revokes(ANA, "A", 2), ana.revokes(ANA, "B", 3)]);
    extract();
    assert!(!fixture.on_disk("gzwang") && !fixture.on_disk("ixotic"));
    fixture.assert_consistent();
}

#[test]
fn files_that_a_crash_kept_from_being_committed_go_at_the_next_start() {
    let fixture =
        Fixture::with([direct(ANA).sends("A", 0, photo("")), direct(BEN).sends("B", 1, photo(""))]);
    let media = fixture.archive.media_directory().to_owned();
    let attach = |tx: &mut waxwing_archive::Tx, after, hash| {
        let file = tempfile::NamedTempFile::new_in(&media)?;
        tx.attach_file(MessageRow::first_at(NOW + after), file.path(), &[hash; 32])?;
        Ok::<_, waxwing_archive::Error>(fixture.files())
    };
    let mut left_by_crashes = fixture.write(|tx| attach(tx, 0, 1));
    let mut kept = fixture.files();
    let crash = fixture.archive.write::<(), waxwing_archive::Error>(|tx| {
        left_by_crashes.extend(attach(tx, 1, 2)?);
        Err(std::io::Error::other("killed").into())
    });
    assert!(crash.is_err() && kept.len() == 1 && fixture.files() == kept);
    kept.push(media.join("not ours"));
    for file in left_by_crashes.iter().chain(&kept).chain([&media.join(".partial-x")]) {
        std::fs::write(file, "").unwrap();
    }

    waxwing_archive::Archive::open(fixture.directory.path()).unwrap();
    let mut files = fixture.files();
    files.sort();
    assert_eq!(files, kept);
}

#[test]
fn a_quote_goes_once_the_address_that_revoked_its_original_turns_out_to_be_the_author() {
    for original in [None, Some(direct(ANA_LID).says("A", 0, "zugzwang"))] {
        let fixture = Fixture::with(original);
        fixture.commit([
            me_to(ANA).sends("R", 1, reply(ANA, "A", "zugzwang", "noted")),
            direct(ANA_LID).revokes(ANA_LID, "A", 2),
        ]);
        assert!(fixture.on_disk("zugzwang"));
        fixture.commit([ana_is_one()]);
        assert!(!fixture.on_disk("gzwang"));
    }
}

#[test]
fn what_the_owner_deleted_stays_hidden_when_the_clock_is_set_back() {
    let fixture = Fixture::with(["A", "B"].map(|id| direct(ANA).sends(id, 0, fleeting(id))));
    fixture.wait(200);
    fixture.write(|tx| {
        tx.expire()?;
        let (ana, action) = (tx.chat(ANA)?, waxwing_archive::Action::Hide);
        let (target, actor) = ("A".into(), waxwing_archive::ChatRow::ME);
        tx.add(&waxwing_archive::AddOn {
            chat: ana,
            author: ana,
            target,
            actor,
            at_ms: 1,
            live: true,
            action,
        })
    });
    fixture.wait(-200);
    fixture.write(|tx| tx.expire());
    assert_eq!(fixture.texts(), ["B"]);
    fixture.assert_consistent();
}

/// A private reply to what Ana wrote in the choir under the address `author`.
fn quoting_the_choir(author: &str) -> wa::Message {
    let mut message = reply(author, "A", "zugzwang", "between us");
    let context = message.extended_text_message.as_mut().unwrap().context_info.as_mut().unwrap();
    context.remote_jid = Some(CHOIR.into());
    message
}

#[test]
fn a_quote_from_another_chat_goes_with_its_original_in_any_order() {
    let steps = |step| match step {
        0 => vec![
            in_choir(ANA_LID).says("A", 0, "zugzwang"),
            in_choir(ANA_LID).revokes(ANA_LID, "A", 2),
        ],
        1 => vec![direct(BEN).sends("R", 1, quoting_the_choir(ANA))],
        _ => vec![ana_is_one()],
    };
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let fixture = Fixture::new();
        order.into_iter().for_each(|step| fixture.commit(steps(step)));
        assert!(!fixture.on_disk("gzwang"), "{order:?}");
    }
}

#[test]
fn a_quote_from_an_erased_chat_is_not_kept_whether_it_came_before_or_after() {
    let fixture = Fixture::with([direct(BEN).sends("R", 1, quoting_the_choir(ANA))]);
    assert!(fixture.on_disk("zugzwang"));
    fixture.write(|tx| tx.chat(CHOIR).and_then(|chat| tx.erase_chat(chat)));
    fixture.commit([direct(CLEO).sends("S", 2, quoting_the_choir(ANA))]);
    assert!(!fixture.on_disk("gzwang"));
}

#[test]
fn an_unsupported_message_keeps_no_copy_of_what_it_quotes() {
    use prost::encoding::message::encode;
    let known = reply(ANA, "A", "zugzwang", "own words").extended_text_message.unwrap();
    let mut plaintext = Vec::new();
    encode(999, &*known, &mut plaintext);
    let envelope = me_to(ANA).envelope("U", 1);
    let unknown = waxwing_store::Event::Message { envelope, plaintext: plaintext.into() };
    let fixture = Fixture::with([unknown, direct(ANA).says("A", 0, "zugzwang")]);
    fixture.commit([direct(ANA).revokes(ANA, "A", 2)]);
    assert_eq!(fixture.texts(), ["<Revoked>", "<Unsupported>"]);
    assert!(fixture.on_disk("own words") && !fixture.on_disk("gzwang"));
}
