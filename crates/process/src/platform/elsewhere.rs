//! The fallback for systems without /proc. With no watchdog there is no lease, so no process is ever started.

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
