//! A scenario's script, or a user's command, as a workload.

mod checks;

mod course;
mod files;
mod inspect;
mod origin;
mod phases;
mod played;
mod prepare;
mod record;
mod rename;
mod stage;
mod step;

pub use origin::Origin;
pub(crate) use prepare::Script;
pub(crate) use record::excerpt;
