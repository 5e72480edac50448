//! Bounded child processes, and the lease that ends them with their owner.

#![warn(missing_docs)]

mod capture;
mod command;
mod daemon;
mod files;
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
pub use files::{write_atomically, write_output, write_private};
pub use lease::Lease;
pub use log::Log;
pub use output::{Ending, Output};
pub use platform::can_confine;
pub use signals::Signals;
pub use stopwatch::{Lap, Stopwatch};
