//! Helm charts in a user's folder.

mod templates;

pub use templates::Templates;
