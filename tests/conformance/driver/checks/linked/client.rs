//! Any of the four clients, linked to one of the simulator's accounts and driven in one way.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;
use waxwing_conformance::{Event, Peer, Program};
use waxwing_simulator::{Error, Settings, Simulator};

use super::waxwing::Waxwing;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Waxwing,
    Peer(Program),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Qr,
    Code,
}

/// The calls and events of `README.md`.
pub trait Driver {
    /// Goes online, and links first if given a method.
    fn start(&mut self, method: Option<Method>);
    fn stop(&mut self);
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String>;
    fn find(&mut self, wanted: &dyn Fn(&Event) -> bool) -> Result<Event, String>;
}

pub struct Client {
    driver: Box<dyn Driver>,
    pub kind: Kind,
    pub sim: Simulator,
}

impl Client {
    /// Returns once the client is online and has answered what a phone sends after linking.
    pub fn link(kind: Kind, sim: &Simulator, method: Method) -> Self {
        let driver: Box<dyn Driver> = match kind {
            Kind::Waxwing => Box::new(Waxwing::new(sim)),
            Kind::Peer(program) => Box::new(Foreign {
                program,
                peer: None,
                store: TempDir::new().unwrap(),
                sim: sim.clone(),
            }),
        };
        let mut client = Self { driver, kind, sim: sim.clone() };
        client.driver.start(Some(method));
        client.settle();
        client
    }

    pub fn is(&self, program: Program) -> bool {
        self.kind == Kind::Peer(program)
    }

    #[track_caller]
    pub fn settle(&self) {
        self.sim.wait_online().unwrap();
        self.sim.wait_acknowledged().unwrap();
    }

    pub fn while_offline<T>(&mut self, meanwhile: impl FnOnce(&Simulator) -> T) -> T {
        self.settle();
        self.driver.stop();
        self.sim.wait_until("the client has gone", |sim| !sim.is_online()).unwrap();
        let outcome = meanwhile(&self.sim);
        self.driver.start(None);
        outcome
    }

    /// Returns the id of the message or group that the call made, if it made one.
    #[track_caller]
    pub fn does(&mut self, call: &str, arguments: Value) -> String {
        match self.tries(call, arguments) {
            Ok(answer) => answer.as_str().unwrap_or_default().into(),
            Err(error) => panic!("{:?} failed at {call}: {error}", self.kind),
        }
    }

    pub fn tries(&mut self, call: &str, arguments: Value) -> Result<Value, String> {
        self.driver.call(call, arguments)
    }

    #[track_caller]
    pub fn sends(&mut self, chat: &str, text: &str) -> String {
        self.does("send", json!({ "chat": chat, "text": text }))
    }

    /// Waits until the client reports this. An empty `id` or `text` stands for any.
    #[track_caller]
    pub fn sees(&mut self, event: &str, id: &str, text: &str) {
        let fits = |wanted: &str, found: &Option<String>| {
            wanted.is_empty() || found.as_deref() == Some(wanted)
        };
        let found =
            self.driver.find(&|it| it.event == event && fits(id, &it.id) && fits(text, &it.text));
        if let Err(instead) = found {
            panic!("no {event} {id} {text:.60}: {instead}");
        }
    }
}

/// Starts a peer. Given a method, this returns once the phone has the peer's code, and the peer any
/// passkey that it asked for.
fn present(program: Program, sim: &Simulator, store: &Path, method: Option<Method>) -> Peer {
    let info = sim.info();
    let phone = (method == Some(Method::Code)).then(|| info.number.trim_start_matches('+'));
    let mut peer = Peer::start(program);
    peer.call(
        "connect",
        json!({ "url": info.endpoint, "root_key": info.root_key, "store": store, "phone": phone }),
    );
    let mut shown = |event| peer.take(|it| it.event == event).unwrap().text.unwrap_or_default();
    match method {
        Some(Method::Qr) => sim.scan_qr(&shown("qr")).unwrap(),
        Some(Method::Code) => {
            let code = shown("code");
            // Baileys shows its code before the server has had the request for it.
            sim.wait_until("the code is taken", |sim| match sim.type_code(&code) {
                Err(Error::NobodyLinking) => false,
                typed => typed.map(|()| true).unwrap(),
            })
            .unwrap();
        }
        None => return peer,
    }
    if sim.configure(|settings| settings.demands_passkey) {
        super::passkey::answer(program, &mut peer, sim);
    }
    peer
}

/// Turns off what this peer cannot cope with. `docs/verification.md` gives the reasons.
pub fn accommodate(kind: Kind, settings: &mut Settings) {
    match kind {
        Kind::Peer(Program::Baileys) => {
            settings.streams_backlog = true;
            settings.lists_stale_devices = false;
        }
        Kind::Peer(Program::Whatsmeow) => {
            settings.pushes_backlog = true;
            settings.splits_frames = false;
            settings.spells_out_addresses = false;
        }
        _ => {}
    }
}

struct Foreign {
    program: Program,
    peer: Option<Peer>,
    store: TempDir,
    sim: Simulator,
}

impl Driver for Foreign {
    fn start(&mut self, method: Option<Method>) {
        let peer = self.peer.insert(present(self.program, &self.sim, self.store.path(), method));
        peer.take(|it| it.event == "online").unwrap();
    }

    fn stop(&mut self) {
        self.peer.take().expect("it runs").stop();
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        self.peer.as_mut().expect("it runs").try_call(name, arguments)
    }

    fn find(&mut self, wanted: &dyn Fn(&Event) -> bool) -> Result<Event, String> {
        self.peer.as_mut().expect("it runs").take(wanted)
    }
}
