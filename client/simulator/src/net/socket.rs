//! Carries stanzas between a client's WebSocket and the world.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use bytes::{Bytes, BytesMut};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use prost::Message as _;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{self, Message};
use waxwing_signal::KeyPair;
use waxwing_wire::frame::{self, Deframer, HEADER, ROUTING_HEADER};
use waxwing_wire::noise::{Accepted, NoiseError, Receiver, Reply, Responder, Sender};

use super::Shared;
use crate::observed::Login;
use crate::server::LinkId;

type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// How long a client has to read the server's last words and hang up.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
enum Ending {
    /// Clients may vanish at any moment, so this is no violation.
    #[error("the connection ended")]
    Closed,
    #[error("{0}")]
    Violation(&'static str),
    #[error(transparent)]
    Noise(#[from] NoiseError),
}

impl From<tungstenite::Error> for Ending {
    fn from(_: tungstenite::Error) -> Self {
        Self::Closed
    }
}

pub async fn upgrade(
    State(shared): State<Arc<Shared>>,
    request: Request,
) -> Result<Response, StatusCode> {
    let response =
        create_response_with_body(&request, Body::empty).map_err(|_| StatusCode::BAD_REQUEST)?;
    tokio::spawn(serve(request, shared));
    Ok(response)
}

async fn serve(request: Request, shared: Arc<Shared>) {
    let link = shared.update(|world| {
        world.connections += 1;
        world.connections
    });
    let ending = converse(request, link, &shared).await;
    shared.update(|world| {
        world.links.remove(&link);
        if let Err(error @ (Ending::Violation(_) | Ending::Noise(_))) = ending {
            world.violations.push(error.to_string());
        }
    });
}

async fn converse(request: Request, link: LinkId, shared: &Shared) -> Result<(), Ending> {
    let text = |value: &HeaderValue| value.to_str().unwrap_or_default().to_owned();
    let headers =
        request.headers().iter().map(|(name, value)| (name.to_string(), text(value))).collect();
    let upgraded = hyper::upgrade::on(request).await.map_err(|_| Ending::Closed)?;
    let (sink, stream) =
        Socket::from_raw_socket(TokioIo::new(upgraded), Role::Server, None).await.split();
    let mut input = Input { stream, deframer: Deframer::default() };
    let mut output = Output { sink, rng: StdRng::from_rng(&mut shared.world.lock().rng) };
    while !shared.world.lock().settings.answers_handshakes {
        input.fill().await?;
    }

    let routing_hint = input.opening().await?;
    let Accepted { client, payload: bytes, channel } =
        handshake(&mut input, &mut output, shared).await?;
    let payload = waxwing_whatsapp::ClientPayload::decode(bytes.as_slice())
        .map_err(|_| NoiseError::Malformed)?;
    let wake = Arc::new(Notify::new());
    shared.update(|world| {
        world.admit(link, wake.clone(), client, Login { headers, routing_hint, bytes, payload })
    });
    tokio::select! {
        ending = input.run(channel.receiver, link, shared) => ending,
        ending = output.run(channel.sender, link, &wake, shared) => ending,
    }
}

async fn handshake(
    input: &mut Input,
    output: &mut Output,
    shared: &Shared,
) -> Result<Accepted, Ending> {
    let accepts_ik = shared.world.lock().settings.accepts_ik;
    let responder =
        Responder { key: shared.noise_key.clone(), chain: shared.chain.clone(), accepts_ik };
    let (hello, reply) =
        responder.answer(&input.frame().await?, KeyPair::generate(&mut output.rng))?;
    let mut framed = Vec::new();
    frame::write(&hello, &mut framed).map_err(NoiseError::from)?;
    output.sink.send(Message::binary(framed)).await?;
    Ok(match reply {
        Reply::Accepted(accepted) => accepted,
        Reply::Awaiting(awaiting) => awaiting.finish(&input.frame().await?)?,
    })
}

struct Input {
    stream: SplitStream<Socket>,
    deframer: Deframer,
}

impl Input {
    async fn fill(&mut self) -> Result<(), Ending> {
        match self.stream.next().await.ok_or(Ending::Closed)?? {
            Message::Binary(bytes) => self.deframer.push(&bytes),
            Message::Text(_) => return Err(Ending::Violation("WebSocket messages must be binary")),
            _ => {}
        }
        Ok(())
    }

    async fn next<T>(&mut self, pop: fn(&mut Deframer) -> Option<T>) -> Result<T, Ending> {
        loop {
            match pop(&mut self.deframer) {
                Some(item) => return Ok(item),
                None => self.fill().await?,
            }
        }
    }

    async fn frame(&mut self) -> Result<BytesMut, Ending> {
        self.next(Deframer::pop).await
    }

    /// Reads the header, and returns the routing hint if one came first.
    async fn opening(&mut self) -> Result<Option<Vec<u8>>, Ending> {
        let (mut header, mut hint) = (self.next(Deframer::pop_header).await?, None);
        if header == ROUTING_HEADER {
            hint = Some(self.frame().await?.to_vec());
            header = self.next(Deframer::pop_header).await?;
        }
        if header == HEADER {
            Ok(hint)
        } else {
            Err(Ending::Violation("the connection must open with WA 6 3"))
        }
    }

    async fn run(
        &mut self,
        mut receiver: Receiver,
        link: LinkId,
        shared: &Shared,
    ) -> Result<(), Ending> {
        loop {
            let mut stanzas = vec![receiver.open(self.frame().await?)?];
            while let Some(frame) = self.deframer.pop() {
                stanzas.push(receiver.open(frame)?);
            }
            shared.update(|world| {
                stanzas.into_iter().for_each(|stanza| world.handle_stanza(link, stanza))
            });
        }
    }
}

struct Output {
    sink: SplitSink<Socket, Message>,
    rng: StdRng,
}

impl Output {
    async fn run(
        &mut self,
        mut sender: Sender,
        link: LinkId,
        wake: &Notify,
        shared: &Shared,
    ) -> Result<(), Ending> {
        loop {
            let (output, varies) = shared.update(|world| {
                let splits = world.settings.varies_encoding && world.settings.splits_frames;
                (world.take_output(link), splits)
            });
            let output = output.ok_or(Ending::Closed)?;
            let mut frames = Vec::new();
            output
                .stanzas
                .iter()
                .try_for_each(|stanza| sender.seal_encoded(stanza, &mut frames))?;
            self.write(frames.into(), varies).await?;
            if output.then_close {
                // Left to hang up first, the client shows that it has understood.
                tokio::time::sleep(LINGER).await;
                return Ok(self.sink.send(Message::Close(None)).await?);
            }
            if output.stanzas.is_empty() {
                wake.notified().await;
            }
        }
    }

    /// With `varies`, WebSocket messages end anywhere, also within a frame's length.
    async fn write(&mut self, mut frames: Bytes, varies: bool) -> Result<(), Ending> {
        while !frames.is_empty() {
            let longest =
                if varies && self.rng.random() { self.rng.random_range(1..200) } else { 1 << 20 };
            self.sink.feed(Message::Binary(frames.split_to(frames.len().min(longest)))).await?;
        }
        Ok(self.sink.flush().await?)
    }
}
