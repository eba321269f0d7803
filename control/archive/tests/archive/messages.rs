//! Live traffic of the less common sorts.

use prost::Message as _;
use waxwing_cipher::add_on::Kind;
use waxwing_store::{
    Call, CallStep, Event, GroupChange, GroupUpdate, Receipt, ReceiptKind, Undecryptable,
};
use waxwing_whatsapp as wa;

use crate::fixture::*;

#[test]
fn an_unknown_kind_keeps_its_bytes_without_keys_and_keys_alone_are_no_message() {
    let keys = with_secret(wa::Message::default()).encode_to_vec();
    let field_999 = [&[0xba, 0x3e, 8][..], b"zugzwang"].concat();
    let raw = |id, plaintext: Vec<u8>| Event::Message {
        envelope: direct(ANA).envelope(id, 0),
        plaintext: plaintext.into(),
    };
    let fixture = Fixture::with([
        raw("A", [keys.clone(), field_999].concat()),
        raw("B", keys),
        raw("C", vec![0xff; 9]),
    ]);
    assert_eq!(fixture.texts(), ["<Unsupported>", "<Unsupported>"]);
    let kept = fixture.select("SELECT bytes FROM raw").concat();
    assert!(
        kept.contains(&hex::encode_upper("zugzwang")) && !kept.contains(&hex::encode_upper(SECRET))
    );

    fixture.commit([direct(ANA).revokes(ANA, "A", 1)]);
    assert!(!fixture.on_disk("zugzwang"));
}

#[test]
fn a_placeholder_is_filled_in_place_or_goes_if_it_was_a_reaction() {
    let ana = direct(ANA);
    let failed = |id, after| Event::Undecryptable {
        envelope: ana.envelope(id, after),
        reason: Undecryptable::Failed,
    };
    let fixture = Fixture::with([
        failed("A", 0),
        ana.says("B", 1, "second"),
        failed("react2", 2),
        failed("B", 1),
    ]);
    let id = fixture.select("SELECT code FROM message ORDER BY id LIMIT 1");
    assert_eq!(fixture.chat(ANA, "undecrypted"), "2");

    fixture.commit([
        Event::Resent { info: ana.past("A", 60, text("first")).encode_to_vec().into() },
        ana.reacts(ANA, "B", 2, "👍"),
    ]);

    assert_eq!(fixture.texts(), ["first", "second"]);
    assert_eq!(fixture.select("SELECT code FROM message ORDER BY id LIMIT 1"), id);
    assert_eq!(fixture.chat(ANA, "undecrypted, unread"), "0|2");
}

#[test]
fn a_redelivery_tells_no_watcher_and_changes_keep_their_order_when_the_clock_jumps_back() {
    let events = || {
        [
            direct(ANA).says("A", 0, "hi"),
            direct(ANA).edits(ANA, "A", 1, "ho"),
            direct(ANA).reacts(ANA, "A", 2, "👍"),
        ]
    };
    let fixture = Fixture::with(events());
    fixture.commit(events());
    fixture.wait(-3600);
    fixture.commit([direct(ANA).revokes(ANA, "A", 3)]);
    assert_eq!(fixture.select("SELECT kind FROM change ORDER BY id"), ["1", "2", "4", "3"]);
}

#[test]
fn a_public_id_does_not_depend_on_other_chats() {
    let id = |fixture: Fixture| fixture.select("SELECT code FROM message WHERE text = 'mine'");
    let alone = Fixture::with([direct(ANA).says("A", 0, "mine")]);
    let beside =
        Fixture::with([direct(BEN).says("A", 0, "hidden"), direct(ANA).says("A", 0, "mine")]);
    assert_eq!(id(alone), id(beside));
}

#[test]
fn reading_on_the_phone_clears_the_count_up_to_that_message() {
    let fixture =
        Fixture::with((0..3).map(|number| in_choir(BEN).says(&format!("B{number}"), 0, "la")));
    let read = Receipt {
        chat: jid(CHOIR),
        by: jid(ME),
        from_me: true,
        ids: vec!["B1".into()],
        kind: ReceiptKind::Read,
        time: NOW,
    };
    fixture.commit([Event::Receipt(read)]);
    assert_eq!(fixture.chat(CHOIR, "unread"), "1");
}

