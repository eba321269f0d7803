//! Linking and unlinking. Nothing is stored until the phone has vouched for the new keys.

mod code;
mod qr;

use std::time::Duration;

use prost::Message as _;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};
use waxwing_cipher::adv::DeviceIdentity;
use waxwing_signal::{Identity, KeyPair, Secret, SignedPreKey};
use waxwing_store::{Event, Gap, GapCause, Space, Value};
use waxwing_whatsapp::ClientPairingProps;
use waxwing_wire::{Node, StanzaError};

use self::{code::CodePairing, qr::QrCodes};
use crate::{
    Connection, Error, Halt, Interruption, LinkError, LinkRequest, LinkStep,
    account::{Addresses, Device, HALT, NUMBER, SYNCED, USES_LIDS},
    connection::{channel::Channel, ending::Ending, payload, version},
    history,
    journal::Journal,
    keys::prekeys,
    live::Live,
    shared::{Shared, now},
    stanza,
};

/// How long the server may take to offer references, and to restart the stream after pairing.
const SERVER_TIME: Duration = Duration::from_secs(20);
/// How long linking waits to learn the current web version.
const VERSION_TIME: Duration = Duration::from_secs(15);

pub type Steps = mpsc::Sender<Result<LinkStep, LinkError>>;

/// The keys that a link would make this device's own.
struct NewKeys {
    noise: KeyPair,
    identity: Identity,
    signed: SignedPreKey,
    /// What the phone proves that it has seen, in the QR code or through the pairing code.
    adv_secret: Secret,
}

impl NewKeys {
    fn generate() -> Self {
        let rng = &mut rand::rng();
        let identity = Identity::generate(rng);
        let signed = SignedPreKey::generate(1, &identity.key, rng);
        Self { noise: KeyPair::generate(rng), identity, signed, adv_secret: Secret::random(rng) }
    }
}

enum Method {
    /// The server has not yet said that it is ready.
    Waiting,
    Qr(QrCodes),
    Code(CodePairing),
}

struct Pairing<'a> {
    journal: &'a Journal,
    request: &'a LinkRequest,
    steps: &'a Steps,
    keys: NewKeys,
    method: Method,
    deadline: Instant,
}

/// Returns once the keys are stored and the server is ready for a login.
pub async fn pair(
    shared: &Shared,
    journal: &Journal,
    request: &LinkRequest,
    steps: &Steps,
) -> Result<(), LinkError> {
    let pairing = async {
        if request.phone.as_ref().is_some_and(|number| !is_expected(journal, request, number)) {
            return Err(LinkError::OtherNumber);
        }
        // The built-in version may be months old, and the keys are registered under this one.
        timeout(VERSION_TIME, version::refresh(shared, journal, &request.endpoint)).await.ok();
        attempt(shared, journal, request, steps).await
    };
    tokio::select! {
        result = pairing => result,
        () = steps.closed() => Err(Interruption::Closed.into()),
    }
}

fn is_expected(journal: &Journal, request: &LinkRequest, number: &str) -> bool {
    NUMBER.get(journal).iter().chain(&request.only_number).all(|expected| expected == number)
}

async fn attempt(
    shared: &Shared,
    journal: &Journal,
    request: &LinkRequest,
    steps: &Steps,
) -> Result<(), LinkError> {
    let (keys, version) = (NewKeys::generate(), version::current(shared, journal));
    let payload =
        payload::registration(&keys.identity, &keys.signed, version, &shared.settings.get());
    let network = shared
        .network(&request.endpoint)
        .map_err(|error| Interruption::Network(error.to_string()))?;
    let mut channel = Channel::open(&network, &keys.noise, &payload, shared.trace.clone()).await?;
    let deadline = Instant::now() + SERVER_TIME;
    let mut pairing = Pairing { journal, request, steps, keys, method: Method::Waiting, deadline };
    loop {
        let stanza = match timeout_at(pairing.deadline, channel.next()).await {
            Ok(stanza) => stanza.map_err(|cause| pairing.cut_short(cause))?,
            Err(_) => {
                pairing.time_is_up()?;
                continue;
            }
        };
        match Ending::of(&stanza, now()) {
            Some(Ending::Outdated) => {
                return Err(Halt::Outdated { version: version.to_string() }.into());
            }
            Some(Ending::Halted(Halt::LoggedOut { code })) => {
                return Err(Halt::Refused { code }.into());
            }
            Some(Ending::Halted(cause)) => return Err(cause.into()),
            Some(Ending::Interrupted(cause)) => return Err(pairing.cut_short(cause)),
            Some(Ending::Restart) => return Err(Interruption::Server(515).into()),
            None => {}
        }
        let paired = pairing.handle(&stanza);
        let answers = journal.commit().map_err(|error| Interruption::Storage(error.0))?;
        let sent = channel.send(answers).await;
        if paired? {
            pairing.show(LinkStep::Paired);
            let restart = async {
                while channel.next().await.is_ok_and(|stanza| Ending::of(&stanza, now()).is_none())
                {
                }
            };
            timeout(SERVER_TIME, restart).await.ok();
            return Ok(());
        }
        sent?;
    }
}

