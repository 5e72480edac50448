//! `shakedown charts`: the checks for each chart of a repository.

mod choose;
mod dependencies;
mod jobs;

pub use choose::Selection;
pub use jobs::Plan;