#[test]
fn a_revoke_from_a_plain_member_does_not_come_true_when_they_are_promoted() {
    let change = GroupChange::Promoted(vec![jid(ANA)]);
    let promotion = GroupUpdate {
        id: "G".into(),
        group: jid(CHOIR),
        actor: Some(jid(CLEO)),
        time: NOW + 2,
        change,
    };
    let fixture = Fixture::with([
        choir(),
        in_choir(ANA).revokes(BEN, "B", 1),
        Event::GroupUpdate(promotion),
        in_choir(BEN).says("B", 0, "stays"),
    ]);
    assert_eq!(fixture.texts(), ["stays", "@12025550103 made @12025550101 admin"]);
    fixture.commit([in_choir(ANA).revokes(BEN, "B", 3)]);
    assert_eq!(fixture.texts()[0], "<Revoked>");
}

#[test]
fn the_steps_of_a_call_are_one_message() {
    let step = |id: &str, step| {
        Event::Call(Call {
            id: id.into(),
            chat: jid(ANA),
            caller: jid(ANA),
            from_me: false,
            time: NOW,
            step,
        })
    };
    let fixture = Fixture::with([
        step("1", CallStep::Offered { video: true }),
        step("1", CallStep::Ended { seconds: None }),
        step("2", CallStep::Ended { seconds: None }),
        step("2", CallStep::Offered { video: false }),
        step("2", CallStep::Accepted),
    ]);
    assert_eq!(fixture.texts(), ["Missed video call", "Voice call"]);
    fixture.assert_consistent();
}

#[test]
fn an_encrypted_comment_becomes_a_reply_even_if_it_names_itself() {
    let ben = in_choir(BEN);
    let (enc_payload, enc_iv) =
        ben.seal(Kind::Comment, CLEO, "C", &text("see you").encode_to_vec());
    let comment =
        wa::EncCommentMessage { target_message_key: ben.key(CLEO, "C"), enc_payload, enc_iv };
    let comment = wa::Message { enc_comment_message: Some(comment.into()), ..Default::default() };
    let fixture =
        Fixture::with([ben.sends("C", 1, comment), in_choir(CLEO).says("C", 0, "concert")]);
    assert_eq!(fixture.texts(), ["concert", "see you"]);
    assert_eq!(fixture.select("SELECT wire_id FROM quote"), ["C"]);
}

#[test]
fn a_broadcast_from_someone_else_lands_in_the_chat_with_them() {
    let fixture =
        Fixture::with([Voice { chat: "1700000000@broadcast", sender: ANA }.says("A", 0, "to all")]);
    assert_eq!(fixture.select("SELECT address FROM chat WHERE listed"), [ANA]);
}

#[test]
fn old_records_are_dropped_but_a_poll_still_takes_votes() {
    let ana = direct(ANA);
    let fixture = Fixture::with([
        ana.says("A", 0, "hi"),
        ana.sends("P", 1, poll("When", &["now"])),
        ana.edits(ANA, "never", 2, "zugzwang"),
    ]);
    fixture.wait(200 * 86_400);
    fixture.write(|tx| tx.prune());
    assert_eq!(
        fixture.select("SELECT (SELECT count(*) FROM secret), (SELECT count(*) FROM change)"),
        ["1|1"]
    );
    assert!(!fixture.on_disk("zugzwang"));
    fixture.commit([ana.votes(ANA, "P", 3, "now")]);
    assert_eq!(fixture.select("SELECT choices FROM vote"), ["[0]"]);
}

#[test]
fn a_list_and_a_product_read_as_text() {
    let row = wa::ListRow {
        title: Some("Soup".into()),
        description: Some("with bread".into()),
        row_id: None,
    };
    let list = wa::ListMessage {
        title: Some("Menu".into()),
        sections: vec![wa::ListSection { title: Some("Starters".into()), rows: vec![row] }],
        ..Default::default()
    };
    let product = wa::ProductSnapshot {
        title: Some("Kettle".into()),
        currency_code: Some("EUR".into()),
        price_amount1000: Some(24_500),
        ..Default::default()
    };
    let offer = wa::ProductMessage { product: Some(product), ..Default::default() };
    let fixture = Fixture::with([
        direct(ANA).sends(
            "A",
            0,
            wa::Message { list_message: Some(list.into()), ..Default::default() },
        ),
        direct(ANA).sends(
            "B",
            1,
            wa::Message { product_message: Some(offer.into()), ..Default::default() },
        ),
    ]);
    assert_eq!(fixture.texts(), ["Menu\nStarters\n[Soup] with bread", "Kettle\n24.50 EUR"]);
}

