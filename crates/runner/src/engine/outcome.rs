//! Turns a judgement into an outcome and a result.

use std::time::Duration;

use shakedown_faults::Fault;
use shakedown_judge::messages::{self, Names};
use shakedown_judge::{Conclusion, Heading, Judgement, Record};
use shakedown_model::cluster::Pods;
use shakedown_model::journal::{Entry, Event, PlayedRequest, summary};
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseInfo, CaseResult, Timelines};

use super::Variant;

/// What a snapshot says that a fault did, if it only applies a rule.
const RULE_APPLIED: &str = "the stored workloads were read";

/// The result of a case that was concluded with no run to show.
#[doc(hidden)]
pub fn result_without_run(info: CaseInfo, conclusion: &Conclusion) -> CaseResult {
    CaseResult::new(info, conclusion.verdict(), messages::reason(conclusion, Names::default()))
}

impl<W> Variant<W> {
    /// `None` unless the runs themselves show the verdict.
    pub fn outcome(&self, judgement: &Judgement) -> Option<Outcome> {
        let conclusion = &judgement.conclusion;
        if matches!(
            conclusion,
            Conclusion::Inconclusive(_) | Conclusion::NotRun(_) | Conclusion::Error(_)
        ) {
            return None;
        }
        let run = judgement.shown()?;
        let Heading { evidence, tools, node_image } = run.heading.clone();
        let describe = |fault: &Fault| {
            run.redactor.redact(&run.vars.fill_all(fault).as_ref().unwrap_or(fault).describe())
        };
        let mut faulted = judgement.faulted_summary();
        if let Some(summary) = &mut faulted {
            let rules = self.faults.iter().filter(|fault| fault.only_reads());
            summary.fault.extend(rules.map(|_| RULE_APPLIED.into()));
        }
        Some(Outcome {
            evidence,
            tools,
            node_image,
            pods: if run.pods.is_some() { Pods::Simulated } else { Pods::None },
            faults: self.shown_faults(judgement).iter().map(describe).collect(),
            ..Outcome::new(conclusion.verdict(), judgement.control_summary()?, faulted)
        })
    }

    /// The result has a reason only if it has no outcome.
    pub fn result(&self, judgement: &Judgement, mut info: CaseInfo) -> CaseResult {
        if let Some(run) = judgement.shown() {
            info.tools.clone_from(&run.heading.tools);
        }
        let outcome = self.outcome(judgement);
        let reason = if outcome.is_none() { judgement.reason() } else { None };
        let timelines = Timelines {
            control: judgement.control().map(timeline).unwrap_or_default(),
            faulted: judgement.faulted().map(timeline).unwrap_or_default(),
        };
        CaseResult {
            outcome,
            timelines,
            ..CaseResult::new(info, judgement.conclusion.verdict(), reason)
        }
    }
}

/// A run's request log as a result file holds it.
fn timeline(Record { journal, redactor, .. }: &Record) -> Vec<Entry> {
    let mut entries = summary::timeline(journal.clone());
    let redact = |text: &mut String| *text = redactor.redact(text);
    for entry in &mut entries {
        match &mut entry.event {
            Event::Api(request) | Event::Played(PlayedRequest { request, .. }) => {
                *request.detail = Default::default();
                for text in [&mut request.path, &mut request.namespace, &mut request.name] {
                    redact(text);
                }
            }
            Event::Registry(request) => redact(&mut request.path),
            Event::Fault(event) => redact(&mut event.target),
            Event::Step(label) => *label = redactor.hide_secrets(label),
        }
    }
    entries
}

/// Rounded, since a result file is no place for nanoseconds.
pub(crate) fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}
