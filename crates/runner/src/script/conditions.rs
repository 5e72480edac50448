//! What follows the subject's steps under a condition.

use anyhow::Result;
use shakedown_faults::{Fault, ScriptPart};
use shakedown_judge::{Breach, Examination, Preparation};
use shakedown_model::journal::{ApiRequest, Entry, Journal};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::redact::Redactor;
use shakedown_model::step::Step;

use super::record::error_stream;
use super::stage::Stage;
use crate::experiment::Performed;

impl Stage<'_> {
    /// `has_passed` says whether the subject's steps have. Returns whether the run may go on.
    pub(super) async fn examine(
        &mut self,
        faults: &[Fault],
        has_passed: bool,
        performed: &mut Performed,
    ) -> Result<bool> {
        let (world, start) = (self.world, performed.own_start);
        for fault in faults {
            performed.examinations.extend(read(
                &self.vars.fill_all(fault)?,
                world.journal(),
                start,
            ));
        }
        let undo = faults.iter().find_map(|fault| match fault.script_part() {
            ScriptPart::Undo(steps) if has_passed => Some((fault.name(), steps)),
            _ => None,
        });
        match undo {
            Some((fault, steps)) => self.undo_and_repeat(fault, steps, performed).await,
            None => {
                performed.examinations.extend(world.examine(start).await?);
                Ok(has_passed)
            }
        }
    }

    async fn undo_and_repeat(
        &mut self,
        fault: &str,
        steps: &[Step],
        performed: &mut Performed,
    ) -> Result<bool> {
        let world = self.world;
        world.settle().await?;
        world.journal().fired(fault, "", "the steps were undone");
        let before = world.journal().count();
        let is_undone = self.steps(steps).await?;
        let sent = world.journal().entries_from(before);
        let has_changed = sent.iter().filter_map(Entry::api).any(ApiRequest::changed_an_object);
        if !is_undone && !has_changed {
            performed.failed_early = Some(Preparation::Undo);
            return Ok(false);
        }
        let mut found = world.examine(performed.own_start).await?;
        let failure = if !is_undone {
            // What it did not get to is no leftover.
            found.iter_mut().for_each(|it| it.breaches.retain(|it| it.cause == "stuck-finalizer"));
            Some(self.failure("uninstall-fails", "The uninstall fails part of the way."))
        } else if !self.steps(&self.script.steps).await? {
            Some(
                self.failure("reinstall-fails", "It cannot be installed again after an uninstall."),
            )
        } else {
            None
        };
        let went_on = failure.is_none();
        found.last_mut().into_iter().for_each(|it| it.breaches.extend(failure.clone()));
        performed.examinations.extend(found);
        Ok(went_on)
    }

    /// For the last step, which has failed.
    fn failure(&self, cause: &'static str, sentence: &str) -> Breach {
        let output = self.done.last().map_or("", |it| error_stream(&it.output));
        Breach {
            cause,
            says: format!("{sentence}\n{}", self.printed(output)),
            fix: "Have the uninstall remove what the install created, apart from users' data, in an order in which nothing needs what has gone.".into(),
            ..Breach::default()
        }
    }
}

/// What `fault` finds in `journal`, if it is a condition that only reads. It fires thereby.
pub(crate) fn read(fault: &Fault, journal: &Journal, start: usize) -> Option<Examination> {
    let found = journal.read(|entries| fault.read(entries, start))?;
    journal.fired(fault.name(), "", "the stored workloads were read");
    Some(found)
}

/// An examination as a snapshot shows it.
pub(crate) fn record(found: &Examination, redactor: &Redactor) -> CheckRecord {
    let failed = found.breaches.iter().map(|it| redactor.redact(&it.says)).collect();
    CheckRecord { check: redactor.redact(&found.demand), failed }
}
