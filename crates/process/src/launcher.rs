//! Lets another crate decide how a command is started.

use std::fmt::Debug;
use std::os::fd::OwnedFd;

use anyhow::Result;

use crate::Command;

/// Starts commands by way of a process that prepares their surroundings.
pub trait Launcher: Debug + Send + Sync {
    /// The process that is to become `command`, with `stdin` as its standard input.
    fn prepare(&self, command: &Command, stdin: OwnedFd) -> Result<Launch>;
}

/// A process that has yet to be started.
pub struct Launch {
    /// It lacks only its standard output and error.
    pub process: std::process::Command,
    /// Called after the start. It returns once the process has become the command.
    pub finish: Box<dyn FnOnce() -> Result<()>>,
}
