//! Runs many cases side by side, within the machine's cores and memory.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use shakedown_model::case::Case;
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::scenario::{ClusterKind, KUBERNETES};

use crate::controls::Controls;
use crate::suite::Entry;
use crate::{Harness, plan};

/// A case mostly waits, so a core has room for several.
const JOBS_PER_CORE: usize = 3;
/// A control plane, with its subject.
const MEGABYTES_PER_JOB: usize = 600;

/// Hears of cases as they go.
pub trait Listener: Sync {
    fn started(&self, _case: &CaseInfo) {}
    fn finished(&self, _result: &CaseResult) {}
}

impl Listener for () {}

/// How to run many cases.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Schedule {
    /// How many light cases may run at once. A lab counts as three, and a node as six.
    pub jobs: usize,
    /// How often to run each case.
    pub repeat: usize,
}

impl Default for Schedule {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let by_memory = available_megabytes().map_or(usize::MAX, |free| free / MEGABYTES_PER_JOB);
        Self { jobs: (cores * JOBS_PER_CORE).min(by_memory).max(1), repeat: 1 }
    }
}

impl Schedule {
    /// How many of its jobs a world of this kind takes.
    pub(crate) fn weight(&self, cluster: ClusterKind) -> usize {
        let weight = match cluster {
            ClusterKind::None | ClusterKind::ControlPlane => 1,
            ClusterKind::Lab => JOBS_PER_CORE,
            ClusterKind::Kind | ClusterKind::Minikube => 2 * JOBS_PER_CORE,
        };
        weight.min(self.jobs)
    }
}

fn available_megabytes() -> Option<usize> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = report.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? / 1024)
}

/// Cases that can use one cluster in turn have the same key.
fn cluster_key(case: &Case) -> impl Ord + use<> {
    let version = |tool: &str| case.tools.get(tool).cloned();
    (
        case.cluster,
        version(KUBERNETES),
        version(case.cluster.name()),
        plan::requirements(case).controllers,
    )
}

impl Harness {
    /// Runs every case, light ones first, and gives each result to `listener` as it comes.
    pub async fn run_cases(&self, entries: &[Entry], schedule: Schedule, listener: &dyn Listener) {
        let mut waiting: Vec<_> = entries.iter().collect();
        waiting.sort_by_cached_key(|entry| cluster_key(&entry.case));
        let mut waiting = waiting.into_iter().peekable();
        let controls = Controls::of(entries, self);
        let (mut running, mut load) = (FuturesUnordered::new(), 0);
        loop {
            while let Some(entry) =
                waiting.next_if(|entry| load + schedule.weight(entry.case.cluster) <= schedule.jobs)
            {
                load += schedule.weight(entry.case.cluster);
                listener.started(&plan::info(&entry.case, self.toolbox()));
                running.push(Box::pin(self.run_among(entry, schedule.repeat, &controls)));
            }
            let Some(result) = running.next().await else { return };
            load -= schedule.weight(result.info.cluster);
            listener.finished(&result);
        }
    }
}
