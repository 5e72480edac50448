//! Processes and memory, as /proc shows them.

use std::ffi::OsStr;

use procfs::process::{Process, StatFlags, all_processes};
use procfs::{Current, Meminfo};

/// The script that ends what a killed owner has started.
pub(crate) const WATCHDOG: Option<&str> = Some(include_str!("watchdog.sh"));

/// The processes whose variable `name` begins with `start`.
pub(crate) fn with_variable(name: &str, start: &str) -> impl Iterator<Item = i32> {
    all_processes().into_iter().flatten().flatten().filter_map(move |process| {
        let environment = process.environ().ok()?;
        let value = environment.get(OsStr::new(name))?.as_encoded_bytes();
        value.starts_with(start.as_bytes()).then_some(process.pid)
    })
}

/// Whether no thread of it runs, or waits for a processor or a disk.
pub(crate) fn is_asleep(id: u32) -> bool {
    let threads = Process::new(id.cast_signed()).and_then(|process| process.tasks());
    threads
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|it| it.stat())
        .all(|stat| !matches!(stat.state, 'R' | 'D'))
}

/// Whether the kernel has begun to end the process.
pub(crate) fn is_exiting(id: u32) -> bool {
    let stat = Process::new(id.cast_signed()).and_then(|process| process.stat());
    stat.is_ok_and(|stat| stat.flags & StatFlags::PF_EXITING.bits() != 0)
}

/// How much memory new processes can have, if that is known.
pub fn available_megabytes() -> Option<usize> {
    usize::try_from(Meminfo::current().ok()?.mem_available? >> 20).ok()
}
