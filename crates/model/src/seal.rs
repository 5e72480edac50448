//! What keeps a subject from the user's machine.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The seal that was in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SealKind {
    /// The subject had a user, a mount and a network namespace of its own.
    Namespaces,
    /// Landlock limited its writes and its TCP connections.
    Landlock,
    /// It ran in a lab's container.
    Lab,
    /// Nothing held it back.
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
