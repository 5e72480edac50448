//! Finds and kills all descendants of a child, even those that left its process group.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid};
use tokio::process::{Child, Command};

use crate::Lease;
use crate::marker::{MARKER, kill_marked, marked};

/// A child and its descendants. Dropping it kills them.
#[derive(Debug)]
pub(crate) struct Tree {
    pub id: TreeId,
}

/// Identifies the processes of a tree.
#[derive(Clone, Debug)]
pub(crate) struct TreeId {
    group: Option<Pid>,
    marker: String,
}

impl TreeId {
    /// Signals each process exactly once, since many tools treat a second signal as an order to abort.
    pub fn signal(&self, signal: Signal) {
        if let Some(group) = self.group {
            let _ = killpg(group, signal);
        }
        let has_left = |pid: &Pid| getpgid(Some(*pid)).ok() != self.group;
        for pid in marked(&self.marker).filter(has_left) {
            let _ = kill(pid, signal);
        }
    }

    pub fn is_alive(&self) -> bool {
        self.processes().next().is_some()
    }

    pub fn processes(&self) -> impl Iterator<Item = Pid> {
        marked(&self.marker)
    }
}

impl Tree {
    pub(crate) fn spawn(mut command: Command) -> Result<(Child, Self)> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let value = format!("{}/{number}/", Lease::current()?.id());
        let child = command.env(MARKER, &value).process_group(0).spawn()?;
        let group = child.id().and_then(|id| id.try_into().ok()).map(Pid::from_raw);
        Ok((child, Self { id: TreeId { group, marker: value } }))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let Some(group) = self.id.group {
            let _ = killpg(group, Signal::SIGKILL);
        }
        kill_marked(&self.id.marker);
    }
}
