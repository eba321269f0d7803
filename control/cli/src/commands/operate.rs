//! Looking after the service: its health, its settings, its starting and stopping.

use std::io::Write;
use std::path::PathBuf;

use waxwing_api::daemon_client::DaemonClient;
use waxwing_api::finding::Severity;
use waxwing_api::{
    ConnectError, DoctorRequest, DoctorResponse, GetConfigRequest, GetMetricsRequest,
    GetVersionRequest, SetConfigRequest, Socket, StopRequest, StopResponse, VERSION,
};

use crate::terminal::{Page, bad, bold, dim, good, note, plain, warn};
use crate::{Context, Exit, Failure, PidFile, Result, supervisor};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Look for trouble, and name the remedy for each finding
    #[command(after_help = "Exit status: 1 if a check fails, otherwise 0.

Example, for a monitor:
  waxwing doctor --quick --strict")]
    Doctor {
        /// Also try DNS, TLS, the handshake, login and a round trip
        #[arg(long)]
        live: bool,
        /// Skip the checks that read the whole database
        #[arg(long)]
        quick: bool,
        /// Fail on a warning too
        #[arg(long)]
        strict: bool,
        /// Also write a file for a bug report, with nothing private in it
        #[arg(long, value_name = "PATH")]
        report: Option<Option<PathBuf>>,
    },
    /// Read or change settings
    #[command(
        subcommand,
        after_help = "Examples:
  waxwing config get send
  waxwing config set send.min_gap 0s"
    )]
    Config(Config),
    /// Have systemd or launchd keep the service running
    #[command(
        subcommand,
        after_help = "Examples:
  waxwing service install
  waxwing service install --system --print"
    )]
    Service(supervisor::Command),
    /// Stop the service, and the demo's simulator with it
    Stop,
    /// Print counters in Prometheus's text format
    Metrics,
    /// Print the release of this command and of the service
    Version,
}

