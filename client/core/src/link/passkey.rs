//! The passkey step, which WhatsApp may ask for after a QR or pairing code.
//!
//! The owner makes the assertion in a browser. Nothing here runs out while it waits for them.

use std::{mem, time::Duration};

use tokio::time::Instant;
use waxwing_cipher::passkey::{Agreement, Companion, handoff_proof};
use waxwing_signal::Secret;
use waxwing_store::UnixTime;
use waxwing_whatsapp::PairingRequest;
use waxwing_wire::Node;

use super::{
    NewKeys,
    webauthn::{self, Assertion},
};
use crate::{
    AnswerError, Error, Interruption, LinkAnswer, LinkError, LinkNotice, LinkStep,
    connection::payload::PLATFORM,
    journal::Journal,
    live::Ids,
    shared::now,
    stanza::{self, leaf},
};

const OPTIONS: &str = "passkey_request_options";
/// For this long the phone takes the QR or pairing code as proof of who we are.
const HANDOFF_SECONDS: UnixTime = 300;
/// How long the server and the phone may take over one stage.
const STAGE_TIME: Duration = Duration::from_secs(180);

/// What the exchange is waiting for.
enum Stage {
    Options,
    Assertion { challenge: Vec<u8> },
    Reference(Assertion),
    PhoneHello { companion: Companion, is_handed_off: bool },
    NonceTaken { agreement: Agreement, is_handed_off: bool },
    Comparison(Agreement),
    Success,
}

pub struct PasskeyPairing<'a> {
    journal: &'a Journal,
    ids: Ids,
    /// The id of the latest query.
    asked: String,
    /// By the wall clock, which goes on while the machine sleeps.
    began: UnixTime,
    stage: Stage,
    stage_began: Instant,
}

type Shown = Result<Option<LinkStep>, LinkError>;

impl<'a> PasskeyPairing<'a> {
    pub fn start(journal: &'a Journal, request: &Node) -> (Self, Option<LinkStep>) {
        let mut pairing = Self {
            journal,
            ids: Ids::default(),
            asked: String::new(),
            began: now(),
            stage: Stage::Options,
            stage_began: Instant::now(),
        };
        let step = pairing.take_options(request);
        if step.is_none() {
            pairing.ask(stanza::get("md").with_child(Node::new(OPTIONS)), Stage::Options);
        }
        (pairing, step)
    }

    fn ask(&mut self, query: Node, next: Stage) {
        self.asked = self.ids.next();
        self.journal.say(query.with("id", &self.asked));
        (self.stage, self.stage_began) = (next, Instant::now());
    }

    fn take_options(&mut self, parent: &Node) -> Option<LinkStep> {
        let options = parent.child(OPTIONS)?.text().ok()?;
        self.stage = Stage::Assertion { challenge: webauthn::challenge_in(options.as_bytes())? };
        Some(LinkStep::Passkey { options: options.to_owned() })
    }

    /// Keeps the connection in use, and gives up on anyone but the owner.
    pub fn keep_alive(&self) -> Result<(), LinkError> {
        let is_owners_turn = matches!(self.stage, Stage::Assertion { .. } | Stage::Comparison(_));
        if !is_owners_turn && self.stage_began.elapsed() > STAGE_TIME {
            return Err(LinkError::PasskeyExpired);
        }
        self.journal.say(stanza::get("w:p").with("id", self.ids.next()));
        Ok(())
    }

    /// The inner error leaves the exchange as it was.
    pub fn take_answer(
        &mut self,
        answer: LinkAnswer,
        keys: &mut NewKeys,
    ) -> Result<Result<(), AnswerError>, LinkError> {
        Ok(match (answer, &self.stage) {
            (LinkAnswer::Assertion(pasted), Stage::Assertion { challenge }) => {
                Assertion::read(&pasted, challenge).map(|assertion| {
                    let query = stanza::get("md").with_child(Node::new("ref"));
                    self.ask(query, Stage::Reference(assertion));
                })
            }
            (LinkAnswer::CodesMatch(false), Stage::Comparison(_)) => {
                return Err(LinkError::CodesDiffer);
            }
            (LinkAnswer::CodesMatch(true), Stage::Comparison(agreement)) => {
                self.ask(new_secret(agreement, keys), Stage::Success);
                Ok(())
            }
            _ => Err(AnswerError::NotAsked),
        })
    }

