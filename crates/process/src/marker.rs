//! Finds processes by an inherited environment variable.

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp};

/// Inherited by every descendant, so it marks a daemon that called `setsid` too.
pub const MARKER: &str = "SHAKEDOWN_PROCESS";

/// Kills every process whose [`MARKER`] starts with `marker`. Also kills its process group,
/// since some members may have cleared their environment.
pub(crate) fn kill_marked(marker: &str) {
    let mut killed = Vec::new();
    // A process may fork between the scan and the kill, so scan until no new process appears.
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
    crate::platform::with_variable(MARKER, marker).map(Pid::from_raw)
}
