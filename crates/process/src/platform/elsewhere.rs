//! A system with no /proc and no Landlock. With no watchdog there is no lease, so no process is ever started.

use std::path::PathBuf;

use anyhow::{Result, bail};

pub(crate) const WATCHDOG: Option<&str> = None;

pub(crate) fn with_variable(_: &str, _: &str) -> impl Iterator<Item = i32> {
    std::iter::empty()
}

pub(crate) fn is_asleep(_: u32) -> bool {
    false
}

pub(crate) fn is_exiting(_: u32) -> bool {
    false
}

pub(crate) fn confined<T>(_: &[PathBuf], _: impl FnOnce() -> Result<T>) -> Result<T> {
    bail!("only Linux can confine a command's writes")
}

/// Never known here.
pub fn available_megabytes() -> Option<usize> {
    None
}

/// Never here.
pub fn can_confine() -> bool {
    false
}
