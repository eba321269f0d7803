//! `waxwing.v1.Files`.

use tonic::{Request, Response};
use waxwing_api::{
    GetFileRequest, StoredFile, TranscribeProgress, TranscribeRequest, files_server::Files,
};
use waxwing_extract::picture::Purpose;

use super::{Api, Reply, ReplyStream, transcribe};
use crate::downloads::{self, IfExpired, LARGEST_FILE};

const LARGEST_PREVIEW: u32 = 2048;
const LARGEST_PICTURE: u64 = 64 << 20;

#[tonic::async_trait]
impl Files for Api {
    type TranscribeStream = ReplyStream<TranscribeProgress>;

    async fn transcribe(
        &self,
        request: Request<TranscribeRequest>,
    ) -> Reply<Self::TranscribeStream> {
        let (call, request) = self.call(request)?;
        self.stream(|replies| transcribe::run(call, request, replies))
    }

    async fn get_file(&self, request: Request<GetFileRequest>) -> Reply<StoredFile> {
        let (call, GetFileRequest { message, preview_pixels }) = self.call(request)?;
        let source = call.media_of(message).await?;
        let path =
            downloads::fetch(&call.account, &source, LARGEST_FILE, IfExpired::AskPhone).await?;

        let mime_type = source.media.mime.unwrap_or_default();
        let pixels =
            if mime_type.starts_with("image/") { preview_pixels.min(LARGEST_PREVIEW) } else { 0 };
        let size = tokio::fs::metadata(&path).await?.len();
        let mut preview_jpeg = Vec::new();
        if pixels > 0 && size <= LARGEST_PICTURE {
            let bytes = tokio::fs::read(&path).await?;
            let picture = self.0.extractor.decode_picture(bytes, Purpose::Preview(pixels)).await;
            preview_jpeg = picture.map(|picture| picture.small.0).unwrap_or_default();
        }
        Ok(Response::new(StoredFile {
            size,
            path: path.to_string_lossy().into_owned(),
            mime_type,
            file_name: source.media.file_name.unwrap_or_default(),
            preview_jpeg,
        }))
    }
}
