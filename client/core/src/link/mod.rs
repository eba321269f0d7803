//! Linking and unlinking. Nothing is stored until the phone has vouched for the new keys.

mod code;
mod pairing;
mod passkey;
mod qr;
pub mod steps;
mod success;
mod webauthn;

use std::time::Duration;

use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep_until, timeout},
};
use waxwing_signal::{Identity, KeyPair, Secret, SignedPreKey};
use waxwing_wire::{Node, StanzaError};

use self::{pairing::Pairing, success::is_expected};
use crate::{
    AnswerError, Connection, Error, Halt, Interruption, LinkAnswer, LinkError, LinkNotice,
    LinkRequest, LinkStep,
    connection::{channel::Channel, ending::Ending, payload, version},
    journal::Journal,
    live::Live,
    shared::{Shared, now},
    stanza,
};

/// How long the server may take to offer references, and to restart the stream after pairing.
const SERVER_TIME: Duration = Duration::from_secs(20);
/// How long linking waits to learn the current web version.
const VERSION_TIME: Duration = Duration::from_secs(15);
/// After these the owner is let go, and the client goes on trying.
const MOST_FAILED_LOGINS: u8 = 4;

pub type Answer = (LinkAnswer, oneshot::Sender<Result<(), AnswerError>>);
pub type Steps = mpsc::Sender<Result<LinkStep, LinkError>>;

/// The keys that a link would make this device's own.
pub struct NewKeys {
    noise: KeyPair,
    identity: Identity,
    signed: SignedPreKey,
    /// What the phone proves that it has seen, in the QR code or through the pairing code.
    adv_secret: Secret,
    /// Whether they were registered with a request for all of the history.
    asks_full_history: bool,
}

impl NewKeys {
    fn generate(asks_full_history: bool) -> Self {
        let rng = &mut rand::rng();
        let identity = Identity::generate(rng);
        let signed = SignedPreKey::generate(1, &identity.key, rng);
        Self {
            noise: KeyPair::generate(rng),
            identity,
            signed,
            adv_secret: Secret::random(rng),
            asks_full_history,
        }
    }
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

async fn attempt(
    shared: &Shared,
    journal: &Journal,
    request: &LinkRequest,
    steps: &Steps,
) -> Result<(), LinkError> {
    let (settings, version) = (shared.settings.get(), version::current(shared, journal));
    shared.recorder.note(format_args!("linking as web version {version}"));
    let keys = NewKeys::generate(settings.full_history);
    let payload = payload::registration(&keys.identity, &keys.signed, version, &settings);
    let network = shared
        .network(&request.endpoint)
        .map_err(|error| Interruption::Network(error.to_string()))?;
    let mut channel =
        Channel::open(&network, &keys.noise, &payload, shared.recorder.clone()).await?;
    let mut pairing = Pairing::new(journal, request, steps, keys, settings.keepalive());
    let (answering, mut from_owner) = mpsc::channel(1);
    *shared.link_answers.lock() = answering;
    loop {
        let paired = tokio::select! {
            stanza = channel.next() => {
                let stanza = stanza.map_err(|cause| pairing.cut_short(cause))?;
                if let Some(ending) = Ending::of(&stanza, now()) {
                    return Err(failure(ending, &pairing, version));
                }
                pairing.handle(&stanza)
            }
            Some((answer, reply)) = from_owner.recv() => {
                let taken = pairing.take_answer(answer);
                reply.send(taken.clone().unwrap_or(Ok(()))).ok();
                taken.map(|_| false)
            }
            () = sleep_until(pairing.deadline) => pairing.time_is_up().map(|()| false),
        };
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

impl From<StanzaError> for LinkError {
    fn from(error: StanzaError) -> Self {
        Interruption::Protocol(error.to_string()).into()
    }
}

fn failure(ending: Ending, pairing: &Pairing, version: version::Version) -> LinkError {
    match ending {
        Ending::Outdated => Halt::Outdated { version: version.to_string() }.into(),
        Ending::Halted(Halt::LoggedOut { code }) => Halt::Refused { code }.into(),
        Ending::Halted(cause) => cause.into(),
        Ending::Interrupted(cause) => pairing.cut_short(cause),
        Ending::Restart => Interruption::Server(515).into(),
    }
}

/// Tells how the first login goes, and sends the last step.
pub async fn report_login(shared: &Shared, steps: Steps) {
    let (mut states, mut failures, mut failing) = (shared.state.watch(), 0, None);
    let last = loop {
        let state = states.latest();
        match (&state.connection, &state.account) {
            (Connection::Stopped { cause, .. }, _) => break Err(cause.clone().into()),
            (connection, Some(account)) if connection.is_logged_in() => {
                break Ok(LinkStep::Linked(account.clone()));
            }
            (waiting @ Connection::Waiting { cause, .. }, _)
                if failing.as_ref() != Some(waiting) =>
            {
                (failures, failing) = (failures + 1, Some(waiting.clone()));
                if failures == MOST_FAILED_LOGINS {
                    break Err(LinkError::LoginFails(cause.clone()));
                }
                steps.try_send(Ok(LinkStep::Notice(LinkNotice::LoginFailed(cause.clone())))).ok();
            }
            _ => {}
        }
        states.next().await;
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
