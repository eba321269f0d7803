//! The checks of `waxwing doctor`. Each gives one finding, with a remedy when something is wrong.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use waxwing_api::{
    DoctorRequest, Finding, LinkState, SendingState, Socket, VERSION, finding::Severity,
};
use waxwing_core::State;
use waxwing_policy::{Caller, Scripts};

use crate::{
    account::Account,
    accounts::Slot,
    call::blocking,
    service::Service,
    status,
    troubles::{self, Trouble},
};

const DAY: i64 = 24 * 60 * 60;
/// WhatsApp unlinks devices whose phone has been away for about 14 days.
const PHONE_WARNING_DAYS: i64 = 10;
const CLOCK_TOLERANCE_SECONDS: i64 = 120;
const SPACE_WARNING_MB: u64 = 1_000;
const SPACE_ERROR_MB: u64 = 50;

/// How a check turned out.
enum Verdict {
    Fine(String),
    Warning { detail: String, remedy: String },
    Error { detail: String, remedy: String },
}

fn finding(check: &str, account: &str, verdict: Verdict) -> Finding {
    let (severity, detail, remedy) = match verdict {
        Verdict::Fine(detail) => (Severity::Ok, detail, String::new()),
        Verdict::Warning { detail, remedy } => (Severity::Warning, detail, remedy),
        Verdict::Error { detail, remedy } => (Severity::Error, detail, remedy),
    };
    Finding {
        check: check.to_owned(),
        severity: severity.into(),
        detail,
        remedy,
        account: account.to_owned(),
    }
}

pub async fn examine(
    service: &Service,
    accounts: &[(String, Slot)],
    request: &DoctorRequest,
    caller: &Caller,
) -> Vec<Finding> {
    let sees_all = service.sees_everything(caller);
    let mut findings = vec![
        finding("version", "", version(&request.client_version)),
        finding("configuration", "", configuration(service, sees_all)),
        finding("scripts", "", scripts(service)),
        finding("permissions", "", permissions(service, accounts)),
        finding("disk space", "", disk_space(service.home.root())),
    ];
    if let Some(account) = accounts.iter().find_map(|(_, slot)| slot.as_ref().ok())
        && let Ok(sending) = account.outbox.state(caller).await
    {
        findings.extend(never_send(sending).map(|verdict| finding("never-send.txt", "", verdict)));
    }
    let zone = service.config.current().zone.clone();
    for (name, slot) in accounts {
        if let Ok(account) = slot {
            account.until_settled().await;
        }
        let status = status::of_slot(name, slot, &zone);
        let status = if sees_all { status } else { status::restricted(status) };
        findings.push(finding("link", name, link(&status)));
        findings.extend(status.warnings.into_iter().map(|detail| {
            let remedy = "Open WhatsApp on the phone, then run `waxwing reconnect`".to_owned();
            finding("sync with the phone", name, Verdict::Warning { detail, remedy })
        }));
        let Ok(account) = slot else { continue };
        if sees_all {
            findings.extend(troubles::of(account).await.into_iter().map(|trouble| {
                let Trouble { check, detail, remedy } = trouble;
                finding(check, name, Verdict::Warning { detail, remedy })
            }));
        }
        let state = account.state();
        findings.extend(clock(&state).map(|verdict| finding("clock", name, verdict)));
        findings.extend(phone(&state).map(|verdict| finding("phone", name, verdict)));
        if !request.quick {
            findings.push(finding("database", name, integrity(account).await));
        }
        if request.live {
            findings.extend(live(account).await);
        }
    }
    findings
}

fn version(client: &str) -> Verdict {
    if client.is_empty() || client == VERSION {
        return Verdict::Fine(VERSION.to_owned());
    }
    Verdict::Warning {
        detail: format!("the service is {VERSION} and this command is {client}"),
        remedy: "Run `waxwing stop`; the next command starts the service again".to_owned(),
    }
}

fn scripts(service: &Service) -> Verdict {
    let detail = match (service.restricts_scripts(), service.scripts()) {
        (true, _) => "restricted to what assistants see, unless you set scripts.trusted",
        (false, Scripts::Trusted) => {
            "read everything, and so does an assistant with a shell, as scripts.trusted is set"
        }
        (false, _) => "read everything, until there is an assistant or an access rule",
    };
    Verdict::Fine(detail.to_owned())
}

fn never_send(sending: SendingState) -> Option<Verdict> {
    if !sending.problem.is_empty() {
        let remedy = "Correct the file; it applies as soon as it is saved".to_owned();
        return Some(Verdict::Error { detail: sending.problem, remedy });
    }
    let barred = sending.barred.join(", ");
    (!barred.is_empty()).then(|| Verdict::Fine(format!("bars {barred}")))
}

fn configuration(service: &Service, sees_all: bool) -> Verdict {
    match service.config.current().problem_for(sees_all) {
        None => Verdict::Fine("config.toml is valid".to_owned()),
        Some(detail) => {
            Verdict::Error { detail, remedy: "Correct it; nothing is sent until then".to_owned() }
        }
    }
}