    /// Takes the server's answer to a query.
    pub fn answered(&mut self, answer: &Node, keys: &mut NewKeys) -> Shown {
        if answer.tag != "iq" || answer.attr("id") != Some(&self.asked) {
            return Ok(None);
        }
        if let Some(Error::Refused { code, .. }) = stanza::refusal(answer) {
            return Err(LinkError::PasskeyRefused(code));
        }
        match mem::replace(&mut self.stage, Stage::Success) {
            Stage::Options => {
                let unreadable = || Interruption::Protocol("unreadable passkey options".to_owned());
                return Ok(Some(self.take_options(answer).ok_or_else(unreadable)?));
            }
            Stage::Reference(assertion) => {
                self.send_prologue(assertion, answer.required_child("ref")?.text()?, keys)
            }
            Stage::NonceTaken { agreement, is_handed_off: true } => {
                self.ask(new_secret(&agreement, keys), Stage::Success);
                let notice = LinkNotice::PasskeyAccepted(agreement.code.to_string());
                return Ok(Some(LinkStep::Notice(notice)));
            }
            Stage::NonceTaken { agreement, is_handed_off: false } => {
                let code = agreement.code.to_string();
                self.stage = Stage::Comparison(agreement);
                return Ok(Some(LinkStep::CompareCode { code }));
            }
            unchanged => self.stage = unchanged,
        }
        Ok(None)
    }

    fn send_prologue(&mut self, assertion: Assertion, reference: &str, keys: &NewKeys) {
        let companion = Companion::new(PLATFORM, reference, &mut rand::rng());
        let payload = companion.prologue();
        let is_handed_off = (0..HANDOFF_SECONDS).contains(&(now() - self.began));
        let proof = is_handed_off.then(|| handoff_proof(&keys.adv_secret, &payload));
        let prologue = Node::new("passkey_prologue")
            .with_child(leaf("credential_id", assertion.credential_id))
            .with_child(leaf("webauthn_assertion", assertion.json))
            .with_child(leaf("prologue_payload", payload))
            .with_children(proof.map(|proof| leaf("pairing_handoff_proof", proof)));
        let next = Stage::PhoneHello { companion, is_handed_off };
        self.ask(stanza::set("md").with_child(prologue), next);
    }

    /// Takes a `crsc_continuation` notification.
    pub fn continued(&mut self, notification: &Node) -> Result<(), LinkError> {
        let Some(hello) = notification.child("primary_ephemeral_identity") else { return Ok(()) };
        match mem::replace(&mut self.stage, Stage::Success) {
            Stage::PhoneHello { companion, is_handed_off } => {
                let agreed = companion.agree(hello.bytes());
                let (nonce, agreement) =
                    agreed.map_err(|_| LinkError::Unverified("malformed keys"))?;
                let query = stanza::set("md").with_child(leaf("companion_nonce", nonce));
                self.ask(query, Stage::NonceTaken { agreement, is_handed_off });
            }
            unchanged => self.stage = unchanged,
        }
        Ok(())
    }
}

/// Replaces the secret, and returns the query that tells it to the phone.
fn new_secret(agreement: &Agreement, keys: &mut NewKeys) -> Node {
    keys.adv_secret = Secret::random(&mut rand::rng());
    let request = PairingRequest {
        companion_public_key: Some(keys.noise.public().as_bytes().into()),
        companion_identity_key: Some(keys.identity.key.public().as_bytes().into()),
        adv_secret: Some(keys.adv_secret.expose().into()),
    };
    let sealed = agreement.seal(&request, &mut rand::rng());
    stanza::set("md").with_child(leaf("encrypted_pairing_request", sealed))
}
