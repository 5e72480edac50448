//! Keeps a process, and all that it starts, from writing outside some folders.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, path_beneath_rules,
};

/// Writing to these changes no file.
const DEVICES: [&str; 9] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/shm",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

/// Whether the kernel can confine writes. That takes Landlock as Linux 5.19 has it.
pub fn can_confine() -> bool {
    ruleset().is_ok()
}

fn ruleset() -> Result<RulesetCreated> {
    // The first version forbids every move between folders, which ordinary programs need.
    let needed = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let needed = needed.handle_access(AccessFs::from_write(ABI::V2))?;
    Ok(needed
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::Truncate)?
        .create()?)
}

/// Calls `start` on a thread that can write only below `writable`. Its children inherit that.
pub(crate) fn confined<T: Send>(
    writable: &[PathBuf],
    start: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let on_thread = || {
        let paths = writable.iter().cloned().chain(DEVICES.map(PathBuf::from));
        let rules = path_beneath_rules(paths, AccessFs::from_write(ABI::V3));
        ruleset()?.add_rules(rules)?.restrict_self().context("cannot confine its writes")?;
        let _runtime = runtime.enter();
        start()
    };
    std::thread::scope(|scope| scope.spawn(on_thread).join())
        .map_err(|_| anyhow!("a thread has panicked"))?
}
