//! The course of one run: setup, arm, steps, lift, the steps again if need be, afterwards, checks.

use anyhow::Result;
use shakedown_faults::{Fault, ScriptPart};
use shakedown_judge::Preparation;
use shakedown_model::outcome::RunRecord;
use shakedown_scenario::Check;

use super::conditions;
use super::stage::Stage;
use super::{checks, fault_lines, inspect, record};
use crate::experiment::{Performed, RunSpec};

impl Stage<'_> {
    pub async fn run(&mut self, spec: RunSpec<'_>) -> Result<Performed> {
        let (script, faults) = (self.script, spec.faults);
        let mut performed = Performed::default();
        self.start_playing()?;
        if !self.steps(&script.setup).await? {
            performed.failed_early = Some(Preparation::Setup);
        }
        let set_up = self.done.len();
        if performed.failed_early.is_none() && !self.arm(spec).await? {
            performed.failed_early = Some(Preparation::Before);
        }
        let mut went_on = performed.failed_early.is_none();
        let before = checks::before(self).await?;
        let first_step = self.done.len();
        performed.own_start = self.world.journal().count();
        performed.failed_at_first = went_on && !self.steps(&script.steps).await?;
        let refusal = match went_on && !faults.is_empty() {
            true => checks::refusal::judge(self, first_step)?,
            false => None,
        };
        if performed.failed_at_first && script.rerun && !faults.is_empty() {
            self.world.lift().await?;
            went_on = self.steps(&script.steps).await?;
        } else {
            went_on = went_on && !performed.failed_at_first;
        }
        if performed.failed_early.is_none() && faults.iter().any(Fault::is_condition) {
            went_on = self.examine(faults, went_on, &mut performed).await?;
        }
        let ended = self.world.journal().millis();
        // Serving what was held is real work for a server, so it is left undone if nothing is to look at it.
        let looks = |check: &Check| went_on && check.looks_at_the_world();
        if script.afterwards.is_empty()
            && script.play.is_empty()
            && !script.checks.iter().any(looks)
        {
            self.world.wind_down().await?
        } else {
            self.world.lift().await?
        }
        went_on = went_on && self.steps(&script.afterwards).await?;
        self.fire_used_settings(faults);

        let has_refused = performed.failed_at_first && refusal.is_some();
        let mut checks = Vec::from_iter(refusal);
        checks.extend(self.check_played().await?);
        let examined = performed.examinations.iter();
        checks.extend(examined.map(|it| conditions::record(it, &self.world.redactor())));
        if went_on {
            checks.extend(checks::evaluate(self, &before, &mut performed.changes).await?);
        }
        let journal = self.world.journal().entries();
        let shown = self
            .done
            .iter()
            .enumerate()
            .filter(|(index, done)| *index >= set_up || done.is_notable());
        performed.record = RunRecord {
            passed: (went_on || has_refused) && checks.iter().all(|check| check.failed.is_empty()),
            fault: fault_lines(&journal, &self.world.redactor()),
            steps: shown
                .map(|(_, done)| record::step(done, &journal, self))
                .collect::<Result<_>>()?,
            checks,
        };
        performed.ignored_errors = record::ignored_errors(&self.done[first_step..], self);
        performed.own_end = Some((journal.len(), ended));
        if performed.record.passed && script.rerun && script.checks.contains(&Check::EndsAsControl)
        {
            performed.complaints = inspect::all(self).await?;
        }
        Ok(performed)
    }

    /// Arms the faults, and takes the steps that come before the subject's own. Returns whether the run may go on.
    async fn arm(&mut self, spec: RunSpec<'_>) -> Result<bool> {
        for fault in spec.faults {
            match fault.script_part() {
                ScriptPart::Variables(_) => {}
                ScriptPart::Steps(steps) if !self.steps_of(fault.name(), steps).await? => {
                    return Ok(false);
                }
                ScriptPart::Steps(_) => {}
                _ if fault.only_reads() => {}
                _ => {
                    self.world
                        .arm_against(&self.vars.fill_all(fault)?, spec.control_journal())
                        .await?
                }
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
