//! Collects from a world what the judge needs to know about a run.

mod fields;
mod files;
mod missing_inputs;
mod objects;

use anyhow::Result;
pub(crate) use missing_inputs::missing_inputs;
use shakedown_cluster::simulation::{PlayReport, Simulation};
use shakedown_judge::inventory::Inventory;
use shakedown_judge::{Played, Pods, Record};
use shakedown_model::journal::ApiRequest;

use crate::World;

/// The cluster as it is now, and the files that this run or its `control` has written.
pub(crate) async fn inventory(world: &World, control: Option<&Record>) -> Result<Inventory> {
    let mut inventory = read(world, control, control.is_none()).await?;
    inventory.objects.extend(files::written(world, control)?);
    Ok(inventory)
}

pub(crate) async fn cluster(world: &World, control: Option<&Record>) -> Result<Inventory> {
    read(world, control, false).await
}

async fn read(world: &World, control: Option<&Record>, is_complete: bool) -> Result<Inventory> {
    let control = control.map_or(&[][..], |control| &control.journal);
    objects::read(world.cluster()?, &world.journal().entries(), control, is_complete).await
}

/// `awaited` is the request for an object that the run may be blocked on.
pub(crate) async fn pods(simulation: &Simulation, awaited: Option<&ApiRequest>) -> Result<Pods> {
    let report = simulation.pods();
    let mut pods = Pods {
        images: report.images,
        is_one_waiting: !report.waiting.is_empty(),
        unusual_nodes: report.unusual_nodes,
        played: simulation
            .played()
            .into_iter()
            .map(|(place, report)| (place, played(report)))
            .collect(),
        ..Pods::default()
    };
    if let Some(awaited) = awaited {
        pods.has_operator = simulation.has_operator().await?;
        pods.creators_of_awaited = simulation.creators_of(awaited).await?;
    }
    Ok(pods)
}

fn played(PlayReport { crashes, missing, .. }: PlayReport) -> Played {
    let crash = crashes.first().map(|(ending, output)| format!("({ending})\n{output}"));
    Played { crash, missing }
}
