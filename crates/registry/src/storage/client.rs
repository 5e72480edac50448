//! A minimal client for the storage registry.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, LOCATION};
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use shakedown_tls::{Body, full};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

use crate::content::Blob;

const START_LIMIT: Duration = Duration::from_secs(60);

/// Where storage listens.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl Endpoint {
    /// Sends one request on a connection of its own, so that nothing is tied to one runtime.
    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>> {
        request.headers_mut().insert(HOST, HeaderValue::from_static("storage"));
        let response = match self {
            Self::Tcp(address) => {
                let stream =
                    TcpStream::connect(address).await.context("the registry has stopped")?;
                stream.set_nodelay(true)?;
                exchange(stream, request).await
            }
            Self::Unix(path) => {
                exchange(
                    UnixStream::connect(path).await.context("the registry has stopped")?,
                    request,
                )
                .await
            }
        };
        response.context("the registry closed the connection")
    }

    /// Like [`Self::send`], but returns an error unless the status is a success.
    pub async fn checked(&self, request: Request<Body>) -> Result<Response<Incoming>> {
        let response = self.send(request).await?;
        let status = response.status();
        if !status.is_success() {
            let body = response.into_body().collect().await?.to_bytes();
            bail!(
                "the registry responded with {status}: {}",
                String::from_utf8_lossy(&body).trim()
            );
        }
        Ok(response)
    }

    /// Waits for the first successful response, for as long as `alive` succeeds.
    pub async fn wait_until_serving<F: Future<Output = Result<()>>>(
        &self,
        alive: impl Fn() -> F,
    ) -> Result<()> {
        let poll = async {
            while self.checked(Request::get("/v2/").body(full(""))?).await.is_err() {
                alive().await?;
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            Ok(())
        };
        tokio::time::timeout(START_LIMIT, poll)
            .await
            .context("the registry did not respond within a minute")?
    }

    /// Uploads a blob to a repository, or mounts it from `home`, another repository that has it.
    pub async fn put_blob(&self, repository: &str, blob: &Blob, home: Option<&str>) -> Result<()> {
        if let Some(home) = home {
            return self.mount(repository, &blob.digest, home).await;
        }
        let opened = self
            .checked(Request::post(format!("/v2/{repository}/blobs/uploads/")).body(full(""))?)
            .await?;
        let location: Uri = opened
            .headers()
            .get(LOCATION)
            .context("the registry opened no upload")?
            .to_str()?
            .parse()?;
        let query = location.query().map(|query| format!("{query}&")).unwrap_or_default();
        let request = Request::put(format!("{}?{query}digest={}", location.path(), blob.digest))
            .header(CONTENT_TYPE, "application/octet-stream")
            .header(CONTENT_LENGTH, blob.size);
        self.checked(request.body(blob.body()?)?).await?;
        Ok(())
    }

    /// Mounts a blob from the repository `home` into `repository`.
    pub async fn mount(&self, repository: &str, digest: &str, home: &str) -> Result<()> {
        // crane's registry can't mount and needn't: all its repositories share their blobs.
        let present = self
            .send(Request::head(format!("/v2/{repository}/blobs/{digest}")).body(full(""))?)
            .await?;
        if present.status() != StatusCode::OK {
            let path = format!("/v2/{repository}/blobs/uploads/?mount={digest}&from={home}");
            let mounted = self.checked(Request::post(path).body(full(""))?).await?;
            anyhow::ensure!(
                mounted.status() == StatusCode::CREATED,
                "the registry has lost {digest}"
            );
        }
        Ok(())
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Body>,
) -> hyper::Result<Response<Incoming>> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    sender.send_request(request).await
}
