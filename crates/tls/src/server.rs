//! Listeners that bind only loopback, and close when their owner is dropped.

use std::net::{Ipv4Addr, SocketAddr};
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::{Body, BoxError};

/// Binds a free port of 127.0.0.1.
pub async fn bind_loopback() -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on 127.0.0.1")
}

/// A running listener. Dropping it closes the port and every connection.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    listener_tx: mpsc::UnboundedSender<TcpListener>,
    _accept_task: AbortOnDropHandle<()>,
}

impl Server {
    /// Calls `on_connection` in a separate task for each client.
    pub fn spawn<F>(
        listener: TcpListener,
        on_connection: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let address = listener.local_addr()?;
        let (listener_tx, mut listener_rx) = mpsc::unbounded_channel();
        let accept_task = tokio::spawn(async move {
            let mut listeners = vec![listener];
            let mut connections = JoinSet::new();
            loop {
                let accepted = std::future::poll_fn(|context| {
                    while let Poll::Ready(Some(listener)) = listener_rx.poll_recv(context) {
                        listeners.push(listener);
                    }
                    let mut polled = listeners.iter().map(|listener| listener.poll_accept(context));
                    polled.find(Poll::is_ready).unwrap_or(Poll::Pending)
                });
                match accepted.await {
                    Ok((stream, _)) => {
                        let _ = stream.set_nodelay(true);
                        connections.spawn(on_connection(stream));
                    }
                    // Out of file descriptors: wait for some to close rather than spin.
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                }
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { address, listener_tx, _accept_task: AbortOnDropHandle::new(accept_task) })
    }

    /// Also accepts clients from `listener`, such as one on a sandbox's own loopback.
    pub fn add_listener(&self, listener: TcpListener) {
        // The accept task runs until this server is dropped, so the send cannot fail.
        let _ = self.listener_tx.send(listener);
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// Serves HTTP/1.1 (with upgrades) or HTTP/2 until the client disconnects.
///
/// An error from `handler` drops the connection or the stream without a response.
pub async fn serve_connection<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    handler: impl Fn(Request<Incoming>) -> F + Send,
) where
    F: Future<Output = Result<Response<Body>, BoxError>> + Send + 'static,
{
    let builder = auto::Builder::new(TokioExecutor::new());
    // Clients often disconnect abruptly, and reporting that is up to them.
    let _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service_fn(handler)).await;
}
