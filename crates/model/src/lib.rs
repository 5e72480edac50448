//! The types that every part of Shakedown shares: request log, outcome, verdict and redaction.
//!
//! Nothing here depends on Docker, the network, processes, or any particular fault.

#![warn(missing_docs)]

// The macro `views` refers to this crate by name.
extern crate self as shakedown_model;

pub mod ca_bundle;
pub mod cluster;
pub mod conformance;
pub mod document;
pub mod edit;
pub mod finding;
pub mod journal;
#[doc(hidden)]
pub mod kubelet;
pub mod limits;
pub mod news;
pub mod object;
pub mod outcome;
pub mod pattern;
pub mod play;
pub mod provider;
pub mod redact;
pub mod registry;
pub mod results;
pub mod scalar;
pub mod seal;
pub mod shape;
pub mod shell;
pub mod snapshot;
pub mod standstill;
pub mod step;
pub mod sweep;
pub mod text;
pub mod vars;
pub mod verdict;
pub mod version;
#[doc(hidden)]
pub mod views;
pub mod yaml;
