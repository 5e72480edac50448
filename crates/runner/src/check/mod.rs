//! `shakedown check`: learns what a command depends on, then runs it under each fault that applies.

mod case;
mod checked;
mod checker;
mod course;
mod findings;
mod fix;
mod name;
mod probes;
mod remarks;
mod request;
mod save;
mod scope;
mod sweep;

pub use checked::{Checked, FaultResult};
#[doc(hidden)]
pub use probes::is_swept;
pub use probes::fault_names;
pub use request::Request;
pub use save::Saved;
pub use scope::{Shard, Sweep};
pub use shakedown_project::Project;
