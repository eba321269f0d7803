//! Makes and mutates WhatsApp's protobufs by their schema. Changing bytes alone seldom gets a
//! nested field past the lengths around it.

use std::sync::LazyLock;

use libfuzzer_sys::fuzzer_mutate;
use prost::Message as _;
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value,
};
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{ANA, ANA_LID, CHOIR, ME, MY_LID, NOW};

/// The ids that keys name, so that one message can refer to another.
pub const IDS: [&str; 4] = ["TEXT", "POLL", "IMAGE", "NEW"];
const ADDRESSES: [&str; 8] =
    [ANA, ANA, ANA_LID, CHOIR, ME, MY_LID, "status@broadcast", "1@newsletter"];
const WORDS: [&str; 5] =
    ["", "yes", "Café 图书 @12025550101 https://example.com", "image/jpeg", r#"{"id":"a"}"#];
const NUMBERS: [i64; 12] =
    [0, 1, 2, 86_400, NOW, NOW, NOW + 9, NOW * 1000, i32::MAX as i64, -1, i64::MAX, i64::MIN];

fn descriptor(name: &str) -> MessageDescriptor {
    static POOL: LazyLock<DescriptorPool> =
        LazyLock::new(|| DescriptorPool::decode(waxwing_whatsapp::FILE_DESCRIPTOR_SET).unwrap());
    POOL.get_message_by_name(&format!("whatsapp.{name}")).unwrap()
}

/// For each field of the type `name`, a message in which only that is set.
pub fn one_of_each_field(name: &str) -> Vec<Vec<u8>> {
    let (descriptor, rng) = (descriptor(name), &mut crate::rng());
    let only = |field| {
        let mut message = DynamicMessage::new(descriptor.clone());
        set(&mut message, &field, 3, rng);
        message.encode_to_vec()
    };
    descriptor.fields().map(only).collect()
}

/// A libFuzzer mutator for a first byte and then a message of the type that `name` gives for it.
pub fn mutate(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    name: impl Fn(u8) -> Option<&'static str>,
) -> usize {
    let rng = &mut StdRng::seed_from_u64(seed.into());
    if rng.random_ratio(3, 4)
        && let [choice, encoded @ ..] = &data[..size]
        && let Some(name) = name(*choice)
        && let Ok(mut message) = DynamicMessage::decode(descriptor(name), encoded)
    {
        change(&mut message, rng);
        let encoded = message.encode_to_vec();
        if encoded.len() < max_size {
            data[1..=encoded.len()].copy_from_slice(&encoded);
            return 1 + encoded.len();
        }
    }
    fuzzer_mutate(data, size, max_size)
}

fn change(message: &mut DynamicMessage, rng: &mut StdRng) {
    let present = message.fields().map(|(field, _)| field).choose(rng);
    match (present, rng.random_range(0..10)) {
        (Some(field), 0) => message.clear_field(&field),
        (Some(field), 1..8) => change_value(message.get_field_mut(&field), &field, rng),
        _ => {
            let descriptor = prost_reflect::ReflectMessage::descriptor(message);
            if let Some(field) = descriptor.fields().choose(rng) {
                set(message, &field, 2, rng);
            }
        }
    }
}

fn change_value(value: &mut Value, field: &FieldDescriptor, rng: &mut StdRng) {
    let mutated = |bytes: &[u8]| {
        let mut buffer = [bytes, &[0; 32]].concat();
        let room = buffer.len();
        let length = fuzzer_mutate(&mut buffer, bytes.len(), room);
        buffer.truncate(length);
        buffer
    };
    match value {
        Value::Message(inner) => change(inner, rng),
        Value::List(items) if !items.is_empty() => {
            let mut at = rng.random_range(..items.len());
            if rng.random_ratio(1, 5) {
                items.push(items[at].clone());
                at = items.len() - 1;
            }
            change_value(&mut items[at], field, rng);
        }
        Value::List(_) => {}
        Value::String(text) if rng.random() => {
            *text = String::from_utf8_lossy(&mutated(text.as_bytes())).into();
        }
        Value::Bytes(bytes) => *bytes = mutated(bytes).into(),
        _ => *value = make(field, 0, rng),
    }
}

/// Replaces the field, or adds to it if it is a list.
fn set(message: &mut DynamicMessage, field: &FieldDescriptor, depth: u32, rng: &mut StdRng) {
    let value = make(field, depth, rng);
    match message.get_field_mut(field) {
        Value::List(items) => items.push(value),
        single => *single = value,
    }
}

fn make(field: &FieldDescriptor, depth: u32, rng: &mut StdRng) -> Value {
    let number = *NUMBERS.choose(rng).unwrap();
    match field.kind() {
        Kind::Message(inner) => Value::Message(fill(inner, depth, rng)),
        Kind::Enum(values) => Value::EnumNumber(values.values().choose(rng).unwrap().number()),
        Kind::String => Value::String((*texts(field).choose(rng).unwrap()).into()),
        Kind::Bytes => Value::Bytes(vec![7; *[0, 12, 32, 32].choose(rng).unwrap()].into()),
        Kind::Bool => Value::Bool(rng.random()),
        Kind::Double => Value::F64(*[0.0, 52.5, f64::NAN, f64::INFINITY].choose(rng).unwrap()),
        Kind::Float => Value::F32(number as f32),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(number as i32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(number),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(number as u32),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(number as u64),
    }
}

fn texts(field: &FieldDescriptor) -> &'static [&'static str] {
    match (field.parent_message().name(), field.name()) {
        ("Conversation" | "Pushname", "id") | (_, "participant" | "message_stub_parameters") => {
            &ADDRESSES
        }
        (_, name) if name.contains("jid") => &ADDRESSES,
        (_, name) if name == "id" || name.ends_with("_id") => &IDS,
        _ => &WORDS,
    }
}

fn fill(descriptor: MessageDescriptor, depth: u32, rng: &mut StdRng) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    // The fields of a `Message` are its kinds, of which it has one.
    let fields: Vec<_> = match descriptor.name() {
        "Message" => descriptor.fields().choose(rng).into_iter().collect(),
        "MessageKey" => descriptor.fields().collect(),
        _ => descriptor.fields().filter(|_| rng.random_ratio(2, 3)).collect(),
    };
    for field in fields {
        let kind = field.kind();
        if depth > 0 || kind.as_message().is_none_or(|inner| inner.name() == "MessageKey") {
            set(&mut message, &field, depth.saturating_sub(1), rng);
        }
    }
    message
}
