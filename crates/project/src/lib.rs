//! A user's folder: what a command reads there, its scripts, and what may be saved of it.
//!
//! Nothing here writes to that folder.

pub mod chart;
mod copy;
pub mod fixture;
pub mod git;
mod inputs;
mod list;
mod paths;
mod project;
pub mod script;
mod secrets;
mod sources;
mod terraform;
pub mod words;

pub use inputs::Inputs;
pub use project::Project;
pub use sources::{is_kubeconfig, read_text};
