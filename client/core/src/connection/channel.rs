//! The WebSocket with Noise on it: stanzas in, stanzas out.

use std::{sync::Arc, time::Duration};

use bytes::BytesMut;
use futures_util::{FutureExt, SinkExt, StreamExt};
use prost::Message as _;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use waxwing_net::{Network, Socket};
use waxwing_signal::{KeyPair, PublicKey};
use waxwing_whatsapp::ClientPayload;
use waxwing_wire::{
    Node,
    frame::{self, Deframer},
    noise::{self, Initiator, NoiseError},
};

use crate::{Interruption, Recorder, error::tolerate, shared::now};

const HANDSHAKE_TIME: Duration = Duration::from_secs(20);
const WRITE_TIME: Duration = Duration::from_secs(60);
/// The most that is decrypted together.
const BATCH_STANZAS: usize = 4096;
const BATCH_BYTES: u64 = 8 << 20;

pub struct Channel {
    frames: Frames,
    noise: noise::Channel,
    recorder: Arc<Recorder>,
    /// Read, and not yet handed out.
    ahead: Option<Node>,
    /// Met while gathering a batch, and reported after it.
    broken: Option<Interruption>,
    pub bytes_read: u64,
}

impl Channel {
    pub async fn open(
        network: &Network,
        key: &KeyPair,
        payload: &ClientPayload,
        recorder: Arc<Recorder>,
    ) -> Result<Self, Interruption> {
        let socket =
            network.connect().await.map_err(|error| Interruption::Network(error.to_string()))?;
        let mut frames = Frames::new(socket);
        let (finish, noise) = frames.greet(network, key, &payload.encode_to_vec()).await?;
        frames.write_handshake(Vec::new(), &finish).await?;
        Ok(Self { frames, noise, recorder, ahead: None, broken: None, bytes_read: 0 })
    }

    /// The next stanza. Nothing is lost if the call is cancelled.
    pub async fn next(&mut self) -> Result<Node, Interruption> {
        if let Some(stanza) = self.ahead.take() {
            return Ok(stanza);
        }
        if let Some(cause) = self.broken.take() {
            return Err(cause);
        }
        loop {
            let frame = self.frames.read().await?;
            self.bytes_read += frame.len() as u64;
            match self.noise.receiver.open(frame) {
                Ok(stanza) => {
                    self.recorder.note_stanza("<-", &stanza);
                    return Ok(stanza);
                }
                Err(NoiseError::Decode(error)) => tracing::warn!(%error, "skipped a stanza"),
                Err(error) => return Err(Interruption::Protocol(error.to_string())),
            }
        }
    }

    /// The next stanza and whatever has arrived behind it, without waiting for more.
    pub async fn next_batch(&mut self) -> Result<Vec<Node>, Interruption> {
        self.ahead = Some(self.next().await?);
        Ok(self.arrived_batch(|_| true))
    }

    /// Returns once a stanza has arrived or the connection has broken. It may be cancelled.
    pub async fn stirred(&mut self) {
        match self.next().await {
            Ok(stanza) => self.ahead = Some(stanza),
            Err(cause) => self.broken = Some(cause),
        }
    }

    /// What has arrived, up to the first stanza that is not due.
    ///
    /// A batch ends at an `iq`, so that a query's result can be used before any later news is.
    pub fn arrived_batch(&mut self, is_due: impl Fn(&Node) -> bool) -> Vec<Node> {
        let mut batch = Vec::<Node>::new();
        let before = self.bytes_read;
        while batch.len() < BATCH_STANZAS
            && !self.has_read_much_since(before)
            && self.broken.is_none()
            && batch.last().is_none_or(|last| last.tag != "iq")
        {
            match tokio::task::unconstrained(self.next()).now_or_never() {
                Some(Ok(stanza)) if is_due(&stanza) => batch.push(stanza),
                Some(Ok(stanza)) => {
                    self.ahead = Some(stanza);
                    break;
                }
                Some(Err(cause)) => self.broken = Some(cause),
                None => break,
            }
        }
        batch
    }

    /// Whether a batch's worth has come since [`Self::bytes_read`] was `before`.
    pub fn has_read_much_since(&self, before: u64) -> bool {
        self.bytes_read - before >= BATCH_BYTES
    }

    pub async fn send(
        &mut self,
        stanzas: impl IntoIterator<Item = Node>,
    ) -> Result<(), Interruption> {
        let mut bytes = Vec::new();
        for stanza in stanzas {
            self.recorder.note_stanza("->", &stanza);
            tolerate("encode a stanza", self.noise.sender.seal(&stanza, &mut bytes));
        }
        if bytes.is_empty() { Ok(()) } else { self.frames.write(bytes).await }
    }
}

/// The socket as a sequence of frames.
pub struct Frames {
    socket: Socket,
    deframer: Deframer,
}

impl Frames {
    pub fn new(socket: Socket) -> Self {
        Self { socket, deframer: Deframer::default() }
    }

    /// Says hello and checks who answers. The handshake's last message is returned, not sent.
    pub async fn greet(
        &mut self,
        network: &Network,
        key: &KeyPair,
        payload: &[u8],
    ) -> Result<(Vec<u8>, noise::Channel), Interruption> {
        let (initiator, hello) = Initiator::start(KeyPair::generate(&mut rand::rng()));
        self.write_handshake(frame::HEADER.into(), &hello).await?;
        let answer =
            timeout(HANDSHAKE_TIME, self.read()).await.map_err(|_| Interruption::Silent)??;
        let root = PublicKey::from_bytes(*network.endpoint().root_key());
        initiator
            .finish(&answer, &root, now(), key, payload)
            .map_err(|error| Interruption::Handshake(error.to_string()))
    }

    async fn write_handshake(
        &mut self,
        mut bytes: Vec<u8>,
        message: &[u8],
    ) -> Result<(), Interruption> {
        frame::write(message, &mut bytes)
            .map_err(|error| Interruption::Handshake(error.to_string()))?;
        self.write(bytes).await
    }

    async fn read(&mut self) -> Result<BytesMut, Interruption> {
        loop {
            if let Some(frame) = self.deframer.pop() {
                return Ok(frame);
            }
            match self.socket.next().await {
                Some(Ok(Message::Binary(bytes))) => self.deframer.push(&bytes),
                Some(Ok(Message::Close(_)) | Err(_)) | None => return Err(Interruption::Closed),
                Some(Ok(_)) => {}
            }
        }
    }

    async fn write(&mut self, bytes: Vec<u8>) -> Result<(), Interruption> {
        let written = timeout(WRITE_TIME, self.socket.send(Message::Binary(bytes.into()))).await;
        written.map_err(|_| Interruption::Silent)?.map_err(|_| Interruption::Closed)
    }
}
