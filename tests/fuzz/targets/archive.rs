//! Decrypted messages, history chunks and app state, filed in an archive and read back.
//!
//! `Store::commit` catches panics. They are findings all the same, because libfuzzer-sys aborts in
//! its panic hook, before anything unwinds.

#![no_main]

// The history cutter is private to `core`, so its source is compiled in here.
#[allow(dead_code)]
#[path = "../../../client/core/src/history/cut.rs"]
mod cut;
#[allow(dead_code)]
#[path = "../../../client/core/src/fields.rs"]
mod fields;

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use prost::Message as _;
use waxwing_api::ExportFormat;
use waxwing_fuzz::protobuf::{self, IDS};
use waxwing_fuzz::{ANA, Account, CHOIR, ME, MY_LID, NOW, write_seeds, zlib};
use waxwing_store::{Batch, Envelope, Event, HistoryKind, Mutation, Store};
use waxwing_whatsapp as wa;
use waxwing_wire::Jid;

/// The low two bits of the first byte pick one, and the other bits say how it arrives.
const TYPES: [&str; 4] = ["Message", "HistorySync", "Conversation", "SyncActionData"];

static ACCOUNT: LazyLock<Account> = LazyLock::new(Account::create);

fuzz_target!(init: write_seeds(seeds()), |input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let manner = usize::from(choice >> 2);
    let events = match choice & 3 {
        0 => vec![message(manner, bytes)],
        1 => history(manner, bytes),
        2 => conversation(bytes),
        _ => mutation(manner, bytes).into_iter().collect(),
    };
    if !events.is_empty() {
        ACCOUNT.empty();
        commit(earlier_events([ANA, CHOIR][manner & 1]));
        commit(events);
        ACCOUNT.assert_consistent();
        ACCOUNT.export(ExportFormat::Jsonl);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    protobuf::mutate(data, size, max_size, seed, |choice| Some(TYPES[usize::from(choice & 3)]))
});

/// Only a fault of the storage may fail a commit.
fn commit(events: Vec<Event>) {
    ACCOUNT.archive.commit(Batch { writes: Vec::new(), events }).unwrap();
}

fn jid(address: &str) -> Jid {
    address.parse().unwrap()
}

fn envelope(id: &str, chat: Jid, sender: Jid) -> Envelope {
    let from_me = sender.as_str() == ME;
    Envelope {
        id: id.into(),
        chat,
        sender,
        from_me,
        from_phone: from_me,
        time: NOW,
        push_name: None,
        business_name: None,
        edit: None,
    }
}

/// The link, and messages for the input to edit, revoke, quote or vote on.
fn earlier_events(chat: &str) -> Vec<Event> {
    let poll = wa::PollCreationMessage { name: Some("When?".into()), ..Default::default() };
    let context =
        wa::MessageContextInfo { message_secret: Some(vec![7; 32]), ..Default::default() };
    let messages = [
        wa::Message { conversation: Some("at six".into()), ..Default::default() },
        wa::Message {
            poll_creation_message: Some(poll.into()),
            message_context_info: Some(context.into()),
            ..Default::default()
        },
        wa::Message { image_message: Some(Default::default()), ..Default::default() },
    ];
    let mut events = vec![Event::Linked { phone: jid(ME), lid: jid(MY_LID), time: NOW }];
    events.extend(IDS.iter().zip(messages).map(|(id, message)| Event::Message {
        envelope: Envelope { time: NOW - 9, ..envelope(id, jid(chat), jid(ANA)) },
        plaintext: message.encode_to_vec().into(),
    }));
    events
}

fn message(manner: usize, bytes: &[u8]) -> Event {
    let chat = [ANA, CHOIR, "status@broadcast", "1@newsletter"][manner & 3];
    let sender = [ANA, ME][(manner >> 2) & 1];
    let edit = [None, None, None, Some(1), Some(2), Some(3), Some(7), Some(8)][manner >> 3];
    let envelope = Envelope { edit, ..envelope("NEW", jid(chat), jid(sender)) };
    Event::Message { envelope, plaintext: bytes.to_vec().into() }
}

