//! `shakedown check`: learns what a command depends on, then runs it under each fault that applies.

mod cause;
mod checker;
mod command;
mod course;
mod finding;
mod lacks;
mod probes;
mod request;
mod save;
mod scope;
mod sweep;

pub use finding::Finding;
pub use probes::{fault_names, is_swept};
pub use request::Request;
pub use save::Saved;
pub use scope::{Shard, Sweep};

pub use crate::project::Project;

const INTERRUPTED: &str = "the check was interrupted";
