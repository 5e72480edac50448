//! Answers the API server in place of a Pod: as a webhook that allows all, or an API that has nothing.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::header::{CONNECTION, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use shakedown_tls::{Body, BoxError, respond, serve_connection};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::server::Acceptor;

use super::Simulation;
use super::object::is_served;
use crate::items;

const CONNECTED: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";

pub fn listen(socket: &Path) -> Result<UnixListener> {
    // The last run on this cluster has left its own.
    let _ = std::fs::remove_file(socket);
    UnixListener::bind(socket).with_context(|| format!("cannot listen on {}", socket.display()))
}

pub async fn serve(simulation: Arc<Simulation>, listener: UnixListener) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        connections.spawn(tunnel(simulation.clone(), stream));
        while connections.try_join_next().is_some() {}
    }
}

/// The server asks for a tunnel to a Pod's address, and then names the Service in its TLS hello.
async fn tunnel(simulation: Arc<Simulation>, stream: UnixStream) -> Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        ensure!(stream.read_line(&mut head).await? > 0, "the server left");
    }
    let target = head.split(' ').nth(1).and_then(|it| it.parse().ok());
    if let Some(connecting) = target.and_then(|it| simulation.players.connect(it)) {
        let Ok(mut container) = connecting.await else {
            return Ok(stream.write_all(b"HTTP/1.1 503 Connection Refused\r\n\r\n").await?);
        };
        stream.write_all(CONNECTED).await?;
        return Ok(tokio::io::copy_bidirectional(&mut stream, &mut container).await.map(drop)?);
    }
    stream.write_all(CONNECTED).await?;
    let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
    let host = handshake.client_hello().server_name().unwrap_or("node").to_owned();
    if let [name, namespace, "svc"] = Vec::from_iter(host.split('.'))[..] {
        // The server's list of endpoints may lag behind.
        ensure!(is_served(&simulation.api, namespace, name).await?, "it has no ready Pod");
    }
    let mut config = simulation.identity_for(&host)?.server_config()?;
    config.alpn_protocols.clear();
    let serve = move |request| exchange(simulation.clone(), request);
    serve_connection(handshake.into_stream(config.into()).await?, serve).await;
    Ok(())
}

async fn exchange(
    simulation: Arc<Simulation>,
    request: Request<Incoming>,
) -> Result<Response<Body>, BoxError> {
    let (head, body) = request.into_parts();
    let sent = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let mut response = match answer(head.uri.path(), &sent) {
        Some(answer) => respond(StatusCode::OK, "application/json", answer.to_string()),
        None if let Some(container) = head.uri.path().strip_prefix("/containerLogs/") => {
            respond(StatusCode::OK, "text/plain", simulation.players.log_of(container))
        }
        None => respond(StatusCode::NOT_FOUND, "text/plain", "this Pod is simulated"),
    };
    // So that each call finds out anew whether the Pod is ready.
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    Ok(response)
}

fn answer(path: &str, sent: &Value) -> Option<Value> {
    let request = &sent["request"];
    let response = match sent["kind"].as_str() {
        Some("AdmissionReview") => json!({"uid": request["uid"], "allowed": true}),
        Some("ConversionReview") => {
            let mut objects = Vec::from_iter(items(&request["objects"]).cloned());
            objects
                .iter_mut()
                .for_each(|it| it["apiVersion"] = request["desiredAPIVersion"].clone());
            json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects})
        }
        _ => {
            let version = path.strip_prefix("/apis/").filter(|it| it.split('/').count() == 2)?;
            return Some(
                json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": []}),
            );
        }
    };
    Some(json!({"apiVersion": sent["apiVersion"], "kind": sent["kind"], "response": response}))
}
