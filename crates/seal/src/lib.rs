//! A sandbox that isolates a command from the user's files, clusters and local services.
//!
//! The kernel enforces it, with namespaces or else with Landlock. A watcher thread sees each
//! connection, so that it can route host names to the gateway and report what the command tried to reach.

#![warn(missing_docs)]

mod report;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

use std::path::PathBuf;

pub use report::{Attempt, Destination, Report};
use shakedown_model::seal::SealKind;
pub use system::{Seal, support};

/// The sandbox features that this machine's kernel supports.
#[derive(Clone, Debug)]
pub struct Support {
    /// The strongest sandbox that works here.
    pub kind: SealKind,
    /// Why namespaces are unavailable, if they are.
    pub obstacle: Option<String>,
    /// Whether connections can be watched. They cannot in a container that has its own seccomp listener.
    pub can_watch: bool,
}

/// What the commands of one run may use.
#[derive(Clone, Debug, Default)]
pub struct SealSpec {
    /// Canonical paths that commands write to directly.
    pub writable: Vec<PathBuf>,
    /// The canonical path of the user's project directory, which commands see through an overlay.
    pub project: Option<PathBuf>,
    /// Ports on the host's loopback that commands may reach.
    pub shared_ports: Vec<u16>,
}
