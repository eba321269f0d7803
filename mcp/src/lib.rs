//! The MCP adapter: it turns tool calls into calls on `agent.sock`, and the replies into compact text.
//!
//! It decides nothing. What an assistant may see and send is settled by the service.

mod backend;
mod clean;
mod failure;
mod http;
mod install;
mod page;
mod prompts;
mod server;
mod tools;
mod transcript;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use waxwing_api::Home;

use crate::backend::Backend;
pub use crate::install::registrations;
use crate::server::Server;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Leave out the tools that send
    #[arg(long, global = true)]
    read_only: bool,
    /// Serve streamable HTTP on this loopback address, such as 127.0.0.1:8765, instead of stdio
    #[arg(long, value_name = "ADDRESS", value_parser = http::loopback)]
    http: Option<std::net::SocketAddr>,
    /// The assistant's name in the audit log and for catching up [default: the client's own]
    #[arg(long, global = true)]
    name: Option<String>,
    /// The most text that one reply may hold
    #[arg(long, default_value_t = 16_000, value_parser = clap::value_parser!(u32).range(8_000..=1_000_000))]
    max_bytes: u32,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Add waxwing to an MCP client's configuration
    Install(install::Args),
}

/// Runs until the client leaves. Standard output carries nothing but the protocol.
pub fn run(home: Home, account: Option<String>, args: Args) -> ExitCode {
    let outcome = match &args.command {
        Some(Command::Install(install)) => {
            install::run(&home, account.as_deref(), &args, install).map_err(Into::into)
        }
        None => serve(home, account, args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("waxwing: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(home: Home, account: Option<String>, args: Args) -> Result<(), Box<dyn Error>> {
    // The service does it too at the first call, also where this user cannot write to its home.
    home.restrict_scripts().ok();
    let server = Server {
        backend: Arc::new(Backend::new(home.clone(), account)),
        read_only: args.read_only,
        name: args.name,
        max_bytes: args.max_bytes as usize,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match args.http {
            Some(address) => Ok(http::serve(server, &home, address).await?),
            None => serve_stdio(server).await,
        }
    });
    // A read of standard input may still be blocked, and would hold up an orderly shutdown.
    runtime.shutdown_background();
    outcome
}

async fn serve_stdio(server: Server) -> Result<(), Box<dyn Error>> {
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
