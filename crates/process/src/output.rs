//! What a finished command left behind.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Result, bail};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It exited with this status.
    Exited(i32),
    /// This signal killed it.
    Signalled(i32),
    /// Its time limit ended it.
    TimedOut,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exited(code),
            None => Self::Signalled(status.signal().unwrap_or_default()),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit {code}"),
            Self::Signalled(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

/// A command's ending and its bounded output.
#[derive(Clone, Debug)]
pub struct Output {
    /// How it ended.
    pub ending: Ending,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// Whether the command exited with status 0.
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// Turns a failure into an error that holds a line to paste and the end of the output.
    pub fn ensure_success(self, command: &impl fmt::Display) -> Result<Self> {
        if !self.succeeded() {
            let output = format!("{}\n{}", self.stdout, self.stderr);
            bail!("`{command}` failed ({}):\n{}", self.ending, last_lines(&output));
        }
        Ok(self)
    }
}

pub(crate) fn last_lines(text: &str) -> String {
    let mut lines: Vec<_> = text.trim().lines().rev().take(20).collect();
    lines.reverse();
    lines.join("\n")
}