#[test]
fn an_event_keeps_each_persons_last_answer_and_only_its_authors_edit() {
    let event = |name: &str, description: &str| {
        let event = wa::EventMessage {
            name: Some(name.into()),
            description: Some(description.into()),
            ..Default::default()
        };
        wa::Message { event_message: Some(event.into()), ..Default::default() }
    };
    let answers = |voice: Voice, after: i64, answer: wa::EventResponseType| {
        let response =
            wa::EventResponseMessage { response: Some(answer.into()), ..Default::default() };
        let (enc_payload, enc_iv) =
            voice.seal(Kind::EventResponse, ANA, "E", &response.encode_to_vec());
        let sealed = wa::EncEventResponseMessage {
            event_creation_message_key: voice.key(ANA, "E"),
            enc_payload,
            enc_iv,
        };
        let message =
            wa::Message { enc_event_response_message: Some(sealed.into()), ..Default::default() };
        voice.sends(&format!("answer{after}"), after, message)
    };
    let edits = |voice: Voice, after: i64, to: wa::Message| {
        let (enc_payload, enc_iv) = voice.seal(Kind::EventEdit, ANA, "E", &to.encode_to_vec());
        let sealed = wa::SecretEncryptedMessage {
            target_message_key: voice.key(ANA, "E"),
            enc_payload,
            enc_iv,
            secret_enc_type: Some(wa::SecretEncType::EventEdit.into()),
        };
        let message =
            wa::Message { secret_encrypted_message: Some(sealed.into()), ..Default::default() };
        voice.sends(&format!("edit{after}"), after, message)
    };
    let fixture = Fixture::with([
        answers(in_choir(BEN), 2, wa::EventResponseType::Maybe),
        in_choir(ANA).sends("E", 0, with_secret(event("Concert", "bring scores"))),
        answers(in_choir(BEN), 1, wa::EventResponseType::Going),
        answers(in_choir(CLEO), 3, wa::EventResponseType::NotGoing),
        edits(in_choir(ANA), 4, event("Rehearsal", "bring pencils")),
        edits(in_choir(BEN), 5, event("Cancelled", "")),
    ]);
    assert_eq!(fixture.texts(), ["Rehearsal"]);
    assert_eq!((fixture.hits("scores"), fixture.hits("pencils")), (0, 1));
    let answered =
        fixture.select("SELECT address, choices FROM vote JOIN chat ON id = person ORDER BY 1");
    assert_eq!(answered, [format!("{BEN}|[2]"), format!("{CLEO}|[1]")]);
}

#[test]
fn a_contact_card_is_indexed_by_its_name_and_its_numbers() {
    let vcard = "BEGIN:VCARD\r\nitem1.TEL;waid=12025550102:+1 202 555 0102\r\nEND:VCARD";
    let card = wa::ContactMessage {
        display_name: Some("Ben".into()),
        vcard: Some(vcard.into()),
        ..Default::default()
    };
    let message = wa::Message { contact_message: Some(card.into()), ..Default::default() };
    let fixture = Fixture::with([direct(ANA).sends("A", 0, message)]);
    assert_eq!(fixture.select("SELECT extra FROM message"), ["Ben\n+1 202 555 0102"]);
}

#[test]
fn an_edit_of_a_poll_changes_its_options_and_the_votes_follow_in_any_order() {
    let ana = in_choir(ANA);
    let step = |step| match step {
        0 => ana.sends("P", 0, poll("When?", &["Friday", "Saturday"])),
        1 => in_choir(BEN).votes(ANA, "P", 1, "Saturday"),
        2 => {
            let mut message = edit(ana.key(ANA, "P"), "");
            let edited = poll("Which day?", &["Saturday", "Sunday"]);
            message.protocol_message.as_mut().unwrap().edited_message = Some(edited.into());
            ana.sends("E", 2, message)
        }
        _ => in_choir(CLEO).votes(ANA, "P", 3, "Sunday"),
    };
    for order in [[0, 1, 2, 3], [0, 3, 1, 2], [3, 2, 1, 0], [2, 0, 3, 1]] {
        let fixture = Fixture::with([choir()]);
        order.into_iter().for_each(|it| fixture.commit([step(it)]));
        assert_eq!(
            fixture.select("SELECT text, extra FROM message"),
            ["Which day?|Saturday\nSunday"]
        );
        assert_eq!(
            fixture.select("SELECT choices FROM vote ORDER BY at_ms"),
            ["[0]", "[1]"],
            "{order:?}"
        );
        fixture.assert_consistent();
    }
}
