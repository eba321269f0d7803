//! `waxwing demo`: the whole product against a simulator, with no phone and no network.
//!
//! The simulator is a background process of its own that keeps no keys on disk. The account
//! `demo` outlives it, and is linked again whenever a new one starts.

mod account;
mod process;
mod tour;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::json;
use waxwing_cli::terminal::{Page, Table, name, note, plain, print_json};
use waxwing_cli::{Context, Failure, Result};
use waxwing_simulator::control::Client;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waxwing demo
  waxwing demo say --from +12025550101 'see you at 8'
  echo '{\"do\":\"drop\"}' | waxwing demo play")]
pub struct Demo {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Act out events, one JSON object a line
    #[command(after_help = r#"Example:
  {"do":"say","from":"+12025550101","name":"Ana","text":"see you at 8","ref":"a"}
  {"do":"react","from":"me","target":"a","emoji":"👍"}"#)]
    Play {
        /// The events; without it, standard input
        file: Option<PathBuf>,
        /// Return only once waxwing has stored and acknowledged them all
        #[arg(long)]
        wait: bool,
    },
    /// Have a simulated contact write to you
    Say {
        /// Their number
        #[arg(long, value_name = "NUMBER")]
        from: String,
        /// What they write
        text: String,
    },
    /// List what the simulated contacts have received
    Inbox,
    /// Be the simulator's process
    #[command(hide = true)]
    Simulator,
}

impl Demo {
    pub fn run(self, context: &Context) -> Result {
        match self.action {
            None => Context::block_on(async {
                let is_new = account::status(context).await?.is_none();
                let (demo, simulator) = account::set_up(context).await?;
                tour::run(&demo, &simulator).await?;
                if is_new {
                    // Whatever comes later is the owner's, and keeps the demo from being cleared away.
                    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
                    std::fs::write(context.home.demo_tour_end(), now.to_string())?;
                }
                Ok(())
            }),
            Some(Action::Play { file, wait }) => {
                let (events, directory) = read_events(file.as_deref())?;
                Context::block_on(play(context, &events, &directory, wait))
            }
            Some(Action::Say { from, text }) => {
                Context::block_on(play(context, &say(&from, &text), Path::new("/"), true))
            }
            Some(Action::Inbox) => Context::block_on(inbox(context)),
            Some(Action::Simulator) => Context::block_on(process::serve(&context.home)),
        }
    }
}

fn say(from: &str, text: &str) -> String {
    json!({"do": "say", "from": from, "text": text}).to_string()
}

/// The events, and the directory that the files they name are relative to.
fn read_events(file: Option<&Path>) -> Result<(String, PathBuf)> {
    let mut events = String::new();
    match file.filter(|&file| file != "-") {
        Some(file) => events = std::fs::read_to_string(file).map_err(Failure::at(file))?,
        None => _ = io::stdin().read_to_string(&mut events)?,
    }
    Ok((events, std::env::current_dir()?))
}

/// The running simulator, or a new one if the demo was stopped.
async fn simulator(context: &Context) -> Result<Client> {
    if let Some(simulator) = process::running(&context.home) {
        return Ok(simulator);
    }
    if !context.home.demo().exists() {
        return Err(Failure::failed("there is no demo here; start one with `waxwing demo`"));
    }
    note("The demo had stopped; starting it again.");
    Ok(account::set_up(context).await?.1)
}

async fn play(context: &Context, events: &str, directory: &Path, wait: bool) -> Result {
    let simulator = simulator(context).await?;
    if wait {
        // Only a running service can acknowledge.
        context.daemon().await?;
    }
    let played = simulator.play(events, directory, wait).map_err(Failure::failed)?;
    if wait && !simulator.info().map_err(Failure::failed)?.linked {
        // A client that was between two connections learns of it only at its next login.
        give_time(async || Ok(!account::status(context).await?.is_some_and(|demo| demo.linked)))
            .await?;
    }
    if context.json { print_json(&json!({"events": played}).to_string()) } else { Ok(()) }
}

async fn inbox(context: &Context) -> Result {
    let messages = simulator(context).await?.inbox().map_err(Failure::failed)?;
    if context.json {
        return print_json(&json!({"messages": messages}).to_string());
    }
    let mut table = Table::new(&["TO", "TEXT…"]);
    messages.iter().for_each(|seen| table.row([name(&seen.to), plain(&seen.text)]));
    Page::new().table(&table).when_empty("Nobody has received anything yet.").print()
}

/// Waits a little for something that should happen soon, and goes on without it.
async fn give_time(mut has_happened: impl AsyncFnMut() -> Result<bool>) -> Result {
    let deadline = Instant::now() + Duration::from_secs(10);
    while !has_happened().await? && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}
