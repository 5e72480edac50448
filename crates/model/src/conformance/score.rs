//! Grades each requirement from the verdicts of its cases.

use std::fmt;

use serde::Serialize;

use super::{Level, Requirement};
use crate::journal::Entry;
use crate::outcome::CheckRecord;
use crate::results::Story;
use crate::results::{CaseResult, Results};
use crate::scalar::is_default;
use crate::verdict::Verdict;

/// Whether a tool meets a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    /// The tool survives every case of the requirement.
    Pass,
    /// At least one case shows that the tool does not meet the requirement.
    Fail,
    /// No case fails, and at least one proves nothing.
    NotTested,
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::NotTested => "not tested",
        })
    }
}

impl Grade {
    /// Grades one verdict. A failing control has a cause other than the fault, so it counts only if no fault is needed.
    pub fn of(verdict: Verdict, requirement: &Requirement) -> Self {
        match verdict {
            Verdict::Survives => Self::Pass,
            Verdict::Exposed => Self::Fail,
            Verdict::AlwaysFails if requirement.needs_no_fault => Self::Fail,
            _ => Self::NotTested,
        }
    }
}

/// Whether a run sent any request. A snapshot has no timeline and counts as true, since it was reviewed when accepted.
fn has_requests(timeline: &[Entry]) -> bool {
    timeline.is_empty()
        || timeline.iter().any(|entry| entry.api().is_some() || entry.registry().is_some())
}

/// Whether the tool did anything. A tool that does nothing neither passes nor fails.
fn has_effect(case: &CaseResult) -> bool {
    let faulted = case.outcome.as_ref().and_then(|outcome| outcome.faulted.as_ref());
    match case.verdict {
        Verdict::Survives => {
            has_requests(&case.timelines.faulted)
                || faulted.is_some_and(|run| !run.checks.is_empty())
        }
        Verdict::AlwaysFails => has_requests(&case.timelines.control),
        _ => true,
    }
}

/// A grade, and the cases behind it.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    /// The worst grade among the cases.
    #[serde(rename = "result")]
    pub grade: Grade,
    /// Why the requirement was not tested.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The ids of the cases, with those that decide the grade first.
    pub cases: Vec<String>,
}

impl Mark {
    /// Grades a requirement by those of `cases` that test it.
    pub fn of(requirement: &Requirement, cases: &[CaseResult]) -> Self {
        let tests_requirement =
            |case: &&CaseResult| case.info.story.requirement.as_ref() == Some(&requirement.id);
        let mut cases: Vec<_> = cases.iter().filter(tests_requirement).collect();
        let grade = |case: &CaseResult| {
            if has_effect(case) { Grade::of(case.verdict, requirement) } else { Grade::NotTested }
        };
        cases.sort_by_key(|case| (grade(case) != Grade::Fail, grade(case) == Grade::Pass));
        let reason = match cases.first() {
            None => Some("no case tests it on this tool".into()),
            Some(case) if grade(case) != Grade::NotTested => None,
            Some(case) => Some(match case.verdict {
                Verdict::AlwaysFails => "the tool fails even without the fault".into(),
                Verdict::Untouched => "the tool never triggered the fault".into(),
                Verdict::Survives => "the tool had no observable effect".into(),
                _ => case.reason.clone().unwrap_or_default(),
            }),
        };
        Self {
            grade: cases.first().map_or(Grade::NotTested, |case| grade(case)),
            reason,
            cases: cases.iter().map(|case| case.info.id.clone()).collect(),
        }
    }
}

/// One row of a scorecard.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Score {
    /// What the tool should do.
    #[serde(flatten)]
    pub requirement: Requirement,
    /// Whether this build meets the requirement.
    #[serde(flatten)]
    pub mark: Mark,
    /// The grade of the newest pinned version, according to its snapshots.
    pub pinned: Grade,
    /// Whether the known-failures file lists the requirement.
    pub known_failure: bool,
    /// Upstream's explanation for the failure: `by design`, or `fixed in VERSION`.
    #[serde(skip_serializing_if = "is_default")]
    pub defence: Option<String>,
    /// `None` unless the grade is a failure.
    #[serde(flatten)]
    pub shortfall: Option<Shortfall>,
    /// The command that tests the requirement again.
    pub replay: String,
}

/// How a build fails a requirement.
#[derive(Clone, Debug, Serialize)]
pub struct Shortfall {
    /// The conditions of the case, and what the tool should have done.
    pub expected: String,
    /// What the tool did.
    pub found: String,
}

