//! All that one run can touch: a cluster or a lab, a gateway, tools and a folder.

mod blocked;
mod environment;
mod folder;
mod spec;
mod start;
mod state;
mod stop;
mod webhooks;

pub(crate) use environment::{SYSTEM_PATH, text};
pub(crate) use folder::{Access, Folder};
pub use spec::WorldSpec;
pub use state::World;
