//! The only ways in and out of a lab.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU16, Ordering};

use anyhow::{Result, ensure};
use shakedown_process::Command;
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{Lab, relay};

/// Below the ports of NodePort Services, and those that the kernel hands out.
const FIRST_PORT: u16 = 20_000;

#[derive(Debug)]
pub(crate) struct Routes {
    folder: PathBuf,
    gateway: watch::Sender<Option<SocketAddr>>,
    next_port: AtomicU16,
    stop: CancellationToken,
}

impl Routes {
    pub(crate) fn new(folder: &Path) -> Result<Self> {
        let (gateway, target) = watch::channel(None);
        let stop = CancellationToken::new();
        relay::to_host(UnixListener::bind(folder.join("gateway.sock"))?, target, &stop);
        Ok(Self { folder: folder.into(), gateway, next_port: FIRST_PORT.into(), stop })
    }

    fn next(&self) -> (u16, PathBuf) {
        let port = self.next_port.fetch_add(1, Ordering::Relaxed);
        (port, self.folder.join(format!("{port}.sock")))
    }
}

impl Drop for Routes {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Lab {
    /// What every name in a lab resolves to. The range is set aside for tests, and no tool treats
    /// it as private, which would make some of them drop TLS.
    pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

    /// Leads ports 80, 443, 5000 and 8443 of every name in the lab, its nodes and its Pods to a
    /// loopback listener. Connections to the previous one are cut. Until the first call, every
    /// connection is closed at once.
    pub fn route_gateway(&self, gateway: SocketAddr) {
        self.routes.gateway.send_replace(Some(gateway));
    }

    /// An address that the lab and its nodes can reach, which leads to our loopback listener.
    pub async fn route_in(&self, local: SocketAddr) -> Result<SocketAddr> {
        ensure!(local.ip().is_loopback(), "a lab may only be led to loopback, not to {local}");
        let (port, socket) = self.routes.next();
        relay::to_host(
            UnixListener::bind(&socket)?,
            watch::channel(Some(local)).1,
            &self.routes.stop,
        );
        let inside = SocketAddr::from((Self::ADDRESS, port));
        self.checked(&Command::new("lab-relay").args(["to-host", &inside.to_string()]).arg(socket))
            .await?;
        Ok(inside)
    }

    /// A loopback address on the host, which leads to a listener in the lab.
    pub async fn route_out(&self, inside: SocketAddr) -> Result<SocketAddr> {
        let (_, socket) = self.routes.next();
        self.checked(&Command::new("lab-relay").args(["to-lab", &inside.to_string()]).arg(&socket))
            .await?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        relay::to_lab(listener, socket, &self.routes.stop);
        Ok(address)
    }
}
