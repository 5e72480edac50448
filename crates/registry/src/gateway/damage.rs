//! Damages a download while it streams.

use anyhow::Result;
use http::Response;
use http::header::CONTENT_LENGTH;
use http_body_util::BodyExt;
use shakedown_tls::Body;
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// The response's `Content-Length`, or 0.
pub fn length(response: &Response<Body>) -> usize {
    let header = response.headers().get(CONTENT_LENGTH);
    header.and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or_default()
}

/// Flips one bit of the middle byte.
pub fn corrupt(response: Response<Body>) -> Response<Body> {
    let mut ahead = Some(length(&response) / 2);
    response.map(|body| {
        let corrupted = body.map_frame(move |frame| {
            frame.map_data(|data| {
                let position = ahead.filter(|position| *position < data.len());
                ahead = ahead.and_then(|ahead| ahead.checked_sub(data.len()));
                let Some(position) = position else { return data };
                let mut bytes = data.to_vec();
                bytes[position] ^= 1;
                bytes.into()
            })
        });
        corrupted.boxed_unsync()
    })
}

/// Writes the head and exactly half of the body.
///
/// By hand, because hyper drops what it has buffered when a body ends early, so that the client
/// would see a different part on each run.
pub async fn write_half(
    stream: &mut (impl AsyncWrite + Unpin),
    response: Response<Body>,
) -> Result<()> {
    let mut left = length(&response) / 2;
    let (parts, mut body) = response.into_parts();
    let mut head = format!("HTTP/1.1 {}\r\n", parts.status);
    for (name, value) in &parts.headers {
        head += &format!("{name}: {}\r\n", value.to_str()?);
    }
    stream.write_all(format!("{head}connection: close\r\n\r\n").as_bytes()).await?;
    while left > 0
        && let Some(Ok(frame)) = body.frame().await
    {
        let mut data = frame.into_data().unwrap_or_default();
        data.truncate(left);
        left -= data.len();
        stream.write_all(&data).await?;
    }
    Ok(stream.shutdown().await?)
}
