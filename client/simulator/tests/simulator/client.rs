//! The least client that can link, under a test's direct control, so that it can misbehave.

use std::collections::HashMap;
use std::net::TcpStream;
use std::time::Duration;

use base64::prelude::*;
use md5::{Digest, Md5};
use prost::Message as _;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, WebSocket};
use waxwing_cipher::adv::DeviceIdentity;
use waxwing_cipher::padding::{pad, unpad};
use waxwing_signal::*;
use waxwing_simulator::{Settings, Simulator};
use waxwing_whatsapp as wa;
use waxwing_wire::frame::{self, Deframer};
use waxwing_wire::noise::{Channel, Initiator};
use waxwing_wire::{Jid, Node};

pub struct Connection {
    socket: WebSocket<TcpStream>,
    deframer: Deframer,
    channel: Channel,
}

fn read_frame(
    socket: &mut WebSocket<TcpStream>,
    deframer: &mut Deframer,
) -> Option<bytes::BytesMut> {
    loop {
        match deframer.pop() {
            Some(frame) => return Some(frame),
            None => deframer.push(&socket.read().ok().filter(|it| it.is_binary())?.into_data()),
        }
    }
}

impl Connection {
    fn open(sim: &Simulator, noise_key: &KeyPair, payload: wa::ClientPayload) -> Self {
        let info = sim.info();
        let stream = TcpStream::connect(&info.media_host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.set_nodelay(true).unwrap();
        let request = ClientRequestBuilder::new(info.endpoint.parse().unwrap())
            .with_header("Origin", "https://web.whatsapp.com");
        let (mut socket, mut deframer) =
            (tungstenite::client(request, stream).unwrap().0, Deframer::default());
        let send = |socket: &mut WebSocket<_>, mut bytes, message: Vec<u8>| {
            frame::write(&message, &mut bytes).unwrap();
            socket.send(bytes.into()).unwrap();
        };
        let (initiator, hello) = Initiator::start(KeyPair::generate(&mut rand::rng()));
        send(&mut socket, frame::opening(None).unwrap(), hello);
        let hello = read_frame(&mut socket, &mut deframer).unwrap();
        let root = PublicKey::from_slice(&hex::decode(info.root_key).unwrap()).unwrap();
        let user_agent =
            Some(wa::UserAgent { platform: Some(wa::Platform::Web.into()), ..Default::default() });
        let payload =
            wa::ClientPayload { user_agent, web_info: Some(Default::default()), ..payload };
        let (finish, channel) =
            initiator.finish(&hello, &root, 1, noise_key, &payload.encode_to_vec()).unwrap();
        send(&mut socket, Vec::new(), finish);
        Self { socket, deframer, channel }
    }

    pub fn send(&mut self, node: Node) {
        let mut bytes = Vec::new();
        self.channel.sender.seal(&node, &mut bytes).unwrap();
        self.socket.send(bytes.into()).unwrap();
    }

    /// `None` once the connection has ended.
    pub fn next(&mut self) -> Option<Node> {
        Some(self.channel.receiver.open(read_frame(&mut self.socket, &mut self.deframer)?).unwrap())
    }

    /// Skips to the next stanza with this tag.
    pub fn expect(&mut self, tag: &str) -> Node {
        std::iter::from_fn(|| self.next()).find(|node| node.tag == tag).expect(tag)
    }

    pub fn ask(&mut self, namespace: &str, body: Node) -> Node {
        self.send(query(namespace).with_child(body));
        self.expect("iq")
    }

    /// Everything that the server has to say for now.
    pub fn drain(&mut self) -> Vec<Node> {
        // Answers overtake the queue, so it takes a second one to know that nothing is left.
        let mut stanzas = Vec::new();
        for _ in 0..2 {
            self.send(query("w:p"));
            stanzas.extend(std::iter::from_fn(|| self.next()).take_while(|node| node.tag != "iq"));
        }
        stanzas
    }
}

fn query(namespace: &str) -> Node {
    Node::new("iq")
        .with("id", 1)
        .with("to", Jid::whatsapp())
        .with("type", "get")
        .with("xmlns", namespace)
}

/// The answer to a stanza, with what it must echo.
pub fn answer(tag: &str, stanza: &Node) -> Node {
    Node::new(tag)
        .with_optional("class", (tag == "ack").then_some(&stanza.tag))
        .with_optional("id", stanza.value("id"))
        .with_optional("to", stanza.value("from"))
        .with_optional("participant", stanza.value("participant"))
        .with_optional("recipient", stanza.value("recipient"))
}

pub struct Client {
    pub sim: Simulator,
    pub connection: Connection,
    pub sessions: HashMap<Jid, SessionRecord>,
    noise_key: KeyPair,
    identity: Identity,
    signed: SignedPreKey,
    device_identity: Vec<u8>,
}

impl Client {
    /// Linked by QR code, online, with no chats and nothing left to answer.
    pub fn linked(settings: Settings) -> Self {
        let settings = Settings { has_odd_chats: false, ..settings };
        let (sim, rng) = (Simulator::start(settings).unwrap(), &mut rand::rng());
        let (noise_key, identity, secret) =
            (KeyPair::generate(rng), Identity::generate(rng), Secret::random(rng));
        let signed = SignedPreKey::generate(1, &identity.key, rng);
        let keys = wa::DevicePairingRegistrationData {
            e_regid: Some(identity.registration_id.to_be_bytes().into()),
            e_keytype: Some(vec![KEY_TYPE]),
            e_ident: Some(identity.key.public().as_bytes().into()),
            e_skey_id: Some(vec![0, 0, 1]),
            e_skey_val: Some(signed.key.public().as_bytes().into()),
            e_skey_sig: Some(signed.signature.into()),
            build_hash: Some(Md5::digest("0.0.0").to_vec()),
            device_props: Some(
                wa::DeviceProps { os: Some("test".into()), ..Default::default() }.encode_to_vec(),
            ),
        };
        let mut connection = Connection::open(
            &sim,
            &noise_key,
            wa::ClientPayload { device_pairing_data: Some(keys), ..Default::default() },
        );
        let offer = connection.expect("iq");
        let reference = offer.descendant(&["pair-device", "ref"]).unwrap().text().unwrap();
        let keys =
            [*noise_key.public().as_bytes(), *identity.key.public().as_bytes(), *secret.expose()];
        sim.scan_qr(&format!(
            "{reference},{},9",
            keys.map(|key| BASE64_STANDARD.encode(key)).join(",")
        ))
        .unwrap();

        let success = connection.expect("iq");
        let offer = success.descendant(&["pair-success", "device-identity"]).unwrap().bytes();
        let accepted = DeviceIdentity::accept(offer, &secret, &identity.key, rng).unwrap();
        let reply = Node::new("device-identity")
            .with("key-index", 1)
            .with_bytes(accepted.to_pairing_reply());
        connection.send(
            answer("iq", &success)
                .with("type", "result")
                .with_child(Node::new("pair-device-sign").with_child(reply)),
        );
        assert_eq!(connection.expect("stream:error").attr("code"), Some("515"));

        let (sessions, device_identity) = (HashMap::new(), accepted.to_bytes());
        let mut client =
            Self { sim, connection, sessions, noise_key, identity, signed, device_identity };
        client.log_in();
        let sim = client.sim.clone();
        let waiting = std::thread::spawn(move || sim.wait_acknowledged().unwrap());
        while !waiting.is_finished() {
            for node in client.connection.drain() {
                match &*node.tag {
                    "message" => {
                        client.connection.send(answer("receipt", &node).with("type", "peer_msg"))
                    }
                    "notification" => client.connection.send(answer("ack", &node)),
                    _ => {}
                }
            }
        }
        waiting.join().unwrap();
        client
    }

