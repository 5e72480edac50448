//! `shakedown check`: learns what a command depends on, then runs it under each fault that applies.

mod cause;
mod checker;
mod command;
mod fixture;
mod lacks;
mod probes;
mod request;
mod save;

pub use probes::fault_names;
pub use request::Request;
pub use save::Finding;

pub use crate::project::Project;
