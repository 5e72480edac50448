//! Runs many cases side by side, within the machine's cores and memory.

use std::sync::atomic::{AtomicBool, Ordering};

use shakedown_cluster::{Capabilities, provider};
use shakedown_model::cluster::{ClusterKind, KUBERNETES};
use shakedown_model::news::{Listener, News};
use shakedown_process::platform::available_megabytes;
use shakedown_report::Status;
use shakedown_scenario::Case;

use crate::experiment::Controls;
use crate::suite::{Expected, SuiteCase};
use crate::{Harness, plan, search};

/// A case mostly waits, so a core has room for several.
const JOBS_PER_CORE: usize = 3;
/// A control plane, with its subject.
const MEGABYTES_PER_JOB: usize = 600;
const FAILED_FAST: &str = "another case had failed, and --fail-fast was given";

/// How to run many cases.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Schedule {
    /// How many light cases may run at once. A lab counts as three, and a node as six.
    pub jobs: usize,
    /// How often to run each case.
    pub repeat: usize,
    /// Start no more cases once one has failed.
    pub fail_fast: bool,
}

impl Default for Schedule {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let by_memory = available_megabytes().map_or(usize::MAX, |free| free / MEGABYTES_PER_JOB);
        Self { jobs: (cores * JOBS_PER_CORE).min(by_memory).max(1), repeat: 1, fail_fast: false }
    }
}

impl Schedule {
    /// How many of its jobs a world of this kind takes.
    pub(crate) fn weight(&self, cluster: ClusterKind) -> usize {
        let weight = match provider(cluster).capabilities() {
            Capabilities { pods: true, .. } => 2 * JOBS_PER_CORE,
            Capabilities { docker: true, .. } => JOBS_PER_CORE,
            _ => 1,
        };
        weight.min(self.jobs)
    }
}

/// Cases that can use one cluster in turn have the same key.
fn cluster_key(case: &Case) -> impl Ord + use<> {
    let version = |tool: &str| case.tools.get(tool).cloned();
    (
        case.cluster,
        version(KUBERNETES),
        case.provider().launcher().and_then(version),
        plan::requirements(case).controllers,
    )
}

impl Harness {
    /// Runs every case, light ones first, and gives each result to `listener` as it comes.
    pub async fn run_cases(
        &self,
        entries: &[SuiteCase],
        schedule: Schedule,
        listener: &dyn Listener,
    ) {
        let mut waiting: Vec<_> = entries.iter().collect();
        waiting.sort_by_cached_key(|entry| cluster_key(&entry.case));
        listener.hear(News::Planned(entries.len()));
        let controls = &Controls::of(entries, self);
        let has_failed = &AtomicBool::new(false);
        let run = |entry: &SuiteCase| {
            let mut entry = entry.clone();
            if schedule.fail_fast && has_failed.load(Ordering::Relaxed) {
                entry.expected = Expected::NotRun(FAILED_FAST.into());
            }
            async move {
                let result = self.run_among(&entry, schedule.repeat, controls, listener).await;
                has_failed.fetch_or(Status::of(&result).is_trouble(), Ordering::Relaxed);
                listener.hear(News::CaseFinished(&result));
            }
        };
        let weight = |entry: &&SuiteCase| match &entry.case.script {
            // Cases that share something of the user's would get in each other's way.
            script if !script.share.is_empty() || !script.share_ports.is_empty() => schedule.jobs,
            _ => schedule.weight(entry.case.cluster),
        };
        let scan = search::scan(waiting, schedule.jobs, weight, run);
        self.interruption.run_until_cancelled(scan).await;
    }
}
