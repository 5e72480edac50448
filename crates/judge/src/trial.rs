//! One faulted run, held against the controls.

use std::collections::HashSet;

use crate::Preparation;
use crate::baseline::Baseline;
use crate::inventory::{self, Difference};
use crate::{
    Conclusion, Expect, Judgement, Observation, Obstacle, Policy, RunRequest, Seen, Stumble,
    Variant,
};

pub struct Trial<'a> {
    /// Which of the variant's attempts it is.
    pub index: usize,
    pub run: &'a Observation,
    pub baseline: &'a Baseline<'a>,
    expect: Expect,
    pub is_through: bool,
    pub differences: Vec<Difference>,
}

impl<'a> Trial<'a> {
    pub fn of(
        index: usize,
        variant: &Variant,
        baseline: &'a Baseline<'a>,
        seen: &Seen<'a>,
    ) -> Self {
        let run = seen.attempts[index].run;
        let is_through = baseline.is_through(run);
        let mut controls = Vec::from_iter(
            seen.controls.iter().filter(|it| baseline.is_through(it)).flat_map(|it| &it.inventory),
        );
        if matches!(variant.expect, Expect::Unchanged | Expect::Complies) {
            controls.clear();
        }
        // A hook belongs to one moment of a release, and an upgrade has other moments than an install.
        let counts_hooks = variant.expect != Expect::FreshInstall;
        let differences = match &run.inventory {
            Some(found) => inventory::differences(&controls, found, counts_hooks),
            None => Vec::new(),
        };
        Self { index, run, baseline, expect: variant.expect, is_through, differences }
    }

    pub fn has_passed(&self) -> bool {
        self.is_through && self.differences.is_empty()
    }

    /// The control that is needed to tell whether its differences come by themselves.
    pub fn control_to_explain(&self, seen: &Seen<'_>) -> Option<RunRequest> {
        if !self.is_through || self.differences.is_empty() {
            return None;
        }
        // A value may be random, or hold the time of day.
        if seen.controls.iter().all(|control| control.turn.start < self.run.turn.end) {
            return Some(RunRequest::Control { is_fresh: false });
        }
        // Or it may belong to one cluster, as a certificate does.
        let clusters: HashSet<_> = seen.controls.iter().map(|it| &it.cluster).collect();
        let is_open = clusters.len() == 1
            && !clusters.contains(&self.run.cluster)
            && !seen.controls.iter().any(|it| it.is_fresh);
        is_open.then_some(RunRequest::Control { is_fresh: true })
    }

    /// What the harness has denied it, and not the control.
    pub fn obstacle(&self, policy: Policy) -> Option<Obstacle> {
        let (run, control) = (self.run, self.baseline.control);
        if run.failed_early == Some(Preparation::Undo) && run.blocked.certain.is_empty() {
            return Some(Obstacle::UninstallFailed);
        }
        let mut missing = run.blocked.certain.clone();
        if !self.has_passed() && run.breaches().next().is_none() {
            missing.extend(run.blocked.if_failed.difference(&control.blocked.if_failed).cloned());
            if policy == Policy::Confirm {
                missing.extend(
                    run.missing_inputs.seen.difference(&control.missing_inputs.seen).cloned(),
                );
            }
        }
        (!missing.is_empty()).then(|| Obstacle::MissingInputs(missing.into_iter().collect()))
    }

    pub fn stumble(&self) -> Stumble {
        match self.expect {
            Expect::Unchanged | Expect::FreshInstall => {
                Stumble::on_top(self.baseline.control, self.run, &self.differences)
            }
            Expect::Passes | Expect::Recovers | Expect::Complies => {
                Stumble::of(self.baseline.control, self.run, &self.differences)
            }
        }
    }

    /// Whether both have gone wrong in one way. What they printed has no say.
    pub fn fails_like(&self, other: &Self) -> bool {
        match (self.is_through, other.is_through) {
            (true, true) => self
                .differences
                .iter()
                .any(|own| other.differences.iter().any(|it| own.is_like(it))),
            (false, false) => {
                let endings = |it: &Self| {
                    Vec::from_iter(it.run.record.steps.iter().map(|step| step.ended.clone()))
                };
                endings(self) == endings(other) && self.stumble().step == other.stumble().step
            }
            _ => false,
        }
    }

    pub fn judgement(&self, conclusion: Conclusion) -> Judgement {
        let is_exposed = matches!(conclusion, Conclusion::Exposed(_));
        Judgement {
            attempt: Some(self.index),
            differences: self.differences.clone(),
            is_through: self.is_through,
            need: self.baseline.need.clone(),
            stumble: is_exposed.then(|| self.stumble()),
            ..conclusion.into()
        }
    }
}

/// The control that is needed to show that neither a used cluster nor an earlier run is what makes the subject fail.
pub fn control_to_confirm(seen: &Seen<'_>) -> Option<RunRequest> {
    let is_shown = seen.has_other_passed || seen.controls.iter().skip(1).any(|it| !it.is_fresh);
    (!is_shown).then_some(RunRequest::Control { is_fresh: false })
}
