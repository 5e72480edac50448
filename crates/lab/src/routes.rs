//! The only ways in and out of a lab.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU16, Ordering};

use anyhow::{Result, ensure};
use shakedown_tls::bind_loopback;
use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::relay;

/// Below the ports of NodePort Services, and those that the kernel hands out.
const FIRST_PORT: u16 = 20_000;

#[derive(Debug)]
pub(crate) struct Routes {
    dir: PathBuf,
    gateway: watch::Sender<Option<SocketAddr>>,
    next_port: AtomicU16,
    stop: CancellationToken,
}

impl Routes {
    pub(crate) fn new(dir: &Path) -> Result<Self> {
        let (gateway, target) = watch::channel(None);
        let stop = CancellationToken::new();
        relay::to_host(UnixListener::bind(dir.join("gateway.sock"))?, target, &stop);
        Ok(Self { dir: dir.into(), gateway, next_port: FIRST_PORT.into(), stop })
    }

    pub(crate) fn set_gateway(&self, gateway: SocketAddr) {
        self.gateway.send_replace(Some(gateway));
    }

    /// Returns a port for the lab to listen on, and the socket that forwards from there to `local`.
    pub(crate) fn open_to_host(&self, local: SocketAddr) -> Result<(u16, PathBuf)> {
        ensure!(local.ip().is_loopback(), "a lab can only forward to loopback, not to {local}");
        let (port, socket) = self.next();
        relay::to_host(UnixListener::bind(&socket)?, watch::channel(Some(local)).1, &self.stop);
        Ok((port, socket))
    }

    /// Returns a loopback address, and the socket that it forwards to, on which the lab must listen.
    pub(crate) async fn open_to_lab(&self) -> Result<(SocketAddr, PathBuf)> {
        let listener = bind_loopback().await?;
        let (_, socket) = self.next();
        let address = listener.local_addr()?;
        relay::to_lab(listener, socket.clone(), &self.stop);
        Ok((address, socket))
    }

    fn next(&self) -> (u16, PathBuf) {
        let port = self.next_port.fetch_add(1, Ordering::Relaxed);
        (port, self.dir.join(format!("{port}.sock")))
    }
}

impl Drop for Routes {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
