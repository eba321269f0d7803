//! Runs a peer or the gateway as a child process, and speaks the protocol of `../README.md` to it.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

/// Only a failing check waits this long.
pub const PATIENCE: Duration = Duration::from_secs(45);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    Baileys,
    WhatsappRust,
    Whatsmeow,
    /// Not a WhatsApp client, but it is driven in the same way.
    Gateway,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Event {
    pub event: String,
    pub id: Option<String>,
    pub text: Option<String>,
}

/// Killed when dropped. What it logs goes to the standard error of the test that started it.
pub struct Peer {
    program: Program,
    child: Child,
    lines: Receiver<String>,
    events: Vec<Event>,
}

impl Peer {
    pub fn start(program: Program) -> Self {
        let built = |variable| {
            Command::new(env::var_os(variable).expect("use tests/conformance/run, which builds it"))
        };
        let mut command = match program {
            Program::Baileys => {
                let mut node = Command::new("node");
                node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../baileys/peer.js"));
                node
            }
            Program::WhatsappRust => built("WHATSAPP_RUST_PEER"),
            Program::Whatsmeow => built("WHATSMEOW_PEER"),
            Program::Gateway => built("GATEWAY"),
        };
        for variable in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"] {
            command.env_remove(variable).env_remove(variable.to_lowercase());
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("{program:?} does not start: {error}"));
        let (output, log) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        thread::spawn(move || {
            BufReader::new(log)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| eprintln!("{program:?}: {line:.2000}"));
        });
        Self { program, child, lines, events: Vec::new() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Panics if the peer reports an error.
    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        match self.try_call(name, arguments) {
            Ok(answer) => answer,
            Err(error) => panic!("{:?} failed at {name}: {error}", self.program),
        }
    }

    /// Returns the peer's error. Panics if it does not answer at all.
    #[track_caller]
    pub fn try_call(&mut self, name: &str, mut arguments: Value) -> Result<Value, String> {
        arguments["call"] = name.into();
        writeln!(self.child.stdin.as_mut().unwrap(), "{arguments}").unwrap();
        let deadline = Instant::now() + PATIENCE;
        loop {
            let Some(mut line) = self.next_line(deadline) else {
                panic!("{:?} did not answer {name}", self.program)
            };
            if let Some(error) = line["error"].as_str() {
                return Err(error.into());
            }
            if let Some(answer) = line.get_mut("ok") {
                return Ok(answer.take());
            }
        }
    }

    /// Takes the earliest event that matches, waiting for one if need be.
    pub fn take(&mut self, wanted: impl Fn(&Event) -> bool) -> Result<Event, String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(index) = self.events.iter().position(&wanted) {
                return Ok(self.events.remove(index));
            }
            if self.next_line(deadline).is_none() {
                return Err(format!("{:?} reported only {:?}", self.program, self.events));
            }
        }
    }

    /// Lets the peer save its state and exit.
    pub fn stop(mut self) {
        drop(self.child.stdin.take());
        let deadline = Instant::now() + PATIENCE;
        while self.next_line(deadline).is_some() {}
    }

    fn next_line(&mut self, deadline: Instant) -> Option<Value> {
        let line =
            self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?;
        let line: Value =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        self.events.extend(Event::deserialize(&line));
        Some(line)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
