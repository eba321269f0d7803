//! Every field and enum value of `proto/whatsapp` against the schemas that two peers ship.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, EnumDescriptor, Kind, MessageDescriptor};
use serde_json::{Value, json};
use waxwing_conformance::{Peer, Program};

/// Messages that no field leads to, and that have another name in a peer.
const RENAMED: &[(&str, &str)] = &[
    ("CertificateDetails", ".CertChain.NoiseCertificate.Details"),
    ("SenderKeyDistribution", "whatsapp.SenderKeyDistributionMessage"),
    ("SenderKeyDistribution", "textsecure.SenderKeyDistributionMessage"),
    ("VerifiedNameDetails", ".VerifiedNameCertificate.Details"),
];

/// An enum value that whatsmeow spells differently.
const RESPELLED: (&str, &str) = ("KEEP_TYPE_UNKNOWN", "UNKNOWN_KEEP_TYPE");

/// What we have and one of the peers lacks. Nothing may be on both lists.
const NOT_IN_WHATSAPP_RUST: &[&str] = &["EmbeddedMusic", "Message.music_message", "MusicMessage"];
const NOT_IN_WHATSMEOW: &[&str] = &["ADV_ENCRYPTION_TYPE_NON_E2EE"];

pub fn ours() -> DescriptorPool {
    DescriptorPool::decode(waxwing_whatsapp::FILE_DESCRIPTOR_SET).unwrap()
}

static WHATSAPP_RUST: LazyLock<DescriptorPool> = LazyLock::new(of_whatsapp_rust);

/// A top-level message as whatsapp-rust describes it.
pub fn described(name: &str) -> MessageDescriptor {
    WHATSAPP_RUST.get_message_by_name(&format!("whatsapp.{name}")).unwrap()
}

fn of_whatsapp_rust() -> DescriptorPool {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../whatsapp-rust/Cargo.toml");
    let arguments =
        "metadata --format-version 1 --offline --filter-platform host-tuple --manifest-path";
    let output =
        Command::new(env!("CARGO")).args(arguments.split(' ')).arg(manifest).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "waproto")
        .unwrap();
    let path =
        Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/whatsapp.desc");
    DescriptorPool::decode(std::fs::read(path).unwrap().as_slice()).unwrap()
}

fn of_whatsmeow() -> DescriptorPool {
    let set = Peer::start(Program::Whatsmeow).call("schema", json!({}));
    DescriptorPool::decode(hex::decode(set.as_str().unwrap()).unwrap().as_slice()).unwrap()
}

fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

#[derive(Default)]
struct Comparison {
    /// Pairs of our name and theirs.
    visited: BTreeSet<(String, String)>,
    fields: usize,
    /// Our fields whose number is unused there.
    absent: Vec<String>,
    faults: Vec<String>,
}

impl Comparison {
    fn has_seen(&self, name: &str) -> bool {
        self.visited.iter().any(|(ours, _)| ours == name)
    }

    fn messages(&mut self, ours: &MessageDescriptor, theirs: &MessageDescriptor) {
        if !self.visited.insert((ours.name().into(), theirs.full_name().into())) {
            return;
        }
        for field in ours.fields() {
            self.fields += 1;
            let other = theirs.get_field(field.number()).filter(|other| {
                plain(other.name()) == plain(field.name())
                    && (other.is_list(), other.is_packed()) == (field.is_list(), field.is_packed())
            });
            match (field.kind(), other.map(|other| other.kind())) {
                (Kind::Message(ours), Some(Kind::Message(theirs))) => self.messages(&ours, &theirs),
                (Kind::Enum(ours), Some(Kind::Enum(theirs))) => self.enums(&ours, &theirs),
                (ours, Some(theirs)) if ours == theirs => {}
                _ if theirs.get_field(field.number()).is_none() => {
                    self.absent.push(format!("{}.{}", ours.name(), field.name()));
                }
                (kind, _) => {
                    let found = theirs
                        .get_field(field.number())
                        .map(|other| (other.name().to_owned(), other.kind()));
                    self.faults.push(format!(
                        "{} = {} ({kind:?}) is {found:?}",
                        field.full_name(),
                        field.number()
                    ));
                }
            }
        }
    }

    /// One enum of ours may stand for two of theirs, so a value need only be in one of them.
    fn enums(&mut self, ours: &EnumDescriptor, theirs: &EnumDescriptor) {
        for value in ours.values() {
            match theirs.get_value(value.number()) {
                // Our values carry their enum's name in front.
                Some(other)
                    if plain(value.name()).ends_with(&plain(other.name()))
                        || (value.name(), other.name()) == RESPELLED =>
                {
                    self.visited.insert((value.name().into(), other.full_name().into()));
                }
                Some(other) => self.faults.push(format!("{} is {}", value.name(), other.name())),
                None => {}
            }
        }
    }
}

#[test]
fn numbers_names_and_types_match_whatsapp_rust() {
    compare_with(&WHATSAPP_RUST, NOT_IN_WHATSAPP_RUST);
}

#[test]
fn numbers_names_and_types_match_whatsmeow() {
    assert!(!NOT_IN_WHATSMEOW.iter().any(|name| NOT_IN_WHATSAPP_RUST.contains(name)));
    compare_with(&of_whatsmeow(), NOT_IN_WHATSMEOW);
}

/// `lacking` names exactly those messages, fields and enum values of ours that the peer has not.
fn compare_with(theirs: &DescriptorPool, lacking: &[&str]) {
    let ours = ours();
    let held: BTreeSet<_> = (ours.all_messages())
        .flat_map(|message| message.fields().map(|field| field.kind()).collect::<Vec<_>>())
        .filter_map(|kind| Some(kind.as_message()?.name().to_owned()))
        .collect();
    let mut comparison = Comparison::default();
    for message in ours.all_messages().filter(|message| !held.contains(message.name())) {
        let namesakes =
            theirs.all_messages().filter(|other| plain(other.name()) == plain(message.name()));
        let renamed =
            RENAMED.iter().filter(|(name, _)| *name == message.name()).find_map(|(_, there)| {
                theirs.all_messages().find(|other| other.full_name().ends_with(there))
            });
        let other = renamed.or_else(|| namesakes.min_by_key(|other| other.full_name().len()));
        if let Some(other) = other {
            comparison.messages(&message, &other);
        }
    }
    let values = ours
        .all_enums()
        .flat_map(|it| it.values().map(|value| value.name().to_owned()).collect::<Vec<_>>());
    let names = ours.all_messages().map(|message| message.name().to_owned()).chain(values);
    let unmatched =
        names.filter(|name| !comparison.has_seen(name)).chain(comparison.absent.clone());
    let unmatched = BTreeSet::from_iter(unmatched);
    assert!(
        unmatched == lacking.iter().map(ToString::to_string).collect()
            && comparison.faults.is_empty(),
        "unmatched: {unmatched:?}\n{:#?}",
        comparison.faults
    );
    println!("{} fields compared", comparison.fields);
}
