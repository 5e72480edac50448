//! `shakedown charts`: the checks for each chart of a repository.

mod dependencies;
mod helm;
mod jobs;
mod selection;
mod served;
mod upgrade;

pub use jobs::{InstallOptions, Plan, Planned};
pub use selection::Selection;
pub use served::package_served_charts;
