//! Which way of linking is under way, and what each stanza, answer and deadline does to it.

use std::time::Duration;

use tokio::time::Instant;
use waxwing_signal::Secret;
use waxwing_wire::{Jid, Node};

use super::{
    NewKeys, SERVER_TIME, Steps,
    code::{self, CodePairing, Notified},
    passkey::PasskeyPairing,
    qr::{self, QrCodes},
    success,
};
use crate::{
    AnswerError, Interruption, LinkAnswer, LinkError, LinkNotice, LinkRequest, LinkStep,
    journal::Journal, stanza,
};

/// Each code makes the phone ring, and asking for many gets a number throttled.
const MOST_CODES: u8 = 3;

enum Method<'a> {
    /// The server has not yet said that it is ready.
    Waiting,
    Qr(QrCodes),
    Code(CodePairing),
    Passkey(PasskeyPairing<'a>),
}

pub struct Pairing<'a> {
    journal: &'a Journal,
    request: &'a LinkRequest,
    steps: &'a Steps,
    keys: NewKeys,
    method: Method<'a>,
    codes_asked: u8,
    keepalive: Duration,
    /// When to call [`Self::time_is_up`].
    pub deadline: Instant,
}

impl<'a> Pairing<'a> {
    pub fn new(
        journal: &'a Journal,
        request: &'a LinkRequest,
        steps: &'a Steps,
        keys: NewKeys,
        keepalive: Duration,
    ) -> Self {
        let (method, deadline) = (Method::Waiting, Instant::now() + SERVER_TIME);
        Self { journal, request, steps, keys, method, codes_asked: 0, keepalive, deadline }
    }

    pub fn show(&self, step: impl Into<Option<LinkStep>>) {
        step.into().map(|step| self.steps.try_send(Ok(step)));
    }

    fn show_qr(&self) {
        if let Method::Qr(codes) = &self.method {
            let valid_for = self.deadline.saturating_duration_since(Instant::now());
            self.show(LinkStep::Qr { text: codes.text(&self.keys), valid_for });
        }
    }

    /// The server closes the socket when it is tired of waiting.
    pub fn cut_short(&self, cause: Interruption) -> LinkError {
        match (&self.method, cause) {
            (Method::Qr(codes), Interruption::Closed) if codes.is_last() => LinkError::Expired,
            (Method::Code(_), Interruption::Closed) => LinkError::Expired,
            (Method::Passkey(_), Interruption::Closed) => LinkError::PasskeyExpired,
            (_, cause) => cause.into(),
        }
    }

    pub fn time_is_up(&mut self) -> Result<(), LinkError> {
        let next = match &mut self.method {
            Method::Waiting => return Err(Interruption::Silent.into()),
            Method::Code(_) => return Err(LinkError::Expired),
            Method::Qr(codes) => codes.advance().ok_or(LinkError::Expired)?,
            Method::Passkey(passkey) => passkey.keep_alive().map(|()| self.keepalive)?,
        };
        self.deadline = Instant::now() + next;
        self.show_qr();
        Ok(())
    }

    pub fn take_answer(
        &mut self,
        answer: LinkAnswer,
    ) -> Result<Result<(), AnswerError>, LinkError> {
        match &mut self.method {
            Method::Passkey(passkey) => passkey.take_answer(answer, &mut self.keys),
            _ => Ok(Err(AnswerError::NotAsked)),
        }
    }

    /// Stages the answer to a stanza. Returns whether pairing is complete.
    pub fn handle(&mut self, stanza: &Node) -> Result<bool, LinkError> {
        if stanza.tag == "notification" {
            self.journal.say(stanza::ack(stanza));
            self.notification(stanza)?;
        } else if stanza.child("pair-success").is_some() {
            success::accept(self.journal, self.request, &self.keys, stanza)?;
            return Ok(true);
        } else if let Some(offer) = stanza.child("pair-device") {
            self.journal.say(stanza::result(stanza));
            self.begin(offer)?;
        } else if stanza::is_ping(stanza) {
            self.journal.say(stanza::result(stanza));
        } else if let Method::Passkey(passkey) = &mut self.method {
            let step = passkey.answered(stanza, &mut self.keys)?;
            self.show(step);
        } else if let Method::Code(pairing) = &mut self.method
            && let Some(code) = pairing.answered(stanza)?
        {
            self.deadline = Instant::now() + code::LIFETIME;
            self.show(LinkStep::Code { code, valid_for: code::LIFETIME });
        }
        Ok(false)
    }

    fn begin(&mut self, offer: &Node) -> Result<(), LinkError> {
        match (&self.request.phone, &self.method) {
            (_, Method::Code(_) | Method::Passkey(_)) => {}
            (Some(_), _) => self.ask_for_code(),
            (None, _) => {
                self.method = Method::Qr(QrCodes::offered(offer)?);
                self.deadline = Instant::now() + qr::FIRST_LIFETIME;
                self.show_qr();
            }
        }
        Ok(())
    }

    fn ask_for_code(&mut self) {
        let number = self.request.phone.as_deref().unwrap_or_default();
        self.method = Method::Code(CodePairing::start(self.journal, number, &self.keys));
        self.codes_asked += 1;
        self.deadline = Instant::now() + SERVER_TIME;
    }

    fn notification(&mut self, stanza: &Node) -> Result<(), LinkError> {
        let is_from_server = stanza::address(stanza, "from") == Some(Jid::whatsapp());
        match (stanza.attr("type").unwrap_or_default(), &mut self.method) {
            ("passkey_prologue_request", _) if is_from_server => {
                let (passkey, step) = PasskeyPairing::start(self.journal, stanza);
                self.method = Method::Passkey(passkey);
                self.deadline = Instant::now() + self.keepalive;
                self.show(step);
            }
            ("crsc_continuation", Method::Passkey(passkey)) if is_from_server => {
                passkey.continued(stanza)?
            }
            ("link_code_companion_reg", Method::Code(pairing)) => {
                match pairing.notified(self.journal, stanza, &mut self.keys)? {
                    Notified::CodeStands => {}
                    Notified::CodeWithdrawn if self.codes_asked < MOST_CODES => {
                        self.show(LinkStep::Notice(LinkNotice::NewCode));
                        self.ask_for_code();
                    }
                    Notified::CodeWithdrawn => return Err(LinkError::Expired),
                }
            }
            // With a pairing code the secret is never shown, and may already be agreed.
            ("companion_reg_refresh", Method::Qr(_)) => {
                self.keys.adv_secret = Secret::random(&mut rand::rng());
                self.show(LinkStep::Notice(LinkNotice::ScanAgain));
                self.show_qr();
            }
            _ => {}
        }
        Ok(())
    }
}
