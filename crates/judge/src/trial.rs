//! One faulted run, compared with the controls.

use std::collections::HashSet;

use crate::baseline::Baseline;
use crate::inventory::{self, Difference};
use crate::{
    Conclusion, Criteria, Expect, FailurePoint, Judgement, Obstacle, Policy, Record, RunRequest,
    Runs,
};
use crate::{Examination, Violation, helm_upgrade};

pub struct Trial<'a> {
    /// Which of the variant's attempts it is.
    pub index: usize,
    pub run: &'a Record,
    pub baseline: &'a Baseline<'a>,
    expect: Expect,
    pub reached_end: bool,
    pub differences: Vec<Difference>,
    examinations: Vec<Examination>,
    pub has_applied_rule: bool,
}

impl<'a> Trial<'a> {
    pub fn of(
        index: usize,
        criteria: &Criteria,
        baseline: &'a Baseline<'a>,
        runs: &'a Runs,
    ) -> Self {
        let run: &Record = &runs.attempts[index].run;
        let reached_end = baseline.reached_end(run);
        let mut controls: Vec<_> = runs
            .controls
            .iter()
            .filter(|control| baseline.reached_end(control))
            .flat_map(|control| &control.inventory)
            .collect();
        if matches!(criteria.expect, Expect::Unchanged | Expect::Complies) {
            controls.clear();
        }
        let is_upgrade = criteria.expect == Expect::FreshInstall;
        let mut differences = match &run.inventory {
            Some(found) => inventory::differences(&controls, found, is_upgrade),
            None => Vec::new(),
        };
        let mut examinations: Vec<_> =
            criteria.rules.iter().filter_map(|call| call.apply(run)).collect();
        let has_applied_rule = !examinations.is_empty();
        examinations.extend(run.examinations.iter().cloned());
        examinations.extend(run.phases.iter().filter_map(|phase| phase.examine(run)));
        if criteria.is_chart && is_upgrade {
            examinations.extend(helm_upgrade::excuse(&mut differences, baseline.control, run));
        }
        Self {
            index,
            run,
            baseline,
            expect: criteria.expect,
            reached_end,
            differences,
            examinations,
            has_applied_rule,
        }
    }

    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.examinations.iter().flat_map(|examination| &examination.violations)
    }

    pub fn has_passed(&self) -> bool {
        self.reached_end && self.differences.is_empty()
    }

    /// The control that is needed to tell whether its differences come by themselves.
    pub fn control_to_explain(&self, runs: &Runs) -> Option<RunRequest> {
        if !self.reached_end || self.differences.is_empty() {
            return None;
        }
        // A value may be random, or hold the time of day.
        if runs.controls.iter().all(|control| control.turn.start < self.run.turn.end) {
            return Some(RunRequest::Control { is_fresh: false });
        }
        // Or it may belong to one cluster, as a certificate does.
        let clusters: HashSet<_> = runs.controls.iter().map(|control| &control.cluster).collect();
        let is_open = clusters.len() == 1
            && !clusters.contains(&self.run.cluster)
            && !runs.controls.iter().any(|control| control.is_fresh);
        is_open.then_some(RunRequest::Control { is_fresh: true })
    }

    /// What kept this run from being a fair test, though the control was one.
    pub fn obstacle(&self, policy: Policy) -> Option<Obstacle> {
        let run = self.run;
        let control = self.baseline.control;
        if run.blocked.certain.is_empty()
            && let Some(reason) = self.examinations.iter().find_map(|found| found.obstacle.clone())
        {
            return Some(Obstacle::Phase(reason));
        }
        let mut missing = run.blocked.certain.clone();
        if !self.has_passed()
            && (self.violations().next().is_none() || run.has_failed_requirement())
        {
            missing.extend(run.blocked.if_failed.difference(&control.blocked.if_failed).cloned());
            if policy == Policy::Confirm {
                missing.extend(
                    run.missing_inputs.seen.difference(&control.missing_inputs.seen).cloned(),
                );
            }
        }
        (!missing.is_empty()).then(|| Obstacle::MissingInputs(missing.into_iter().collect()))
    }

    pub fn failure_point(&self) -> FailurePoint {
        match self.expect {
            Expect::Unchanged | Expect::FreshInstall => {
                FailurePoint::on_top(self.baseline.control, self.run, &self.differences)
            }
            Expect::Passes | Expect::Recovers | Expect::Complies => {
                FailurePoint::of(self.baseline.control, self.run, &self.differences)
            }
        }
    }

    /// Whether both runs failed in the same way. Their output is not compared.
    pub fn fails_like(&self, other: &Self) -> bool {
        match (self.reached_end, other.reached_end) {
            (true, true) => self
                .differences
                .iter()
                .any(|own| other.differences.iter().any(|theirs| own.is_like(theirs))),
            (false, false) => {
                let endings = |trial: &Self| {
                    trial
                        .run
                        .summary
                        .steps
                        .iter()
                        .map(|step| step.ended.clone())
                        .collect::<Vec<_>>()
                };
                endings(self) == endings(other)
                    && self.failure_point().step == other.failure_point().step
            }
            _ => false,
        }
    }

    pub fn judgement(&self, conclusion: Conclusion) -> Judgement {
        let is_exposed = matches!(conclusion, Conclusion::Exposed(_));
        Judgement {
            attempt: Some(self.index),
            differences: self.differences.clone(),
            examinations: self.examinations.clone(),
            reached_end: self.reached_end,
            need: self.baseline.need.clone(),
            failure_point: is_exposed.then(|| self.failure_point()),
            ..conclusion.into()
        }
    }
}

/// The control that is needed to show that neither a used cluster nor an earlier run is what makes the subject fail.
pub fn control_to_confirm(runs: &Runs) -> Option<RunRequest> {
    let is_shown =
        runs.has_other_passed || runs.controls.iter().skip(1).any(|control| !control.is_fresh);
    (!is_shown).then_some(RunRequest::Control { is_fresh: false })
}
