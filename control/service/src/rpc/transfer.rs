//! Import, export, erasing, backup and restore.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use rusqlite::Connection;
use tokio::runtime::Handle;
use tonic::{Request, Response, Status};
use waxwing_api::transfer_server::Transfer;
use waxwing_api::{
    BackupRequest, EraseRequest, EraseResponse, ExportRequest, FileChunk, IgnoreRequest,
    IgnoreResponse, ImportProgress, ImportRequest, ListIgnoredRequest, ListIgnoredResponse,
    ListImportsRequest, ListImportsResponse, ListSourcesRequest, ListSourcesResponse,
    RemoveSourceRequest, RemoveSourceResponse, RestoreRequest, RestoreResponse, SyncRequest,
    SyncResponse, UndoImportRequest, UndoImportResponse,
};
use waxwing_archive::Archive;
use waxwing_query::{Scope, Settings, Target};
use waxwing_transfer::{self as transfer, Viewer};

use super::{Api, Replies, Reply, ReplyStream};
use crate::call::{Call, blocking};
use crate::downloads::{self, IfExpired};
use crate::errors::Failure;

const CHUNK: usize = 128 << 10;
/// The largest that is downloaded for an HTML export.
const LARGEST_PICTURE: u64 = 16 << 20;

#[tonic::async_trait]
impl Transfer for Api {
    type ImportStream = ReplyStream<ImportProgress>;
    type ExportStream = ReplyStream<FileChunk>;
    type BackupStream = ReplyStream<FileChunk>;

    async fn import(&self, request: Request<ImportRequest>) -> Reply<Self::ImportStream> {
        let target = self.target(&request).await?;
        let stopping = self.0.stopping.clone();
        self.stream(|replies| async move {
            let steps = Replies(replies.0.clone());
            let outcome = run(&target.call, move |archive, settings| {
                // A caller who reads slowly misses a step and does not hold the import up.
                let mut report = |step| {
                    steps.0.try_send(Ok(step)).ok();
                    !steps.0.is_closed() && !stopping.is_cancelled()
                };
                transfer::import(archive, settings, request.into_inner(), &mut report)
            });
            let outcome = outcome.await;
            let note = target.settle(outcome.is_ok()).await;
            let mut summary = outcome?;
            summary.notes.extend(note.map(str::to_owned));
            let total = summary.messages + summary.notices;
            replies.send(ImportProgress { done: total, total, summary: Some(summary) }).await
        })
    }

    async fn list_imports(
        &self,
        request: Request<ListImportsRequest>,
    ) -> Reply<ListImportsResponse> {
        let imports =
            run(&self.call(request)?.0, |archive, _| transfer::list_imports(archive)).await?;
        Ok(Response::new(ListImportsResponse { imports }))
    }

    async fn undo_import(&self, request: Request<UndoImportRequest>) -> Reply<UndoImportResponse> {
        let (call, request) = self.call(request)?;
        run(&call, move |archive, _| transfer::undo(archive, request.id)).await.map(Response::new)
    }

    async fn list_sources(
        &self,
        request: Request<ListSourcesRequest>,
    ) -> Reply<ListSourcesResponse> {
        let sources =
            run(&self.call(request)?.0, |archive, _| transfer::list_sources(archive)).await?;
        Ok(Response::new(ListSourcesResponse { sources }))
    }

    async fn remove_source(
        &self,
        request: Request<RemoveSourceRequest>,
    ) -> Reply<RemoveSourceResponse> {
        let (call, request) = self.call(request)?;
        run(&call, move |archive, _| transfer::remove_source(archive, &request.path)).await?;
        Ok(Response::new(RemoveSourceResponse {}))
    }

    async fn sync(&self, request: Request<SyncRequest>) -> Reply<SyncResponse> {
        let (call, _) = self.call(request)?;
        let asker = call.clone();
        let synced = run(&call, move |archive, settings| {
            let mut response = transfer::sync(archive, settings)?;
            if !archive.read(|db| transfer::Result::<_>::Ok(scope(&asker, db)?))?.is_everything() {
                response.imports.clear();
                response.failures.clear();
            }
            Ok(response)
        });
        synced.await.map(Response::new)
    }

    async fn export(&self, request: Request<ExportRequest>) -> Reply<Self::ExportStream> {
        let (call, request) = self.call(request)?;
        let asker = call.clone();
        if request.chat.is_empty() && !call.sees_everything() {
            return Err(not_whole());
        }
        self.stream(|replies| async move {
            let exported = run(&call, move |archive, settings| {
                // A picture that cannot be had leaves a placeholder, and its reason in the archive.
                let fetch = &|source| {
                    if asker.account.is_online() {
                        let account = &asker.account;
                        let download =
                            downloads::fetch(account, &source, LARGEST_PICTURE, IfExpired::GiveUp);
                        Handle::current().block_on(download).ok();
                    }
                };
                let scope = &|db: &Connection| match scope(&asker, db)? {
                    scope if request.chat.is_empty() && !scope.is_everything() => Err(not_whole()),
                    scope => Ok(scope),
                };
                let viewer = Viewer { archive, settings, scope, fetch };
                transfer::export(&viewer, &request, chunked(replies))
            });
            exported.await
        })
    }

