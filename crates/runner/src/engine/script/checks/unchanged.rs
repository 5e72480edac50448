//! Checks that running again changes nothing.

use anyhow::Result;
use shakedown_judge::inventory::{self, Difference, Inventory, Mismatch};
use shakedown_model::outcome::CheckRecord;
use shakedown_scenario::{Check, UnchangedCheck};

use crate::engine::script::inspect;
use crate::engine::script::stage::Stage;
use crate::world::observe;

/// The cluster as it is before the steps, if a check is to compare it.
pub(in crate::engine::script) async fn before(stage: &Stage<'_>) -> Result<Inventory> {
    if !stage.script.checks.iter().any(|check| matches!(check, Check::Unchanged(_))) {
        return Ok(Inventory::default());
    }
    stage.world.settle().await?;
    read(stage).await
}

/// A command in a lab may have a cluster of its own, which cannot be seen.
async fn read(stage: &Stage<'_>) -> Result<Inventory> {
    match stage.world.cluster() {
        Ok(_) => observe::cluster(stage.world, None).await,
        Err(_) => Ok(Inventory::default()),
    }
}

pub(super) async fn changes(
    check: &UnchangedCheck,
    before: &Inventory,
    stage: &Stage<'_>,
) -> Result<Vec<Difference>> {
    let mut after = read(stage).await?;
    after.complaints = inspect::all(stage).await?;
    Ok(inventory::changes(before, &after, &check.except.0))
}

pub(super) fn record(changes: &[Difference]) -> CheckRecord {
    let line = |change: &Difference| match change.mismatch {
        Mismatch::Missing => format!("{}: it is gone", change.object.short()),
        // An extra object's name may differ from run to run.
        Mismatch::Extra => format!("{}: there is one more", change.object.plural()),
        _ => change.describe(&change.object.short()),
    };
    CheckRecord {
        check: "it changes nothing that was there".into(),
        failed: changes.iter().map(line).collect(),
    }
}
