//! `shakedown check`: learns what a command depends on, then runs it under each fault that applies.

mod batch;
mod case;
mod checked;
mod checker;
mod course;
mod findings;
mod fix;
mod hidden;
mod incomplete;
mod merge_base;
pub(crate) mod name;
pub(crate) mod place;
mod probes;
mod relevance;
mod remarks;
mod request;
mod save;
mod scope;
mod shortcut;
mod supply;
mod sweep;
mod values;

pub use batch::Job;
pub use checked::{Checked, FaultResult};
#[doc(hidden)]
pub use probes::all_names;
pub use probes::fault_names;
#[doc(hidden)]
pub use probes::is_swept;
pub use request::{Known, Request};
pub use save::Saved;
pub use scope::{Shard, Sweep};
pub use shakedown_project::Project;
