//! The whole command line, put together from each role's part.

use std::env;
use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use waxwing_cli::{Globals, Manual};

/// A linked device for your own WhatsApp account: an archive, search, and guarded sending
#[derive(Parser)]
#[command(name = "waxwing", bin_name = "waxwing", version, arg_required_else_help = true)]
#[command(after_help = "Examples:
  waxwing demo                  try it all with no phone
  waxwing link                  link your phone
  waxwing search ferry --since 7d
  waxwing send Mum 'see you at 8'

Exit status: 0 done, 1 failed, 2 usage, 3 not found or ambiguous,
4 refused by a guard, 5 outcome uncertain, 6 waiting for approval.")]
pub struct Arguments {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub role: Role,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Role {
    #[command(flatten)]
    Client(Box<waxwing_cli::Command>),
    /// Run the service in the foreground
    Serve(waxwing_service::Args),
    /// Serve assistants over MCP, or register with one
    Mcp(waxwing_mcp::Args),
    /// Try the whole product with no phone and no network
    Demo(waxwing_demo::Demo),
    /// Turn files into text for the service
    #[command(name = waxwing_extract::COMMAND, hide = true)]
    Worker,
    #[command(flatten)]
    Manual(Manual),
}

pub fn definition() -> clap::Command {
    Arguments::command()
}

impl Arguments {
    /// Exits with help or a usage error if the arguments ask for nothing else.
    pub fn from_command_line() -> Self {
        Self::try_parse().unwrap_or_else(|_| {
            let arguments = shielded_search().unwrap_or_else(|| env::args_os().collect());
            let matches = waxwing_cli::with_help_sections(definition()).get_matches_from(arguments);
            Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
        })
    }
}

/// In `search rent -june` the last word is no option. clap could be told to accept it, but would
/// then take `--json` for a word as well; behind a space it is a value to clap and the same word to
/// the service.
fn shielded_search() -> Option<Vec<OsString>> {
    let shield = |argument: OsString| match argument.to_str() {
        Some(word) if word.starts_with('-') && !word.starts_with("--") && word != "-h" => {
            format!(" {word}").into()
        }
        _ => argument,
    };
    let arguments: Vec<_> = env::args_os().map(shield).collect();
    let lenient = definition().ignore_errors(true).disable_help_flag(true);
    let matches = lenient.try_get_matches_from(&arguments).ok()?;
    (matches.subcommand_name() == Some("search")).then_some(arguments)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_roles_definitions_fit_together() {
        super::definition().debug_assert();
    }
}
