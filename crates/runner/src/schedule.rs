//! Runs many cases side by side, within the machine's cores and memory.

use std::sync::atomic::{AtomicBool, Ordering};

use shakedown_model::cluster::KUBERNETES;
use shakedown_model::news::{Listener, News};

use shakedown_report::Status;
use shakedown_scenario::Case;

use crate::engine::{Controls, search};
use crate::suite::{Expected, SuiteCase};
use crate::world::plan;
use crate::{Harness, Schedule};

const FAILED_FAST: &str = "another case had failed, and --fail-fast was given";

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
        let controls = &Controls::of(entries.iter().map(|entry| &entry.case), self);
        let has_failed = &AtomicBool::new(false);
        let run = |entry: &SuiteCase| {
            let mut entry = entry.clone();
            if schedule.fail_fast && has_failed.load(Ordering::Relaxed) {
                entry.expected = Expected::NotRun(FAILED_FAST.into());
            }
            async move {
                let result = self.run_among(&entry, schedule.repeat, controls, listener).await;
                has_failed.fetch_or(Status::of(&result).needs_attention(), Ordering::Relaxed);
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
