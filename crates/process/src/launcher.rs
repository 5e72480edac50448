//! Lets another crate decide how a command is started.

use std::fmt::Debug;
use std::os::fd::OwnedFd;

use anyhow::Result;

use crate::Command;

/// Starts commands through an intermediate process that sets up their environment.
pub trait Launcher: Debug + Send + Sync {
    /// Returns the process that will exec `command`, with `stdin` as its standard input.
    fn prepare(&self, command: &Command, stdin: OwnedFd) -> Result<Launch>;
}

/// A process that has not been started yet.
pub struct Launch {
    /// The process to spawn. Only its standard output and error remain to be set.
    pub process: std::process::Command,
    /// Called after the spawn. Returns once the process has execed the command.
    pub finish: Box<dyn FnOnce() -> Result<()>>,
}
