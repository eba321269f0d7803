//! Works out who is calling, and refuses the call unless its class admits them.
//!
//! Every RPC is in [`class_of`]; one that is not is refused to everyone.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use tonic::{
    Status,
    body::Body,
    codegen::{BoxFuture, Service as HttpService, http},
    service::Routes,
    transport::server::UdsConnectInfo,
};
use waxwing_api::{Socket, metadata};
use waxwing_policy::Caller;

use crate::{names, service::Service};

/// Who may make a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    /// Anyone. The answer is cut to what the caller may see, and guards apply.
    Scoped,
    /// Whoever is on `agent.sock`.
    Assistant,
    /// The owner and their scripts: it shows no chat, and widens and destroys nothing.
    Local,
    /// The owner, and scripts for as long as they read as the owner.
    Trusted,
    Owner,
}

fn class_of(path: &str) -> Option<Class> {
    let (service, method) = path.strip_prefix('/')?.split_once('/')?;
    let Some(service) = service.strip_prefix("waxwing.v1.") else {
        return service.starts_with("grpc.").then_some(Class::Scoped);
    };
    Some(match (service, method) {
        ("Daemon", "GetVersion" | "Doctor")
        | ("Accounts", "GetStatus" | "Resolve" | "GetGroupInfo" | "Backfill")
        | ("Files", "GetFile" | "Transcribe")
        | ("Reading", "ListChats" | "GetChat" | "Read" | "GetMessage" | "Search")
        | ("Reading", "ListContacts" | "GetStats" | "Watch" | "CatchUp" | "ReadDocument")
        | ("Sending", "Send" | "GetSend" | "GetSending" | "Draft")
        | ("Transfer", "Export" | "Sync") => Class::Scoped,

        ("Sending", "AnswerDialog") => Class::Assistant,

        ("Daemon", "Stop" | "GetConfig" | "GetMetrics")
        | ("Accounts", "Reconnect")
        | ("Sending", "SetSending")
        | ("Access", "Deny" | "ListAccess") => Class::Local,

        ("Accounts", "Link" | "AnswerLink" | "RenameAccount")
        | ("Reading", "TagChat")
        | ("Sending", "ListAudit")
        | ("Transfer", "Import" | "ListImports" | "ListSources" | "ListIgnored")
        | ("Transfer", "Backup" | "Restore") => Class::Trusted,

        ("Daemon", "SetConfig")
        | ("Accounts", "Unlink" | "RemoveAccount")
        | ("Sending", "ListApprovals" | "Approve" | "ResetLimits" | "MarkRead" | "ChangeChat")
        | ("Sending", "CreateGroup" | "ChangeGroup" | "JoinGroup")
        | ("Access", "Allow" | "Forget")
        | ("Transfer", "UndoImport" | "RemoveSource" | "Erase" | "Ignore") => Class::Owner,

        _ => return None,
    })
}

/// The audit log's word for an RPC: `set config` for `SetConfig`.
fn action_of(path: &str) -> String {
    let method = path.rsplit('/').next().unwrap_or_default();
    let spaced = method.chars().flat_map(|letter| {
        letter.is_ascii_uppercase().then_some(' ').into_iter().chain([letter.to_ascii_lowercase()])
    });
    spaced.skip(1).collect()
}

/// What the gate found out. Handlers get it through [`crate::call::Call`].
#[derive(Clone)]
pub struct Admitted {
    pub caller: Caller,
    /// The account that the caller named.
    pub account: Option<String>,
}

#[derive(Clone)]
pub struct Gate {
    pub routes: Routes,
    pub service: Arc<Service>,
    pub socket: Socket,
}

struct Ruling {
    who: Admitted,
    /// The caller is a script that sees only what assistants see.
    restricted: bool,
    refusal: Option<&'static str>,
}

