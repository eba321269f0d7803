//! What later calls need of each message, by id. whatsapp-rust leaves keeping them to its user.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use whatsapp_rust::anyhow::{Context, Result};
use whatsapp_rust::prelude::*;

static KNOWN: LazyLock<Mutex<HashMap<String, Known>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Default)]
pub struct Known {
    pub chat: Jid,
    /// `None` for our own.
    pub author: Option<Jid>,
    /// Unix seconds.
    pub time: i64,
    pub secret: Vec<u8>,
    pub options: Vec<String>,
}

pub fn remember(id: &str, known: Known) {
    KNOWN.lock().unwrap().insert(id.into(), known);
}

pub fn recall(id: &str) -> Result<Known> {
    KNOWN.lock().unwrap().get(id).cloned().context("no such message")
}
