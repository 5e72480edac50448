//! How many runs fit into the machine's cores and memory.

use shakedown_cluster::{Capabilities, provider};
use shakedown_model::cluster::ClusterKind;
use sysinfo::System;

/// A case mostly waits, so a core has room for several.
const JOBS_PER_CORE: usize = 3;
/// A control plane, with its subject.
const MEGABYTES_PER_JOB: usize = 600;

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

/// What the machine has available, or what is left below a container's limit if that is less.
fn available_megabytes() -> Option<usize> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    // The page cache counts against the limit too, but the kernel reclaims it.
    let limits = system.cgroup_limits();
    let below_limit =
        limits.map_or(u64::MAX, |cgroup| cgroup.total_memory.saturating_sub(cgroup.rss));
    usize::try_from(system.available_memory().min(below_limit) >> 20).ok()
}
