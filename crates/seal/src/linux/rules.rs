//! The Landlock rules for a command.

use std::path::PathBuf;

use anyhow::Result;
use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope, path_beneath_rules,
};

/// Writing to these changes no file.
pub const DEVICES: [&str; 9] = [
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

/// Whether the kernel can restrict both writes and TCP connections, which takes Linux 6.7.
pub fn is_supported() -> bool {
    ruleset().is_ok()
}

fn ruleset() -> Result<RulesetCreated> {
    Ok(Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V4))?
        .handle_access(AccessNet::ConnectTcp)?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::ResolveUnix)?
        .scope(Scope::AbstractUnixSocket | Scope::Signal)?
        .create()?)
}

/// Restricts this process to writing below `writable` and connecting to `ports`.
pub fn confine(writable: &[PathBuf], ports: &[u16]) -> Result<()> {
    let paths = writable.iter().cloned().chain(DEVICES.map(PathBuf::from));
    let access = AccessFs::from_write(ABI::V4) | AccessFs::ResolveUnix;
    let mut rules = ruleset()?.add_rules(path_beneath_rules(paths, access))?;
    for port in ports {
        rules = rules.add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
    }
    rules.restrict_self()?;
    Ok(())
}

/// Stops a `pkill kubectl` from reaching the user's processes. Has no effect before Linux 6.12.
pub fn scope_signals() -> Result<()> {
    Ruleset::default().scope(Scope::Signal)?.create()?.restrict_self()?;
    Ok(())
}
