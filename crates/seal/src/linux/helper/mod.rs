//! The entry point for when the harness re-executes this program as a helper.

pub mod enter;
pub mod keeper;
pub mod view;

use std::os::fd::AsFd;

use anyhow::Result;

use super::channel::Channel;

/// Works even if the executable has been replaced since it started.
pub const PROGRAM: &str = "/proc/self/exe";
/// If a helper ever reaches `main`, this unknown flag makes it exit.
pub const FLAG: &str = "--shakedown-seal-helper";
/// The environment variable that holds [`KEEP`] or [`ENTER`].
pub const ROLE: &str = "SHAKEDOWN_HELPER";
pub const KEEP: &str = "keep";
pub const ENTER: &str = "enter";

/// The minimal environment that a helper needs to start.
pub fn environment(role: &str) -> Vec<(&'static str, std::ffi::OsString)> {
    let mut env = vec![(ROLE, role.into())];
    if let Some(path) = std::env::var_os("LD_LIBRARY_PATH") {
        env.push(("LD_LIBRARY_PATH", path));
    }
    env
}

/// Runs the helper and exits. Returns only if this process is not a helper.
pub fn run_if_helper() {
    let run: fn(&Channel) -> Result<()> = match std::env::var(ROLE).as_deref() {
        Ok(KEEP) => keeper::serve,
        Ok(ENTER) => enter::exec_command,
        _ => return,
    };
    if let Ok(channel) = std::io::stdin().as_fd().try_clone_to_owned().map(Channel::from) {
        let _ = channel.respond(run(&channel), None);
    }
    std::process::exit(1);
}
