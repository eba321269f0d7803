//! `waxwing serve`: joins client, archive and policy behind the gRPC API.
//!
//! A call passes the [`gate`], becomes a [`call::Call`] on one [`account::Account`], and is
//! answered by a handler in [`rpc`].

mod account;
mod accounts;
mod backfill;
mod call;
mod config;
mod doctor;
mod downloads;
mod errors;
mod extraction;
mod gate;
mod leftover_demo;
mod link;
mod lock;
mod logging;
mod metrics;
mod names;
mod report;
mod rpc;
mod scripts;
mod service;
mod sockets;
mod status;
mod troubles;

use std::{convert::Infallible, io, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use rustix::{
    fs::Mode,
    process::{Resource, Rlimit, setrlimit},
};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use waxwing_api::{Home, Socket};

use crate::{lock::HomeLock, service::Service, sockets::Listener};

/// How long calls under way get to end once the service stops.
const GRACE: Duration = Duration::from_secs(3);

#[derive(clap::Args, Clone, Debug)]
pub struct Args {
    /// Append the shape of every stanza to FILE, with no keys, text, names or numbers
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How much to log: error, warn, info, debug or trace
    #[arg(long, env = "WAXWING_LOG", default_value = "info", value_name = "LEVEL")]
    log_level: tracing::Level,
    /// Put agent.sock at PATH, open to this user's group, for a service that runs as its own user
    #[arg(long, value_name = "PATH")]
    shared_agent_socket: Option<PathBuf>,
    /// Started by another command: exit after ten idle minutes if no account is linked
    #[arg(long, hide = true)]
    background: bool,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("another service (pid {pid}) already runs in this home; `waxwing stop` ends it")]
    AlreadyRunning { pid: String },
    #[error("cannot use {}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}

/// Serves until told to stop.
pub fn run(home: Home, args: Args) -> ExitCode {
    waxwing_archive::sqlite::configure();
    match serve(home, &args) {
        Ok(()) => ExitCode::SUCCESS,
        // Two commands raced to start one, and the loser's command will find the winner.
        Err(StartError::AlreadyRunning { .. }) if args.background => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("waxwing: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(home: Home, args: &Args) -> Result<(), StartError> {
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    // A core dump would put keys and messages in a file outside the home.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })
        .map_err(io::Error::from)?;
    logging::start(args.log_level);
    home.create().map_err(|source| StartError::File { path: home.root().to_owned(), source })?;
    let _lock = HomeLock::take(&home.pid_file())?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(listen(home, args));
    runtime.shutdown_timeout(GRACE);
    outcome
}

async fn listen(home: Home, args: &Args) -> Result<(), StartError> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // A service that a command started must outlive that command's terminal.
    let _hangup = args.background.then(|| signal(SignalKind::hangup())).transpose()?;
    let trace = args.trace.as_deref().map(logging::stanza_trace).transpose()?;

    let agent = match &args.shared_agent_socket {
        Some(path) => Listener::bind(path.clone(), 0o660)?,
        None => Listener::bind(home.socket(Socket::Agent), 0o600)?,
    };
    let owner = Listener::bind(home.socket(Socket::Owner), 0o600)?;
    let service = tokio::select! {
        opened = Service::open(home, args.shared_agent_socket.is_some(), trace) => Arc::new(opened?),
        never = keep_systemd_waiting() => match never {},
    };
    let routes = rpc::routes(&service).await;
    let servers = [(owner, Socket::Owner), (agent, Socket::Agent)].map(|(listener, socket)| {
        tokio::spawn(listener.serve(socket, routes.clone(), service.clone()))
    });
    sd_notify::notify(&[NotifyState::Ready]).ok();
    tracing::info!(pid = std::process::id(), version = waxwing_api::VERSION, "serving");

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = service.stopping.cancelled() => {}
        () = service.tend(args.background) => tracing::info!("idle, with no account linked"),
    }
    sd_notify::notify(&[NotifyState::Stopping]).ok();
    service.stopping.cancel();
    tokio::time::timeout(GRACE, futures_util::future::join_all(servers)).await.ok();
    service.accounts.close_all().await;
    tracing::info!("stopped");
    Ok(())
}

/// Upgrading a large archive can take longer than systemd allows for a start.
async fn keep_systemd_waiting() -> Infallible {
    const PAUSE_SECONDS: u32 = 20;
    loop {
        tokio::time::sleep(Duration::from_secs(PAUSE_SECONDS.into())).await;
        sd_notify::notify(&[NotifyState::ExtendTimeoutUsec(3 * PAUSE_SECONDS * 1_000_000)]).ok();
    }
}
