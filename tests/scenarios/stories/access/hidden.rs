//! For every RPC on the agent socket, an archive with hidden chats answers exactly as one that
//! never had them. Requests are made from the API's own descriptors, so new fields are covered too.

use std::collections::BTreeSet;

use jiff::Timestamp;
use prost::Message as _;
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, MethodDescriptor, Value};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value as Json, json};
use tonic::Code;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use waxwing_scenarios::{Api, World};

use super::past::{self, Past};

/// What an assistant's call of an RPC is tried with.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// The service refuses it, whatever it asks.
    Closed,
    Compared,
    /// For a visible chat it would wait for the phone or the server, so it gets hidden ones only.
    ComparedOnHidden,
}

fn class_of(method: &MethodDescriptor) -> Class {
    match method.name() {
        "Transcribe" | "ReadDocument" | "GetVersion" | "Doctor" | "GetStatus" | "Resolve"
        | "GetFile" | "ListChats" | "GetChat" | "Read" | "GetMessage" | "Search"
        | "ListContacts" | "GetStats" | "Watch" | "CatchUp" | "Send" | "GetSend" | "GetSending"
        | "Draft" | "AnswerDialog" | "Export" | "Sync" => Class::Compared,
        "GetGroupInfo" | "Backfill" => Class::ComparedOnHidden,
        "Stop" | "GetConfig" | "SetConfig" | "GetMetrics" | "Link" | "AnswerLink" | "Unlink"
        | "Reconnect" | "RenameAccount" | "RemoveAccount" | "TagChat" | "SetSending"
        | "ListApprovals" | "Approve" | "ListAudit" | "ResetLimits" | "MarkRead" | "ChangeChat"
        | "CreateGroup" | "ChangeGroup" | "JoinGroup" | "Allow" | "Deny" | "Forget"
        | "ListAccess" | "Import" | "ListImports" | "UndoImport" | "ListSources"
        | "RemoveSource" | "Erase" | "Ignore" | "ListIgnored" | "Backup" | "Restore" => {
            Class::Closed
        }
        _ => panic!(
            "{} is not classified: say here whether assistants may call it",
            method.full_name()
        ),
    }
}

#[tokio::test]
async fn hidden_by_denial_or_lock_is_the_same_as_never_there() {
    for seed in [1, 3] {
        compare(seed, true).await;
    }
}

#[tokio::test]
async fn hidden_for_want_of_a_rule_is_the_same_as_never_there() {
    for seed in [2, 4] {
        compare(seed, false).await;
    }
}

async fn compare(seed: u64, allow_all: bool) {
    let started = Timestamp::now();
    let past = Past { seed, allow_all, end: started.as_second() - 600 };
    let (with, without) = (past.world(true).await, past.world(false).await);
    let messages = past::message_ids(&with).await;
    assert!(
        with.owner().await.message_count().await > without.owner().await.message_count().await + 20
    );

    let mut maker = Maker {
        rng: StdRng::seed_from_u64(seed),
        messages,
        times: [900, 150, 40]
            .map(|ago| Timestamp::from_second(past.end - ago).unwrap().to_string()),
        cursors: BTreeSet::new(),
        hidden_only: false,
    };
    let sides =
        [(&with, with.assistant("probe").await), (&without, without.assistant("probe").await)];
    let mut seen = String::new();
    for method in
        waxwing_api::json::POOL.services().flat_map(|service| service.methods().collect::<Vec<_>>())
    {
        let class = class_of(&method);
        maker.hidden_only = class == Class::ComparedOnHidden || method.name() == "Watch";
        let rounds =
            if class == Class::Closed { 1 } else { (method.input().fields().len() * 12).max(1) };
        for round in 0..rounds {
            let mut request = maker.message(method.input());
            // A few real sends fill the queue for approval, after which none could pass the guards.
            if method.name() == "Send" && round < rounds / 2 {
                request.set_field_by_name("dry_run", Value::Bool(true));
            }
            let mut answers = Vec::new();
            for (world, api) in &sides {
                let mut answer = call(api, &method, &request).await;
                maker.note_cursors(&answer);
                level(&mut answer, world, started);
                answers.push(answer);
            }
            assert_eq!(answers[0], answers[1], "{} {}", method.name(), json!(request));
            let is_closed = answers[0]["error"] == json!(Code::PermissionDenied as i32);
            assert!(class != Class::Closed || is_closed, "{} is open to assistants", method.name());
            seen += &answers[0].to_string();
        }
    }
    for expected in [past::LAST_WORDS, "WOULD_SEND"] {
        assert!(seen.contains(expected), "seed {seed} never led to {expected:?}");
    }
    assert!(!maker.cursors.is_empty() && !seen.contains(past::SECRET));
}

/// Makes requests whose fields aim at chats and messages, hidden and visible.
struct Maker {
    rng: StdRng,
    messages: Vec<String>,
    times: [String; 3],
    cursors: BTreeSet<String>,
    hidden_only: bool,
}

