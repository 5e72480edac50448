//! Runs the phases that a variant has after the subject's steps.

use std::time::{Duration, Instant};

use anyhow::Result;
use shakedown_faults::Phase;
use shakedown_judge::PhaseRecord;
use shakedown_judge::inventory::Inventory;
use shakedown_model::journal::Entry;
use shakedown_model::limits::PHASE_SETTLING;

use super::record::error_stream;
use super::stage::Stage;
use crate::world::observe;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

impl Stage<'_> {
    /// Runs one phase of `variant`. The subject's steps began at index `own_start` of the request log.
    pub(super) async fn run_phase(
        &mut self,
        variant: &str,
        phase: &Phase<'_>,
        own_start: usize,
    ) -> Result<PhaseRecord> {
        let journal = self.world.journal();
        self.world.settle().await?;
        let start = journal.count();
        if let Some(event) = phase.event {
            journal.fired(variant, "", event);
        }
        let mut record = planned(phase);
        if !self.steps(phase.steps.unwrap_or(&self.script.steps)).await? {
            let output = self.done.last().map_or("", |done| error_stream(&done.output));
            record.error = Some(self.printed(output));
        }
        if let Some(is_settled) = phase.record_when {
            record.inventory = Some(self.inventory_when(is_settled, own_start).await?);
        }
        record.entries = Some(start..journal.count());
        Ok(record)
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
pub(super) fn planned(phase: &Phase<'_>) -> PhaseRecord {
    PhaseRecord {
        name: phase.name.into(),
        requirement: phase.requirement.clone(),
        ..PhaseRecord::default()
    }
}
