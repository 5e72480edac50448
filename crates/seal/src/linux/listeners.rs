//! Who listens on this machine's loopback, as /proc tells it. Nothing is connected to.

use procfs::net::{TcpState, tcp, tcp6};
use procfs::process::{FDTarget, Process};

use super::network::is_local;

/// The inodes of the sockets that listen at `port`.
fn at(port: u16) -> Vec<u64> {
    let sockets = tcp().into_iter().chain(tcp6()).flatten();
    let listening = sockets.filter(|socket| {
        let address = socket.local_address;
        socket.state == TcpState::Listen && address.port() == port && is_local(address.ip())
    });
    listening.map(|socket| socket.inode).collect()
}

pub fn is_open(port: u16) -> bool {
    !at(port).is_empty()
}

/// Whether a process other than this one listens at `port`.
pub fn is_foreign(port: u16) -> bool {
    let mut inodes = at(port);
    for file in Process::myself().and_then(|it| it.fd()).into_iter().flatten().flatten() {
        inodes.retain(|inode| !matches!(file.target, FDTarget::Socket(own) if own == *inode));
    }
    !inodes.is_empty()
}
