//! What this same program does when the harness starts it again as a helper.

pub mod enter;
pub mod keeper;
pub mod view;

use std::os::fd::AsFd;

use anyhow::Result;

use super::channel::Channel;

/// This works even if the file has been replaced since it was started.
pub const PROGRAM: &str = "/proc/self/exe";
/// Should `main` be reached after all, it stops at a flag that it does not know.
pub const FLAG: &str = "--shakedown-seal-helper";
/// The variable that holds [`KEEP`] or [`ENTER`].
pub const ROLE: &str = "SHAKEDOWN_HELPER";
pub const KEEP: &str = "keep";
pub const ENTER: &str = "enter";

/// What a helper needs from our environment to start at all.
pub fn environment(role: &str) -> Vec<(&'static str, std::ffi::OsString)> {
    let mut env = vec![(ROLE, role.into())];
    env.extend(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    env
}

/// Returns only if this process is no helper.
pub fn act_if_asked() {
    let act: fn(&Channel) -> Result<()> = match std::env::var(ROLE).as_deref() {
        Ok(KEEP) => keeper::serve,
        Ok(ENTER) => enter::become_command,
        _ => return,
    };
    if let Ok(channel) = std::io::stdin().as_fd().try_clone_to_owned().map(Channel::from) {
        let _ = channel.answer(act(&channel), None);
    }
    std::process::exit(1);
}
