//! Reduces what a client said to a set of paths, with every value replaced by its type.
//!
//! `message(group) / enc(skmsg) / @v / 2` means that in some group message an `<enc type="skmsg">`
//! had the attribute `v="2"`. Every prefix of a path is in the set as well.

use std::collections::BTreeSet;

use prost_reflect::{DynamicMessage, Kind, ReflectMessage, Value};
use waxwing_simulator::{Login, Received};
use waxwing_wire::{Content, Jid, Node};

pub const STEP: &str = " / ";

/// Attributes whose value is one of a few, though it is a number.
const CODES: [&str; 7] =
    ["v", "version", "edit", "protocol", "index", "error", "should_show_push_notification"];

/// Attributes whose value means nothing, whatever it looks like.
const OPAQUE: [&str; 7] = ["id", "code", "sid", "name", "phash", "hash", "key"];

/// Nodes whose length follows from what they carry.
const UNSIZED: [&str; 6] = [
    "enc",
    "patch",
    "device-identity",
    "tctoken",
    "companion_platform_display",
    "webauthn_assertion",
];

/// Everything that one client said.
pub struct Recording {
    pub logins: Vec<Login>,
    pub stanzas: Vec<Node>,
    pub messages: Vec<Received>,
}

#[derive(Default)]
pub struct Shapes {
    pub paths: BTreeSet<String>,
    /// A node's path, and two of its children in the order in which they came.
    pub orders: BTreeSet<(String, String, String)>,
}

impl Shapes {
    pub fn of<'a>(recordings: impl Iterator<Item = &'a Recording>) -> Self {
        let mut shapes = Self::default();
        recordings.for_each(|recording| shapes.take_in(recording));
        shapes
    }

    fn take_in(&mut self, recording: &Recording) {
        for login in &recording.logins {
            for (name, value) in &login.headers {
                let header = self.add("header", name);
                if name == "origin" {
                    self.add(&header, value);
                }
            }
            let pairing = login.payload.device_pairing_data.as_ref();
            self.protobuf(
                if pairing.is_some() { "registration" } else { "login" },
                "ClientPayload",
                &login.bytes,
            );
            pairing.inspect(|pairing| {
                self.protobuf("DeviceProps", "DeviceProps", pairing.device_props())
            });
        }
        // Whether a client pings depends on how long its story happens to take.
        for stanza in recording.stanzas.iter().filter(|it| it.attr("xmlns") != Some("w:p")) {
            self.node(&stanza_name(stanza), stanza);
        }
        for received in &recording.messages {
            self.protobuf("Message", "Message", &received.bytes);
        }
    }

    fn add(&mut self, parent: &str, step: &str) -> String {
        let path = [parent, STEP, step].concat();
        self.paths.extend([parent.into(), path.clone()]);
        path
    }

    fn node(&mut self, path: &str, node: &Node) {
        self.paths.insert(path.into());
        for (name, value) in &node.attrs {
            let attribute = self.add(path, &format!("@{name}"));
            self.add(&attribute, &value_type(name, value.as_str()));
        }
        match &node.content {
            Content::Nodes(children) => {
                let mut earlier = BTreeSet::<String>::new();
                for child in children {
                    let name = match child.attr("type") {
                        Some("skmsg") => "enc(skmsg)",
                        _ => &child.tag,
                    };
                    self.node(&[path, STEP, name].concat(), child);
                    let before = earlier.iter().filter(|other| *other != name);
                    self.orders
                        .extend(before.map(|other| (path.into(), other.clone(), name.into())));
                    earlier.insert(name.into());
                }
            }
            Content::None => {}
            _ if node.tag == "patch" => {
                self.protobuf(&[path, STEP, "SyncdPatch"].concat(), "SyncdPatch", node.bytes())
            }
            Content::Bytes(bytes) if !UNSIZED.contains(&node.tag.as_str()) => {
                self.add(path, &format!("{} bytes", bytes.len()));
            }
            Content::Bytes(_) => drop(self.add(path, "bytes")),
            Content::Text(_) => drop(self.add(path, "text")),
        }
    }

    /// Reads it with the peers' schema, which also names the fields that ours lacks.
    fn protobuf(&mut self, path: &str, name: &str, bytes: &[u8]) {
        let descriptor = crate::schema::described(name);
        self.fields(path, &DynamicMessage::decode(descriptor, bytes).unwrap());
    }

    fn fields(&mut self, path: &str, message: &DynamicMessage) {
        for unknown in message.unknown_fields() {
            self.add(path, &format!("field {}", unknown.number()));
        }
        for (field, value) in message.fields() {
            let path = self.add(path, field.name());
            for value in value.as_list().unwrap_or(std::slice::from_ref(value)) {
                match (value, field.kind()) {
                    // The copy for one's own devices is the same message again.
                    (Value::Message(inner), _) if path.ends_with("deviceSentMessage / message") => {
                        self.fields(inner.descriptor().name(), inner);
                    }
                    (Value::Message(inner), _) => self.fields(&path, inner),
                    (Value::EnumNumber(number), Kind::Enum(values)) => {
                        self.add(
                            &path,
                            &values
                                .get_value(*number)
                                .map_or(number.to_string(), |it| it.name().into()),
                        );
                    }
                    (Value::Bool(flag), _) => drop(self.add(&path, &flag.to_string())),
                    (Value::String(text), _) if text.contains('@') => {
                        drop(self.add(&path, &value_type("", text)))
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Tells apart the stanzas that share a tag, as the server must.
fn stanza_name(stanza: &Node) -> String {
    let attr = |name| stanza.attr(name);
    let audience = || Some(if attr("to")?.ends_with("g.us") { "group" } else { "direct" });
    let first_child = stanza.children().first();
    let words = match stanza.tag.as_str() {
        "iq" => vec![
            attr("type"),
            attr("xmlns"),
            first_child.map(|it| it.attr("stage").unwrap_or(&it.tag)),
        ],
        "message" => {
            let is_resend = stanza.children_named("enc").any(|enc| enc.attr("count").is_some());
            vec![attr("category").or_else(audience), is_resend.then_some("resend")]
        }
        // Which of the two forms a delivery receipt takes depends only on presence at that moment.
        "receipt" => {
            vec![attr("type").filter(|it| *it != "inactive").or(Some("delivery")), audience()]
        }
        "ack" => vec![attr("class")],
        _ => vec![attr("type"), first_child.map(|it| it.tag.as_str())],
    };
    format!("{}({})", stanza.tag, words.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn value_type(name: &str, value: &str) -> String {
    match value.parse::<Jid>() {
        Ok(jid) if value.contains('@') => {
            format!("{}@{}", if jid.device() > 0 { "DEVICE" } else { "USER" }, jid.domain())
        }
        _ if OPAQUE.contains(&name) => "TEXT".into(),
        _ if value.parse::<i64>().is_ok() && !CODES.contains(&name) => "NUMBER".into(),
        _ => value.into(),
    }
}
