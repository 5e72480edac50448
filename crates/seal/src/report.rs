//! What the sandbox observed during a run.

use std::collections::BTreeSet;
use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;

/// What the commands of a run attempted.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The blocked connections, in order of first occurrence.
    pub attempts: Vec<Attempt>,
    /// The arguments and variables of the processes that connected, as paths. Some may be kubeconfigs.
    pub named_files: BTreeSet<PathBuf>,
    /// The working directories of those processes.
    pub directories: BTreeSet<PathBuf>,
    /// Whether one of the run's servers bound a port on the host, which another run may also need.
    pub takes_ports: bool,
}

/// A connection that the sandbox blocked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attempt {
    /// The connection's target.
    pub destination: Destination,
    /// Whether the connection might have succeeded. False for a closed loopback port.
    pub may_be_open: bool,
}

/// A target outside the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// A port on the host's loopback.
    Loopback(SocketAddr),
    /// Another machine, by IP address.
    Address(SocketAddr),
    /// A named host, on a port that the gateway does not serve.
    Host(String, u16),
    /// A Unix socket.
    Socket(PathBuf),
    /// A port on the host's loopback that the API server was told to call.
    Webhook(u16),
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loopback(address) | Self::Address(address) => address.fmt(f),
            Self::Host(name, port) => write!(f, "{name}:{port}"),
            Self::Socket(path) => path.display().fmt(f),
            Self::Webhook(port) => write!(f, "127.0.0.1:{port}"),
        }
    }
}
