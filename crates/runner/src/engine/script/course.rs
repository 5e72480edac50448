//! One run of a script: setup, arming, the subject's steps, a variant's phases, `afterwards`, and the checks.

use anyhow::Result;
use shakedown_faults::{Fault, ScriptPart, When};
use shakedown_judge::{JobWaits, Preparation, Record};
use shakedown_model::journal::summary;
use shakedown_model::outcome::RunRecord;
use shakedown_scenario::Check;

use super::stage::Stage;
use super::{checks, inspect, record};
use crate::engine::{Performed, RunSpec};

impl Stage<'_> {
    pub async fn run(&mut self, spec: RunSpec<'_>) -> Result<Performed> {
        let script = self.script;
        let job_waits = JobWaits { names: script.job_waits.clone(), by_default: spec.jobs_wait };
        let mut run = Record { job_waits, ..Record::default() };
        self.start_playing()?;
        if !self.steps(&script.setup).await? {
            run.failed_early = Some(Preparation::Setup);
        }
        let setup_steps = self.done.len();
        if run.failed_early.is_none() && !self.arm(spec, &run.job_waits).await? {
            run.failed_early = Some(Preparation::Before);
        }
        self.finish(spec, run, setup_steps, None).await
    }

    /// Continues the finished run `earlier`, which is how a run under the variant of `spec` would have begun.
    pub async fn continue_run(&mut self, earlier: &Record, spec: RunSpec<'_>) -> Result<Performed> {
        let variant = &spec.faults[0];
        let own_start = if variant.has_later_phases() {
            Some(earlier.own_start)
        } else {
            // The earlier run has taken the variant's steps, and the subject's are still to come.
            self.steps_of(variant.name(), &[]).await?;
            None
        };
        let run = Record { heading: earlier.heading.clone(), ..Record::default() };
        let mut performed = self.finish(spec, run, 0, own_start).await?;
        // Other variants have fired in this world too.
        let mut events = self.world.journal().entries_from(earlier.journal.len());
        events.retain(|entry| entry.fault().is_some_and(|event| event.fault == variant.name()));
        let own = &mut performed.record.summary;
        own.fault = [earlier.summary.fault.clone(), summary::faults(&events)].concat();
        own.steps.splice(..0, earlier.summary.steps.iter().cloned());
        Ok(performed)
    }

    /// Takes the subject's steps, unless it has done so at index `own_start` of the request log, and all that follows them.
    async fn finish(
        &mut self,
        spec: RunSpec<'_>,
        mut run: Record,
        setup_steps: usize,
        own_start: Option<usize>,
    ) -> Result<Performed> {
        let script = self.script;
        let faults = spec.faults;
        let is_prepared = run.failed_early.is_none();
        let before = checks::before(self).await?;
        let first_step = self.done.len();
        run.own_start = own_start.unwrap_or(self.world.journal().count());
        let mut phases = faults.iter().flat_map(|fault| fault.phases(&[]));
        let is_skipped = own_start.is_some() || phases.any(|phase| phase.when == When::Instead);
        run.failed_at_first = is_prepared && !is_skipped && !self.steps(&script.steps).await?;
        let refusal = if is_prepared && !faults.is_empty() {
            checks::refusal::judge(self, first_step)?
        } else {
            None
        };
        let mut went_on = is_prepared && !run.failed_at_first;
        if run.failed_at_first && script.rerun && !faults.is_empty() {
            self.world.lift().await?;
            went_on = self.steps(&script.steps).await?;
        }
        for fault in faults {
            went_on = self.later_phases(fault, went_on, &mut run).await?;
        }
        if is_prepared && spec.has_condition() {
            run.examinations.extend(self.world.examine(run.own_start, went_on).await?);
        }
        let ended = self.world.journal().millis();
        // Serving what was held is real work for a server, so it is skipped if nothing will look at it.
        let needs_world = |check: &Check| went_on && check.reads_live_state();
        if script.afterwards.is_empty()
            && script.play.is_empty()
            && !script.checks.iter().any(needs_world)
        {
            self.world.wind_down().await?
        } else {
            self.world.lift().await?
        }
        went_on = went_on && self.steps(&script.afterwards).await?;
        self.fire_used_settings(faults);

        let has_refused = run.failed_at_first && refusal.is_some();
        let mut checks: Vec<_> = refusal.into_iter().collect();
        checks.extend(self.check_played().await?);
        if went_on {
            checks.extend(checks::evaluate(self, &before, &mut run.changes).await?);
        }
        let journal = self.world.journal().entries();
        let shown = self
            .done
            .iter()
            .enumerate()
            .filter(|(index, done)| *index >= setup_steps || done.is_notable());
        run.summary = self.world.redactor().redact_summary(RunRecord {
            passed: (went_on || has_refused) && checks.iter().all(|check| check.failed.is_empty()),
            fault: summary::faults(&journal),
            steps: shown
                .map(|(_, done)| record::step(done, &journal, self))
                .collect::<Result<_>>()?,
            checks,
        });
        run.ignored_errors = record::ignored_errors(&self.done[first_step..], self);
        let mut performed = Performed {
            record: run,
            own_end: Some((journal.len(), ended)),
            ..Performed::default()
        };
        if performed.record.summary.passed
            && script.rerun
            && script.checks.contains(&Check::EndsAsControl)
        {
            performed.complaints = inspect::all(self).await?;
        }
        Ok(performed)
    }

    /// Arms the faults, and runs the phases that precede the subject's steps. Returns whether the run may go on.
    async fn arm(&mut self, spec: RunSpec<'_>, job_waits: &JobWaits) -> Result<bool> {
        for fault in spec.faults {
            let phases = fault.phases(&self.script.steps);
            for phase in phases.iter().filter(|phase| phase.when == When::Before) {
                if !self.steps_of(fault.name(), phase.steps).await? {
                    return Ok(false);
                }
            }
            let sets_variables = matches!(fault.script_part(), ScriptPart::Variables(_));
            if phases.is_empty() && !sets_variables && !fault.only_reads() {
                let fault = self.vars.fill_all(fault)?;
                self.world.arm_against(&fault, spec.control_journal(), job_waits).await?;
            }
        }
        Ok(!spec.is_twice || self.steps(&self.script.steps).await?)
    }

    fn fire_used_settings(&self, faults: &[Fault]) {
        for fault in faults {
            let names = settings(std::slice::from_ref(fault)).map(|(name, _)| name);
            for name in names.filter(|name| self.vars.was_used(name)) {
                self.world.journal().fired(fault.name(), name, "given to the subject");
            }
        }
    }
}

/// The variables that `faults` set, with their awkward values.
pub(super) fn settings(faults: &[Fault]) -> impl Iterator<Item = (&String, &String)> {
    let values = faults.iter().filter_map(|fault| match fault.script_part() {
        ScriptPart::Variables(values) => Some(values),
        _ => None,
    });
    values.flatten()
}
