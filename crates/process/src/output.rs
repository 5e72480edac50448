//! The exit status and output of a finished command.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Result, bail};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Exited with this status.
    Exited(i32),
    /// Killed by this signal.
    Signalled(i32),
    /// Killed at the time limit.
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

/// A command's exit status and bounded output.
#[derive(Clone, Debug)]
pub struct Output {
    /// How the command ended.
    pub ending: Ending,
    /// The captured standard output.
    pub stdout: String,
    /// The captured standard error.
    pub stderr: String,
}

impl Output {
    /// Whether the command exited with status 0.
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// Turns a failure into an error with a pasteable command line and the tail of the output.
    pub fn ensure_success(self, command: &impl fmt::Display) -> Result<Self> {
        if !self.succeeded() {
            let output = format!("{}\n{}", self.stdout, self.stderr);
            bail!("`{command}` failed ({}):\n{}", self.ending, last_lines(&output));
        }
        Ok(self)
    }
}

/// The tail of a program's output. A Go stack trace is left out, since it would displace the cause.
pub(crate) fn last_lines(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.trim().lines() {
        if line.starts_with('\t') && (line.contains(".go:") || line.contains(".s:")) {
            // The line above a frame's file has its function.
            lines.pop();
        } else if !line.is_empty() && !line.starts_with("goroutine ") {
            lines.extend(line.split(r#","stacktrace":"#).next());
        }
    }
    lines[lines.len().saturating_sub(20)..].join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cause_of_a_crash_is_shown_without_its_stack_trace() {
        let frames = "main.write(0x1)\n\t/src/wal.go:12 +0x1d\n".repeat(30);
        let log = format!("panic: disk full\n\ngoroutine 1 [running]:\n{frames}");
        assert_eq!(super::last_lines(&log), "panic: disk full");
        let log = r#"{"msg":"disk full","stacktrace":"main.write\n\t/src/wal.go:12"}"#;
        assert_eq!(super::last_lines(log), r#"{"msg":"disk full""#);
    }
}
