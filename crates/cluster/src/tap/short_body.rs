//! Responds to an HTTP/2 request whose body is shorter than its Content-Length as the API server does.
//!
//! The server returns 500. Our HTTP library resets the stream instead, on which Go's client quietly sends
//! the whole request again, and so a client's broken retry would succeed here and nowhere else.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};

const FRAME_HEAD: usize = 9;
const PIPE_SIZE: usize = 256 << 10;
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const PROTOCOL_ERROR: [u8; 4] = [0, 0, 0, 1];
/// `:status: 500` and `content-type: application/json`, in a form that leaves HPACK's table alone.
const HEADER_BLOCK: &[u8] = b"\x8e\x0f\x10\x10application/json";

/// The body length of a connection's last request that got a 5xx, which is the likeliest to be retried.
#[derive(Clone, Default)]
pub struct FailedBodyLength(pub Arc<AtomicUsize>);

/// Returns the stream to serve on, and the future that forwards its frames to the client.
pub fn replace_resets(
    client: impl AsyncRead + AsyncWrite,
    length: FailedBodyLength,
) -> (impl AsyncRead + AsyncWrite + Unpin, impl Future<Output = std::io::Result<()>>) {
    let (from_client, to_client) = tokio::io::split(client);
    let (ours, frames) = tokio::io::duplex(PIPE_SIZE);
    let mut frames = BufReader::new(frames);
    let mut to_client = BufWriter::new(to_client);
    let forward = async move {
        let mut head = [0; FRAME_HEAD];
        while frames.read_exact(&mut head).await.is_ok() {
            let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
            frames.read_exact(&mut payload).await?;
            if head[3] == RST_STREAM && payload == PROTOCOL_ERROR {
                to_client
                    .write_all(&error_frames(&head[5..], length.0.load(Ordering::Relaxed)))
                    .await?;
            } else {
                to_client.write_all(&head).await?;
                to_client.write_all(&payload).await?;
            }
            if frames.buffer().is_empty() {
                to_client.flush().await?;
            }
        }
        to_client.shutdown().await
    };
    (tokio::io::join(from_client, ours), forward)
}

fn error_frames(stream: &[u8], length: usize) -> Vec<u8> {
    let message = format!("request declared a Content-Length of {length} but only wrote 0 bytes");
    let status = json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "message": message, "code": 500});
    let frame = |kind: u8, flags: u8, payload: &[u8]| {
        [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], stream, payload].concat()
    };
    let body = frame(DATA, END_STREAM, status.to_string().as_bytes());
    [frame(HEADERS, END_HEADERS, HEADER_BLOCK), body].concat()
}
