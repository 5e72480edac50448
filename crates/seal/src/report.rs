//! What the seal has seen of a run.

use std::collections::BTreeSet;
use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;

/// What the commands of a run have tried.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The connections that were stopped, in the order in which they first came.
    pub attempts: Vec<Attempt>,
    /// The arguments and variables of the processes that connected, as paths. Some may be kubeconfigs.
    pub named_files: BTreeSet<PathBuf>,
    /// The folders in which those processes ran.
    pub folders: BTreeSet<PathBuf>,
    /// Whether a server of theirs took a port of the machine itself, which another run may want too.
    pub takes_ports: bool,
}

/// A connection that the seal stopped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attempt {
    /// Where it was to go.
    pub destination: Destination,
    /// Whether it might have got an answer. At a closed port of loopback it would not.
    pub may_be_open: bool,
}

/// Something outside the seal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// A port of the user's own loopback.
    Loopback(SocketAddr),
    /// Another machine, by its address.
    Address(SocketAddr),
    /// A named host, at a port that the gateway does not serve.
    Host(String, u16),
    /// A Unix socket.
    Socket(PathBuf),
    /// A port of the user's own loopback, which the API server was told to call.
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
