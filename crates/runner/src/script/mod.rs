//! A scenario's script, or a user's command, as a workload.

mod checks;
mod files;
mod inspect;
mod perform;
mod record;
mod stage;
mod step;

pub(crate) use files::Files;
pub(crate) use perform::Script;
pub(crate) use record::{excerpt, fault_lines};
