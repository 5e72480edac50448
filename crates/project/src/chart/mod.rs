//! Helm charts in a user's directory.

mod changes;
mod ct;
mod folder;
mod templates;

pub use changes::{Change, Changes};
pub use ct::Ct;
pub use folder::{Chart, Dependency, Vendored};
pub use templates::Templates;
