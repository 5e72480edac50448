//! The helper that creates a run's namespaces and keeps them alive between steps.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use serde::{Deserialize, Serialize};

use super::view::{Layout, View};
use crate::system::channel::Channel;
use crate::system::sys;

const SYSCTLS: [(&str, &str); 2] = [
    ("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"),
    // Above the host's ephemeral range, so that a webhook's port is also free on the host.
    ("/proc/sys/net/ipv4/ip_local_port_range", "61000 65535"),
];

/// A request that the harness can send once the namespaces are ready.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Makes this host path visible.
    Show(PathBuf),
    /// Creates a socket in the network namespace.
    Socket(Transport),
    /// Lists at most this many project files that have been written.
    Written(usize),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Transport {
    Tcp,
    Tcp6,
    Udp,
}

impl Transport {
    pub fn socket(self) -> Result<OwnedFd> {
        let (family, kind) = match self {
            Self::Tcp => (AddressFamily::INET, SocketType::STREAM),
            Self::Tcp6 => (AddressFamily::INET6, SocketType::STREAM),
            Self::Udp => (AddressFamily::INET, SocketType::DGRAM),
        };
        Ok(socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?)
    }
}

pub fn serve(channel: &Channel) -> Result<()> {
    let kinds = CloneFlags::CLONE_NEWUSER
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWIPC;
    unshare(kinds).context("cannot create namespaces")?;
    channel.respond(Ok(()), None)?;

    // The harness has written the uid and gid maps by now.
    let (layout, _) = channel.receive::<Layout>()?.context("the harness has gone")?;
    sys::bring_up_loopback(Transport::Udp.socket()?.as_fd()).context("cannot set up a network")?;
    for (file, value) in SYSCTLS {
        // A container may mount these read-only, and few commands need them.
        let _ = std::fs::write(file, value);
    }
    let mut view = View::build(layout).context("cannot set up the mounts")?;
    channel.respond(Ok(view.has_overlay), None)?;

    while let Some((request, _)) = channel.receive()? {
        match request {
            Request::Show(path) => channel.respond(view.show(&path), None)?,
            Request::Written(limit) => channel.respond(Ok(view.written(limit)), None)?,
            Request::Socket(transport) => match transport.socket() {
                Ok(socket) => channel.respond(Ok(()), Some(socket.as_fd()))?,
                Err(error) => channel.respond::<()>(Err(error), None)?,
            },
        }
    }
    // A kept world outlives the harness. The lease's holder kills this process.
    loop {
        std::thread::park();
    }
}
