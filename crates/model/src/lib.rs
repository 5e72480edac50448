//! The scenario format, journal, outcome, verdict and redaction of Shakedown.
//!
//! Nothing here knows of Docker, the network or processes.

pub mod case;
pub mod document;
pub mod journal;
pub mod outcome;
pub mod pattern;
pub mod redact;
pub mod registry;
pub mod results;
pub mod scenario;
pub mod snapshot;
pub mod vars;
pub mod verdict;