fn history(manner: usize, bytes: &[u8]) -> Vec<Event> {
    use HistoryKind::{Full, Initial, OnDemand, Recent};
    let source = cut::Source::Inline(zlib(bytes).into());
    let Ok(survey) = cut::survey(&source) else { return Vec::new() };
    let surveyed: u64 = survey.chats.iter().map(|(_, messages)| messages).sum();
    let (mut events, mut messages) = (Vec::new(), 0);
    let kind = [Initial, Recent, Full, OnDemand][(manner >> 1) & 3];
    let outcome = cut::cut(&source, survey, kind, |piece| {
        messages += piece.messages;
        events.extend(piece.events);
        true
    });
    outcome.expect("what could be surveyed can be cut");
    assert!(messages >= surveyed);
    events
}

/// Several live messages, which can refer to each other.
fn conversation(bytes: &[u8]) -> Vec<Event> {
    let live = |info: wa::WebMessageInfo| {
        let Some(message) = &info.message else {
            return Some(Event::Resent { info: info.encode_to_vec().into() });
        };
        let key = info.key.as_ref()?;
        let sender = if key.from_me() { ME } else { key.participant() };
        let [chat, sender] = [key.remote_jid(), sender].map(|text| text.parse::<Jid>().ok());
        let envelope = Envelope {
            // `core` reads no wider a time from a stanza.
            time: (info.message_timestamp() as u32).into(),
            push_name: info.push_name.clone(),
            ..envelope(key.id(), chat?.bare(), sender?.bare())
        };
        Some(Event::Message { envelope, plaintext: message.encode_to_vec().into() })
    };
    let messages = wa::Conversation::decode(bytes).unwrap_or_default().messages;
    messages.into_iter().filter_map(|entry| live(entry.message?)).collect()
}

fn mutation(manner: usize, bytes: &[u8]) -> Option<Event> {
    let data = wa::SyncActionData::decode(bytes).ok()?;
    Some(Event::AppState(Mutation {
        index: serde_json::from_slice(data.index()).ok()?,
        value: data.value?.into(),
        removed: manner & 2 != 0,
        from_snapshot: manner & 4 != 0,
    }))
}

fn seeds() -> Vec<(u8, Vec<u8>)> {
    let mut seeds = Vec::new();
    let mut infos = protobuf::one_of_each_field("WebMessageInfo");
    for message in protobuf::one_of_each_field("Message") {
        let decoded = wa::Message::decode(message.as_slice()).unwrap();
        let info = wa::WebMessageInfo { message: Some(decoded.into()), ..Default::default() };
        infos.push(info.encode_to_vec());
        seeds.push((0, message));
    }
    for fields in infos {
        let key = wa::MessageKey {
            remote_jid: Some(ANA.into()),
            from_me: None,
            id: Some("NEW".into()),
            participant: Some(ANA.into()),
        };
        let mut info = wa::WebMessageInfo::decode(fields.as_slice()).unwrap();
        (info.key, info.message_timestamp) = (Some(key), Some(NOW as u64));
        let messages = vec![wa::HistorySyncMsg { message: Some(info), msg_order_id: None }];
        let chat = wa::Conversation { id: Some(ANA.into()), messages, ..Default::default() };
        seeds.push((2, chat.encode_to_vec()));
        let chunk = wa::HistorySync { conversations: vec![chat], ..Default::default() };
        seeds.push((1, chunk.encode_to_vec()));
    }
    seeds.extend(protobuf::one_of_each_field("HistorySync").into_iter().map(|chunk| (1, chunk)));

    let every_action = protobuf::one_of_each_field("SyncActionValue").concat();
    let value = wa::SyncActionValue::decode(every_action.as_slice()).ok();
    let actions = "contact lid_contact pnForLidChat setting_pushName setting_unarchiveChats \
                   label_edit label_jid call_log star deleteMessageForMe mute pin_v1 archive lock \
                   markChatAsRead clearChat deleteChat";
    for action in actions.split(' ') {
        let index = serde_json::to_vec(&[action, ANA, "TEXT", "0", "0"]).ok();
        let data = wa::SyncActionData { index, value: value.clone(), ..Default::default() };
        seeds.push((3, data.encode_to_vec()));
    }
    seeds
}
