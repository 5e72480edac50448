//! Exit statuses, and the errors that lead to them.

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;

use shakedown_model::pattern::regex;
use shakedown_model::redact::{Redactor, secrets_in};
use shakedown_model::results::Results;
use shakedown_report::RunStatus;
use shakedown_scenario::LoadError;

use crate::output::print_error;

/// A command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    AsExpected = 0,
    /// A snapshot differs or is missing, or a command is exposed or always fails.
    Found = 1,
    BadUsage = 2,
    /// The harness broke, nothing ran, a required case did not run, or a verdict is in doubt.
    Broken = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Passed => Self::AsExpected,
            RunStatus::Failed => Self::Found,
            RunStatus::Incomplete => Self::Broken,
        }
    }
}

impl Exit {
    /// For cases of scenarios.
    pub fn of(results: &Results) -> Self {
        if results.incomplete.is_empty() {
            RunStatus::of_cases(&results.cases).into()
        } else {
            Self::Broken
        }
    }

    pub fn of_checks(results: &Results) -> Self {
        RunStatus::of_checks(results).into()
    }
}

/// Why a command failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0:#}")]
    Usage(anyhow::Error),
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\nerror: "))]
    Scenarios(Vec<LoadError>),
    #[error("{0:#}")]
    Broken(#[from] anyhow::Error),
}

pub type Result<T = Exit> = std::result::Result<T, Failure>;

impl From<Vec<LoadError>> for Failure {
    fn from(errors: Vec<LoadError>) -> Self {
        Self::Scenarios(errors)
    }
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(anyhow::anyhow!(message.into()))
    }

    fn report(self) -> ExitCode {
        report_error(&self.to_string());
        match self {
            Self::Usage(_) | Self::Scenarios(_) => Exit::BadUsage,
            Self::Broken(_) => Exit::Broken,
        }
        .into()
    }
}

/// Replaces the default panic message, which means nothing to a user. `RUST_BACKTRACE` brings it back.
pub fn explain_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        std::panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().unwrap_or("no message");
            let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
            report_error(&format!(
                "Shakedown {} crashed{place}: {message}\nThis is a bug in Shakedown. Please report it, with the output of the same command under RUST_BACKTRACE=1.",
                env!("CARGO_PKG_VERSION")
            ));
        }));
    }
}

/// Runs `command`. A panic means that there is no result, so its exit status is 3.
pub fn status_of(command: impl FnOnce() -> Result) -> ExitCode {
    match std::panic::catch_unwind(AssertUnwindSafe(command)) {
        Ok(result) => result.map_or_else(Failure::report, Into::into),
        Err(_) => Exit::Broken.into(),
    }
}

fn report_error(message: &str) {
    // An error may quote any argument, including a secret.
    let args: Vec<_> = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let mut redactor = Redactor::default();
    for secret in &secrets_in(&args.join(" ")) {
        redactor.likely_secret(secret);
    }
    let message = regex(r" \(os error \d+\)").replace_all(message, "");
    let message = shakedown_report::text::plain(&redactor.hide_secrets(&message));
    print_error(&format!("{} {message}", console::style("error:").for_stderr().red().bold()));
}

/// Marks an error as a usage error.
pub trait OrUsage<T> {
    fn or_usage(self) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrUsage<T> for std::result::Result<T, E> {
    fn or_usage(self) -> Result<T> {
        self.map_err(|error| Failure::Usage(error.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_neither_a_pass_nor_a_finding() {
        assert_eq!(status_of(|| panic!("a bug")), ExitCode::from(3));
    }
}
