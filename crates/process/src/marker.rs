//! Finds processes by a variable that they inherit.

use std::ffi::OsStr;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp};

/// Inherited by every descendant, so it marks a daemon that called `setsid` too.
pub(crate) const MARKER: &str = "SHAKEDOWN_PROCESS";

/// Kills every process whose [`MARKER`] starts with `marker`, and its group, in which some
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

pub(crate) fn marked(marker: &str) -> impl Iterator<Item = Pid> {
    let (name, start) = (OsStr::new(MARKER), marker.as_bytes());
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    processes.filter_map(move |process| {
        let is_marked = process.environ().ok()?.get(name)?.as_encoded_bytes().starts_with(start);
        is_marked.then(|| Pid::from_raw(process.pid))
    })
}
