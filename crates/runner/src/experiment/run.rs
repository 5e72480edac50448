//! Runs that are over, and the verdict that follows from them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use shakedown_faults::Fault;
use shakedown_model::cluster::Pods;
use shakedown_model::journal::{Entry, Event, summary};
use shakedown_model::outcome::{CheckRecord, Outcome, RunRecord};
use shakedown_model::redact::Redactor;
use shakedown_model::results::{CaseInfo, CaseResult, Timelines};
use shakedown_model::vars::Vars;
use shakedown_model::verdict::Verdict;

use super::Heading;
use crate::state::{Difference, EndState, differences};
use crate::world::Blocked;

const MOST_DIFFERENCES: usize = 10;

/// One run of a workload.
pub(crate) struct Run {
    pub record: RunRecord,
    /// Whether its steps failed when they were first taken.
    pub failed_at_first: bool,
    pub journal: Vec<Entry>,
    pub redactor: Redactor,
    pub log: PathBuf,
    pub heading: Heading,
    pub vars: Vars,
    /// Where the workload is held to it.
    pub state: Option<EndState>,
    /// All that its steps printed, secrets included.
    pub output: String,
    /// Where Pods are simulated.
    pub pods: Option<shakedown_cluster::simulation::PodReport>,
    pub began: Instant,
    /// How long it took, by the journal's clock.
    pub millis: u64,
    /// How long the harness kept it waiting.
    pub added_time: Duration,
    /// Whether our time limit ended a step.
    pub is_timed_out: bool,
    /// What the seal kept from it.
    pub blocked: Blocked,
    /// Whether a server of its own took a port of the machine, which a run beside it would want too.
    pub takes_ports: bool,
}

impl Run {
    /// The journal as a result file holds it.
    fn timeline(&self) -> Vec<Entry> {
        let mut entries = summary::timeline(self.journal.clone());
        let redact = |text: &mut String| *text = self.redactor.redact(text);
        for entry in &mut entries {
            match &mut entry.event {
                Event::Api(request) => {
                    *request.detail = Default::default();
                    [&mut request.path, &mut request.namespace, &mut request.name]
                        .into_iter()
                        .for_each(redact)
                }
                Event::Registry(request) => redact(&mut request.path),
                Event::Fault(event) => redact(&mut event.target),
                Event::Step(label) => *label = self.redactor.hide_secrets(label),
            }
        }
        entries
    }
}

/// A control, and the run under some faults that followed it.
pub(crate) struct Trial {
    pub faults: Vec<Fault>,
    pub control: Arc<Run>,
    /// Missing where the control failed, or there is no fault.
    pub faulted: Option<Run>,
    /// How the faulted run has left the cluster otherwise.
    pub differences: Vec<Difference>,
}

impl Trial {
    /// A control that no run follows.
    pub fn of(control: Arc<Run>) -> Self {
        Self { faults: Vec::new(), control, faulted: None, differences: Vec::new() }
    }

    /// Finds the differences anew. The more `clean` runs there are, the more is known to vary.
    pub fn compare_with(&mut self, clean: &[Arc<Run>]) {
        let clean: Vec<_> = clean
            .iter()
            .filter(|run| run.record.passed)
            .filter_map(|run| run.state.as_ref())
            .collect();
        let state = self.faulted.as_ref().and_then(|run| run.state.as_ref());
        self.differences = state.map(|state| differences(&clean, state)).unwrap_or_default();
    }

    pub fn passed(&self) -> bool {
        self.last().record.passed && self.differences.is_empty()
    }

    /// Why it says nothing about its subject, if the seal has kept something from its last run.
    pub fn blocked(&self) -> Option<String> {
        let Blocked { certain, if_failed } = &self.last().blocked;
        // What a control has passed without is not what a later run lacks.
        let is_needed = |line: &&String| {
            !self.passed()
                && (self.faulted.is_none() || !self.control.blocked.if_failed.contains(*line))
        };
        let lines =
            Vec::from_iter(certain.iter().chain(if_failed.iter().filter(is_needed)).cloned());
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Whether a fault fired, and the run failed.
    pub fn is_broken_by_fault(&self) -> bool {
        !self.passed() && !self.last().record.fault.is_empty()
    }

    /// The record of the faulted run, with the comparison if all else has passed.
    fn faulted_record(&self) -> Option<RunRecord> {
        let Run { record, redactor, state, .. } = self.faulted.as_ref()?;
        let mut record = record.clone();
        if record.passed && state.is_some() {
            let lines =
                self.differences.iter().take(MOST_DIFFERENCES).map(|it| redactor.redact(&it.line));
            let more =
                self.differences.len().checked_sub(MOST_DIFFERENCES).filter(|more| *more > 0);
            let failed =
                lines.chain(more.map(|more| format!("and {more} more differences"))).collect();
            record
                .checks
                .push(CheckRecord { check: "it ends as the clean run does".into(), failed });
            record.passed = self.passed();
        }
        Some(record)
    }

    /// The result of a failure that is not the fault's, with its `cause` and the error.
    pub fn failure(&self, mut info: CaseInfo, verdict: Verdict, cause: &str) -> CaseResult {
        info.story.cause = cause.into();
        let result = self.result(info);
        let error = result.outcome.as_ref().and_then(Outcome::error_text).unwrap_or_default();
        let reason = format!("{cause}{}{error}", if cause.ends_with('.') { "\n" } else { ": " });
        let reason = reason.trim_end().to_owned();
        // An outcome is kept only if it bears the verdict out.
        let outcome = result.outcome.filter(|outcome| outcome.verdict == verdict);
        CaseResult { verdict, reason: Some(reason), outcome, ..result }
    }

    /// The faulted run, or else the control.
    pub fn last(&self) -> &Run {
        self.faulted.as_ref().unwrap_or(&self.control)
    }

    /// Every error of the last run, and how it has ended otherwise.
    pub fn evidence(&self) -> String {
        self.faulted_record().unwrap_or_else(|| self.control.record.clone()).error_text()
    }

    pub fn outcome(&self) -> Outcome {
        let Run { redactor, vars, heading, .. } = self.last();
        let Heading { evidence, tools, node_image } = heading.clone();
        let describe = |fault: &Fault| {
            redactor.redact(&vars.fill_all(fault).as_ref().unwrap_or(fault).describe())
        };
        let faulted = self.faulted_record();
        Outcome {
            evidence,
            tools,
            node_image,
            pods: if self.control.pods.is_some() { Pods::Simulated } else { Pods::None },
            faults: self.faults.iter().map(describe).collect(),
            ..Outcome::judge(self.control.record.clone(), faulted)
        }
    }

    pub fn result(&self, info: CaseInfo) -> CaseResult {
        let faulted = self.faulted.as_ref().map(Run::timeline).unwrap_or_default();
        let (outcome, timelines) =
            (self.outcome(), Timelines { control: self.control.timeline(), faulted });
        CaseResult::with_outcome(
            CaseInfo { tools: outcome.tools.clone(), ..info },
            outcome,
            timelines,
        )
    }
}
