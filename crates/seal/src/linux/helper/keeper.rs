//! The helper that makes a run's namespaces, and holds them from one step to the next.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use serde::{Deserialize, Serialize};

use super::view::{Layout, View};
use crate::system::channel::Channel;
use crate::system::sys;

const SETTINGS: [(&str, &str); 2] = [
    ("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"),
    // Above the machine's own range, so that a webhook's port is free out there too.
    ("/proc/sys/net/ipv4/ip_local_port_range", "61000 65535"),
];

/// What the harness can ask for once the namespaces are ready.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Makes this path of the machine visible.
    Show(PathBuf),
    /// A new socket in the network namespace.
    Socket(Transport),
    /// Lists up to so many of the project's files that have been written.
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
    unshare(kinds).context("cannot make namespaces")?;
    channel.answer(Ok(()), None)?;

    // By now the harness has mapped the ids.
    let (layout, _) = channel.receive::<Layout>()?.context("the harness has gone")?;
    sys::raise_loopback(Transport::Udp.socket()?.as_fd()).context("cannot set up a network")?;
    for (file, value) in SETTINGS {
        // A container may show these read-only, and nearly every command does without them.
        let _ = std::fs::write(file, value);
    }
    let mut view = View::build(layout).context("cannot set up the mounts")?;
    channel.answer(Ok(view.has_overlay), None)?;

    while let Some((order, _)) = channel.receive()? {
        match order {
            Order::Show(path) => channel.answer(view.show(&path), None)?,
            Order::Written(most) => channel.answer(Ok(view.written(most)), None)?,
            Order::Socket(transport) => match transport.socket() {
                Ok(socket) => channel.answer(Ok(()), Some(socket.as_fd()))?,
                Err(error) => channel.answer::<()>(Err(error), None)?,
            },
        }
    }
    // A kept world outlives the harness. Whoever holds the lease ends this process.
    loop {
        std::thread::park();
    }
}