    async fn erase(&self, request: Request<EraseRequest>) -> Reply<EraseResponse> {
        let (call, request) = self.call(request)?;
        let entry = call.read(move |reader| reader.exact_chat(&request.chat)).await?;
        let (chat, name) = (entry.address.clone(), entry.name().0);
        // Erasing drops a group's name.
        call.account.outbox.bind_barred_names().await;
        let messages =
            run(&call, move |archive, _| transfer::erase(archive, &entry.address)).await?;
        call.audit("erase", &chat).await;
        Ok(Response::new(EraseResponse { chat, name, messages }))
    }

    async fn ignore(&self, request: Request<IgnoreRequest>) -> Reply<IgnoreResponse> {
        let (call, IgnoreRequest { chat, undo }) = self.call(request)?;
        let (chat, name) = match call.read(move |reader| reader.recipient(&chat)).await? {
            Target::Known(entry) => (entry.address.clone(), entry.name().0),
            Target::New(jid) => (jid.to_string(), String::new()),
        };
        let address = chat.clone();
        let messages =
            run(&call, move |archive, _| transfer::set_ignored(archive, &address, !undo)).await?;
        call.audit(if undo { "stop ignoring" } else { "ignore" }, &chat).await;
        Ok(Response::new(IgnoreResponse { chat, name, messages }))
    }

    async fn list_ignored(
        &self,
        request: Request<ListIgnoredRequest>,
    ) -> Reply<ListIgnoredResponse> {
        let chats =
            run(&self.call(request)?.0, |archive, _| transfer::list_ignored(archive)).await?;
        Ok(Response::new(ListIgnoredResponse { chats }))
    }

    async fn backup(&self, request: Request<BackupRequest>) -> Reply<Self::BackupStream> {
        let (call, BackupRequest { passphrase }) = self.call(request)?;
        self.stream(|replies| async move {
            run(&call, |archive, _| transfer::backup(archive, passphrase, chunked(replies))).await
        })
    }

    async fn restore(&self, request: Request<RestoreRequest>) -> Reply<RestoreResponse> {
        let target = self.target(&request).await?;
        let is_named = super::admitted(&request)?.account.is_some();
        let RestoreRequest { path, passphrase } = request.into_inner();
        let is_unlinked =
            target.call.account.state().connection == waxwing_core::Connection::Unlinked;
        let outcome = run(&target.call, move |archive, _| match is_unlinked {
            true => transfer::restore(archive, Path::new(&path), passphrase),
            false => Err(transfer::Error::NotEmpty),
        });
        let (outcome, mut note) = (outcome.await, None);
        target.call.account.share_restriction();
        // A copy under a name of its own may well be of the demo, and so does not replace it.
        if outcome.is_err() || !is_named {
            note = target.settle(outcome.is_ok()).await;
        }
        Ok(Response::new(RestoreResponse { note: note.unwrap_or_default().to_owned(), ..outcome? }))
    }
}

/// Runs `work` on the call's archive, off the runtime's threads.
async fn run<T: Send + 'static>(
    call: &Call,
    work: impl FnOnce(&Archive, &Settings) -> transfer::Result<T> + Send + 'static,
) -> Result<T, Status> {
    let (archive, settings) =
        (call.account.archive.clone(), call.config().for_reading(&call.account.state()));
    blocking(move || {
        work(&archive, &settings).map_err(|error| match error {
            transfer::Error::Archive(error) => Failure::from(error).into(),
            error => error.into(),
        })
    })
    .await
}

fn scope(call: &Call, db: &Connection) -> Result<Scope, Status> {
    let scope = waxwing_policy::scope(db, &call.caller, call.service.scripts());
    scope.map_err(|error| Failure::from(error).into())
}

/// Part of the archive would pass for all of it, and replace an earlier export that was.
fn not_whole() -> Status {
    Status::permission_denied(
        "an export of everything would hold only what assistants may see; name a chat, run it at a \
         terminal, or have the owner run `waxwing config set scripts.trusted true`",
    )
}

fn chunked(replies: Replies<FileChunk>) -> impl Write {
    BufWriter::with_capacity(CHUNK, replies)
}

impl Write for Replies<FileChunk> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let data = bytes[..bytes.len().min(CHUNK)].to_vec();
        let length = data.len();
        self.blocking_send(FileChunk { data }).map_err(io::Error::other)?;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
