//! Standard input for a command that must also listen to the service, and take long pastes.
//!
//! A terminal cuts a line at 4,096 bytes, or 1,024 on macOS, so its line editing is turned off.

use std::io::{self, Read};
use std::time::Duration;

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::{Failure, Result};

const LONGEST_PASTE: usize = 64 << 10;
/// A paste that stops for this long is over.
const PASTE_PAUSE: Duration = Duration::from_secs(3);
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;

/// Nothing that is typed shows until this is dropped. Its reads can be cancelled without loss.
pub struct Keyboard {
    bytes: mpsc::Receiver<u8>,
    typed: Vec<u8>,
    /// How many braces are open.
    depth: usize,
    before: Option<Termios>,
}

impl Keyboard {
    pub fn take() -> Result<Self> {
        let before = termios::tcgetattr(io::stdin()).ok();
        if let Some(mut raw) = before.clone() {
            // Ctrl-C is read too, so that the terminal is always put back.
            raw.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG);
            raw.special_codes[SpecialCodeIndex::VMIN] = 1;
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).map_err(io::Error::from)?;
        }
        let (sender, bytes) = mpsc::channel(LONGEST_PASTE);
        std::thread::spawn(move || {
            let mut input = io::stdin().lock().bytes().map_while(io::Result::ok);
            input.try_for_each(|byte| sender.blocking_send(byte))
        });
        Ok(Self { bytes, typed: Vec::new(), depth: 0, before })
    }

    async fn byte(&mut self) -> Result<u8> {
        match self.bytes.recv().await {
            Some(CTRL_C | CTRL_D) => Err(Failure::failed("stopped; nothing was linked")),
            Some(byte) => Ok(byte),
            None => Err(Failure::usage("this step needs an answer, and standard input has ended")),
        }
    }

    /// One JSON object whose strings hold no braces, however many lines it takes. A line without
    /// one is returned as it is, and so is an unfinished object after a pause.
    pub async fn json(&mut self) -> Result<String> {
        loop {
            let byte = match self.depth > 0 && self.before.is_some() {
                true => timeout(PASTE_PAUSE, self.byte()).await.ok().transpose()?,
                false => Some(self.byte().await?),
            };
            let Some(byte) = byte else { return Ok(self.take_typed()) };
            let ends = match byte {
                b'}' => self.depth == 1,
                b'\n' if self.depth == 0 => self.typed.iter().any(u8::is_ascii_alphanumeric),
                _ => false,
            };
            self.depth =
                (self.depth + usize::from(byte == b'{')).saturating_sub((byte == b'}').into());
            // What is past the limit is still read, or the shell would get it as commands.
            if self.typed.len() <= LONGEST_PASTE {
                self.typed.push(byte);
            }
            if ends {
                return Ok(self.take_typed());
            }
        }
    }

    fn take_typed(&mut self) -> String {
        self.depth = 0;
        String::from_utf8_lossy(&std::mem::take(&mut self.typed)).into_owned()
    }

    /// Forgets what has been typed at a terminal so far, which cannot answer a new question.
    pub fn discard_typed(&mut self) {
        while self.before.is_some() && self.bytes.try_recv().is_ok() {}
    }

    pub async fn yes_or_no(&mut self) -> Result<bool> {
        loop {
            match self.byte().await?.to_ascii_lowercase() {
                b'y' => return Ok(true),
                b'n' => return Ok(false),
                _ => {}
            }
        }
    }

    /// Returns when the owner gives up. Without a terminal, never.
    pub async fn interrupted(&mut self) -> Failure {
        if self.before.is_none() {
            return std::future::pending().await;
        }
        loop {
            if let Err(failure) = self.byte().await {
                return failure;
            }
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            termios::tcsetattr(io::stdin(), OptionalActions::Flush, before).ok();
        }
    }
}
