//! The kinds of sandbox that isolate a subject from the user's machine.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The sandbox that was in effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SealKind {
    /// The subject had its own user, mount and network namespaces.
    Namespaces,
    /// Landlock restricted the subject's writes and TCP connections.
    Landlock,
    /// The subject ran in a lab's container.
    Lab,
    /// The subject was not sandboxed.
    None,
}

impl fmt::Display for SealKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "Landlock",
            Self::Lab => "a lab",
            Self::None => "none",
        })
    }
}
