//! What a bug report needs, kept in memory all along: the last states and the last stanzas' shapes.
//!
//! Nothing here holds keys, text, names, numbers, ids or paths.

mod shape;

use std::{
    collections::VecDeque,
    fmt::Display,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use waxwing_wire::Node;

use self::shape::shape;
use crate::{Connection, Halt, Interruption, LinkError};

const MOST_STATES: usize = 100;
const MOST_STANZAS: usize = 1000;
const LONGEST_LINE: usize = 1000;
/// In a flood the rest is only counted, as describing it would slow the flood down.
const ROUTINE_PER_SECOND: u32 = 200;

/// Takes one line for each stanza: its direction and shape.
pub type Trace = std::sync::Arc<dyn Fn(&str) + Send + Sync>;

type Lines = VecDeque<(SystemTime, String)>;

/// It can outlive a client, so that a failed link can still be reported.
#[derive(Default)]
pub struct Recorder {
    trace: Option<Trace>,
    states: Mutex<Lines>,
    stanzas: Mutex<Stanzas>,
}

#[derive(Default)]
struct Stanzas {
    lines: Lines,
    /// When the current second ends, and how many routine stanzas it has had.
    second: Option<(Instant, u32)>,
    left_out: u64,
}

fn push(lines: &mut Lines, most: usize, mut line: String) {
    line.truncate(line.floor_char_boundary(LONGEST_LINE));
    if lines.len() == most {
        lines.pop_front();
    }
    lines.push_back((SystemTime::now(), line));
}

impl Stanzas {
    fn has_room_for_routine(&mut self) -> bool {
        let now = Instant::now();
        self.second.take_if(|(end, _)| *end <= now);
        let (_, count) = self.second.get_or_insert((now + Duration::from_secs(1), 0));
        *count += 1;
        *count <= ROUTINE_PER_SECOND
    }

    fn count_left_out(&mut self) {
        if let count @ 1.. = std::mem::take(&mut self.left_out) {
            push(&mut self.lines, MOST_STANZAS, format!("({count} more)"));
        }
    }
}

impl Recorder {
    /// `trace` gets every stanza, also in a flood.
    pub fn new(trace: Option<Trace>) -> Self {
        Self { trace, ..Self::default() }
    }

    /// Oldest first.
    pub fn states(&self) -> Vec<(SystemTime, String)> {
        self.states.lock().clone().into()
    }

    /// Oldest first.
    pub fn stanzas(&self) -> Vec<(SystemTime, String)> {
        let mut stanzas = self.stanzas.lock();
        stanzas.count_left_out();
        stanzas.lines.clone().into()
    }

    pub(crate) fn note_stanza(&self, direction: &str, stanza: &Node) {
        let line = || format!("{direction} {}", shape(stanza));
        if let Some(trace) = &self.trace {
            trace(&line());
        }
        let is_routine =
            matches!(stanza.tag.as_str(), "message" | "receipt" | "ack" | "notification")
                && stanza.attr("error").is_none();
        let mut stanzas = self.stanzas.lock();
        if is_routine && !stanzas.has_room_for_routine() {
            stanzas.left_out += 1;
        } else {
            stanzas.count_left_out();
            push(&mut stanzas.lines, MOST_STANZAS, line());
        }
    }

    pub(crate) fn note(&self, event: impl Display) {
        push(&mut self.states.lock(), MOST_STATES, event.to_string());
    }

    pub(crate) fn note_state(&self, connection: &Connection) {
        self.note(match connection {
            Connection::Unlinked => "not linked".to_owned(),
            Connection::Linking => "linking".to_owned(),
            Connection::Connecting => "connecting".to_owned(),
            Connection::CatchingUp => "catching up".to_owned(),
            Connection::Online => "online".to_owned(),
            Connection::Waiting { cause, .. } => format!("waiting: {}", interruption(cause)),
            Connection::Stopped { cause, .. } => format!("stopped: {}", halt(cause)),
        });
    }

    pub(crate) fn note_failed_link(&self, error: &LinkError) {
        let cause = match error {
            LinkError::Interrupted(cause) | LinkError::LoginFails(cause) => interruption(cause),
            LinkError::Halted(cause) => halt(cause),
            other => other.to_string(),
        };
        self.note(format_args!("the link failed: {cause}"));
    }
}

/// A storage error may name a path.
fn interruption(cause: &Interruption) -> String {
    match cause {
        Interruption::Storage(_) => "the archive cannot be written".to_owned(),
        other => other.to_string(),
    }
}

/// After our own words for a ban come the server's, which may name the account.
fn halt(cause: &Halt) -> String {
    cause.to_string().split(';').next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_and_does_not_push_out_an_error() {
        let recorder = Recorder::default();
        recorder.note_stanza("<-", &Node::new("stream:error").with("code", 503));
        (0..10_000).for_each(|_| recorder.note_stanza("<-", &Node::new("message")));
        let lines: Vec<_> = recorder.stanzas().into_iter().map(|(_, line)| line).collect();
        let count = |line: &String| match line.strip_prefix('(') {
            Some(more) => more.trim_end_matches(" more)").parse().unwrap(),
            None => 1,
        };
        assert_eq!(lines[0], "<- <stream:error code=503/>");
        assert_eq!(lines.iter().map(count).sum::<u32>(), 10_001);
    }

    #[test]
    fn the_servers_words_and_paths_are_left_out() {
        let recorder = Recorder::default();
        let reason = "a temporary ban; see example.org/12025550100".to_owned();
        recorder.note_failed_link(&Halt::Banned { reason, until: None }.into());
        recorder.note_failed_link(&Interruption::Storage("/home/ana is full".into()).into());
        let lines = format!("{:?}", recorder.states().iter().map(|it| &it.1).collect::<Vec<_>>());
        assert!(lines.contains("a temporary ban") && lines.contains("archive"), "{lines}");
        assert!(!lines.contains("0100") && !lines.contains("/home"), "{lines}");
    }
}
