//! A user's project: the files that a command reads, its scripts and charts, and what may be saved.
//!
//! Nothing here writes to the project's directory.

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
pub use project::{Project, repository_of};
pub use sources::{is_kubeconfig, read_text};
