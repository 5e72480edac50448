//! Runs the user's commands in place of containers.
//!
//! A workload has one process, whatever its replicas. The process belongs to the newest Pod, and every Pod's address leads to it.

mod player;
mod players;
mod process;

pub use player::{Connect, PlayReport, PlaySpec};
pub use players::Players;
