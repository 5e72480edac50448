//! Keeps a command from the user's files, clusters and local services.
//!
//! The kernel does the keeping, with namespaces or else with Landlock. A watcher beside it sees each
//! connection, so that it can lead host names to the gateway and tell what the command tried to reach.

#![warn(missing_docs)]

mod report;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

use std::path::PathBuf;

pub use report::{Attempt, Destination, Report};
use shakedown_model::seal::SealKind;
pub use system::{Seal, support};

/// What this machine's kernel offers.
#[derive(Clone, Debug)]
pub struct Support {
    /// The best seal that works here.
    pub kind: SealKind,
    /// Why namespaces do not, where they don't.
    pub obstacle: Option<String>,
    /// Whether connections can be watched. A container that watches system calls itself prevents that.
    pub can_watch: bool,
}

/// What the commands of one run may use.
#[derive(Clone, Debug, Default)]
pub struct SealSpec {
    /// Real paths that they write to directly.
    pub writable: Vec<PathBuf>,
    /// The real path of the user's folder, which they are to see through an overlay.
    pub project: Option<PathBuf>,
    /// Ports of the user's loopback that they may reach.
    pub shared_ports: Vec<u16>,
}
