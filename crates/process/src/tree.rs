//! Finds and kills all that a child started, even what left its process group.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

use crate::Lease;
use crate::marker::{MARKER, kill_marked};

/// A child and its descendants. Dropping it kills them.
#[derive(Debug)]
pub(crate) struct Tree {
    group: Option<Pid>,
    marker: String,
}

impl Tree {
    pub(crate) fn spawn(mut command: Command) -> Result<(Child, Self)> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let value = format!("{}/{number}/", Lease::current()?.id());
        let child = command.env(MARKER, &value).process_group(0).spawn()?;
        let group = child.id().and_then(|id| id.try_into().ok()).map(Pid::from_raw);
        Ok((child, Self { group, marker: value }))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            let _ = killpg(group, Signal::SIGKILL);
        }
        kill_marked(&self.marker);
    }
}
