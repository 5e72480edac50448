//! The course of a check: one control, a scan of the faults that apply to it, and then the sweep.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use shakedown_faults::{Fault, Oracle, Probe};
use shakedown_model::news::Listener;
use shakedown_model::verdict::Verdict;
use shakedown_registry::Recordings;

use super::checker::{Baseline, Checker};
use super::{Finding, Request, probes, sweep};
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
        let (spec, start) = (self.ready_world_for(&checker.case).await, Instant::now());
        let baseline = match spec {
            Ok(spec) => checker
                .baseline(WorldSpec { recordings, ..spec })
                .await
                .map_err(|error| (Verdict::Error, format!("{error:#}"))),
            Err(reason) => Err((Verdict::NotRun, reason)),
        };
        let (checker, baseline, weight) = (&checker, &baseline, schedule.weight(request.cluster));
        let clean = match baseline {
            Ok(Baseline { clean, failure: None }) => Some(clean),
            _ => None,
        };
        let is_swept =
            |probe: &mut Probe<Fault>| clean.is_some() && probe.oracle == Oracle::Recovery;
        let swept = Vec::from_iter(probes.extract_if(.., is_swept));
        let finding = |probe: Probe<Fault>| async move {
            match baseline {
                Ok(baseline) => checker.try_probe(baseline, &probe).await,
                Err((verdict, reason)) => checker.without_run(&probe, *verdict, reason.clone()),
            }
        };
        let mut findings = search::scan(probes, schedule.jobs, |_| weight, finding).await;
        if let Some(clean) = clean.filter(|_| !swept.is_empty()) {
            // Its runs are short and keep a core busy, so more at once would only need more clusters.
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let workers = cores.min(schedule.jobs / weight);
            findings.extend(sweep::conduct(checker, clean, &swept, workers, start).await?);
        }
        Ok(findings)
    }
}
