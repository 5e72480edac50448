//! Whether a failure is a finding, a note, or not reported at all.

use serde::{Deserialize, Serialize};

/// How a failure is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    /// It provably fails on a real cluster.
    #[default]
    Finding,
    /// It may be intended.
    Note,
}

/// The faults, variants and rules that the user has named, which overrides their default levels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Levels {
    /// Named with `--fault` or `--also`.
    pub named: Vec<String>,
    /// Named with `--skip`.
    pub skipped: Vec<String>,
}

impl Levels {
    /// The level of the fault, variant or rule `name`. `None` if it is turned off.
    pub fn of(&self, name: &str, default: Level) -> Option<Level> {
        let is_in = |names: &[String]| names.iter().any(|listed| listed == name);
        if is_in(&self.skipped) {
            None
        } else if is_in(&self.named) {
            Some(Level::Finding)
        } else {
            Some(default)
        }
    }
}
