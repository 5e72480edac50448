//! Process information from /proc.

use std::ffi::OsStr;

use procfs::process::{Process, StatFlags, all_processes};

/// The script that cleans up after a killed owner.
pub(crate) const WATCHDOG: Option<&str> = Some(include_str!("watchdog.sh"));

/// Returns the processes whose environment variable `name` starts with `prefix`.
pub(crate) fn with_variable(name: &str, prefix: &str) -> impl Iterator<Item = i32> {
    all_processes().into_iter().flatten().flatten().filter_map(move |process| {
        let environment = process.environ().ok()?;
        let value = environment.get(OsStr::new(name))?.as_encoded_bytes();
        value.starts_with(prefix.as_bytes()).then_some(process.pid)
    })
}

/// Whether none of the process's threads is running, runnable or waiting for disk.
pub(crate) fn is_asleep(id: u32) -> bool {
    let threads = Process::new(id.cast_signed()).and_then(|process| process.tasks());
    threads
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|thread| thread.stat())
        .all(|stat| !matches!(stat.state, 'R' | 'D'))
}

/// Whether the kernel has begun to tear down the process.
pub(crate) fn is_exiting(id: u32) -> bool {
    let stat = Process::new(id.cast_signed()).and_then(|process| process.stat());
    stat.is_ok_and(|stat| stat.flags & StatFlags::PF_EXITING.bits() != 0)
}
