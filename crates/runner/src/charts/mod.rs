//! `shakedown charts`: the checks for each chart of a repository.

mod crds;
mod dependencies;
mod helm;
mod jobs;
mod life;
mod manifests;
mod mirror;
mod prerequisites;
mod release;
mod selection;
mod served;
mod upgrade;
pub(crate) mod values;

pub use jobs::{InstallOptions, Plan, Planned};
pub(crate) use prerequisites::supply_prerequisites;
pub use release::Release;
pub use selection::Selection;
pub use served::package_served_charts;
