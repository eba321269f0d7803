//! Ends a story that hangs, wherever it does.

use std::{
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

/// Several times what the slowest story takes on a busy machine.
const QUICK_RUN: Duration = Duration::from_secs(10 * 60);
const LONG_RUN: Duration = Duration::from_secs(12 * 60 * 60);

/// Ends the whole run, with the story's name, unless it is dropped in time.
pub struct Deadline(#[expect(dead_code, reason = "dropping it is the signal")] Sender<()>);

impl Deadline {
    /// `give_up` runs first, to end what would outlive the run.
    pub fn start(give_up: impl FnOnce() + Send + 'static) -> Self {
        let is_long = ["ROUNDS", "MINUTES"].iter().any(|name| std::env::var_os(name).is_some());
        let limit = if is_long { LONG_RUN } else { QUICK_RUN };
        let story = thread::current().name().unwrap_or("a story").to_owned();
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || {
            if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                give_up();
                // Written directly, as the test harness would swallow it.
                let words = format!("{story} has not ended after {limit:?}\n");
                rustix::io::write(std::io::stderr(), words.as_bytes()).ok();
                std::process::exit(1);
            }
        });
        Self(sender)
    }
}