#[derive(clap::Subcommand)]
pub enum Config {
    /// Print one setting, a section, or everything
    Get {
        /// Such as send.min_gap, or send
        key: Option<String>,
    },
    /// Change a setting, at once
    Set {
        /// Such as send.min_gap
        key: String,
        /// Such as 0s, true, 20 or '["a", "b"]'
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Return a setting to its default
    Unset {
        /// Such as send.min_gap
        key: String,
    },
}

impl Command {
    pub async fn run(self, context: &Context, own_checks: super::OwnChecks) -> Result {
        match self {
            Self::Doctor { live, quick, strict, report } => {
                let mut daemon = context.daemon().await?;
                let request = DoctorRequest {
                    live,
                    quick,
                    report: report.is_some(),
                    client_version: VERSION.to_owned(),
                };
                let progress = context.progress("Checking");
                let mut reply = context.open(daemon.doctor(request).await?);
                reply.findings.extend(own_checks());
                drop(progress);
                let saved =
                    report.map(|path| save_report(path, &std::mem::take(&mut reply.report)));
                let printed = context.print(&reply, findings);
                saved.transpose()?.inspect(|path| {
                    note(format!(
                        "Wrote {}, which holds no messages, names or numbers.",
                        path.display()
                    ))
                });
                let failing = if strict { Severity::Warning } else { Severity::Error };
                let failed = reply.findings.iter().any(|finding| finding.severity() >= failing);
                if failed { Exit::Failed.quietly() } else { printed }
            }
            Self::Config(config) => config.run(context).await,
            Self::Service(command) => command.run(context).await,
            Self::Stop => stop(context).await,
            Self::Metrics => {
                let reply = context.daemon().await?.get_metrics(GetMetricsRequest {}).await?;
                match context.json {
                    true => context.show(reply, |_, _| ()),
                    false => Ok(std::io::stdout().write_all(reply.get_ref().text.as_bytes())?),
                }
            }
            Self::Version => {
                let reply = context.daemon().await?.get_version(GetVersionRequest {}).await?;
                context.show(reply, |service, page| {
                    page.fields([
                        ("Command", plain(VERSION)),
                        ("Service", plain(&service.version)),
                    ]);
                })
            }
        }
    }
}

impl Config {
    async fn run(self, context: &Context) -> Result {
        let mut daemon = context.daemon().await?;
        let (key, value) = match self {
            Self::Set { key, value } => (key, Some(value)),
            Self::Unset { key } => (key, None),
            Self::Get { key } => {
                let key = key.unwrap_or_default();
                let reply = daemon.get_config(GetConfigRequest { key: key.clone() }).await?;
                return context.show(reply, |reply, page| {
                    for setting in &reply.settings {
                        match setting.key == key {
                            true => page.line([plain(&setting.value)]),
                            false => {
                                page.line([dim(&setting.key), dim(" = "), plain(&setting.value)])
                            }
                        };
                    }
                    if !reply.problem.is_empty() {
                        page.footnote(&reply.problem);
                    }
                });
            }
        };
        context.show(daemon.set_config(SetConfigRequest { key, value }).await?, |setting, page| {
            page.line([dim(&setting.key), dim(" = "), plain(&setting.value)]);
            if !setting.note.is_empty() {
                page.say(&setting.note);
            }
        })
    }
}

fn save_report(path: Option<PathBuf>, report: &str) -> Result<PathBuf> {
    let dated = || jiff::Timestamp::now().strftime("waxwing-report-%Y%m%d-%H%M%S.txt").to_string();
    let path = path.unwrap_or_else(|| dated().into());
    let written =
        std::fs::File::create_new(&path).and_then(|mut file| file.write_all(report.as_bytes()));
    written.map_err(Failure::at(&path))?;
    Ok(path)
}

fn findings(reply: &DoctorResponse, page: &mut Page) {
    for finding in &reply.findings {
        let verdict = match finding.severity() {
            Severity::Ok => good("ok       "),
            Severity::Warning => warn("warning  "),
            Severity::Error | Severity::Unspecified => bad("error    "),
        };
        let margin = plain(" ".repeat(verdict.width()));
        let check = match finding.account.as_str() {
            "" => finding.check.clone(),
            account => format!("{} ({account})", finding.check),
        };
        page.hanging(&[verdict], plain(""), plain, &format!("{check}: {}", finding.detail));
        if !finding.remedy.is_empty() {
            page.hanging(&[margin], plain(""), bold, &finding.remedy);
        }
    }
}

/// Ends the service if it runs, and returns once another could take its place.
pub(crate) async fn stop_service(context: &Context) -> Result<Option<StopResponse>> {
    let Some(running) = PidFile::held(&context.home.pid_file())? else { return Ok(None) };
    let identity = context.identity.clone();
    match waxwing_api::connect_running(&context.home, Socket::Owner, identity).await {
        Ok(connection) => {
            let reply = DaemonClient::new(connection).stop(StopRequest {}).await?;
            running.released().await?;
            Ok(Some(reply.into_inner()))
        }
        // It is still starting, or its socket has been deleted.
        Err(ConnectError::NotRunning { .. }) => {
            running.terminate().await.map(|()| Some(StopResponse::default()))
        }
        Err(error) => Err(Failure::failed(error)),
    }
}

async fn stop(context: &Context) -> Result {
    let service = stop_service(context).await?;
    let simulator = PidFile::held(&PidFile::of_simulator(&context.home))?;
    let outcome = match (&service, &simulator) {
        (Some(_), Some(_)) => "Stopped the service and the demo's simulator.",
        (Some(_), None) => "Stopped the service.",
        (None, Some(_)) => "Stopped the demo's simulator; the service was not running.",
        (None, None) => "The service is not running.",
    };
    if let Some(simulator) = simulator {
        simulator.terminate().await?;
    }
    context.print(&service.unwrap_or_default(), |_, page| _ = page.say(outcome))
}
