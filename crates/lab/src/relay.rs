//! The host's side of each relay into or out of a lab.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional_with_sizes};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const BUFFER: usize = 256 << 10;

/// Forwards connections from the lab to `target`. A new target closes the connections to the old one.
pub(crate) fn to_host(
    listener: UnixListener,
    target: watch::Receiver<Option<SocketAddr>>,
    stop: &CancellationToken,
) {
    let connections = stop.clone();
    spawn(stop, async move {
        loop {
            let (from_lab, _) = listener.accept().await?;
            let mut target = target.clone();
            let Some(address) = *target.borrow_and_update() else { continue };
            spawn(&connections, async move {
                let on_host = TcpStream::connect(address).await?;
                on_host.set_nodelay(true)?;
                tokio::select! {
                    ended = join(from_lab, on_host) => ended,
                    Ok(()) = target.changed() => Ok(()),
                }
            });
        }
    });
}

/// Forwards connections from the host to a socket on which the lab listens.
pub(crate) fn to_lab(listener: TcpListener, socket: PathBuf, stop: &CancellationToken) {
    let connections = stop.clone();
    spawn(stop, async move {
        loop {
            let (from_host, _) = listener.accept().await?;
            let socket = socket.clone();
            spawn(&connections, async move {
                from_host.set_nodelay(true)?;
                join(from_host, UnixStream::connect(socket).await?).await
            });
        }
    });
}

/// A relay that fails closes its connection, which is how the client learns of it.
fn spawn(stop: &CancellationToken, work: impl Future<Output = io::Result<()>> + Send + 'static) {
    tokio::spawn(stop.clone().run_until_cancelled_owned(work));
}

async fn join(
    mut one: impl AsyncRead + AsyncWrite + Unpin,
    mut other: impl AsyncRead + AsyncWrite + Unpin,
) -> io::Result<()> {
    copy_bidirectional_with_sizes(&mut one, &mut other, BUFFER, BUFFER).await.map(drop)
}