    /// Returns the connection that this one replaces.
    pub fn log_in(&mut self) -> Connection {
        let login = wa::ClientPayload {
            username: Some(12_025_550_100),
            device: Some(1),
            ..Default::default()
        };
        std::mem::replace(&mut self.connection, Connection::open(&self.sim, &self.noise_key, login))
    }

    /// Decrypts a direct message. Nothing is sent back, so every one opens its session anew.
    pub fn read(&mut self, stanza: &Node) -> Result<wa::Message, DecryptError> {
        let message = PreKeyMessage::parse(stanza.child("enc").unwrap().bytes())?;
        let keys = LocalKeys {
            identity: &self.identity.key,
            signed_prekey: Some(&self.signed.key),
            prekey: None,
        };
        let opened = SessionRecord::default().decrypt_prekey(&message, keys, Origin::Contact)?;
        Ok(wa::Message::decode(unpad(&opened.plaintext).unwrap()).unwrap())
    }

    /// A correct message to `chat`, for its phone and our own.
    pub fn compose(&mut self, id: &str, chat: &Jid, text: &str) -> Node {
        let message = wa::Message { conversation: Some(text.into()), ..Default::default() };
        let copy = wa::DeviceSentMessage {
            destination_jid: Some(chat.to_string()),
            message: Some(message.clone().into()),
            phash: None,
        };
        let copy = wa::Message { device_sent_message: Some(copy.into()), ..Default::default() };
        let parts = [self.part(chat, &message), self.part(&Jid::pn("12025550100"), &copy)];
        (Node::new("message").with("id", id).with("to", chat).with("type", "text"))
            .with_child(Node::new("participants").with_children(parts))
            .with_child(Node::new("device-identity").with_bytes(self.device_identity.clone()))
    }

    pub fn part(&mut self, device: &Jid, message: &wa::Message) -> Node {
        let rng = &mut rand::rng();
        let session = self.sessions.entry(device.clone()).or_default();
        if !session.is_open() {
            let result = self
                .connection
                .ask("encrypt", Node::new("key").with_child(Node::new("user").with("jid", device)));
            let field =
                |path: &[&str]| result.descendant(&[&["list", "user"], path].concat()).unwrap();
            let key = |path: &[&str]| PublicKey::from_bytes(field(path).array().unwrap());
            let prekey = |tag| PreKey {
                id: field(&[tag, "id"]).number().unwrap(),
                key: key(&[tag, "value"]),
            };
            let bundle = Bundle {
                registration_id: field(&["registration"]).number().unwrap(),
                identity: key(&["identity"]),
                signed: prekey("skey"),
                signature: field(&["skey", "signature"]).array().unwrap(),
                one_time: Some(prekey("key")),
            };
            session.initiate(&self.identity, &bundle, rng).unwrap();
        }
        let sealed = session.encrypt(&pad(message.encode_to_vec(), rng), rng).unwrap();
        let enc = Node::new("enc").with("v", 2).with("type", "pkmsg").with_bytes(sealed.bytes);
        Node::new("to").with("jid", device).with_child(enc)
    }

    /// Sends the stanzas, and returns the violations that they caused.
    pub fn violations_of(&mut self, stanzas: impl IntoIterator<Item = Node>) -> String {
        stanzas.into_iter().for_each(|stanza| self.connection.send(stanza));
        self.connection.drain();
        self.sim.take_violations().join("\n")
    }
}
