//! Finds the listeners on the host's loopback by reading /proc, without connecting to them.

use procfs::net::{TcpState, tcp, tcp6};
use procfs::process::{FDTarget, Process};

use super::network::is_local;

/// Returns the inodes of the sockets that listen on `port`.
fn listening_inodes(port: u16) -> Vec<u64> {
    let sockets = tcp().into_iter().chain(tcp6()).flatten();
    let listening = sockets.filter(|socket| {
        let address = socket.local_address;
        socket.state == TcpState::Listen && address.port() == port && is_local(address.ip())
    });
    listening.map(|socket| socket.inode).collect()
}

pub fn is_open(port: u16) -> bool {
    !listening_inodes(port).is_empty()
}

/// Whether another process listens on `port`.
pub fn is_foreign(port: u16) -> bool {
    let mut inodes = listening_inodes(port);
    for file in Process::myself().and_then(|process| process.fd()).into_iter().flatten().flatten() {
        inodes.retain(|inode| !matches!(file.target, FDTarget::Socket(own) if own == *inode));
    }
    !inodes.is_empty()
}
