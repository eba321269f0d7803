//! Fetches, decrypts and checks a file, in flat memory when it goes to disk.

use std::io::Cursor;
use std::path::Path;

use reqwest::{StatusCode, Url};
use tokio::io::{AsyncSeek, AsyncSeekExt, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::time::timeout;
use waxwing_cipher::media::{self, Decryptor, Reference};

use crate::network::{PATIENCE, no_media_host, send};
use crate::{MediaHosts, NetError, Network};

impl Network {
    /// Downloads a file of at most `limit` bytes to `path`, and returns its length.
    ///
    /// The file appears there only once it is checked and on disk, readable by its owner alone.
    pub async fn download_to_file(
        &self,
        hosts: &MediaHosts,
        file: &Reference,
        limit: u64,
        path: &Path,
    ) -> Result<u64, NetError> {
        let directory = path.parent().unwrap_or(path);
        let (partial, partial_path) =
            tempfile::Builder::new().prefix(".partial-").tempfile_in(directory)?.into_parts();
        let mut out = BufWriter::with_capacity(256 << 10, tokio::fs::File::from_std(partial));
        let length = self.download(hosts, file, limit, &mut out).await?;
        out.get_ref().set_len(length).await?;
        out.get_ref().sync_all().await?;
        partial_path.persist(path).map_err(|failure| failure.error)?;
        Ok(length)
    }

    /// Downloads a file of at most `limit` bytes into memory.
    pub async fn download_to_vec(
        &self,
        hosts: &MediaHosts,
        file: &Reference,
        limit: u64,
    ) -> Result<Vec<u8>, NetError> {
        let mut out = Cursor::new(Vec::new());
        let length = self.download(hosts, file, limit, &mut out).await?;
        let mut bytes = out.into_inner();
        bytes.truncate(length as usize);
        Ok(bytes)
    }

    /// A failed attempt may have written more than the returned length.
    async fn download(
        &self,
        hosts: &MediaHosts,
        file: &Reference,
        limit: u64,
        out: &mut (impl AsyncWrite + AsyncSeek + Unpin),
    ) -> Result<u64, NetError> {
        let urls = self.urls(hosts, file)?;
        if let Some(plain) = file.as_unencrypted() {
            match self.fetch_from_any(&urls, &plain, limit, out).await {
                Err(NetError::Corrupt) => {}
                outcome => return outcome,
            }
        }
        self.fetch_from_any(&urls, file, limit, out).await
    }

    /// Where to look for the file, in order.
    fn urls(&self, hosts: &MediaHosts, file: &Reference) -> Result<Vec<String>, NetError> {
        let origins = self.media_origins(hosts);
        let Ok(named) = Url::parse(&file.direct_path) else {
            return Ok(origins.iter().map(|origin| url(origin, file)).collect());
        };
        if !self.endpoint().is_loopback() && self.endpoint().serves_files_at(&named) {
            return Ok(vec![named.into()]);
        }
        let path = (hosts.hosts.iter())
            .find_map(|host| named.as_str().strip_prefix(&format!("https://{host}/")))
            .ok_or(NetError::ForeignHost)?;
        Ok(origins.iter().map(|origin| format!("{origin}/{path}")).collect())
    }

    async fn fetch_from_any(
        &self,
        urls: &[String],
        file: &Reference,
        limit: u64,
        out: &mut (impl AsyncWrite + AsyncSeek + Unpin),
    ) -> Result<u64, NetError> {
        let mut failure = no_media_host();
        for url in urls {
            out.rewind().await?;
            match self.fetch(url, file, limit, out).await {
                Err(NetError::Status(403 | 404 | 410)) => return Err(NetError::Expired),
                Err(error) if error.is_hosts_fault() => failure = failure.or_later(error),
                outcome => return outcome,
            }
        }
        Err(failure)
    }

    async fn fetch(
        &self,
        url: &str,
        file: &Reference,
        limit: u64,
        out: &mut (impl AsyncWrite + Unpin),
    ) -> Result<u64, NetError> {
        let mut response = send(self.client.get(url), StatusCode::OK).await?;
        if response
            .content_length()
            .is_some_and(|stored| stored.saturating_sub(media::OVERHEAD) > limit)
        {
            return Err(NetError::TooLarge { limit });
        }
        let mut length = 0;
        let mut write = async |plaintext: Vec<u8>| {
            length += plaintext.len() as u64;
            if length > limit {
                return Err(NetError::TooLarge { limit });
            }
            Ok(out.write_all(&plaintext).await?)
        };
        let mut decryptor = Decryptor::new(file);
        while let Some(chunk) = timeout(PATIENCE, response.chunk()).await?? {
            write(decryptor.update(&chunk)).await?;
        }
        write(decryptor.finish().map_err(|_| NetError::Corrupt)?).await?;
        out.flush().await?;
        Ok(length)
    }
}

/// The path is the sender's choice. The slash before it keeps it from extending the host name.
fn url(origin: &str, file: &Reference) -> String {
    let path = file.direct_path.trim_start_matches('/');
    let separator = if path.contains('?') { '&' } else { '?' };
    let hash = file.enc_sha256.as_ref().map(media::url_token).unwrap_or_default();
    format!("{origin}/{path}{separator}hash={hash}&mms-type={}&__wa-mms=", file.kind.mms_type())
}
