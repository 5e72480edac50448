//! Helm charts in a user's folder.

mod ct;
mod folder;
mod git;
mod templates;

pub use ct::Ct;
pub use folder::{Chart, Dependency};
pub use git::Base;
pub use templates::Templates;
