//! Relays connections between a run's loopback and the host's.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Result;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub fn loopback(port: u16) -> [SocketAddr; 2] {
    [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
}

/// Proxies each client of `listener` to a connection from `connect`.
pub async fn serve<F>(listener: TcpListener, connect: impl Fn() -> F)
where
    F: Future<Output = Result<TcpStream>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    while let Ok((mut client, _)) = listener.accept().await {
        let connecting = connect();
        connections.spawn(async move {
            let mut server = connecting.await?;
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            anyhow::Ok(tokio::io::copy_bidirectional(&mut client, &mut server).await?)
        });
        while connections.try_join_next().is_some() {}
    }
}
