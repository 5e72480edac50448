//! A change to the line of a script that started some process.

use std::sync::Arc;

use crate::journal::Sender;

/// A change, and the process whose line it is for.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The process.
    pub sender: Arc<Sender>,
    /// What becomes of its line.
    pub change: Change,
}

/// What becomes of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// It gains this word at its end.
    Add(String),
    /// This word of it gives way to that text, which may be empty.
    Replace(String, String),
    /// Its output goes into this command.
    PipeTo(String),
    /// This command runs before it.
    RunBefore(String),
    /// It is repeated until it succeeds, for a minute or so.
    Retry,
}