fn permissions(service: &Service, accounts: &[(String, Slot)]) -> Verdict {
    let home = &service.home;
    let mut paths = vec![home.root().to_owned(), home.accounts(), home.socket(Socket::Owner)];
    for (name, _) in accounts {
        let directory = home.accounts().join(name);
        paths.extend([directory.join("archive.db"), directory.join("media"), directory]);
    }
    match paths.iter().find(|path| fs::metadata(path).is_ok_and(|file| file.mode() & 0o077 != 0)) {
        None => Verdict::Fine("only the owner can open the files".to_owned()),
        Some(path) => Verdict::Warning {
            detail: format!("other users have rights to {}", path.display()),
            remedy: format!("Run `chmod -R go-rwx '{}'`", home.root().display()),
        },
    }
}

fn disk_space(home: &Path) -> Verdict {
    let remedy =
        "Free some space; while the disk is full, messages wait on WhatsApp's server".to_owned();
    match rustix::fs::statvfs(home).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) >> 20) {
        Ok(SPACE_WARNING_MB..) => Verdict::Fine("more than 1 GB is free".to_owned()),
        Ok(free @ SPACE_ERROR_MB..) => {
            Verdict::Warning { detail: format!("only {free} MB is free"), remedy }
        }
        Ok(free) => Verdict::Error { detail: format!("only {free} MB is free"), remedy },
        Err(error) => Verdict::Error {
            detail: format!("cannot examine {}: {error}", home.display()),
            remedy: "Check that its disk is mounted".to_owned(),
        },
    }
}

fn link(status: &waxwing_api::AccountStatus) -> Verdict {
    let (detail, remedy) = (status.summary.clone(), status.remedy.clone());
    match status.state() {
        _ if remedy.is_empty() => Verdict::Fine(detail),
        _ if remedy == status::KEEP_PHONE_OPEN => {
            Verdict::Fine(format!("{detail}; history: {}", status.history_summary))
        }
        // An archive of imports alone is a proper use.
        LinkState::NotLinked => Verdict::Fine(detail),
        LinkState::Connecting => Verdict::Warning { detail, remedy },
        _ => Verdict::Error { detail, remedy },
    }
}

fn clock(state: &State) -> Option<Verdict> {
    let offset = state.clock_offset?;
    if offset.abs() <= CLOCK_TOLERANCE_SECONDS {
        return Some(Verdict::Fine("agrees with the server's".to_owned()));
    }
    let side = if offset > 0 { "behind" } else { "ahead of" };
    Some(Verdict::Warning {
        detail: format!("this machine is {} s {side} the server", offset.abs()),
        remedy: "Turn on network time, for example with `timedatectl set-ntp true`".to_owned(),
    })
}

fn phone(state: &State) -> Option<Verdict> {
    let seen = state.phone_last_seen.unwrap_or(state.account.as_ref()?.linked_at);
    Some(match (jiff::Timestamp::now().as_second() - seen) / DAY {
        ..=0 => Verdict::Fine("seen in the last 24 hours".to_owned()),
        days @ ..PHONE_WARNING_DAYS => Verdict::Fine(format!("last seen {days} d ago")),
        days => Verdict::Warning {
            detail: format!("last seen {days} days ago; WhatsApp unlinks devices after about 14"),
            remedy: "Open WhatsApp on the phone while it is online".to_owned(),
        },
    })
}

async fn integrity(account: &Account) -> Verdict {
    let archive = account.archive.clone();
    match blocking(move || {
        archive.check().map_err(|error| tonic::Status::data_loss(error.to_string()))
    })
    .await
    {
        Ok(()) => Verdict::Fine("the integrity check passes".to_owned()),
        Err(error) => Verdict::Error {
            detail: error.message().to_owned(),
            remedy: "Keep a copy of the file, then `waxwing restore` a backup into a new account"
                .to_owned(),
        },
    }
}

async fn live(account: &Account) -> impl Iterator<Item = Finding> {
    let name = account.name.clone();
    account.client.probe().await.into_iter().map(move |step| {
        let remedy = match step.name {
            "dns" => "Check this machine's network and its name server",
            "proxy" => "Check the proxy, and HTTPS_PROXY and ALL_PROXY where the service starts",
            "tls" => "Check the clock, the system's root certificates, and any proxy or firewall",
            "handshake" => {
                "Check the clock, and that no proxy rewrites the connection; else upgrade waxwing"
            }
            "login" => "`waxwing status` names the cause and the remedy",
            _ => "Try again; if it lasts, report it with the file from `waxwing doctor --report`",
        };
        let verdict = step.result.map_or_else(
            |detail| Verdict::Error { detail, remedy: remedy.to_owned() },
            Verdict::Fine,
        );
        finding(step.name, &name, verdict)
    })
}
