//! What the variants of a Helm release have in common.

mod command;
mod release;

pub(crate) use command::{Install, releases};
pub use release::Installed;
pub(crate) use release::{Manifest, Object, Release, Rendered};
