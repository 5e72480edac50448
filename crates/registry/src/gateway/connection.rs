//! Detects a client's protocol, and serves one request.
//!
//! Every connection carries a single HTTP/1.1 request. Clients quietly repeat a request that fails
//! on a reused connection, and HTTP/2 puts stream numbers into errors: both would make outcomes vary.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use shakedown_model::journal::Answer;
use shakedown_model::registry::{GatewayAction, Host};
use shakedown_tls::Authority;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::server::Acceptor;

use super::damage;
use super::dispatch::Delivery;
use super::request::{Scheme, without_login};
use super::service::Service;
use super::sites::Site;

const TLS_HANDSHAKE: u8 = 0x16;
const MAX_CONNECT_SIZE: usize = 16 << 10;
const ACCESS_DENIED: [u8; 7] = [0x15, 3, 3, 0, 2, 2, 49];
const UNRECOGNIZED_NAME: [u8; 7] = [0x15, 3, 3, 0, 2, 2, 112];

/// Serves one connection. The client reports any error itself.
pub async fn serve(gateway: &Service, mut stream: TcpStream) -> Result<()> {
    let mut tunnel = None;
    if first_byte(&stream).await? == b'C' {
        let name = Host::as_written(&read_connect(&mut stream).await?);
        if let Some(tap) = gateway.tap.get().filter(|tap| tap.to_string() == name) {
            let mut onward = TcpStream::connect(tap).await?;
            onward.set_nodelay(true)?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            return Ok(tokio::io::copy_bidirectional(&mut stream, &mut onward).await.map(drop)?);
        }
        match gateway.admit(&name, gateway.site(&name)) {
            Ok(site) => tunnel = Some((name, site)),
            Err(response) => {
                // Go's clients print the reason phrase as their error.
                let reason =
                    if response == Answer::Refused { "connection refused" } else { "no such host" };
                return hang_up(
                    stream,
                    format!("HTTP/1.1 502 {reason}\r\ncontent-length: 0\r\n\r\n").as_bytes(),
                )
                .await;
            }
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    if first_byte(&stream).await? == TLS_HANDSHAKE {
        return serve_tls(gateway, stream, tunnel).await;
    }
    if exchange(gateway, &mut stream, Scheme::Http, tunnel.is_some()).await? == Close::Reset {
        stream.set_zero_linger()?;
    }
    Ok(())
}

async fn serve_tls(
    gateway: &Service,
    mut stream: TcpStream,
    tunnel: Option<(String, Arc<Site>)>,
) -> Result<()> {
    let handshake = LazyConfigAcceptor::new(Acceptor::default(), &mut stream).await?;
    let (name, site) = match tunnel {
        Some(admitted) => admitted,
        None => {
            let name =
                handshake.client_hello().server_name().unwrap_or("unnamed").to_ascii_lowercase();
            match gateway.admit(&name, gateway.site_on_any_port(&name)) {
                Ok(site) => (name, site),
                Err(Answer::Refused) => return hang_up(stream, &ACCESS_DENIED).await,
                Err(_) => return hang_up(stream, &UNRECOGNIZED_NAME).await,
            }
        }
    };
    if !site.schemes.contains(&Scheme::Https) {
        gateway.record_connection(&name, Answer::Status(400));
        return hang_up(stream, b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n").await;
    }
    let hit = gateway
        .faults
        .hit(&site.host, None, |fault| fault.action == GatewayAction::UntrustedCertificate);
    let config = if hit.is_some() {
        gateway.record_connection(&name, Answer::UntrustedCertificate);
        server_config(&Authority::new("Untrusted")?, &site.host)?
    } else {
        trusted_config(gateway, &site.host)?
    };
    let mut tls = handshake.into_stream(config).await?;
    if exchange(gateway, &mut tls, Scheme::Https, true).await? == Close::Reset {
        stream.set_zero_linger()?;
    }
    Ok(())
}

#[derive(PartialEq)]
enum Close {
    Orderly,
    Reset,
}

async fn exchange(
    gateway: &Service,
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    scheme: Scheme,
    admitted: bool,
) -> Result<Close> {
    let irregular = Mutex::new(None);
    let service = service_fn(|request: Request<Incoming>| async {
        match gateway.dispatch(request, scheme, admitted).await {
            Delivery::Whole(response) => Ok(response),
            reply => {
                *irregular.lock() = Some(reply);
                Err("hyper must leave the connection to us")
            }
        }
    });
    let served = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(&mut *stream), service)
        .await;
    let irregular = irregular.lock().take();
    match irregular {
        Some(Delivery::Half(response)) => damage::write_half(stream, response).await?,
        Some(_) => return Ok(Close::Reset),
        None => served?,
    }
    Ok(Close::Orderly)
}

async fn first_byte(stream: &TcpStream) -> Result<u8> {
    let mut byte = [0];
    ensure!(stream.peek(&mut byte).await? == 1, "the client left");
    Ok(byte[0])
}

/// Reads a CONNECT request and not a byte more. Returns its `HOST:PORT`.
async fn read_connect(stream: &mut TcpStream) -> Result<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(head.len() < MAX_CONNECT_SIZE, "the request is too long");
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8(head)?;
    let target = head
        .strip_prefix("CONNECT ")
        .and_then(|rest| rest.split(' ').next())
        .context("not a CONNECT")?;
    Ok(without_login(target).into())
}

/// Sends `message` and waits for the client to close. Closing with unread bytes would send a reset.
async fn hang_up(mut stream: TcpStream, message: &[u8]) -> Result<()> {
    stream.write_all(message).await?;
    stream.shutdown().await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(())
}

fn trusted_config(gateway: &Service, host: &Host) -> Result<Arc<ServerConfig>> {
    let mut configs = gateway.tls_configs.lock();
    if !configs.contains_key(host) {
        configs.insert(host.clone(), server_config(Authority::shared()?, host)?);
    }
    Ok(configs[host].clone())
}

fn server_config(authority: &Authority, host: &Host) -> Result<Arc<ServerConfig>> {
    let mut config = authority.server(&host.dns_names())?.server_config()?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config.into())
}