impl Shortfall {
    /// Describes how `case` fails `requirement`.
    pub fn of(requirement: &Requirement, case: &CaseResult) -> Self {
        let run = case
            .outcome
            .as_ref()
            .map(|outcome| outcome.faulted.as_ref().unwrap_or(&outcome.control));
        let mut run = run.cloned().unwrap_or_default();
        let mut checks = String::new();
        for CheckRecord { check, failed } in std::mem::take(&mut run.checks) {
            checks.extend(failed.iter().map(|why| format!("\nIt is untrue that {check}: {why}")));
        }
        let found = (run.error_text() + &checks).trim().into();
        let Story { title, about, .. } = &case.info.story;
        let parts = [format!("{title}."), about.clone(), requirement.says.clone()];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        Self { expected: parts.join(" "), found }
    }
}

/// Identifies the executable that was scored.
#[derive(Clone, Debug, Serialize)]
pub struct Binary {
    /// The version that the executable reports, if it can be queried.
    pub version: Option<String>,
    /// The executable's SHA-256.
    pub sha256: String,
}

impl Score {
    /// Whether this is a failed MUST that is not a known failure.
    pub fn is_breach(&self) -> bool {
        self.mark.grade == Grade::Fail
            && self.requirement.level == Level::Must
            && !self.known_failure
    }

    /// Whether this is a known failure that now passes.
    pub fn is_fixed(&self) -> bool {
        self.known_failure && self.mark.grade == Grade::Pass
    }
}

/// The scores of one build of a tool. Also a valid result file.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Scorecard {
    /// The tool's name.
    pub tool: String,
    /// The tool's version, or `own` for one that was given by path.
    pub version: String,
    /// The date of the run, in UTC.
    pub date: String,
    /// `None` if the executable cannot be identified.
    pub binary: Option<Binary>,
    /// The newest pinned version, if the lock has one.
    pub pinned_version: Option<String>,
    /// One score for each requirement of the tool's profiles.
    pub requirements: Vec<Score>,
    /// The cases that ran.
    #[serde(flatten)]
    pub results: Results,
}

impl Scorecard {
    /// Returns the cases of one score, with those that decide its grade first.
    pub fn cases_of<'a>(&'a self, score: &'a Score) -> impl Iterator<Item = &'a CaseResult> {
        let find = |id: &String| self.results.cases.iter().find(|case| case.info.id == *id);
        score.mark.cases.iter().filter_map(find)
    }

    /// Whether a requirement went untested because one of its cases broke.
    /// False for a known failure, and if its prerequisite failed.
    pub fn is_in_doubt(&self, score: &Score) -> bool {
        let broke = |case: &CaseResult| {
            matches!(case.verdict, Verdict::AlwaysFails | Verdict::Error | Verdict::Inconclusive)
        };
        let builds_on =
            |other: &Score| score.requirement.builds_on.as_ref() == Some(&other.requirement.id);
        let is_moot = self
            .requirements
            .iter()
            .any(|other| builds_on(other) && other.mark.grade == Grade::Fail);
        score.mark.grade == Grade::NotTested
            && !score.known_failure
            && !is_moot
            && self.cases_of(score).any(broke)
    }
}

/// The snapshot results of every recorded version of one tool.
#[derive(Clone, Debug)]
pub struct Board {
    /// The tool's name.
    pub tool: String,
    /// The requirements that at least one case tests on the tool.
    pub requirements: Vec<Requirement>,
    /// Each version, oldest first, with one case for each subject that tests a requirement.
    pub versions: Vec<(String, Vec<CaseResult>)>,
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::Verdict::{AlwaysFails, Error, Exposed, NotRun, Survives, Untouched};
    use super::*;

    #[rstest]
    #[case("crd-wait", &[Survives, Survives], Grade::Pass)]
    #[case("crd-wait", &[Survives, NotRun, Exposed], Grade::Fail)]
    #[case("crd-wait", &[Survives, NotRun], Grade::NotTested)]
    #[case("crd-wait", &[Survives, Untouched], Grade::NotTested)]
    #[case("crd-wait", &[Error], Grade::NotTested)]
    #[case("crd-wait", &[], Grade::NotTested)]
    #[case("crd-wait", &[AlwaysFails], Grade::NotTested)]
    #[case("crd-with-object", &[AlwaysFails], Grade::Fail)]
    fn a_pass_needs_every_case(#[case] id: &str, #[case] seen: &[Verdict], #[case] grade: Grade) {
        let case = |verdict| {
            serde_json::from_value(json!({
                "id": "a", "family": "b", "cluster": "none", "tools": {}, "evidence": "real",
                "requirement": id, "verdict": verdict, "seconds": 0,
            }))
        };
        let cases: Vec<_> = seen.iter().map(|verdict| case(verdict).unwrap()).collect();
        let mark = Mark::of(crate::conformance::Profiles::default().find(id).unwrap(), &cases);
        assert_eq!((mark.grade, mark.reason.is_some()), (grade, grade == Grade::NotTested));
    }
}
