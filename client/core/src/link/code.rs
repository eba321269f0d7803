//! Linking by a code that is typed on the phone.

use std::time::Duration;

use waxwing_cipher::pairing_code::{Code, Exchange};
use waxwing_signal::PublicKey;
use waxwing_wire::{Jid, Node};

use super::NewKeys;
use crate::{
    Error, LinkError,
    journal::Journal,
    live::Ids,
    stanza::{self, leaf},
};

pub const LIFETIME: Duration = Duration::from_secs(180);
const REGISTRATION: &str = "link_code_companion_reg";
const REFERENCE: &str = "link_code_pairing_ref";
/// The server accepts only a browser that it knows, and its matching client type.
const PLATFORM: (&str, &str) = ("1", "Chrome (Linux)");

pub enum Notified {
    CodeStands,
    CodeWithdrawn,
}

pub struct CodePairing {
    phone: Jid,
    exchange: Exchange,
    ids: Ids,
    /// The server's name for this attempt, once it has given one.
    reference: Option<Vec<u8>>,
}

impl CodePairing {
    pub fn start(journal: &Journal, number: &str, keys: &NewKeys) -> Self {
        let rng = &mut rand::rng();
        let exchange = Exchange::new(Code::generate(rng), rng);
        let pairing =
            Self { phone: Jid::pn(number), exchange, ids: Ids::default(), reference: None };
        let hello = pairing
            .stage("companion_hello")
            .with("should_show_push_notification", true)
            .with_children([
                leaf(
                    "link_code_pairing_wrapped_companion_ephemeral_pub",
                    pairing.exchange.hello(rng),
                ),
                leaf("companion_server_auth_key_pub", keys.noise.public().as_bytes()),
                leaf("companion_platform_id", PLATFORM.0),
                leaf("companion_platform_display", PLATFORM.1),
                leaf("link_code_pairing_nonce", [0]),
            ]);
        pairing.ask(journal, hello);
        pairing
    }

    fn stage(&self, stage: &str) -> Node {
        Node::new(REGISTRATION).with("jid", &self.phone).with("stage", stage)
    }

    fn ask(&self, journal: &Journal, stage: Node) {
        journal.say(stanza::set("md").with("id", self.ids.next()).with_child(stage));
    }

    /// Takes the server's answer to a stage. Returns the code once it may be shown.
    pub fn answered(&mut self, answer: &Node) -> Result<Option<String>, LinkError> {
        match stanza::refusal(answer).filter(|_| answer.tag == "iq") {
            Some(Error::Refused { code: 429, .. }) => return Err(LinkError::Throttled),
            Some(Error::Refused { code, .. }) => {
                return Err(LinkError::CodeRefused(format!("error {code}")));
            }
            _ => {}
        }
        let reference =
            answer.descendant(&[REGISTRATION, REFERENCE]).filter(|_| self.reference.is_none());
        Ok(reference.map(|reference| {
            self.reference = Some(reference.bytes().to_vec());
            self.exchange.code().to_string()
        }))
    }

    /// Answers the phone's hello, which comes again each time that a code is typed. Opening Linked
    /// Devices on the phone sends such notifications too, with parts missing.
    pub fn notified(
        &self,
        journal: &Journal,
        notification: &Node,
        keys: &mut NewKeys,
    ) -> Result<Notified, LinkError> {
        let part = |tag| notification.descendant(&[REGISTRATION, tag]);
        let Some(reference) =
            part(REFERENCE).filter(|it| Some(it.bytes()) == self.reference.as_deref())
        else {
            return Ok(Notified::CodeStands);
        };
        let step = notification.required_child(REGISTRATION)?;
        let wrapped = part("link_code_pairing_wrapped_primary_ephemeral_pub");
        let phone = part("primary_identity_pub").and_then(|key| key.array().ok());
        match (step.attr("stage"), wrapped.zip(phone.map(PublicKey::from_bytes))) {
            // The server wants the owner, and not the client, to ask for the next one.
            (Some("refresh_code"), _) if step.attr("force_manual_refresh") == Some("true") => {
                return Err(LinkError::Expired);
            }
            (Some("refresh_code"), _) => return Ok(Notified::CodeWithdrawn),
            (Some("primary_hello"), Some((wrapped, phone))) => {
                let rng = &mut rand::rng();
                let finish = self.exchange.finish(wrapped.bytes(), &keys.identity.key, &phone, rng);
                let Ok(finish) = finish else { return Ok(Notified::CodeStands) };
                keys.adv_secret = finish.adv_secret;
                let stage = self.stage("companion_finish").with_children([
                    leaf("link_code_pairing_wrapped_key_bundle", finish.key_bundle),
                    leaf("companion_identity_public", keys.identity.key.public().as_bytes()),
                    leaf(REFERENCE, reference.bytes()),
                ]);
                self.ask(journal, stage);
            }
            _ => {}
        }
        Ok(Notified::CodeStands)
    }
}
