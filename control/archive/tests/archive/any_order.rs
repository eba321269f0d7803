//! Whatever the order, batching and repetition of events, the archive ends up the same.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use waxwing_store::{Event, Receipt, ReceiptKind, Undecryptable};

use crate::fixture::*;

const ANA_HIDDEN: Voice = direct(ANA_LID);

fn events() -> Vec<Event> {
    let (ana, me) = (direct(ANA), me_to(ANA));
    let receipt = |by, kind| {
        Event::Receipt(Receipt {
            chat: jid(by),
            by: jid(by),
            from_me: false,
            ids: vec!["M1".into()],
            kind,
            time: NOW,
        })
    };
    vec![
        ana_is_one(),
        choir(),
        ana.says("A1", 1, "gate 12"),
        history(
            conversation(ANA_LID),
            [
                ANA_HIDDEN.past("A1", 1, text("gate 12")),
                ANA_HIDDEN.past("A2", 2, text("door code")),
            ],
        ),
        ANA_HIDDEN.edits(ANA_LID, "A1", 20, "gate 21"),
        ana.edits_in_secret(ANA, "A1", 21, "gate 22"),
        ana.says("A2", 2, "door code"),
        ana.edits(ANA, "A2", 22, "door code again"),
        ANA_HIDDEN.revokes(ANA_LID, "A2", 23),
        me.sends("M1", 3, reply(ANA, "A2", "door code", "thanks")),
        ana.reacts(ME, "M1", 24, "👍"),
        ANA_HIDDEN.reacts(ME, "M1", 25, "🎉"),
        me.reacts(ANA, "A1", 26, "😮"),
        me.reacts(ANA, "A1", 27, ""),
        ana.edits(ME, "M1", 28, "forged"),
        ana.revokes(ME, "M1", 29),
        receipt(ANA, ReceiptKind::Delivered),
        receipt(ANA_LID, ReceiptKind::Read),
        Event::Undecryptable {
            envelope: ANA_HIDDEN.envelope("A3", 4),
            reason: Undecryptable::Failed,
        },
        ana.sends("A3", 4, photo("the view")),
        in_choir(BEN).sends("B1", 5, poll("Soup or salad", &["soup", "salad"])),
        in_choir(ANA_LID).votes(BEN, "B1", 30, "soup"),
        in_choir(ANA).votes(BEN, "B1", 31, "salad"),
        in_choir(CLEO).votes(BEN, "B1", 32, "soup"),
        in_choir(ANA_LID).says("B1", 6, "the same id"),
        in_choir(BEN).says("B2", 7, "spam"),
        in_choir(CLEO).revokes(BEN, "B2", 33),
        in_choir(ANA).revokes(BEN, "B1", 34),
        in_choir(CLEO).edits_in_secret(BEN, "B1", 35, "forged by the admin"),
    ]
}

/// All that a reader could see, without the ids that depend on the order.
fn visible(fixture: &Fixture) -> Vec<String> {
    let name = |column: &str| format!("(SELECT address FROM chat WHERE id = {column})");
    let (chat, sender, person) = (name("chat"), name("sender"), name("person"));
    [
        format!("SELECT time, {chat}, {sender}, wire_id, kind, flags & ~4, state, text, extra FROM message ORDER BY id"),
        format!("SELECT message >> 20, {person}, emoji FROM reaction WHERE emoji != '' ORDER BY 1, 2"),
        format!("SELECT message >> 20, {person}, choices FROM vote ORDER BY 1, 2"),
        "SELECT message >> 20, at_ms, text FROM version ORDER BY 1, 2".into(),
        "SELECT message >> 20, wire_id, text FROM quote".into(),
        "SELECT message >> 20, direct_path FROM media".into(),
        "SELECT address, lid, name, messages, unread, waiting_since >> 20 FROM chat ORDER BY 1".into(),
    ]
    .iter()
    .flat_map(|sql| fixture.select(sql))
    .collect()
}

#[test]
fn in_order_the_events_give_what_their_senders_meant() {
    let fixture = Fixture::with(events());
    // Ana's revoke of Ben's poll names her own message's id too, but it is not about hers.
    assert_eq!(
        fixture.texts(),
        ["gate 22", "<Revoked>", "thanks", "the view", "Soup or salad", "the same id", "<Revoked>"]
    );
    assert_eq!(fixture.select("SELECT emoji FROM reaction WHERE emoji != ''"), ["🎉"]);
    assert_eq!(fixture.select("SELECT choices FROM vote ORDER BY 1"), ["[0]", "[1]"]);
    assert_eq!(
        fixture.select("SELECT text FROM version ORDER BY at_ms"),
        ["gate 12", "gate 21", "gate 22"]
    );
    assert_eq!(fixture.select("SELECT state FROM message WHERE from_me"), ["5"]);
    assert_eq!(fixture.chat(ANA_LID, "messages, unread"), "4|1");
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 200, ..Config::default() })]

    #[test]
    fn any_order_gives_the_same_archive(
        order in Just((0..2 * events().len()).collect::<Vec<_>>()).prop_shuffle(),
        repeated in any::<u64>(),
        batch in 1..12_usize,
        indexed_every in 1..20_usize,
    ) {
        let count = events().len();
        let order: Vec<_> = order.into_iter().filter(|&at| at < count || repeated >> (at - count) & 1 == 1).collect();
        let shuffled = Fixture::new();
        for (number, batch) in (1..).zip(order.chunks(batch)) {
            shuffled.commit_only(batch.iter().map(|at| events().swap_remove(at % count)));
            if number % indexed_every == 0 {
                shuffled.write(|tx| tx.index_waiting());
            }
        }
        shuffled.assert_consistent();
        prop_assert_eq!(visible(&shuffled), visible(&Fixture::with(events())));
        prop_assert!(!shuffled.on_disk("door code") && !shuffled.on_disk("spam"));
    }

    #[test]
    fn no_bytes_block_the_message_behind_them(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        time in any::<i64>(),
    ) {
        let mut events = events();
        for event in &mut events {
            if let Event::Message { envelope, plaintext } = event {
                let mut bytes = plaintext.to_vec();
                for (at, byte) in &damage {
                    *at.get_mut(&mut bytes) = *byte;
                }
                (envelope.time, *plaintext) = (time, bytes.into());
            }
        }
        events.push(direct(BEN).says("last", 0, "still here"));
        let fixture = Fixture::with(events);
        prop_assert_eq!(fixture.hits("still"), 1);
        fixture.assert_consistent();
    }
}
