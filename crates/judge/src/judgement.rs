//! A conclusion, with the runs and the evidence behind it.

use std::sync::Arc;

use shakedown_model::outcome::{CheckRecord, RunRecord};
use shakedown_model::sweep::Harm;

use crate::inventory::Difference;
use crate::messages::{self, Names};
use crate::{
    Cause, Conclusion, ContainerNeed, Criteria, Examination, Expect, FailurePoint, Record, Runs,
    Spelling, Symptom, Violation,
};

const MAX_DIFFERENCES: usize = 10;

/// The judge's result for one fault or variant.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub conclusion: Conclusion,
    pub criteria: Criteria,
    pub runs: Runs,
    /// The index of the attempt that shows the conclusion. If `None`, the first control shows it.
    pub attempt: Option<usize>,
    /// How that attempt's end state differs from the controls'.
    pub differences: Vec<Difference>,
    /// What the rules and conditions found in that attempt.
    pub examinations: Vec<Examination>,
    /// Whether that attempt got as far as the control, whatever its end state.
    pub reached_end: bool,
    /// The custom resources of its own CRDs that the control sent and never created.
    pub uncreated: Vec<String>,
    /// What the control ended early for, which only a real container could provide.
    pub need: Option<ContainerNeed>,
    /// Set if the subject is exposed or always fails.
    pub failure_point: Option<FailurePoint>,
    /// Set for a point of a sweep whose fault fired.
    pub harm: Option<Harm>,
    /// Saves other faults a repeat if they fail in the same way.
    pub symptom: Option<Symptom>,
}

impl From<Conclusion> for Judgement {
    fn from(conclusion: Conclusion) -> Self {
        Self {
            conclusion,
            criteria: Criteria::default(),
            runs: Runs::default(),
            attempt: None,
            differences: Vec::new(),
            examinations: Vec::new(),
            reached_end: false,
            uncreated: Vec::new(),
            need: None,
            failure_point: None,
            harm: None,
            symptom: None,
        }
    }
}

impl Judgement {
    /// The first control. `None` if the harness broke before there was one.
    pub fn control(&self) -> Option<&Record> {
        self.runs.controls.first().map(Arc::as_ref)
    }

    /// The faulted run that shows the conclusion.
    pub fn faulted(&self) -> Option<&Record> {
        Some(&self.runs.attempts[self.attempt?].run)
    }

    /// The faulted run, or else the control.
    pub fn shown(&self) -> Option<&Record> {
        self.faulted().or(self.control())
    }

    /// The cause, if the subject is exposed.
    pub fn cause(&self) -> Option<&Cause> {
        match &self.conclusion {
            Conclusion::Exposed(cause) => Some(cause),
            _ => None,
        }
    }

    /// The targets whose delay breaks the subject.
    pub fn late(&self) -> &[String] {
        match self.cause() {
            Some(Cause::Race { late, .. }) => late,
            _ => &[],
        }
    }

    /// The violations of the faulted run, worst first.
    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.examinations.iter().flat_map(|examination| &examination.violations)
    }

    /// Whether the faulted run passed, even if no fault fired.
    pub fn has_passed(&self) -> bool {
        self.reached_end && self.differences.is_empty() && self.violations().next().is_none()
    }

    /// The reason for the verdict. `None` if the subject survives.
    pub fn reason(&self) -> Option<String> {
        let names = Names {
            fault: &self.criteria.name,
            fired: self.faulted().map_or(&[], |run| &run.summary.fault),
            sender: self.criteria.point.as_ref().map_or("", |point| &point.sender),
        };
        Some(self.hide_secrets(&messages::reason(&self.conclusion, names)?))
    }

    /// Every error and failed check of the run that is shown.
    pub fn evidence(&self) -> String {
        match self.faulted_summary().or_else(|| self.control_summary()) {
            Some(summary) if !summary.passed => summary.error_text(),
            _ => String::new(),
        }
    }

    /// How to spell the objects of these runs.
    pub fn spelling(&self) -> Spelling {
        Spelling::of(self.control().into_iter().chain(self.faulted()))
    }

    /// Hides the secrets of the run that is shown.
    pub fn hide_secrets(&self, text: &str) -> String {
        self.shown().map_or(text.into(), |run| run.redactor.hide_secrets(text))
    }

    /// The control's summary, with the check that the judge has made.
    pub fn control_summary(&self) -> Option<RunRecord> {
        let control = self.control()?;
        let mut summary = control.summary.clone();
        if control.inventory.is_some() && (summary.passed || self.need.is_some()) {
            summary.passed = self.uncreated.is_empty();
            summary.checks.push(check(
                control,
                "every submitted object is created",
                &self.uncreated,
            ));
        }
        Some(summary)
    }

    /// The faulted run's summary, with the checks that the judge has made.
    pub fn faulted_summary(&self) -> Option<RunRecord> {
        let run = self.faulted()?;
        let mut summary = run.summary.clone();
        let examined = self.examinations.iter().map(|examination| {
            let failed = examination.violations.iter().map(|violation| &violation.message);
            check(run, &examination.demand, failed)
        });
        // A run is examined before its script's checks, and a control after them.
        let is_control = self.control().is_some_and(|control| std::ptr::eq(control, run));
        let position = if is_control { summary.checks.len() } else { 0 };
        summary.checks.splice(position..position, examined);
        summary.passed &= self.violations().next().is_none();

        if self.reached_end && run.inventory.is_some() && self.criteria.expect != Expect::Complies {
            let shown = self.differences.iter().take(MAX_DIFFERENCES);
            let mut failed: Vec<_> = shown.map(ToString::to_string).collect();
            if self.differences.len() > failed.len() {
                failed.push(format!(
                    "and {} more differences",
                    self.differences.len() - failed.len()
                ));
            }
            summary.passed = failed.is_empty();
            summary.checks.push(check(run, "the end state matches the control's", &failed));
        }
        Some(summary)
    }
}

fn check<'a>(
    run: &Record,
    demand: &str,
    failed: impl IntoIterator<Item = &'a String>,
) -> CheckRecord {
    let failed = failed.into_iter().map(|line| run.redactor.redact(line)).collect();
    CheckRecord { check: run.redactor.redact(demand), failed }
}
