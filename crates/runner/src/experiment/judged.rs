//! Writes a judgement down as an outcome and a result.

use std::sync::Arc;
use std::time::Duration;

use shakedown_faults::Fault;
use shakedown_judge::{Conclusion, Judgement};
use shakedown_model::cluster::Pods;
use shakedown_model::journal::{Entry, Event, PlayedRequest, summary};
use shakedown_model::outcome::{CheckRecord, Outcome, RunRecord};
use shakedown_model::results::{CaseInfo, CaseResult, Timelines};
use shakedown_report::words::{self, Names};

use super::{Heading, Run};

const MOST_DIFFERENCES: usize = 10;

/// A variant's judgement, with the runs that led to it.
pub(crate) struct Judged {
    pub judgement: Judgement,
    pub(super) faults: Vec<Fault>,
    /// Missing where the harness broke before there was one.
    pub control: Option<Arc<Run>>,
    pub attempts: Vec<Arc<Run>>,
    pub spent: Duration,
}

/// The result of a case that was concluded with no run to show.
#[doc(hidden)]
pub fn result_without_run(info: CaseInfo, conclusion: &Conclusion) -> CaseResult {
    CaseResult::new(info, conclusion.verdict(), words::reason(conclusion, Names::default()))
}

impl Judged {
    /// The faulted run that shows the verdict.
    pub fn faulted(&self) -> Option<&Run> {
        Some(&self.attempts[self.judgement.attempt?])
    }

    /// That, or else the control.
    pub fn shown(&self) -> Option<&Run> {
        self.faulted().or(self.control.as_deref())
    }

    /// Every error of the run that is shown, and how it has ended otherwise.
    pub fn evidence(&self) -> String {
        let record = self.faulted_record().or_else(|| self.control_record());
        record.filter(|it| !it.passed).map(|it| it.error_text()).unwrap_or_default()
    }

    /// Missing unless the runs themselves bear the verdict out.
    pub fn outcome(&self) -> Option<Outcome> {
        let conclusion = &self.judgement.conclusion;
        if matches!(
            conclusion,
            Conclusion::Inconclusive(_) | Conclusion::NotRun(_) | Conclusion::Error(_)
        ) {
            return None;
        }
        let Run { redactor, vars, heading, seen, .. } = self.shown()?;
        let Heading { evidence, tools, node_image } = heading.clone();
        let describe = |fault: &Fault| {
            redactor.redact(&vars.fill_all(fault).as_ref().unwrap_or(fault).describe())
        };
        Some(Outcome {
            evidence,
            tools,
            node_image,
            pods: if seen.pods.is_some() { Pods::Simulated } else { Pods::None },
            faults: self
                .faulted()
                .map_or(&self.faults, |it| &it.faults)
                .iter()
                .map(describe)
                .collect(),
            ..Outcome::new(conclusion.verdict(), self.control_record()?, self.faulted_record())
        })
    }

    /// It has a reason only if it has no outcome.
    pub fn result(&self, mut info: CaseInfo) -> CaseResult {
        if let Some(run) = self.shown() {
            info.tools.clone_from(&run.heading.tools);
        }
        let mut result = result_without_run(info, &self.judgement.conclusion);
        result.outcome = self.outcome();
        result.reason =
            result.reason.filter(|_| result.outcome.is_none()).map(|it| self.hide_secrets(&it));
        result.timelines = Timelines {
            control: self.control.as_deref().map(timeline).unwrap_or_default(),
            faulted: self.faulted().map(timeline).unwrap_or_default(),
        };
        result
    }

    pub fn hide_secrets(&self, text: &str) -> String {
        self.shown().map_or(text.into(), |run| run.redactor.hide_secrets(text))
    }

    fn control_record(&self) -> Option<RunRecord> {
        let Run { seen, redactor, .. } = self.control.as_deref()?;
        let mut record = seen.record.clone();
        if seen.inventory.is_some() && (record.passed || self.judgement.need.is_some()) {
            let failed =
                Vec::from_iter(self.judgement.unmade.iter().map(|line| redactor.redact(line)));
            record.passed = failed.is_empty();
            record.checks.push(CheckRecord { check: "it makes all that it sends".into(), failed });
        }
        Some(record)
    }

    fn faulted_record(&self) -> Option<RunRecord> {
        let Run { seen, redactor, .. } = self.faulted()?;
        let Judgement { is_through, differences, .. } = &self.judgement;
        let mut record = seen.record.clone();
        if *is_through && seen.inventory.is_some() {
            let lines = differences
                .iter()
                .take(MOST_DIFFERENCES)
                .map(|it| redactor.redact(&it.to_string()));
            let mut failed = Vec::from_iter(lines);
            if differences.len() > MOST_DIFFERENCES {
                failed
                    .push(format!("and {} more differences", differences.len() - MOST_DIFFERENCES));
            }
            record.passed = failed.is_empty();
            record.checks.push(CheckRecord { check: "it ends as the control does".into(), failed });
        }
        Some(record)
    }
}

/// A run's journal as a result file holds it.
fn timeline(Run { seen, redactor, .. }: &Run) -> Vec<Entry> {
    let mut entries = summary::timeline(seen.journal.clone());
    let redact = |text: &mut String| *text = redactor.redact(text);
    for entry in &mut entries {
        match &mut entry.event {
            Event::Api(request) | Event::Played(PlayedRequest { request, .. }) => {
                *request.detail = Default::default();
                [&mut request.path, &mut request.namespace, &mut request.name]
                    .into_iter()
                    .for_each(redact)
            }
            Event::Registry(request) => redact(&mut request.path),
            Event::Fault(event) => redact(&mut event.target),
            Event::Step(label) => *label = redactor.hide_secrets(label),
        }
    }
    entries
}
