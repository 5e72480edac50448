//! Child processes with time and output limits, and the lease that kills them when their owner exits.

#![warn(missing_docs)]

mod capture;
mod command;
mod daemon;
mod files;
mod launcher;
mod lease;
mod log;
mod marker;
mod output;
pub mod platform;
mod signals;
mod stopwatch;
mod tree;

pub use capture::Capture;
pub use command::Command;
pub use daemon::Daemon;
pub use files::{files_below, remove_tree, write_atomically, write_output, write_private};
#[doc(hidden)]
pub use launcher::{Launch, Launcher};
pub use lease::Lease;
pub use log::Log;
#[doc(hidden)]
pub use marker::MARKER;
pub use output::{Ending, Output};
pub use signals::Signals;
pub use stopwatch::{Lap, Stopwatch};
