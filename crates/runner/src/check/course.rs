//! The course of a check: one control, a scan of the faults that apply to it, and then the sweep.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use shakedown_faults::{Fault, Oracle, Probe};
use shakedown_model::news::Listener;
use shakedown_model::verdict::Verdict;
use shakedown_registry::Recordings;

use super::checker::{Baseline, Checker};
use super::{Finding, INTERRUPTED, Request, probes, sweep};
use crate::{Harness, Schedule, WorldSpec, search};

impl Harness {
    /// One finding for each fault that `request` names, or for all. An error means that none can be made.
    pub async fn check(
        &self,
        request: &Request,
        schedule: Schedule,
        listener: &dyn Listener,
    ) -> Result<Vec<Finding>> {
        let mut probes = probes::chosen(request)?;
        let mut checker = Checker::new(self, request, listener, &probes)?;
        let recordings = (request.online.is_some() || request.record.is_some())
            .then(|| {
                Recordings::open(request.record.as_deref(), request.online.as_deref()).map(Arc::new)
            })
            .transpose()?;
        let mut start = Instant::now();
        let baseline = async {
            let not_run = |reason| (Verdict::NotRun, reason);
            if let Some(problem) = self.seal_problem_for(&checker.case) {
                return Err(not_run(problem));
            }
            let spec = self.ready_world_for(&checker.case).await.map_err(not_run)?;
            // A download is no part of the budget.
            start = Instant::now();
            let baseline = checker.baseline(WorldSpec { recordings, ..spec }).await;
            baseline.map_err(|error| (Verdict::Error, format!("{error:#}")))
        };
        let baseline = self.interruption.run_until_cancelled(baseline).await;
        let baseline = baseline.unwrap_or(Err((Verdict::NotRun, INTERRUPTED.into())));
        let (checker, baseline, weight) = (&checker, &baseline, schedule.weight(request.cluster));
        let clean = match baseline {
            Ok(Baseline { clean, failure: None }) => Some(clean),
            _ => None,
        };
        // Runs that share a folder or a port would get in each other's way, and a fault would get the blame.
        let must_take_turns = !request.project.shared().is_empty()
            || !request.shared_ports.is_empty()
            || clean.is_some_and(|clean| clean.first.takes_ports);
        let jobs = if must_take_turns { weight } else { schedule.jobs };
        let is_swept =
            |probe: &mut Probe<Fault>| clean.is_some() && probe.oracle == Oracle::Recovery;
        let swept = Vec::from_iter(probes.extract_if(.., is_swept));
        let finding = |probe: Probe<Fault>| async move {
            match baseline {
                Ok(baseline) => tokio::select! {
                    // A fault that does not apply has its answer at once, even after an interruption.
                    biased;
                    finding = checker.try_probe(baseline, &probe) => finding,
                    () = self.interruption.cancelled() => {
                        checker.without_run(&probe, Verdict::NotRun, INTERRUPTED.into())
                    }
                },
                Err((verdict, reason)) => checker.without_run(&probe, *verdict, reason.clone()),
            }
        };
        let mut findings = search::scan(probes, jobs, |_| weight, finding).await;
        if let Some(clean) = clean.filter(|_| !swept.is_empty()) {
            // Its runs are short and keep a core busy, so more at once would only need more clusters.
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let workers = cores.min(jobs / weight);
            findings.extend(sweep::conduct(checker, clean, &swept, workers, start).await?);
        }
        Ok(findings)
    }
}