impl Gate {
    fn examine(&self, request: &http::Request<Body>) -> Result<Ruling, Status> {
        self.check_peer(request)?;
        self.service.note_call();
        let header =
            |key| request.headers().get(key).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let caller = match self.socket {
            Socket::Agent => {
                Caller::Assistant(names::assistant(header(metadata::ASSISTANT).as_deref())?)
            }
            Socket::Owner if header(metadata::CALLER).is_some() => Caller::Script,
            Socket::Owner => Caller::Owner,
        };
        let account = header(metadata::ACCOUNT).as_deref().map(names::account).transpose()?;
        if self.socket == Socket::Agent && !request.uri().path().starts_with("/grpc.") {
            self.service.restriction.turn_on();
        }
        let restricted = caller == Caller::Script && self.service.restricts_scripts();

        let class = class_of(request.uri().path())
            .ok_or_else(|| Status::unimplemented("no such method"))?;
        let refusal = match (class, &caller) {
            (Class::Scoped, _) | (Class::Assistant, Caller::Assistant(_)) => None,
            (Class::Assistant, _) => {
                Some("only an MCP client can answer its dialog; use `waxwing approve`")
            }
            (_, Caller::Assistant(_)) => Some("assistants cannot do this; ask the owner"),
            (_, Caller::Owner) | (Class::Local, Caller::Script) => None,
            (Class::Trusted, Caller::Script) => restricted.then_some(
                "scripts cannot do this now that there is an assistant or an access rule; run it at a terminal, \
                 or have the owner run `waxwing config set scripts.trusted true`",
            ),
            (Class::Owner, Caller::Script) => {
                Some("only the owner can do this, at a terminal; standard input is not one")
            }
        };
        Ok(Ruling { who: Admitted { caller, account }, restricted, refusal })
    }

    /// A shared agent socket leaves the choice of users to its file's group.
    fn check_peer(&self, request: &http::Request<Body>) -> Result<(), Status> {
        let peer = request.extensions().get::<UdsConnectInfo>().and_then(|info| info.peer_cred);
        let own = rustix::process::geteuid().as_raw();
        let shared = self.socket == Socket::Agent && self.service.shares_agent_socket;
        match peer {
            Some(peer) if shared || peer.uid() == own || peer.uid() == 0 => Ok(()),
            _ => Err(Status::unauthenticated(
                "this socket answers only the user who runs the service",
            )),
        }
    }
}

impl HttpService<http::Request<Body>> for Gate {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        let Ruling { who: admitted, restricted, refusal } = match self.examine(&request) {
            Ok(ruling) => ruling,
            Err(status) => return Box::pin(std::future::ready(Ok(status.into_http()))),
        };
        if let Some(reason) = refusal {
            let action = action_of(request.uri().path());
            let accounts = self.service.accounts.named_or_all(admitted.account.as_deref());
            return Box::pin(async move {
                for (_, slot) in accounts.unwrap_or_default() {
                    if let Ok(account) = slot {
                        account.outbox.note(&admitted.caller, &action, "", "refused").await;
                    }
                }
                Ok(Status::permission_denied(reason).into_http())
            });
        }
        let account = admitted.account.clone();
        let zone = self.service.config.current().zone_name().and_then(|name| name.parse().ok());
        request.extensions_mut().insert(admitted);
        let reply = self.service.calls.track_future(self.routes.call(request));
        Box::pin(async move {
            let mut response = reply.await?;
            if let Some(name) = account.and_then(|name| name.parse().ok()) {
                response.headers_mut().insert(metadata::ACCOUNT, name);
            }
            if let Some(zone) = zone {
                response.headers_mut().insert(metadata::ZONE, zone);
            }
            if restricted {
                response
                    .headers_mut()
                    .insert(metadata::RESTRICTED, http::HeaderValue::from_static("true"));
            }
            Ok(response)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rpc_has_a_class() {
        for service in waxwing_api::json::POOL.services() {
            for method in service.methods() {
                let path = format!("/{}/{}", service.full_name(), method.name());
                assert!(class_of(&path).is_some(), "{path} is not classified");
            }
        }
        assert_eq!(class_of("/waxwing.v1.Reading/Invented"), None);
    }
}
