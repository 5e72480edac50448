//! `shakedown charts`: the checks for each chart of a repository.

mod choose;
mod dependencies;
mod helm;
mod jobs;
mod served;
mod upgrade;

pub use choose::Selection;
pub use jobs::{InstallOptions, Plan, Planned};
pub use served::package_served_charts;
