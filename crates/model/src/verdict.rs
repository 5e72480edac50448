//! The verdict of a case.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a case says about its subject.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The control passes, the fault fired, and the checks pass.
    Survives,
    /// The control passes, the fault fired, and the checks fail.
    Exposed,
    /// The control fails, so the fault is not the cause.
    AlwaysFails,
    /// The control passes and the fault never fired, so nothing is known.
    Untouched,
    /// A prerequisite is missing.
    NotRun,
    /// The harness itself failed.
    Error,
    /// Runs disagreed, or a time limit of the harness ended one. It is never stored in a snapshot.
    Inconclusive,
}

impl Verdict {
    /// Returns the name used in results and snapshots.
    pub fn name(self) -> &'static str {
        match self {
            Self::Survives => "survives",
            Self::Exposed => "exposed",
            Self::AlwaysFails => "always-fails",
            Self::Untouched => "untouched",
            Self::NotRun => "not-run",
            Self::Error => "error",
            Self::Inconclusive => "inconclusive",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Whether a case tests the real tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The named tool's own binary ran.
    #[default]
    Real,
    /// Part of the case was simulated, so the result says nothing about the real tool.
    Model,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Real => "real",
            Self::Model => "model",
        })
    }
}
