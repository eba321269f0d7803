//! The gateway in front of one simulator, and its record of what was asked of it.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use waxwing_conformance::{Peer, Program};
use waxwing_simulator::Simulator;

#[derive(Clone, Copy, Deserialize)]
pub struct Ports {
    pub tls: u16,
    pub http: u16,
    pub socks: u16,
}

#[derive(Debug, Deserialize)]
pub struct Entry {
    /// `http` or `socks` for a tunnel, `tls` for a handshake, or the method of a request inside TLS.
    pub via: String,
    pub host: String,
    pub path: String,
}

pub struct Gateway {
    process: Peer,
    pub ports: Ports,
}

impl Gateway {
    /// Its proxies demand `credentials`, as `user:password`, unless that is empty.
    pub fn start(sim: &Simulator, ca_file: &Path, credentials: &str) -> Self {
        assert!(
            std::env::var_os("WAXWING_ISOLATED").is_some(),
            "use tests/conformance/run: these checks resolve names, so they need its namespace"
        );
        let mut process = Peer::start(Program::Gateway);
        let arguments =
            json!({ "url": sim.info().endpoint, "ca_file": ca_file, "credentials": credentials });
        let ports = serde_json::from_value(process.call("start", arguments)).unwrap();
        Self { process, ports }
    }

    pub fn record(&mut self) -> Vec<Entry> {
        serde_json::from_value(self.process.call("record", json!({}))).unwrap()
    }

    /// The hosts that were asked for in one way, in order of name.
    pub fn hosts(&mut self, via: &str) -> Vec<String> {
        let entries = self.record().into_iter().filter(|entry| entry.via == via);
        BTreeSet::from_iter(entries.map(|entry| entry.host)).into_iter().collect()
    }
}

/// Every check also shows that no real name was asked for.
impl Drop for Gateway {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            for entry in self.record() {
                assert!(entry.host.ends_with(".test") || entry.host == "127.0.0.1", "{entry:?}");
            }
        }
    }
}
