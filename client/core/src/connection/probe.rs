//! Finds the step at which reaching WhatsApp fails.
//!
//! The first three steps use a connection of their own, which is dropped before it says who we
//! are. The last two look at the account's real one, since a second login would replace it.

use std::time::{Duration, Instant};

use tokio::time::timeout;
use waxwing_net::NetError;
use waxwing_signal::KeyPair;

use super::channel::Frames;
use crate::{Connection, Error, ProbeStep, live::Live, shared::Shared, stanza};

const LOGIN_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Steps(Vec<ProbeStep>);

impl Steps {
    fn pass(&mut self, name: &'static str, seen: impl Into<String>) {
        self.0.push(ProbeStep { name, result: Ok(seen.into()) });
    }

    fn fail(mut self, name: &'static str, cause: impl ToString) -> Vec<ProbeStep> {
        self.0.push(ProbeStep { name, result: Err(cause.to_string()) });
        self.0
    }
}

pub async fn run(
    shared: &Shared,
    round_trip: impl Future<Output = Result<Duration, Error>>,
) -> Vec<ProbeStep> {
    let mut steps = Steps::default();
    let endpoint = shared.endpoint.lock().clone();
    let Some(endpoint) = endpoint.filter(|_| shared.state.get().account.is_some()) else {
        return steps.fail("login", "the account is not linked, so nothing was dialled");
    };
    let connect = async {
        let network = shared.network(&endpoint)?;
        Ok((network.connect().await?, network))
    };
    let connected = match connect.await {
        Err(error @ NetError::Dns(_)) => return steps.fail("dns", error),
        Err(error @ (NetError::Proxy(_) | NetError::ProxySetting(_))) => {
            return steps.fail("proxy", error);
        }
        other => other,
    };
    steps.pass("dns", format!("nothing failed to resolve on the way to {}", endpoint.url()));
    let (socket, network) = match connected {
        Ok(connected) => connected,
        Err(error) => return steps.fail("tls", error),
    };
    let secure = endpoint.url().starts_with("wss:");
    steps.pass(
        "tls",
        if secure {
            "the WebSocket is open"
        } else {
            "the WebSocket is open, on loopback without TLS"
        },
    );

    let throwaway = KeyPair::generate(&mut rand::rng());
    match Frames::new(socket).greet(&network, &throwaway, &[]).await {
        Ok(_) => steps.pass("handshake", "the server's certificate chain leads to the pinned root"),
        Err(cause) => return steps.fail("handshake", cause),
    }

    let mut state = shared.state.watch();
    timeout(LOGIN_TIME, state.until(|state| state.connection != Connection::Connecting)).await.ok();
    let connection = state.latest().connection.clone();
    match connection {
        Connection::CatchingUp | Connection::Online => {
            steps.pass("login", "the server accepts this device")
        }
        Connection::Waiting { cause, .. } => return steps.fail("login", cause),
        Connection::Stopped { cause, .. } => return steps.fail("login", cause),
        _ => return steps.fail("login", "the server has not answered the login"),
    }
    match round_trip.await {
        Ok(time) => steps.pass("round trip", format!("{} ms", time.as_millis())),
        Err(error) => return steps.fail("round trip", error),
    }
    steps.0
}

pub async fn round_trip(live: &Live) -> Result<Duration, Error> {
    let started = Instant::now();
    live.query(stanza::get("w:p")).await?;
    Ok(started.elapsed())
}
