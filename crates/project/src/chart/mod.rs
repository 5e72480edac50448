//! Helm charts in a user's directory.

mod changes;
mod ct;
mod metadata;
mod templates;
mod texts;

pub use changes::{Change, Changes};
pub use ct::Ct;
pub use metadata::{Chart, Dependency, Vendored};
pub use templates::{TemplateFiles, Templates};
