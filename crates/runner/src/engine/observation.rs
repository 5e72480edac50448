//! Completes the record of a run from its world.

use anyhow::Result;
use shakedown_cluster::standstill;
use shakedown_faults::{Fault, current_wait};
use shakedown_judge::{Ending, Record, messages};
use shakedown_model::standstill::Standstill;

use super::{Performed, RunSpec};
use crate::World;
use crate::world::observe;

const STOPPED: &str = "stopped in a wait that could not end";

/// `stopped` is the cluster as it was when the harness ended one of the run's waits, if it did.
pub(super) async fn complete(
    world: &World,
    performed: Performed,
    spec: RunSpec<'_>,
    is_observed: bool,
    stopped: Option<Standstill>,
) -> Result<Record> {
    let mut journal = world.journal().entries();
    let (entries, millis) = performed.own_end.unwrap_or((journal.len(), world.journal().millis()));
    journal.truncate(entries);
    let ending = if world.has_timed_out() {
        Ending::TimeLimit
    } else if stopped.is_some() {
        Ending::Stopped
    } else {
        Ending::ByItself
    };
    let cluster = world.cluster().ok();
    let mut record = Record {
        ending,
        wait: current_wait(&journal, millis),
        journal,
        blocked: world.find_blocked(),
        millis,
        added_millis: world.added_time().elapsed().as_millis() as u64,
        cluster: cluster
            .map(|cluster| cluster.config().cluster_url.to_string())
            .unwrap_or_default(),
        runs_containers: cluster.is_some_and(|cluster| cluster.node().is_some()),
        is_fresh: spec.is_fresh,
        is_rewound: world.is_rewound,
        takes_ports: world.run_dir.seal.as_ref().is_some_and(|seal| seal.report().takes_ports),
        ..performed.record
    };
    let has_failed = !record.summary.passed;
    if ending == Ending::Stopped
        && let Some(ended) = record.summary.steps.last_mut().and_then(|step| step.ended.as_mut())
    {
        *ended = STOPPED.into();
    }
    if let Some(simulation) = world.simulation() {
        let wanted = match &record.wait {
            _ if !(is_observed && has_failed) => None,
            Some(wait) => Some(&wait.request),
            None => record.requests().rfind(|request| !request.resource.is_empty()),
        };
        let mut pods = observe::pods(simulation, wanted).await?;
        if is_observed && spec.control.is_none() {
            pods.operators = simulation.operators().await?;
            pods.unverified_bundles = simulation.unverified_bundles().await?;
        }
        record.pods = Some(pods);
    }
    if is_observed && let Some(cluster) = cluster {
        if cluster.has_controllers() {
            let is_first_control = spec.control.is_none() && spec.faults.is_empty();
            record.standstill = match stopped {
                Some(standstill) if has_failed => standstill,
                _ if is_first_control || has_failed => standstill::read(cluster.api()).await?,
                _ => Standstill::default(),
            };
            if is_first_control {
                record.notes = Fault::survey(cluster.api(), record.own_journal()).await?;
            }
        }
        let mut inventory = observe::inventory(world, spec.control).await?;
        inventory.complaints = performed.complaints;
        record.inventory = Some(inventory);
    }
    record.missing_inputs = observe::missing_inputs(world, &record, &performed.unsupplied);
    // A kubelet would not have started that container yet, so its crash is not the subject's failure.
    for (workload, played) in record.pods.iter().flat_map(|pods| &pods.played) {
        if has_failed && played.crash.is_some() && !played.missing.is_empty() {
            record.missing_inputs.told.insert(messages::started_without(workload, &played.missing));
        }
    }
    Ok(record)
}