impl Pairing<'_> {
    fn show(&self, step: LinkStep) {
        self.steps.try_send(Ok(step)).ok();
    }

    fn show_qr(&self) {
        if let Method::Qr(codes) = &self.method {
            let valid_for = self.deadline.saturating_duration_since(Instant::now());
            self.show(LinkStep::Qr { text: codes.text(&self.keys), valid_for });
        }
    }

    /// The server closes the socket when its codes have run out.
    fn cut_short(&self, cause: Interruption) -> LinkError {
        let ran_out = match &self.method {
            Method::Waiting => false,
            Method::Qr(codes) => codes.is_last(),
            Method::Code(_) => true,
        };
        if ran_out && cause == Interruption::Closed { LinkError::Expired } else { cause.into() }
    }

    fn time_is_up(&mut self) -> Result<(), LinkError> {
        match &mut self.method {
            Method::Waiting => return Err(Interruption::Silent.into()),
            Method::Code(_) => return Err(LinkError::Expired),
            Method::Qr(codes) => {
                self.deadline = Instant::now() + codes.advance().ok_or(LinkError::Expired)?
            }
        }
        self.show_qr();
        Ok(())
    }

    /// Stages the answer to a stanza. Returns whether pairing is complete.
    fn handle(&mut self, stanza: &Node) -> Result<bool, LinkError> {
        if stanza.tag == "notification" {
            self.journal.say(stanza::ack(stanza));
            self.notification(stanza)?;
        } else if let Some(success) = stanza.child("pair-success") {
            self.accept(stanza, success)?;
            return Ok(true);
        } else if let Some(offer) = stanza.child("pair-device") {
            self.journal.say(stanza::result(stanza));
            self.begin(offer)?;
        } else if stanza::is_ping(stanza) {
            self.journal.say(stanza::result(stanza));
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
            (Some(_), Method::Code(_)) => {}
            (Some(number), _) => {
                self.method = Method::Code(CodePairing::start(self.journal, number, &self.keys))
            }
            (None, _) => {
                self.method = Method::Qr(QrCodes::offered(offer)?);
                self.deadline = Instant::now() + qr::FIRST_LIFETIME;
                self.show_qr();
            }
        }
        Ok(())
    }

    fn notification(&mut self, stanza: &Node) -> Result<(), LinkError> {
        match (stanza.attr("type"), &mut self.method) {
            (Some("passkey_prologue_request"), _) => return Err(LinkError::PasskeyRequired),
            (Some("link_code_companion_reg"), Method::Code(pairing)) => {
                pairing.notified(self.journal, stanza, &mut self.keys)?
            }
            // With a pairing code the secret is never shown, and may already be agreed.
            (Some("companion_reg_refresh"), Method::Qr(_)) => {
                self.keys.adv_secret = Secret::random(&mut rand::rng());
                self.show_qr();
            }
            _ => {}
        }
        Ok(())
    }

    fn accept(&self, query: &Node, success: &Node) -> Result<(), LinkError> {
        let (journal, keys) = (self.journal, &self.keys);
        let refuse = |(code, text): (u16, &str), cause| {
            let error = Node::new("error").with("code", code).with("text", text);
            journal.say(stanza::result(query).with("type", "error").with_child(error));
            cause
        };
        let named = success.required_child("device")?;
        let phone = named.jid("jid")?;
        let lid = named.jid("lid")?.with_device(phone.device());
        let offer = success.required_child("device-identity")?.bytes();
        let proof = DeviceIdentity::accept(
            offer,
            &keys.adv_secret,
            &keys.identity.key,
            &mut rand::rng(),
        )
        .map_err(|error| refuse(error.refusal(), LinkError::Unverified(error.refusal().1)))?;
        if !is_expected(journal, self.request, phone.user()) {
            return Err(refuse((500, "internal-error"), LinkError::OtherNumber));
        }

        let time = now();
        journal.clear(&Space::OF_LINK);
        journal.record(Event::Linked { phone: phone.bare(), lid: lid.bare(), time });
        if let Some(from) = SYNCED.get(journal) {
            journal.record(Event::Gap(Gap { from, until: time, cause: GapCause::Relinked }));
        }
        let device = Device {
            address: Addresses { phone, lid, linked_at: time },
            endpoint: self.request.endpoint.clone(),
            noise: keys.noise.clone(),
            identity: keys.identity.clone(),
            credential: Value::new(proof.to_bytes()),
        };
        device.save(journal);
        HALT.clear(journal);
        history::expect(journal);
        prekeys::adopt_signed(journal, &keys.signed, time);
        let props = success
            .child("client-props")
            .and_then(|props| ClientPairingProps::decode(props.bytes()).ok());
        USES_LIDS.set(journal, &props.is_some_and(|props| props.is_chat_db_lid_migrated()));

        let signed = stanza::leaf("device-identity", proof.to_pairing_reply())
            .with("key-index", proof.details.key_index());
        journal.say(
            stanza::result(query).with_child(Node::new("pair-device-sign").with_child(signed)),
        );
        Ok(())
    }
}

impl From<StanzaError> for LinkError {
    fn from(error: StanzaError) -> Self {
        Interruption::Protocol(error.to_string()).into()
    }
}

/// Sends the last step: how the first login went.
pub async fn report_login(shared: &Shared, steps: Steps) {
    let mut states = shared.state.watch();
    let last = loop {
        let state = crate::State::clone(&states.latest());
        match (state.connection, state.account) {
            (Connection::Stopped { cause, .. }, _) => break Err(cause.into()),
            (connection, Some(account)) if connection.is_logged_in() => {
                break Ok(LinkStep::Linked(account));
            }
            _ => states.next().await,
        };
    };
    steps.try_send(last).ok();
}

/// Takes this device off the phone's list.
pub async fn log_out(live: &Live) -> Result<(), Error> {
    let removal = Node::new("remove-companion-device")
        .with("jid", &live.me.address.phone)
        .with("reason", "user_initiated");
    timeout(SERVER_TIME, live.query(stanza::set("md").with_child(removal)))
        .await
        .map_err(|_| Error::Timeout)?
        .map(drop)
}
