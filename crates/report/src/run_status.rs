//! The status of a whole run, on which its reports and its exit status must agree.

use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::{Status, overview};

/// How a whole run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunStatus {
    Passed,
    /// The harness broke, nothing ran, a part is missing, or a verdict is in doubt.
    Incomplete,
    Failed,
}

impl RunStatus {
    /// For results of any command, or of several.
    pub fn of(results: &Results) -> Self {
        let (checks, cases) =
            results.cases.iter().cloned().partition(|case| case.info.fault.is_some());
        let checks = Results { cases: checks, ..results.clone() };
        let cases: Vec<_> = cases;
        // The results of earlier releases have failed cases and no findings.
        if overview::rows(&checks).iter().any(overview::Row::is_failed) {
            return Self::Failed;
        }
        Self::of_checks(&checks).max(Self::of_cases(&cases))
    }

    /// For cases of scenarios.
    pub fn of_cases(cases: &[CaseResult]) -> Self {
        let any = |status| cases.iter().any(|case| Status::of(case) == status);
        let none_ran =
            !cases.is_empty() && cases.iter().all(|case| case.verdict == Verdict::NotRun);
        if any(Status::Broken) || none_ran {
            Self::Incomplete
        } else if any(Status::Failed) {
            Self::Failed
        } else if any(Status::Unsure) {
            Self::Incomplete
        } else {
            Self::Passed
        }
    }

    /// For `check` and `charts`. A new finding fails the run, even if other faults have no verdict.
    pub fn of_checks(results: &Results) -> Self {
        let is_unresolved = |case: &CaseResult| {
            matches!(case.verdict, Verdict::Error | Verdict::Inconclusive | Verdict::NotRun)
                && !case.is_incomplete
        };
        if results.findings.iter().any(|finding| !finding.known) {
            Self::Failed
        } else if results.cases.iter().any(is_unresolved)
            || results.incomplete.iter().any(|entry| !entry.known)
        {
            Self::Incomplete
        } else {
            Self::Passed
        }
    }

    /// The name that reports show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::Incomplete => "Incomplete",
            Self::Failed => "Failed",
        }
    }
}
