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
        let support = Support { kind, obstacle, can_watch: can_watch() };
        tracing::debug!(?support, "the seal");
        support
    })
}

/// A filter stays for as long as its thread does, so this takes a thread of its own.
fn can_watch() -> bool {
    let try_it = || {
        rustix::thread::set_no_new_privs(true).is_ok()
            && sys::install_filter(&watch::filter(false)).is_ok()
    };
    std::thread::spawn(try_it).join().unwrap_or(false)
}
