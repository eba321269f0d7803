//! The command line as people and scripts meet it, and running the service from day to day.

mod operating;
mod output;
mod supervisor;

use std::fs::File;
use std::io::{BufRead, BufReader, Lines, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use waxwing_scenarios::terminal;

const ANA: &str = "+12025550101";

fn says(from: &str, text: &str) -> String {
    format!("{}\n", json!({"do": "say", "from": from, "text": text}))
}

fn texts(reply: &Value) -> Vec<&str> {
    let messages = reply["messages"].as_array().into_iter().flatten();
    messages.filter_map(|message| message["text"].as_str()).collect()
}

/// What a command writes when its standard output is a terminal.
fn on_screen(mut command: Command) -> String {
    let (keyboard, screen) = terminal();
    let mut child = command.env("TERM", "xterm").stdout(screen).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Linux ends a terminal's output with an error.
    File::from(keyboard).read_to_end(&mut shown).ok();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

/// A command that is read while it runs, and killed when the story is done with it.
struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines }
    }

    fn line(&mut self) -> String {
        self.lines.next().expect("the command prints another line").unwrap()
    }

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// The rest of the output of a command that succeeds.
    fn finish(mut self) -> String {
        let rest: Vec<_> = self.lines.by_ref().map(Result::unwrap).collect();
        assert!(self.child.wait().unwrap().success(), "{rest:?}");
        rest.join("\n")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
