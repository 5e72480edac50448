//! Exit statuses, and the errors that lead to them.

use std::process::ExitCode;

use shakedown_model::redact::{Redactor, secrets_in};
use shakedown_model::results::CaseResult;
use shakedown_model::results::Results;
use shakedown_model::verdict::Verdict;
use shakedown_report::Status;
use shakedown_scenario::LoadError;

/// What a command tells its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    AsExpected = 0,
    /// A snapshot differs or is missing, or a command is exposed or always fails.
    Found = 1,
    BadUsage = 2,
    /// The harness broke, nothing ran, not all ran that had to, or a verdict is in doubt.
    Broken = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Exit {
    /// With `strict`, every case must have run, unless it needs a binary that only the user can bring.
    pub fn of(cases: &[CaseResult], strict: bool) -> Self {
        let any = |status| cases.iter().any(|case| Status::of(case) == status);
        let did_not_run = |case: &CaseResult| case.verdict == Verdict::NotRun;
        let is_lacking =
            |case: &CaseResult| did_not_run(case) && !shakedown_runner::is_own(&case.info);
        if any(Status::Broken)
            || (!cases.is_empty() && cases.iter().all(did_not_run))
            || (strict && cases.iter().any(is_lacking))
        {
            Self::Broken
        } else if any(Status::Failed) {
            Self::Found
        } else if any(Status::Unsure) {
            Self::Broken
        } else {
            Self::AsExpected
        }
    }

    /// A new finding is confirmed by itself, whatever has become of the other faults.
    pub fn of_checks(results: &Results) -> Self {
        let is_open = |it: &CaseResult| {
            matches!(it.verdict, Verdict::Error | Verdict::Inconclusive | Verdict::NotRun)
        };
        if results.findings.iter().any(|it| !it.known) {
            Self::Found
        } else if results.cases.iter().any(is_open) {
            Self::Broken
        } else {
            Self::AsExpected
        }
    }
}

/// Why a command gave up.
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

    pub fn report(self) -> ExitCode {
        // An error may repeat any of the user's words.
        let words = Vec::from_iter(std::env::args_os().map(|it| it.to_string_lossy().into_owned()));
        let mut redactor = Redactor::default();
        secrets_in(&words.join(" ")).iter().for_each(|secret| redactor.likely_secret(secret));
        eprintln!(
            "{} {}",
            console::style("error:").for_stderr().red().bold(),
            shakedown_report::text::plain(&redactor.hide_secrets(&self.to_string()))
        );
        match self {
            Self::Usage(_) | Self::Scenarios(_) => Exit::BadUsage,
            Self::Broken(_) => Exit::Broken,
        }
        .into()
    }
}

/// Marks an error as the user's to mend.
pub trait OrUsage<T> {
    fn or_usage(self) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrUsage<T> for std::result::Result<T, E> {
    fn or_usage(self) -> Result<T> {
        self.map_err(|error| Failure::Usage(error.into()))
    }
}
