//! A body that clients read from its file while that is still being written.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use bytes::BytesMut;
use futures::TryStreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use shakedown_tls::{Body, BoxError};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::watch;

const CHUNK: usize = 64 << 10;

/// The progress of a download. The download has failed if the sender is dropped before it is
/// complete.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    written: u64,
    pub is_complete: bool,
}

pub async fn write(
    mut response: reqwest::Response,
    mut file: File,
    progress: &watch::Sender<Progress>,
    record: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let length = response.content_length();
    let mut written = 0;
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        file.write_all(&chunk).await.and(file.flush().await).context("cannot save the response")?;
        written += chunk.len() as u64;
        // A client that gets the last byte may end the check, so hold the last chunk until the
        // recording is saved.
        if Some(written) != length {
            progress.send_replace(Progress { written, is_complete: false });
        }
    }
    record()?;
    progress.send_replace(Progress { written, is_complete: true });
    Ok(())
}

/// Streams the content of `file`, and then whatever is appended to it.
pub async fn follow(file: &Path, progress: watch::Receiver<Progress>) -> Result<Body> {
    let next = |(mut file, mut progress, read): (File, watch::Receiver<Progress>, u64)| async move {
        let now =
            progress.wait_for(|now| now.is_complete || now.written > read).await.map(|now| *now);
        let left = now.map_err(|_| anyhow!("the download was interrupted"))?.written - read;
        let mut chunk = BytesMut::with_capacity(CHUNK);
        let length = (&mut file).take(left).read_buf(&mut chunk).await? as u64;
        anyhow::Ok((length > 0).then(|| (chunk.freeze(), (file, progress, read + length))))
    };
    let chunks = futures::stream::try_unfold((File::open(file).await?, progress, 0), next);
    Ok(StreamBody::new(chunks.map_ok(Frame::data).map_err(BoxError::from)).boxed_unsync())
}
