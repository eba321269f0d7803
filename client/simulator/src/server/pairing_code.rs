//! Linking by a code that is typed on the phone: the server's part and the phone's.

use std::time::Duration;

use waxwing_cipher::pairing_code::{Code, Exchange, PairingError};
use waxwing_signal::Secret;
use waxwing_wire::{Jid, Node};

use super::{LinkId, leaf};
use crate::Error;
use crate::error::{Objection, Verdict, require, violation};
use crate::people::PersonId;
use crate::world::World;

pub const CODE_TAG: &str = "link_code_companion_reg";
const BROWSERS: [&str; 7] = ["Chrome", "Edge", "Firefox", "IE", "Opera", "Safari", "Desktop"];
/// After this many codes that led to no link, a number gets error 429.
const MOST_CODES: u32 = 10;

#[derive(Clone)]
pub struct CodeRequest {
    person: PersonId,
    reference: String,
    hello: Vec<u8>,
    /// The phone's side, once a code has been typed.
    exchange: Option<Exchange>,
}

impl World {
    pub(super) fn take_code_step(&mut self, link: LinkId, step: &Node) -> Verdict<Option<Node>> {
        match step.attr("stage") {
            Some("companion_hello") => self.take_code_request(link, step).map(Some),
            Some("companion_finish") => {
                if let Some((person, secret)) = self.take_key_bundle(link, step)? {
                    self.after(Duration::ZERO, move |world| {
                        world.accept_code(link, person, secret)
                    });
                }
                Ok(None)
            }
            _ => Err(violation("the server does not know this stage")),
        }
    }

    fn take_code_request(&mut self, link: LinkId, step: &Node) -> Verdict<Node> {
        let part = |tag| step.required_child(tag);
        let noise_key = part("companion_server_auth_key_pub")?.array()?;
        require(
            self.registration(link)?.noise_key.as_bytes() == &noise_key,
            "the key must be the Noise key",
        )?;
        require(
            !part("companion_platform_id")?.bytes().is_empty(),
            "the client must name its type",
        )?;
        part("link_code_pairing_nonce")?;
        let display = part("companion_platform_display")?.text()?.split_once(" (");
        require(
            display.is_some_and(|(browser, _)| BROWSERS.contains(&browser)),
            "the display must be `Browser (OS)`",
        )?;
        let hello =
            part("link_code_pairing_wrapped_companion_ephemeral_pub")?.array::<80>()?.to_vec();
        let number =
            crate::people::digits(step.jid("jid")?.user()).map_err(|_| Objection::Code(400))?;
        let (person, reference) = (self.person(&number), format!("3@{}", self.new_id()));
        self[person].codes_asked += 1;
        if self[person].codes_asked > MOST_CODES {
            return Err(Objection::Code(429));
        }
        let answer = leaf("link_code_pairing_ref", reference.as_str());
        self.registration(link)?.code =
            Some(CodeRequest { person, reference, hello, exchange: None });
        Ok(Node::new(CODE_TAG).with("stage", "companion_hello").with_child(answer))
    }

    /// A wrong code is no error here: as on a real phone, the link just never completes.
    pub fn type_code(&mut self, person: PersonId, code: &str) -> Result<(), Error> {
        let exchange = Exchange::new(code.parse::<Code>().map_err(Error::refused)?, &mut self.rng);
        let (link, request) =
            self.waiting(|it| it.code.clone().filter(|code| code.person == person))?;
        if self.settings.sends_strays_while_linking {
            self.send_strays(link);
        }
        let hello = Node::new(CODE_TAG).with("stage", "primary_hello").with_children([
            leaf("link_code_pairing_ref", request.reference.as_str()),
            leaf("link_code_pairing_wrapped_primary_ephemeral_pub", exchange.hello(&mut self.rng)),
            leaf("primary_identity_pub", self.account_key(person).public().as_bytes()),
        ]);
        if let Ok(registration) = self.registration(link) {
            registration.code = Some(CodeRequest { exchange: Some(exchange), ..request });
        }
        self.notify_of_code(link, Some(hello));
        Ok(())
    }

    /// What opening Linked Devices on the phone sets off.
    fn send_strays(&mut self, link: LinkId) {
        let stage = |name| Some(Node::new(CODE_TAG).with("stage", name));
        let earlier = leaf("link_code_pairing_ref", "3@earlier");
        let refresh = stage("refresh_code").map(|step| step.with_child(earlier));
        for step in [None, stage("primary_hello"), stage("refresh_code"), refresh] {
            self.notify_of_code(link, step);
        }
    }

    /// The server withdraws the code that is waiting for this person, and asks for another.
    pub fn retire_code(&mut self, person: PersonId) -> Result<(), Error> {
        let (link, request) =
            self.waiting(|it| it.code.clone().filter(|code| code.person == person))?;
        self.registration(link).map(|it| it.code = None).ok();
        let reference = leaf("link_code_pairing_ref", request.reference.as_str());
        let step = Node::new(CODE_TAG).with("stage", "refresh_code").with_child(reference);
        self.notify_of_code(link, Some(step));
        Ok(())
    }

    fn notify_of_code(&mut self, link: LinkId, step: Option<Node>) {
        let notification = self.notification(&Jid::whatsapp(), CODE_TAG).with_children(step);
        self.send(link, notification);
    }

    fn take_key_bundle(
        &mut self,
        link: LinkId,
        step: &Node,
    ) -> Verdict<Option<(PersonId, Secret)>> {
        let registration = self.registration(link)?;
        let identity = registration.bundle.identity;
        let Some(CodeRequest { person, reference, hello, exchange: Some(exchange) }) =
            registration.code.clone()
        else {
            return Err(violation("no code has been typed"));
        };
        require(
            step.required_child("link_code_pairing_ref")?.text()? == reference,
            "the ref must be the one issued",
        )?;
        let named = step.required_child("companion_identity_public")?.array()?;
        require(&named == identity.as_bytes(), "the identity must be the registered one")?;
        let bundle = step.required_child("link_code_pairing_wrapped_key_bundle")?.bytes();
        match exchange.accept(&hello, bundle, &self.account_key(person), &identity) {
            Ok(secret) => Ok(Some((person, secret))),
            Err(PairingError::WrongCode) => Ok(None),
            Err(error) => Err(violation(error)),
        }
    }
}
