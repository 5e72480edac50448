//! Runs the phases that a variant has after the subject's steps.

use std::time::{Duration, Instant};

use anyhow::Result;
use shakedown_faults::{Fault, Installed, Phase, When};
use shakedown_judge::inventory::Inventory;
use shakedown_judge::{Examination, PhaseRecord, Record};
use shakedown_model::journal::Entry;
use shakedown_model::limits::PHASE_SETTLING;

use super::record::error_stream;
use super::stage::Stage;
use super::step;
use crate::world::observe;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

impl Stage<'_> {
    /// Runs the phases of `variant` that do not precede the subject's steps, as long as all has passed. Returns whether it has.
    pub(super) async fn later_phases(
        &mut self,
        variant: &Fault,
        mut has_passed: bool,
        run: &mut Record,
    ) -> Result<bool> {
        let phases = variant.phases(&self.script.steps);
        for phase in phases.iter().filter(|phase| phase.when != When::Before) {
            let record = if has_passed {
                self.run_phase(variant.name(), phase, run).await?
            } else {
                planned(phase)
            };
            has_passed &= record.error.is_none();
            run.phases.push(record);
        }
        Ok(has_passed)
    }

    async fn run_phase(
        &mut self,
        variant: &str,
        phase: &Phase<'_>,
        run: &mut Record,
    ) -> Result<PhaseRecord> {
        let journal = self.world.journal();
        self.world.settle().await?;
        let start = journal.count();
        if let Some(event) = phase.event {
            journal.fired(variant, "", event);
        }
        let mut record = planned(phase);
        let steps: Vec<_> = phase.steps.iter().map(phase.rewrite).collect();
        if phase.inspects() {
            run.examinations.extend(self.inspect_release(phase, run.own_start).await?);
        } else if !self.steps(&steps).await? {
            let output = self.done.last().map_or("", |done| error_stream(&done.output));
            record.error = Some(self.printed(output));
        }
        if let Some(is_settled) = phase.record_when {
            record.inventory = Some(self.inventory_when(is_settled, run.own_start).await?);
        }
        record.entries = Some(start..journal.count());
        Ok(record)
    }

    async fn inspect_release(
        &self,
        phase: &Phase<'_>,
        own_start: usize,
    ) -> Result<Option<Examination>> {
        let mut commands = Vec::new();
        for step in &self.script.steps {
            commands.extend(step::prepare(step, self.script, self.world, &self.vars)?.on_host());
        }
        let api = self.world.cluster()?.api();
        let journal = self.world.journal().entries_from(own_start);
        Ok(phase.examine(Installed { commands: &commands, api, journal: &journal }).await)
    }

    async fn inventory_when(
        &self,
        is_settled: fn(&[Entry], &Inventory) -> bool,
        own_start: usize,
    ) -> Result<Inventory> {
        self.world.quiesce().await?;
        let deadline = Instant::now() + PHASE_SETTLING;
        loop {
            let inventory = observe::cluster(self.world, None).await?;
            let journal = self.world.journal().entries_from(own_start);
            if is_settled(&journal, &inventory) || Instant::now() >= deadline {
                return Ok(inventory);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

/// The record of a phase that has not run.
fn planned(phase: &Phase<'_>) -> PhaseRecord {
    PhaseRecord {
        name: phase.name.into(),
        requirement: phase.requirement.clone(),
        ..PhaseRecord::default()
    }
}
