//! Puts together what a workload has said of a run, and what its world shows.

use anyhow::Result;
use shakedown_cluster::standstill;
use shakedown_faults::Fault;
use shakedown_faults::current_wait;
use shakedown_judge::{Ending, Observation};
use shakedown_model::standstill::Standstill;

use super::{Performed, RunSpec};
use crate::{World, observe};

const STOPPED: &str = "stopped in a wait that could not end";

/// `stopped` is the cluster as it was when the harness ended a wait of the run's, if it did.
pub(super) async fn observation(
    world: &World,
    performed: &mut Performed,
    spec: RunSpec<'_>,
    is_observed: bool,
    stopped: Option<Standstill>,
) -> Result<Observation> {
    let mut journal = world.journal().entries();
    let (entries, millis) = performed.own_end.unwrap_or((journal.len(), world.journal().millis()));
    journal.truncate(entries);
    let ending = match stopped.is_some() {
        _ if world.has_timed_out() => Ending::TimeLimit,
        true => Ending::Stopped,
        false => Ending::ByItself,
    };
    let mut seen = Observation {
        record: std::mem::take(&mut performed.record),
        failed_at_first: performed.failed_at_first,
        failed_early: performed.failed_early,
        ending,
        own_start: performed.own_start,
        changes: std::mem::take(&mut performed.changes),
        examinations: std::mem::take(&mut performed.examinations),
        wait: current_wait(&journal, millis),
        journal,
        blocked: world.find_blocked(),
        millis,
        added_millis: world.added_time().elapsed().as_millis() as u64,
        cluster: world.cluster().map(|it| it.config().cluster_url.to_string()).unwrap_or_default(),
        is_fresh: spec.is_fresh,
        ..Observation::default()
    };
    if ending == Ending::Stopped
        && let Some(ended) = seen.record.steps.last_mut().and_then(|it| it.ended.as_mut())
    {
        *ended = STOPPED.into();
    }
    if let Some(simulation) = world.simulation() {
        let asked = seen
            .wait
            .as_ref()
            .map(|it| &it.request)
            .or(seen.requests().rfind(|it| !it.resource.is_empty()));
        let mut pods =
            observe::pods(simulation, asked.filter(|_| is_observed && !seen.record.passed)).await?;
        if is_observed && spec.control.is_none() {
            pods.operators = simulation.operators().await?;
        }
        seen.pods = Some(pods);
    }
    let is_first_control = spec.control.is_none() && spec.faults.is_empty();
    if let Some(cluster) = world.cluster().ok().filter(|it| is_observed && it.has_controllers()) {
        seen.standstill = match stopped {
            Some(then) if !seen.record.passed => then,
            _ if is_first_control || !seen.record.passed => standstill::read(cluster.api()).await?,
            _ => Standstill::default(),
        };
        if is_first_control {
            seen.examinations.push(Fault::survey(cluster.api(), seen.own_journal()).await?);
        }
    }
    if is_observed && !spec.has_condition() && world.cluster().is_ok() {
        let mut inventory = observe::inventory(world, spec.control).await?;
        inventory.complaints = std::mem::take(&mut performed.complaints);
        seen.inventory = Some(inventory);
    }
    seen.missing_inputs = observe::missing_inputs(world, &seen, &performed.ungiven);
    Ok(seen)
}
