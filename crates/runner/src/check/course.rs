//! The course of a check: one control, the faults that apply to it, a fix for each finding, and then the sweep.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::{Conclusion, Expect, Observation, Obstacle, Policy, Untouched};
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::news::{Listener, News};
use shakedown_registry::Recordings;

use super::checker::Checker;
use super::findings::Exposure;
use super::{Checked, Request, probes};
use crate::experiment::{Experiment, Judged, Update, Variant};
use crate::{Harness, Schedule, WorldSpec};

/// A second cluster is slow to start beside a run, and then slows that, so it must take over this many starts' worth of work.
const COST_OF_A_START: u64 = 3;
/// About what a command spends in showing that it waits, for which it needs no processor.
const WAIT_MILLIS: u64 = 1000;

impl Harness {
    /// Tries each fault that `request` names, or all. An error means that none can be tried.
    pub async fn check(
        &self,
        request: &Request,
        schedule: Schedule,
        listener: &dyn Listener,
    ) -> Result<Checked> {
        let mut probes = probes::chosen(request)?;
        let mut checker = Checker::new(self, request, listener, &probes)?;
        let recordings = match (&request.online, &request.record) {
            (None, None) => None,
            (online, record) => {
                Some(Arc::new(Recordings::open(record.as_deref(), online.as_deref())?))
            }
        };
        let mut start = Instant::now();
        let control = async {
            let missing = |reason| Conclusion::NotRun(Obstacle::MissingInputs(vec![reason]));
            let case = &checker.script().case;
            self.seal_problem_for(case).map_or(Ok(()), Err).map_err(missing)?;
            let spec = self.ready_world_for(case).await.map_err(missing)?;
            // A download is no part of the budget.
            start = Instant::now();
            checker
                .control(WorldSpec { recordings, ..spec })
                .await
                .map_err(|error| Conclusion::Error(format!("{error:#}")))
        };
        let control = self.interruption.run_until_cancelled(control).await;
        let mut checked = Checked::default();
        match control.unwrap_or(Err(Conclusion::NotRun(Obstacle::Interrupted))) {
            Err(conclusion) => {
                checked.faults.extend(probes.iter().map(|it| checker.without_run(it, &conclusion)))
            }
            Ok(judged)
                if !matches!(
                    judged.judgement.conclusion,
                    Conclusion::Untouched(Untouched::NeverFired)
                ) =>
            {
                checked.faults.extend(
                    probes.iter().map(|it| checker.result(it, &judged, checker.script(), "")),
                );
                checked.findings.extend(checker.finding_of_control(&judged));
            }
            Ok(judged) => {
                let swept =
                    Vec::from_iter(probes.extract_if(.., |it| it.expect == Expect::Recovers));
                checker.try_faults(&probes, schedule, &mut checked).await?;
                if !swept.is_empty() {
                    checker.sweep(&swept, schedule, start, &mut checked).await?;
                }
                checker.add_remarks(&judged, &mut checked);
            }
        }
        checker.add_what_did_not_run(&mut checked);
        checker.experiment.close().await?;
        Ok(checked)
    }
}

impl Checker<'_> {
    async fn control(&mut self, spec: WorldSpec) -> Result<Judged> {
        let _task = self.harness.toolbox().task("running it with no fault");
        self.experiment.workload.spec = spec.into();
        // The controller manager costs seconds for each run, and most installers never meet it.
        if !self.has_controllers() {
            self.experiment.is_hopeless = needs_controllers;
            if self.experiment.first_control().await?.seen.journal.iter().any(needs_controllers) {
                self.experiment.close().await?;
                let mut script = self.script().clone();
                Arc::make_mut(&mut script.spec).controllers = true;
                Arc::make_mut(&mut script.case.script)
                    .requires
                    .get_or_insert_default()
                    .controllers = true;
                let id = script.case.id.clone();
                self.experiment = Experiment::new(
                    self.harness,
                    self.listener,
                    &id,
                    self.logs.path.clone(),
                    script,
                );
            }
            self.experiment.is_hopeless = |_| false;
        }
        let id = &self.script().case.id;
        let judged = self.experiment.judge(Policy::Confirm, Variant::new(id, "", Vec::new())).await;
        if !matches!(judged.judgement.conclusion, Conclusion::Untouched(_)) {
            self.experiment.keep(id).await;
        }
        if let Some(control) = &judged.control {
            self.experiment.workload.secrets = control.redactor.clone().into();
        }
        Ok(judged)
    }

    async fn try_faults(
        &self,
        probes: &[Probe<Fault>],
        schedule: Schedule,
        checked: &mut Checked,
    ) -> Result<()> {
        let control = &self.experiment.controls()[0];
        let (mut variants, mut positions) = (Vec::new(), Vec::new());
        for (position, probe) in probes.iter().enumerate() {
            let conclusion = match self.variant(probe, self.script().clone(), &control.seen) {
                Err(conclusion) => conclusion,
                Ok(variant) => {
                    variants.push(variant);
                    positions.push(position);
                    // This stands until it is judged.
                    Conclusion::NotRun(Obstacle::Interrupted)
                }
            };
            checked.faults.push(self.without_run(probe, &conclusion));
        }
        let mut exposures = Vec::new();
        let hear = |update| match update {
            Update::Started(index) => {
                self.listener.hear(News::CaseStarted(&self.info(&probes[positions[index]])))
            }
            Update::Judged(index, judged) => {
                let (position, script) =
                    (positions[index], variants[index].workload.as_ref().unwrap_or(self.script()));
                checked.faults[position] = self.result(&probes[position], &judged, script, "");
                self.listener.hear(News::CaseFinished(&checked.faults[position].result));
                exposures.extend(Exposure::of(&probes[position], position, script, *judged));
            }
        };
        let judging = self.experiment.judge_all(
            Policy::Confirm,
            &variants,
            self.lanes(schedule, variants.len()),
            hear,
        );
        self.harness.interruption.run_until_cancelled(judging).await;
        self.add_findings(exposures, checked).await
    }

    /// How many runs to make at once, of so many in all. Each takes a cluster of its own.
    pub(super) fn lanes(&self, schedule: Schedule, runs: usize) -> usize {
        let control = &self.experiment.controls()[0];
        // Runs that share a folder or a port would get in each other's way, and a fault would get the blame.
        let must_take_turns = !self.request.project.shared().is_empty()
            || !self.request.shared_ports.is_empty()
            || control.takes_ports
            || self.harness.settings.keep_failed;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = if must_take_turns {
            1
        } else {
            cores.min(schedule.jobs / schedule.weight(self.request.cluster))
        };
        worthwhile_lanes(&control.seen, runs).clamp(1, most.max(1))
    }
}

/// One more cluster pays if it takes over more work than its start costs.
fn worthwhile_lanes(control: &Observation, runs: usize) -> usize {
    let start = (control.millis - control.step_millis()).max(1);
    let work = runs as u64 * (control.step_millis() + WAIT_MILLIS);
    (1 + work / (COST_OF_A_START * start)).min(runs as u64) as usize
}

/// Whether only a controller can make a request go as it would on a whole cluster.
fn needs_controllers(entry: &Entry) -> bool {
    let needs_them = |it: &ApiRequest| {
        let is_default_account = it.resource == "serviceaccounts" && it.name == "default";
        is_default_account
            || it.removes_namespace() && it.succeeded()
            || it.verb != "list" && it.resource == "pods"
    };
    entry.api().is_some_and(needs_them)
}
