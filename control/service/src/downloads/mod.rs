//! Brings the files of messages into the archive: when asked, and by itself.

mod automatic;
mod config;

use std::path::PathBuf;

use tonic::{Code, Status};
use waxwing_api::{MessageKind, error::with_reason};
use waxwing_archive::{MediaSource, MediaState};
use waxwing_cipher::media::{Kind, Reference};
use waxwing_net::NetError;

pub use self::{
    automatic::{keep_downloading, missed},
    config::MediaConfig,
};
use crate::{account::Account, backfill::message_ref, errors::from_client};

/// WhatsApp's own limit on a document is 2 GB.
pub const LARGEST_FILE: u64 = 4 << 30;

/// What to do when the media host no longer has a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExpired {
    AskPhone,
    GiveUp,
}

/// The path of a message's file, downloaded first if need be. A failure is recorded as the reason
/// for its absence.
pub async fn fetch(
    account: &Account,
    source: &MediaSource,
    limit: u64,
    expired: IfExpired,
) -> Result<PathBuf, Status> {
    let directory = account.archive.media_directory();
    if let Some(path) =
        source.file.as_ref().map(|name| directory.join(name)).filter(|path| path.exists())
    {
        return Ok(path);
    }
    if source.state == MediaState::Gone {
        return Err(gone(source.reason.as_deref().unwrap_or("it is gone")));
    }
    account.require_online().await?;
    let row = source.row;
    match download(account, source, limit, expired).await {
        Ok(name) => Ok(directory.join(name)),
        // It stays on the list of new files, and is tried again once the connection is back.
        Err(error) if !account.is_online() => Err(error),
        Err(error) => {
            let is_lasting = waxwing_api::error::reason(&error).is_some_and(|reason| {
                ["FILE_GONE", "FILE_EXPIRED", "FILE_CORRUPT"].contains(&&*reason)
            });
            let is_wanted = matches!(source.state, MediaState::New | MediaState::Postponed);
            let state = match is_wanted && config::is_recent(source) && !is_lasting {
                true => MediaState::Postponed,
                false => MediaState::Absent,
            };
            let reason = error.message().to_owned();
            account.write(move |tx| Ok(tx.set_media_absent(row, state, &reason)?)).await?;
            Err(error)
        }
    }
}

async fn download(
    account: &Account,
    source: &MediaSource,
    limit: u64,
    expired: IfExpired,
) -> Result<String, Status> {
    let hosts = account.client.media_hosts().await.map_err(from_client)?;
    let network =
        account.client.network().ok_or_else(|| from_client(waxwing_core::Error::Offline))?;
    let partial = account.archive.partial_file().map_err(|error| from_network(error.into()))?;
    let get = async |path: &str| {
        let reference = reference(source, path)?;
        Ok::<_, Status>(network.download_to_file(&hosts, &reference, limit, &partial).await)
    };

    let mut outcome = match &source.media.direct_path {
        Some(path) => get(path).await?,
        None => Err(NetError::Expired),
    };
    if let (Err(NetError::Expired), IfExpired::AskPhone, Some(key)) =
        (&outcome, expired, &source.media.media_key)
    {
        let message = message_ref(
            &source.chat,
            &source.sender,
            source.wire_id.clone(),
            source.from_me,
            source.row.time(),
        );
        let message = message.ok_or_else(|| gone("the phone does not know its chat"))?;
        outcome = get(&account
            .client
            .request_reupload(message, key.clone())
            .await
            .map_err(from_client)?)
        .await?;
    }
    outcome.map_err(from_network)?;

    let (row, sha256) = (source.row, source.media.sha256.clone().unwrap_or_default());
    let name = account.write(move |tx| Ok(tx.attach_file(row, &partial, &sha256)?)).await?;
    name.ok_or_else(|| gone("its message has been deleted"))
}

fn reference(source: &MediaSource, path: &str) -> Result<Reference, Status> {
    let kind = match source.kind {
        MessageKind::Image | MessageKind::Sticker => Kind::Image,
        MessageKind::Video => Kind::Video,
        MessageKind::Audio | MessageKind::Voice => Kind::Audio,
        _ => Kind::Document,
    };
    let media = &source.media;
    // The hash names the stored file, so the download must be checked against it.
    let sha256 = media
        .sha256
        .as_deref()
        .filter(|hash| !hash.is_empty())
        .ok_or_else(|| gone("its message has no checksum for it"))?;
    Reference::new(
        kind,
        path,
        media.media_key.as_deref().unwrap_or_default(),
        sha256,
        media.enc_sha256.as_deref().unwrap_or_default(),
    )
    .map_err(|error| gone(&error.to_string()))
}

fn gone(cause: &str) -> Status {
    with_reason(Code::FailedPrecondition, "FILE_GONE", format!("the file cannot be had: {cause}"))
}

fn from_network(error: NetError) -> Status {
    let (code, reason) = match error {
        NetError::Corrupt => (Code::DataLoss, "FILE_CORRUPT"),
        NetError::Expired => (Code::FailedPrecondition, "FILE_EXPIRED"),
        NetError::ForeignHost => (Code::FailedPrecondition, "FILE_GONE"),
        NetError::TooLarge { .. } => (Code::FailedPrecondition, "FILE_TOO_LARGE"),
        NetError::File(_) => (Code::Internal, "ARCHIVE_UNUSABLE"),
        _ => (Code::Unavailable, "DOWNLOAD_FAILED"),
    };
    with_reason(code, reason, error.to_string())
}
