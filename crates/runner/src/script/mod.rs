//! A scenario's script, or a user's command, as a workload.

mod checks;
pub(crate) mod conditions;
mod course;
mod files;
mod inspect;
mod played;
mod prepare;
mod record;
mod rename;
mod stage;
mod step;

pub(crate) use prepare::Script;
pub(crate) use record::{excerpt, fault_lines};
