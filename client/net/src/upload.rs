//! Encrypts and uploads a file in flat memory.
//!
//! The URL names the hash of the ciphertext, so the file is encrypted twice: once to learn the
//! hash and once as it is sent. That is quicker than keeping a copy, and leaves none behind.

use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::{Stream, stream};
use reqwest::{Body, StatusCode, Url, header};
use serde::Deserialize;
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use waxwing_cipher::media::{self, Encrypted, Encryptor, Kind};
use waxwing_signal::Secret;

use crate::network::{PATIENCE, no_media_host, read_start, with_status};
use crate::{MediaHosts, NetError, Network};

const PIECE: usize = 256 << 10;
const MAX_ANSWER: usize = 64 << 10;

/// An upload slower than this, in bytes a second, is given up.
const SLOWEST: u64 = 8 << 10;

/// What a message must say about an uploaded file.
pub struct Uploaded {
    pub file: Encrypted,
    pub url: String,
    pub direct_path: String,
    pub handle: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    url: String,
    direct_path: String,
    handle: Option<String>,
}

impl Network {
    /// Uploads the file at `path` under a new key, unless it has more than `limit` bytes.
    pub async fn upload(
        &self,
        hosts: &MediaHosts,
        kind: Kind,
        path: &Path,
        limit: u64,
    ) -> Result<Uploaded, NetError> {
        let (file, stored_length) = measure(kind, path, limit).await?;
        let mut failure = no_media_host();
        for origin in self.media_origins(hosts) {
            let token = media::url_token(&file.enc_sha256);
            let url = format!("{origin}/mms/{}/{token}", kind.mms_type());
            let url = Url::parse_with_params(&url, [("auth", &hosts.auth), ("token", &token)]);
            let body = ciphertext(File::open(path).await?, kind, file.clone());
            match self
                .post(url.map_err(|_| no_media_host())?, Body::wrap_stream(body), stored_length)
                .await
            {
                Ok(Answer { url, direct_path, handle }) => {
                    return Ok(Uploaded { file, url, direct_path, handle });
                }
                Err(error) if error.is_hosts_fault() => failure = failure.or_later(error),
                Err(error) => return Err(error),
            }
        }
        Err(failure)
    }

    async fn post(&self, url: Url, body: Body, length: u64) -> Result<Answer, NetError> {
        let request = self
            .client
            .post(url)
            .header(header::CONTENT_TYPE, "application/octet-stream")
            .header(header::CONTENT_LENGTH, length)
            .timeout(PATIENCE + Duration::from_secs(length / SLOWEST))
            .body(body);
        let answer =
            read_start(with_status(request.send().await?, StatusCode::OK)?, MAX_ANSWER).await?;
        serde_json::from_slice(&answer)
            .map_err(|_| NetError::Unexpected("the address of an upload"))
    }
}

/// The file's hashes under a new key, and the length of its ciphertext.
async fn measure(kind: Kind, path: &Path, limit: u64) -> Result<(Encrypted, u64), NetError> {
    let file = File::open(path).await?;
    if file.metadata().await?.len() > limit {
        return Err(NetError::TooLarge { limit });
    }
    let mut file = file.take(limit.saturating_add(1));
    let mut encryptor = Encryptor::new(kind, Secret::random(&mut rand::rng()));
    let mut piece = Vec::with_capacity(PIECE);
    let mut stored_length = 0;
    while file.read_buf(&mut piece).await? > 0 {
        stored_length += encryptor.update(&piece).len() as u64;
        piece.clear();
    }
    match encryptor.finish() {
        (_, encrypted) if encrypted.length > limit => Err(NetError::TooLarge { limit }),
        (tail, encrypted) => Ok((encrypted, stored_length + tail.len() as u64)),
    }
}

/// Withholds the end of the ciphertext unless it is the one that was measured.
fn ciphertext(
    file: File,
    kind: Kind,
    measured: Encrypted,
) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let start = (file.take(measured.length), Encryptor::new(kind, measured.key.clone()), measured);
    stream::try_unfold(Some(start), async |state| {
        let Some((mut file, mut encryptor, measured)) = state else { return Ok(None) };
        let mut piece = Vec::with_capacity(PIECE);
        if file.read_buf(&mut piece).await? > 0 {
            return Ok(Some((encryptor.update(&piece), Some((file, encryptor, measured)))));
        }
        match encryptor.finish() {
            (tail, sent) if sent == measured => Ok(Some((tail, None))),
            _ => Err(io::Error::other("the file changed while it was being uploaded")),
        }
    })
}
