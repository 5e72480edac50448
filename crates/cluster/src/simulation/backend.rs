//! Responds to the API server in place of a Pod: as a webhook that allows everything, or an API with no resources.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::header::{CONNECTION, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use shakedown_tls::{Body, BoxError, respond, serve_connection};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::server::Acceptor;

use super::decide::webhooks;
use super::play::Players;
use super::trust::Trust;
use crate::{Api, fetch};

const CONNECTED: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";

pub fn listen(socket: &Path) -> Result<UnixListener> {
    // The previous run on this cluster has left its socket behind.
    let _ = std::fs::remove_file(socket);
    UnixListener::bind(socket).with_context(|| format!("cannot listen on {}", socket.display()))
}

pub async fn serve(listener: UnixListener, api: Api, trust: Arc<Trust>, players: Arc<Players>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        connections.spawn(tunnel(stream, api.clone(), trust.clone(), players.clone()));
        while connections.try_join_next().is_some() {}
    }
}

/// The server asks for a tunnel to a Pod's address, and then names the Service in its TLS hello.
async fn tunnel(
    stream: UnixStream,
    api: Api,
    trust: Arc<Trust>,
    players: Arc<Players>,
) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(stream.read_line(&mut head).await? > 0, "the server left");
    }
    let target = head.split(' ').nth(1).and_then(|address| address.parse().ok());
    if let Some(connecting) = target.and_then(|target| players.connect(target)) {
        let Ok(mut container) = connecting.await else {
            return Ok(stream.write_all(b"HTTP/1.1 503 Connection Refused\r\n\r\n").await?);
        };
        stream.write_all(CONNECTED).await?;
        return Ok(tokio::io::copy_bidirectional(&mut stream, &mut container).await.map(drop)?);
    }
    stream.write_all(CONNECTED).await?;
    let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
    let host = handshake.client_hello().server_name().unwrap_or("node").to_owned();
    if let [name, namespace, "svc"] = host.split('.').collect::<Vec<_>>()[..] {
        // The server's list of endpoints may lag behind.
        ensure!(fetch::is_served(&api, namespace, name).await?, "it has no ready Pod");
    }
    let mut config = trust.identity_for(&host)?.server_config()?;
    config.alpn_protocols.clear();
    let serve = move |request| handle(players.clone(), request);
    serve_connection(handshake.into_stream(config.into()).await?, serve).await;
    Ok(())
}

async fn handle(
    players: Arc<Players>,
    request: Request<Incoming>,
) -> Result<Response<Body>, BoxError> {
    let (head, body) = request.into_parts();
    let review = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let mut response = match webhooks::response(head.uri.path(), &review) {
        Some(body) => respond(StatusCode::OK, "application/json", body.to_string()),
        None if let Some(container) = head.uri.path().strip_prefix("/containerLogs/") => {
            respond(StatusCode::OK, "text/plain", players.log_of(container))
        }
        None => respond(StatusCode::NOT_FOUND, "text/plain", "this Pod is simulated"),
    };
    // So that each call checks again whether the Pod is ready.
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    Ok(response)
}
