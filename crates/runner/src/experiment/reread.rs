//! A condition that changes nothing needs no run of its own, since that would go as the control did.

use shakedown_faults::Fault;
use shakedown_judge::Observation;
use shakedown_model::journal::Journal;

use super::Run;
use crate::script::{conditions, fault_lines};

impl Run {
    /// This control as a run under `faults`, if they all only read.
    pub(super) fn reread(&self, faults: &[Fault]) -> Option<Self> {
        let faults = self.vars.fill_all(&faults.to_vec()).ok()?;
        if !faults.iter().all(Fault::only_reads) {
            return None;
        }
        let (control, journal) = (&self.seen, Journal::with(self.seen.journal.clone()));
        let read = faults.iter().filter_map(|it| conditions::read(it, &journal, control.own_start));
        let examinations = Vec::from_iter(read);
        let mut record = control.record.clone();
        record.fault = fault_lines(&journal.entries(), &self.redactor);
        record.checks.extend(examinations.iter().map(|it| conditions::record(it, &self.redactor)));
        record.passed &= examinations.iter().all(|it| it.breaches.is_empty());
        let seen = Observation {
            record,
            examinations,
            journal: control.journal.clone(),
            own_start: control.own_start,
            ending: control.ending,
            wait: control.wait.clone(),
            pods: control.pods.clone(),
            millis: control.millis,
            added_millis: control.added_millis,
            ..Observation::default()
        };
        Some(Self {
            seen,
            faults,
            redactor: self.redactor.clone(),
            log: self.log.clone(),
            heading: self.heading.clone(),
            vars: Default::default(),
            is_rewound: false,
            takes_ports: self.takes_ports,
            ignored_errors: self.ignored_errors.clone(),
        })
    }
}
