//! Finds and kills all that a child started, even what left its process group.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp};
use tokio::process::{Child, Command};

use crate::Lease;

/// Inherited by every descendant, so it marks a daemon that called `setsid` too.
pub(crate) const MARKER: &str = "SHAKEDOWN_PROCESS";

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
        Ok((child, Self { group, marker: format!("{MARKER}={value}") }))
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

/// Kills every process with a variable that starts with `marker`, and its group, in which some
/// may have cleared their environment.
pub(crate) fn kill_marked(marker: &str) {
    let mut killed = Vec::new();
    // A process may fork between the look and the kill, so look until nothing new turns up.
    for _ in 0..100 {
        let before = killed.len();
        for pid in marked(marker) {
            if !killed.contains(&pid) {
                if let Some(group) = getpgid(Some(pid)).ok().filter(|group| *group != getpgrp()) {
                    let _ = killpg(group, Signal::SIGKILL);
                }
                let _ = kill(pid, Signal::SIGKILL);
                killed.push(pid);
            }
        }
        if killed.len() == before {
            break;
        }
    }
}

fn marked(marker: &str) -> impl Iterator<Item = Pid> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(move |process| {
        let pid = process.file_name().to_str()?.parse().ok()?;
        let environment = fs::read(process.path().join("environ")).ok()?;
        let mut vars = environment.split(|byte| *byte == 0);
        vars.any(|var| var.starts_with(marker.as_bytes())).then(|| Pid::from_raw(pid))
    })
}
