//! Detects which sandbox this machine supports by trying each.

use std::sync::OnceLock;

use shakedown_model::seal::SealKind;

use super::namespaces::Namespaces;
use super::{rules, sys, watch};
use crate::{SealSpec, Support};

/// Returns what this machine supports. The first call must come from within a Tokio runtime.
pub fn support() -> &'static Support {
    static SUPPORT: OnceLock<Support> = OnceLock::new();
    SUPPORT.get_or_init(|| {
        let obstacle =
            Namespaces::start(&SealSpec::default()).err().map(|error| format!("{error:#}"));
        let kind = match obstacle {
            None => SealKind::Namespaces,
            Some(_) if rules::is_supported() => SealKind::Landlock,
            Some(_) => SealKind::None,
        };
        let support =
            Support { kind, obstacle, can_watch: can_inspect_children(kind) && can_filter() };
        tracing::debug!(?support, "the seal");
        support
    })
}

/// Yama's stricter `ptrace_scope` settings stop a process from reading its children's memory.
fn can_inspect_children(kind: SealKind) -> bool {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "2" => kind == SealKind::Namespaces || nix::unistd::geteuid().is_root(),
        scope => scope != "3",
    }
}

/// A seccomp filter cannot be removed from a thread, so this probes on a new thread.
fn can_filter() -> bool {
    let probe = || {
        rustix::thread::set_no_new_privs(true).is_ok()
            && sys::install_filter(&watch::filter(false)).is_ok()
    };
    std::thread::spawn(probe).join().unwrap_or(false)
}
