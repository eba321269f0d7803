//! The passkey step of linking: the server checks the assertion, and the phone takes a new secret.

use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::json;
use waxwing_cipher::passkey::{Agreement, Primary, handoff_proof};
use waxwing_signal::Secret;
use waxwing_wire::{Jid, Node};

use super::{LinkId, leaf};
use crate::error::{Objection, Verdict, require, violation};
use crate::people::PersonId;
use crate::world::World;

const OPTIONS: &str = "passkey_request_options";
const PATIENCE: Duration = Duration::from_secs(600);
/// How soon a sleeping phone notices that it has been woken.
const WAKING: Duration = Duration::from_millis(50);
const HANDOFF_LIFE: Duration = Duration::from_secs(300);

pub struct PasskeyStep {
    person: PersonId,
    /// From the QR or pairing code.
    first_secret: Secret,
    began: Instant,
    challenge: String,
    reference: Option<String>,
    phone: Option<Primary>,
    is_handed_off: bool,
    agreement: Option<Agreement>,
}

impl World {
    pub(super) fn demand_passkey(&mut self, link: LinkId, person: PersonId, secret: Secret) {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(self.random_bytes::<32>());
        let options = self.settings.volunteers_passkey_options.then(|| self.options(&challenge));
        let Ok(registration) = self.registration(link) else { return };
        registration.passkey = Some(PasskeyStep {
            person,
            first_secret: secret,
            began: Instant::now(),
            challenge,
            reference: None,
            phone: None,
            is_handed_off: false,
            agreement: None,
        });
        let request = self.notification(&Jid::whatsapp(), "passkey_prologue_request");
        self.send(link, request.with_children(options));
        self.after(PATIENCE, move |world| drop(world.links.remove(&link)));
    }

    fn options(&self, challenge: &str) -> Node {
        let options = json!({
            "challenge": challenge,
            "timeout": PATIENCE.as_secs() * 1000,
            "rpId": self.settings.passkey_domain,
            "allowCredentials": [],
            "userVerification": "required",
            "extensions": {"uvm": true},
        });
        leaf(OPTIONS, options.to_string())
    }

    fn passkey_step(&mut self, link: LinkId) -> Verdict<&mut PasskeyStep> {
        self.registration(link)?.passkey.as_mut().ok_or(violation("no passkey was asked for"))
    }

    pub(super) fn take_passkey_step(
        &mut self,
        link: LinkId,
        query: &Node,
    ) -> Verdict<Option<Node>> {
        let body = query.children().first().ok_or(violation("the query is empty"))?;
        match (query.attr("type").unwrap_or_default(), body.tag.as_str()) {
            ("get", OPTIONS) => {
                let challenge = self.passkey_step(link)?.challenge.clone();
                Ok(Some(self.options(&challenge)))
            }
            ("get", "ref") => {
                let reference = format!("4@{}", self.new_id());
                self.passkey_step(link)?.reference = Some(reference.clone());
                Ok(Some(leaf("ref", reference)))
            }
            ("set", "passkey_prologue") => self.take_prologue(link, body).map(|()| None),
            ("set", "companion_nonce") => {
                let step = self.passkey_step(link)?;
                let phone = step.phone.take().ok_or(violation("the nonce came before its time"))?;
                step.agreement = Some(phone.agree(&body.array()?).map_err(violation)?);
                Ok(None)
            }
            ("set", "encrypted_pairing_request") => self.take_new_secret(link, body).map(|()| None),
            _ => Err(violation("the server does not know this step of linking")),
        }
    }

    fn take_prologue(&mut self, link: LinkId, body: &Node) -> Verdict {
        let part = |tag| body.required_child(tag).map(Node::bytes);
        let PasskeyStep { person, ref challenge, .. } = *self.passkey_step(link)?;
        let challenge = challenge.clone();
        if !self.verify_assertion(
            person,
            &challenge,
            part("credential_id")?,
            part("webauthn_assertion")?,
        )? {
            return Err(Objection::Code(401));
        }
        let prologue = part("prologue_payload")?;
        let phone = Primary::new(prologue, &mut self.rng).map_err(violation)?;
        let platform = self.registration(link)?.properties.platform_type();
        require(phone.companion.device_type() == platform, "the type must be the registered one")?;
        let step = self.passkey_step(link)?;
        let has_reference = step.reference.is_some() && phone.companion.r#ref == step.reference;
        require(has_reference, "the ref must be the one issued")?;
        if let Ok(proof) = part("pairing_handoff_proof") {
            let is_sound = proof == handoff_proof(&step.first_secret, prologue);
            require(is_sound, "the handoff proof must verify")?;
            step.is_handed_off = step.began.elapsed() < HANDOFF_LIFE;
        }
        let hello = leaf("primary_ephemeral_identity", phone.hello());
        step.phone = Some(phone);
        let next = self.notification(&Jid::whatsapp(), "crsc_continuation").with_child(hello);
        self.on_the_phone(move |world| world.send(link, next));
        Ok(())
    }

    /// Takes a step after the server's answer has left, and not while the phone sleeps.
    fn on_the_phone(&mut self, step: impl FnOnce(&mut Self) + Send + 'static) {
        if self.settings.phone_online {
            self.after(Duration::ZERO, step);
        } else {
            self.after(WAKING, move |world| world.on_the_phone(step));
        }
    }

    fn take_new_secret(&mut self, link: LinkId, sealed: &Node) -> Verdict {
        let registration = self.registration(link)?;
        let (noise_key, identity) = (registration.noise_key, registration.bundle.identity);
        let step = self.passkey_step(link)?;
        let request = step.agreement.take().and_then(|agreed| agreed.open(sealed.bytes()));
        let request = request.ok_or(violation("the pairing request must decrypt"))?;
        let has_its_keys = request.companion_public_key() == noise_key.as_bytes()
            && request.companion_identity_key() == identity.as_bytes();
        require(has_its_keys, "the pairing request must hold the registered keys")?;
        let secret =
            Secret::from_slice(request.adv_secret()).filter(|new| *new != step.first_secret);
        let (secret, person) =
            (secret.ok_or(violation("the secret must be a new one"))?, step.person);
        self.on_the_phone(move |world| world.offer_identity(link, person, &secret));
        Ok(())
    }

    /// The code that this person's phone asks them to compare, if it does.
    pub fn confirmation_code(&self, person: PersonId) -> Option<String> {
        let shown = self.waiting(|registration| {
            let step = registration.passkey.as_ref()?;
            let code = &step.agreement.as_ref()?.code;
            (step.person == person && !step.is_handed_off).then(|| code.to_string())
        });
        shown.ok().map(|(_, code)| code)
    }
}
