//! Runs that are over, and the verdict that follows from them.

use std::path::PathBuf;
use std::sync::Arc;

use shakedown_faults::Fault;
use shakedown_model::journal::{Entry, Event, summary};
use shakedown_model::outcome::{Outcome, RunRecord};
use shakedown_model::redact::Redactor;
use shakedown_model::results::{CaseInfo, CaseResult, Timelines};
use shakedown_model::vars::Vars;

use super::Heading;

/// One run of a workload.
pub(crate) struct Run {
    pub record: RunRecord,
    pub journal: Vec<Entry>,
    pub redactor: Redactor,
    pub log: PathBuf,
    pub heading: Heading,
    pub vars: Vars,
}

impl Run {
    /// Whether a fault fired, and the run failed.
    pub fn is_broken_by_fault(&self) -> bool {
        !self.record.passed && !self.record.fault.is_empty()
    }

    /// The journal as a result file holds it.
    fn timeline(&self) -> Vec<Entry> {
        let mut entries = summary::timeline(self.journal.clone());
        let redact = |text: &mut String| *text = self.redactor.redact(text);
        for entry in &mut entries {
            match &mut entry.event {
                Event::Api(request) => {
                    [&mut request.path, &mut request.name].into_iter().for_each(redact)
                }
                Event::Registry(request) => redact(&mut request.path),
                Event::Fault(event) => redact(&mut event.target),
                Event::Step(_) => {}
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
}

impl Trial {
    /// The faulted run, or else the control.
    pub fn last(&self) -> &Run {
        self.faulted.as_ref().unwrap_or(&self.control)
    }

    pub fn outcome(&self) -> Outcome {
        let Run { redactor, vars, heading, .. } = self.last();
        let Heading { evidence, tools, node_image } = heading.clone();
        let describe = |fault: &Fault| {
            redactor.redact(&vars.fill_all(fault).as_ref().unwrap_or(fault).describe())
        };
        let faulted = self.faulted.as_ref().map(|run| run.record.clone());
        Outcome {
            evidence,
            tools,
            node_image,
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
