//! A change to the script line that started a process.

use std::sync::Arc;

use crate::journal::Sender;

/// A change, and the process whose script line it applies to.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The process.
    pub sender: Arc<Sender>,
    /// The change to the process's line.
    pub change: Change,
}

/// A change to a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Appends this argument.
    Add(String),
    /// Replaces the first string, an argument, with the second, which may be empty.
    Replace(String, String),
    /// Pipes the output into this command.
    PipeTo(String),
    /// Runs this command first.
    RunBefore(String),
    /// Retries the command until it succeeds, for about a minute.
    Retry,
}
