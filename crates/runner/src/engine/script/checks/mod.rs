//! Judges the end of a run. Each check lists every way in which it failed.

mod demands;
mod file;
mod journal;
mod object;
mod output;
mod plan;
pub(super) mod refusal;
mod unchanged;

use anyhow::Result;
use shakedown_judge::inventory::{Difference, Inventory};
use shakedown_model::outcome::CheckRecord;
use shakedown_scenario::Check;
pub(super) use unchanged::before;

use super::stage::Stage;

/// Runs every check. An `unchanged` check also stores its differences from `before` in `changes`.
pub(super) async fn evaluate(
    stage: &mut Stage<'_>,
    before: &Inventory,
    changes: &mut Vec<Difference>,
) -> Result<Vec<CheckRecord>> {
    let mut records = Vec::new();
    for check in &stage.script.checks {
        // A plan check's `identify` step uses a variable that is set only later.
        let check = if matches!(check, Check::EmptyPlan(_)) {
            check.clone()
        } else {
            stage.vars.fill_all(check)?
        };
        let found = match &check {
            Check::Exit(check) => output::exit(check, stage.step(check.step.as_deref())?),
            Check::Output(check) => output::text(check, stage.step(check.step.as_deref())?)?,
            Check::File(check) => file::contents(check, &stage.world.run_dir)?,
            Check::NoFile(path) => file::absent(path, &stage.world.run_dir),
            Check::Object(like) => object::present(like, stage.world.cluster()?.api()).await?,
            Check::NoObject(like) => object::absent(like, stage.world.cluster()?.api()).await?,
            Check::Journal(check) => journal::entries(check, stage)?,
            Check::Leaves(counts) => journal::leaves(counts, &stage.world.journal().entries()),
            Check::EmptyPlan(check) => plan::empty(check, stage).await?,
            // This check compares two runs, so the judge evaluates it.
            Check::EndsAsControl => continue,
            Check::Unchanged(check) => {
                *changes = unchanged::changes(check, before, stage).await?;
                unchanged::record(changes)
            }
        };
        records.push(found);
    }
    Ok(records)
}
