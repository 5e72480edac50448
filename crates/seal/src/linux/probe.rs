//! Finds out which seal this machine allows, by trying.

use std::sync::OnceLock;

use shakedown_model::seal::SealKind;

use super::namespaces::Namespaces;
use super::{rules, sys, watch};
use crate::{SealSpec, Support};

/// What this machine offers. The first call must come from within a Tokio runtime.
pub fn support() -> &'static Support {
    static SUPPORT: OnceLock<Support> = OnceLock::new();
    SUPPORT.get_or_init(|| {
        let obstacle = Namespaces::start(&SealSpec::default()).err().map(|it| format!("{it:#}"));
        let kind = match obstacle {
            None => SealKind::Namespaces,
            Some(_) if rules::is_supported() => SealKind::Landlock,
            Some(_) => SealKind::None,
        };
        let support =
            Support { kind, obstacle, can_watch: can_look_into_children(kind) && can_filter() };
        tracing::debug!(?support, "the seal");
        support
    })
}

/// Yama's stricter settings keep a process out of its own children's memory.
fn can_look_into_children(kind: SealKind) -> bool {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "2" => kind == SealKind::Namespaces || nix::unistd::geteuid().is_root(),
        scope => scope != "3",
    }
}

/// A filter stays for as long as its thread does, so this takes a thread of its own.
fn can_filter() -> bool {
    let try_it = || {
        rustix::thread::set_no_new_privs(true).is_ok()
            && sys::install_filter(&watch::filter(false)).is_ok()
    };
    std::thread::spawn(try_it).join().unwrap_or(false)
}
