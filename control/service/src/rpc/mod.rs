//! The gRPC handlers, a file for each service. The gate has admitted whatever reaches them.

mod access;
mod accounts;
mod daemon;
mod files;
mod reading;
mod reflection;
mod sending;
mod transcribe;
mod transfer;

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, server::NamedService, service::Routes};
use waxwing_api::{
    access_server::AccessServer, accounts_server::AccountsServer, daemon_server::DaemonServer,
    files_server::FilesServer, reading_server::ReadingServer, sending_server::SendingServer,
    transfer_server::TransferServer,
};

use crate::{
    call::{Call, Target},
    gate::Admitted,
    service::Service,
};

/// How many replies a stream holds for a slow caller before its producer has to wait.
const STREAM_DEPTH: usize = 8;

const SERVICES: [&str; 7] = [
    AccessServer::<Api>::NAME,
    AccountsServer::<Api>::NAME,
    DaemonServer::<Api>::NAME,
    FilesServer::<Api>::NAME,
    ReadingServer::<Api>::NAME,
    SendingServer::<Api>::NAME,
    TransferServer::<Api>::NAME,
];

pub type Reply<T> = Result<Response<T>, Status>;
pub type ReplyStream<T> = ReceiverStream<Result<T, Status>>;

#[derive(Clone)]
pub struct Api(pub Arc<Service>);

pub async fn routes(service: &Arc<Service>) -> Routes {
    let api = Api(service.clone());
    let (health, health_service) = tonic_health::server::health_reporter();
    for service in SERVICES {
        health.set_service_status(service, tonic_health::ServingStatus::Serving).await;
    }
    Routes::new(health_service)
        .add_service(reflection::v1())
        .add_service(reflection::v1alpha())
        .add_service(AccessServer::new(api.clone()))
        .add_service(AccountsServer::new(api.clone()))
        .add_service(DaemonServer::new(api.clone()))
        .add_service(FilesServer::new(api.clone()))
        .add_service(ReadingServer::new(api.clone()))
        .add_service(SendingServer::new(api.clone()))
        .add_service(TransferServer::new(api))
        .prepare()
}

pub fn admitted<T>(request: &Request<T>) -> Result<&Admitted, Status> {
    request
        .extensions()
        .get()
        .ok_or_else(|| Status::unauthenticated("the call did not pass the gate"))
}

impl Api {
    /// For a call on an account that exists.
    pub fn call<T>(&self, request: Request<T>) -> Result<(Call, T), Status> {
        let Admitted { caller, account } = admitted(&request)?;
        let account = self.0.accounts.pick(account.as_deref())?;
        Ok((
            Call { caller: caller.clone(), account, service: self.0.clone() },
            request.into_inner(),
        ))
    }

    /// For a call that creates its account if need be.
    pub async fn target<T: Sync>(&self, request: &Request<T>) -> Result<Target, Status> {
        let Admitted { caller, account } = admitted(request)?;
        let (account, created) = self.0.accounts.pick_or_create(account.as_deref()).await?;
        Ok(Target {
            call: Call { caller: caller.clone(), account, service: self.0.clone() },
            created,
        })
    }

    /// Runs `work` as the producer of a streamed reply. It learns from [`Replies`] that the caller
    /// has left, and is dropped when the service stops.
    pub fn stream<T, F>(&self, work: impl FnOnce(Replies<T>) -> F) -> Reply<ReplyStream<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let (sender, receiver) = mpsc::channel(STREAM_DEPTH);
        let work = self.0.stopping.clone().run_until_cancelled_owned(work(Replies(sender.clone())));
        self.0.calls.spawn(async move {
            if let Err(status) = work.await.unwrap_or_else(|| Err(stopping())) {
                sender.send(Err(status)).await.ok();
            }
        });
        Ok(Response::new(ReceiverStream::new(receiver)))
    }
}

fn stopping() -> Status {
    Status::unavailable("the service is stopping")
}

/// The producer's end of a streamed reply. Sending waits for a slow caller, and fails once they have left.
pub struct Replies<T>(mpsc::Sender<Result<T, Status>>);

impl<T> Replies<T> {
    pub async fn send(&self, reply: T) -> Result<(), Status> {
        self.0.send(Ok(reply)).await.map_err(|_| caller_left())
    }

    pub fn blocking_send(&self, reply: T) -> Result<(), Status> {
        self.0.blocking_send(Ok(reply)).map_err(|_| caller_left())
    }

    /// Gives the status to end with once the caller has left.
    pub async fn closed(&self) -> Status {
        self.0.closed().await;
        caller_left()
    }
}

fn caller_left() -> Status {
    Status::cancelled("the caller left")
}

#[cfg(test)]
mod tests {
    #[test]
    fn health_is_reported_for_every_service() {
        let mut defined =
            Vec::from_iter(waxwing_api::json::POOL.services().map(|it| it.full_name().to_owned()));
        defined.sort();
        assert_eq!(defined, super::SERVICES);
    }
}
