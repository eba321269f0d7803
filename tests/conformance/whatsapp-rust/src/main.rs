//! whatsapp-rust, unmodified, driven over standard input and output as `../README.md` describes.

#![recursion_limit = "512"]

mod calls;
mod client;
mod events;
mod files;
mod groups;
mod known;
mod loopback;
mod measured;
mod parts;
mod signal;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use whatsapp_rust::Jid;
use whatsapp_rust::anyhow::{Context, Result};

/// One line of input.
struct Request(Value);

impl Request {
    fn text(&self, name: &str) -> Result<&str> {
        self.0[name].as_str().with_context(|| format!("no text named {name}"))
    }

    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        Ok(hex::decode(self.text(name)?)?)
    }

    fn address(&self, name: &str) -> Result<Jid> {
        Ok(self.text(name)?.parse()?)
    }

    fn list(&self, name: &str) -> Result<Vec<String>> {
        Ok(serde_json::from_value(self.0[name].clone())?)
    }
}

#[derive(Default)]
struct Peer {
    linked: Option<client::Linked>,
    device: Option<signal::Device>,
}

impl Peer {
    async fn answer(&mut self, request: &Request) -> Result<Value> {
        match (request.text("call")?, &self.linked, &mut self.device) {
            ("connect", ..) => {
                self.linked = Some(client::Linked::connect(request).await?);
                Ok(Value::Null)
            }
            ("new_device", ..) => Ok(self.device.insert(signal::Device::new()?).bundle()),
            (call, Some(linked), _) => linked.answer(call, request).await,
            (call, _, Some(device)) => device.answer(call, request).await,
            (call, ..) => parts::answer(call, request),
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    env_logger::init_from_env(env_logger::Env::new().filter_or("PEER_LOG", "warn"));
    let mut peer = Peer::default();
    let mut lines = BufReader::new(stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        match peer.answer(&Request(serde_json::from_str(&line)?)).await {
            Ok(value) => println!("{}", json!({ "ok": value })),
            Err(error) => println!("{}", json!({ "error": format!("{error:#}") })),
        }
    }
    if let Some(linked) = peer.linked {
        linked.stop().await;
    }
    Ok(())
}
