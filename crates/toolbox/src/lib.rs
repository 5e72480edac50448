//! Pinned tools: lock, download, verify and cache.
//!
//! Everything specific to one tool is data in `shakedown.lock`.

#![warn(missing_docs)]

mod archive;
mod cache;
mod changes;
mod channel;
mod index;
mod install;
mod integrity;
mod lock;
mod own;
mod pinning;
mod progress;
mod providers;
mod releases;
mod tool;
mod toolbox;
mod unavailable;
mod upkeep;

pub use changes::LockChanges;
pub use progress::{Progress, Task};
pub use providers::{allow_other_providers, mirrored_providers};
pub use tool::Tool;
pub use toolbox::Toolbox;
pub use unavailable::Unavailable;
pub use upkeep::Pruned;

/// The file name of a lock, both the built-in one and one in a user's scenario directory.
pub const LOCK_FILE: &str = "shakedown.lock";
