//! All that one run can touch: a cluster or a lab, a gateway, tools and a folder.

mod environment;
mod folder;
mod spec;
mod start;
mod state;
mod stop;

pub(crate) use environment::text;
pub(crate) use folder::Folder;
pub use spec::WorldSpec;
pub use state::World;