impl Maker {
    fn message(&mut self, descriptor: MessageDescriptor) -> DynamicMessage {
        let mut message = DynamicMessage::new(descriptor.clone());
        // Most filters are left out, or nearly every answer would be empty.
        let chance = (1.5 / descriptor.fields().len() as f64).min(0.8);
        for field in descriptor.fields() {
            let is_subject = ["to", "text", "after", "message", "number"].contains(&field.name());
            let chance = if is_subject {
                1.0
            } else if ["dry_run", "query"].contains(&field.name()) {
                0.7
            } else {
                chance
            };
            if ["wait_seconds", "live"].contains(&field.name()) || !self.rng.random_bool(chance) {
                continue;
            }
            let value = match field.kind() {
                Kind::String => Value::String(self.text(field.name())),
                Kind::Bool => Value::Bool(true),
                Kind::Uint32 => Value::U32(self.rng.random_range(1..6)),
                Kind::Enum(values) => {
                    Value::EnumNumber(self.rng.random_range(0..values.values().len().min(5)) as i32)
                }
                Kind::Message(inner) => Value::Message(self.message(inner)),
                other => Value::default_value(&other),
            };
            message
                .set_field(&field, if field.is_list() { Value::List(vec![value]) } else { value });
        }
        message
    }

    fn text(&mut self, field: &str) -> String {
        let pool: Vec<&str> = match field {
            "after" => vec!["0"],
            "chat" if self.hidden_only => past::HIDDEN_NAMES.to_vec(),
            "message" | "around" | "reply_to" | "forward" | "edit" | "revoke" | "poll" => {
                self.messages.iter().map(String::as_str).collect()
            }
            "cursor" | "older_than" | "newer_than" | "through" => {
                self.cursors.iter().map(String::as_str).collect()
            }
            "since" | "before" | "until" => self.times.iter().map(String::as_str).collect(),
            "emoji" => vec!["👍"],
            "query" | "text" | "tag" => {
                [past::WORDS, past::WORDS, past::HIDDEN_NAMES, past::OPEN_NAMES].concat()
            }
            _ => [past::HIDDEN_NAMES, past::OPEN_NAMES, past::OPEN_NAMES].concat(),
        };
        pool.choose(&mut self.rng).map(|text| text.to_string()).unwrap_or_default()
    }

    fn note_cursors(&mut self, answer: &Json) {
        let fields = answer["replies"][0].as_object().into_iter().flatten();
        let cursors = fields
            .filter(|(name, _)| name.ends_with("Cursor"))
            .filter_map(|(_, cursor)| cursor.as_str());
        self.cursors.extend(cursors.map(str::to_owned));
    }
}

/// Removes what differs between any two runs: the present time, paths, pids and random send ids.
fn level(answer: &mut Json, world: &World, started: Timestamp) {
    match answer {
        Json::Array(items) => items.iter_mut().for_each(|item| level(item, world, started)),
        Json::Object(fields) => {
            fields.remove("pid");
            fields.remove("dialogId");
            fields.remove("sinceTime");
            fields.remove("mark");
            if let Some(id) =
                fields.contains_key("recipient").then(|| fields.remove("id")).flatten()
            {
                fields["detail"] =
                    fields["detail"].as_str().unwrap().replace(id.as_str().unwrap(), "ID").into();
            }
            fields.values_mut().for_each(|value| level(value, world, started));
        }
        Json::String(text)
            if text
                .parse()
                .is_ok_and(|time: Timestamp| time.as_second() >= started.as_second()) =>
        {
            *text = "now".to_owned();
        }
        Json::String(text) => {
            let timeless = text.split("try again in").next().unwrap_or_default();
            *text = timeless.replace(world.home.root().to_str().unwrap(), "HOME");
        }
        _ => {}
    }
}

/// Every reply of a call, and its error. A watch is followed to the last visible message.
async fn call(api: &Api, method: &MethodDescriptor, request: &DynamicMessage) -> Json {
    let mut grpc = tonic::client::Grpc::new(api.0.clone());
    let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
    let mut replies = Vec::new();
    let ended: Result<(), tonic::Status> = async {
        grpc.ready().await.unwrap();
        let request = tonic::Request::new(request.clone());
        let mut stream = grpc
            .server_streaming(request, path.parse().unwrap(), Dynamic(method.output()))
            .await?
            .into_inner();
        while let Some(reply) = stream.message().await? {
            let file = reply
                .get_field_by_name("data")
                .and_then(|data| Some(String::from_utf8_lossy(data.as_bytes()?).into_owned()));
            replies.push(file.map_or_else(|| json!(reply), Json::from));
            if method.name() == "Watch" && json!(reply)["message"]["text"] == past::LAST_WORDS {
                break;
            }
        }
        Ok(())
    }
    .await;
    let status = ended.err().unwrap_or(tonic::Status::ok(""));
    json!({ "replies": replies, "error": status.code() as i32, "message": status.message(), "details": String::from_utf8_lossy(status.details()) })
}

#[derive(Clone)]
struct Dynamic(MessageDescriptor);

impl Codec for Dynamic {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        self.clone()
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Encoder for Dynamic {
    type Item = DynamicMessage;
    type Error = tonic::Status;

    fn encode(
        &mut self,
        item: DynamicMessage,
        buffer: &mut EncodeBuf<'_>,
    ) -> Result<(), tonic::Status> {
        item.encode(buffer).map_err(|error| tonic::Status::internal(error.to_string()))
    }
}

impl Decoder for Dynamic {
    type Item = DynamicMessage;
    type Error = tonic::Status;

    fn decode(
        &mut self,
        buffer: &mut DecodeBuf<'_>,
    ) -> Result<Option<DynamicMessage>, tonic::Status> {
        Ok(Some(DynamicMessage::decode(self.0.clone(), buffer).unwrap()))
    }
}
