//! All that one run can touch: a cluster or a lab, a gateway, tools and a directory.

mod blocked;
mod environment;
pub(crate) mod first_use;
pub(crate) mod harness;
pub(crate) mod log_dir;
pub(crate) mod observe;
mod path_tools;
pub(crate) mod plan;
mod play;
pub(crate) mod plugins;
pub(crate) mod pool;
mod run_dir;
pub(crate) mod seal;
mod spec;
mod start;
mod state;
mod stop;
mod webhooks;

pub(crate) use environment::{SYSTEM_PATH, text};
pub(crate) use run_dir::{Access, RunDir};
pub use spec::WorldSpec;
pub use state::World;
