//! The stages of a check: one control, the faults that apply to it, a fix for each finding, and then the sweep.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::{Conclusion, Expect, Judgement, Obstacle, Policy, Record, Untouched};
use shakedown_model::finding::NotTested;
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::news::{Listener, News};
use shakedown_registry::Recordings;

use super::checker::{Checker, OLD_CHART_FAILS};
use super::findings::{Trial, crlf_advice};
use super::{Checked, Request, probes};
use crate::charts::values::VALUES;
use crate::engine::script::Script;
use crate::engine::{Experiment, Update, Variant, seconds};
use crate::{Harness, Schedule, WorldSpec};

/// A second cluster is slow to start beside a run, and then slows that, so it must take over this many starts' worth of work.
const COST_OF_A_START: u64 = 3;
/// About what a command spends in showing that it waits, for which it needs no processor.
const WAIT_MILLIS: u64 = 1000;
/// A command starts over for each thing that it turns out to lack, and one may ask for a new context every time.
const MAX_STARTS: usize = 6;
const CONTROL_TASK: &str = "running the control, with no fault";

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
        let control = checker.control(recordings, &mut start);
        let control = self.interruption.run_until_cancelled(control).await;
        let mut checked = Checked::default();
        match control.unwrap_or(Err(Conclusion::NotRun(Obstacle::Interrupted))) {
            Err(conclusion) => checked
                .faults
                .extend(probes.iter().map(|probe| checker.without_run(probe, &conclusion))),
            Ok(control) => {
                let drafts = checker.report(&[&control], &mut checked).await;
                if control.conclusion == Conclusion::Untouched(Untouched::NeverFired) {
                    checked.has_control_passed = true;
                    let swept: Vec<_> =
                        probes.extract_if(.., |probe| probe.expect == Expect::Recovers).collect();
                    let values = probes.extract_if(.., |probe| probe.name == VALUES).last();
                    checker.experiment.holds_controls = false;
                    checker.try_faults(&probes, values.as_ref(), schedule, &mut checked).await?;
                    if !swept.is_empty() {
                        checker.sweep(&swept, schedule, start, &mut checked).await?;
                    }
                    checker.settle_incomplete(&control, &mut checked);
                    checker.add_remarks(&control, &mut checked);
                } else {
                    let variant = checker.control_variant();
                    checked.faults.extend(
                        probes.iter().map(|probe| checker.result(probe, &variant, &control)),
                    );
                    for fault in &mut checked.faults {
                        fault.result.seconds = seconds(start.elapsed());
                    }
                }
                checked.findings.extend(drafts.into_iter().map(|draft| draft.finding));
                checker.add_images(&control, &mut checked);
            }
        }
        if checked.faults.iter().any(|fault| fault.is_excused) {
            let message = format!("No upgrade was tried, since {OLD_CHART_FAILS}.");
            checked.not_tested.push(NotTested { check: checker.name.clone(), says: message });
        }
        checker.add_what_did_not_run(&mut checked);
        for finding in checked.findings.iter_mut().chain(&mut checked.incomplete) {
            finding.known = request.known.has(&finding.id);
            if finding.settings.is_empty() {
                finding.settings.extend(checker.setting.clone());
            }
        }
        checker.experiment.close().await?;
        checker.save_records()?;
        Ok(checked)
    }
}

impl Checker<'_> {
    /// `start` becomes the time at which the last download ended, since none is part of a budget.
    async fn control(
        &mut self,
        recordings: Option<Arc<Recordings>>,
        start: &mut Instant,
    ) -> Result<Judgement, Conclusion> {
        let harness = self.harness;
        let toolbox = self.harness.toolbox();
        let missing = |reason| Conclusion::NotRun(Obstacle::MissingInputs(vec![reason]));
        // The kernel finds no interpreter whose name ends with a carriage return.
        let crlf = self.scripts.with_crlf().map(crlf_advice);
        let broken = |error| match (format!("{error:#}"), &crlf) {
            (error, Some(advice)) if error.contains("cannot start") => missing(advice.clone()),
            (error, _) => Conclusion::Error(error),
        };
        if let Some(reason) =
            self.request.obstacle.clone().or_else(|| harness.seal_problem_for(&self.script().case))
        {
            return Err(missing(reason));
        }
        let mut script = self.script().clone();
        for note in self.request.replace_skewed_clients(harness, &mut script.case).await {
            self.listener.hear(News::Note(&note));
        }
        for _ in 0..MAX_STARTS {
            let spec = harness.ready_world_for(&script.case).await.map_err(missing)?;
            let offered_tools = self.request.offered_tools(toolbox, &script.case);
            script.spec =
                WorldSpec { recordings: recordings.clone(), offered_tools, ..spec }.into();
            *start = Instant::now();
            let first = self.start_over(script.clone()).await.map_err(broken)?;
            self.path_tools = self.request.tools_from_path(harness, &script.case, &first).await;
            let mut is_lacking = self.request.supply(
                toolbox,
                &self.project,
                &first.missing_inputs,
                &mut script.case,
            );
            if !self.has_controllers() && first.journal.iter().any(needs_controllers) {
                Arc::make_mut(&mut script.case.script)
                    .requires
                    .get_or_insert_default()
                    .controllers = true;
                is_lacking = true;
            }
            if !is_lacking {
                break;
            }
        }
        let _task = toolbox.task(CONTROL_TASK);
        let variant = self.control_variant();
        let judgement = self.experiment.judge(Policy::Confirm, &variant).await;
        if !matches!(judgement.conclusion, Conclusion::Untouched(_)) {
            self.experiment.keep(&variant.id).await;
        }
        if let Some(control) = judgement.control() {
            self.experiment.workload.secrets = control.redactor.clone().into();
        }
        Ok(judgement)
    }

    pub(super) fn control_variant(&self) -> Variant<Script> {
        Variant::new(&self.script().case.id, "", Vec::new())
    }

    /// Forgets all runs so far, and makes the first control of `script`.
    async fn start_over(&mut self, script: Script) -> Result<Arc<Record>> {
        let _task = self.harness.toolbox().task(CONTROL_TASK);
        self.experiment.close().await?;
        let id = script.case.id.clone();
        let logs = self.logs.path.clone();
        self.experiment = Experiment::new(self.harness, self.listener, &id, logs, script);
        self.experiment.holds_controls = true;
        // The controller manager costs seconds for each run, and most installers never meet it.
        if !self.has_controllers() {
            self.experiment.is_hopeless = needs_controllers;
        }
        let first = self.experiment.first_control().await;
        self.experiment.is_hopeless = |_| false;
        first
    }

    async fn try_faults(
        &self,
        probes: &[Probe<Fault>],
        values: Option<&Probe<Fault>>,
        schedule: Schedule,
        checked: &mut Checked,
    ) -> Result<()> {
        let control = &self.experiment.controls()[0];
        let mut variants = Vec::new();
        let mut positions = Vec::new();
        for (position, probe) in probes.iter().enumerate() {
            let conclusion = match self.variant(probe, self.script().clone(), control) {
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
        let mut trials = Vec::new();
        let on_update = |update| match update {
            Update::Started(index) => {
                self.listener.hear(News::CaseStarted(&self.info(&probes[positions[index]])))
            }
            Update::Judged(index, judgement, spent) => {
                let position = positions[index];
                let probe = &probes[position];
                let variant = variants[index].clone();
                let mut fault = self.result(probe, &variant, &judgement);
                fault.result.seconds = seconds(spent);
                self.listener.hear(News::CaseFinished(&fault.result));
                checked.faults[position] = fault;
                checked.notes.extend(self.notes_of_condition(&judgement));
                if let Conclusion::Untouched(Untouched::Untestable(reason)) = &judgement.conclusion
                {
                    let says = format!("{}: {reason}", probe.name);
                    checked.not_tested.push(NotTested { check: self.name.clone(), says });
                }
                trials.push(Trial { probe, position, variant, judgement: *judgement });
            }
        };
        let lanes = self
            .lanes(schedule, variants.iter().filter(|variant| variant.changes_cluster()).count());
        let is_lane_free = lanes > 1 && !self.experiment.needs_another_world(&variants);
        let judging = self.experiment.judge_all(Policy::Confirm, &variants, lanes, on_update);
        let judging = self.harness.interruption.run_until_cancelled(judging);
        let searching = self.try_values(values, is_lane_free);
        let of_values = if is_lane_free {
            tokio::join!(judging, searching).1?
        } else {
            judging.await;
            searching.await?
        };
        let known = self.add_findings(trials, checked).await?;
        self.find_hidden_races(probes, known, checked).await?;
        checked.faults.extend(of_values.faults);
        checked.findings.extend(of_values.findings);
        checked.notes.extend(of_values.notes);
        checked.not_tested.extend(of_values.not_tested);
        Ok(())
    }

    /// How many runs to make at once, of so many in all. Each takes a cluster of its own.
    pub(super) fn lanes(&self, schedule: Schedule, runs: usize) -> usize {
        let control = &self.experiment.controls()[0];
        // Runs that share a directory or a port would get in each other's way, and a fault would get the blame.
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
        worthwhile_lanes(control, runs).clamp(1, most.max(1))
    }
}

/// One more cluster pays if it takes over more work than its start costs.
fn worthwhile_lanes(control: &Record, runs: usize) -> usize {
    let start = (control.millis - control.step_millis()).max(1);
    let work = runs as u64 * (control.step_millis() + WAIT_MILLIS);
    (1 + work / (COST_OF_A_START * start)).min(runs as u64) as usize
}

/// Whether only a controller can make a request go as it would on a whole cluster.
fn needs_controllers(entry: &Entry) -> bool {
    let needs_them = |request: &ApiRequest| {
        let is_default_account = request.resource == "serviceaccounts" && request.name == "default";
        is_default_account
            || request.removes_namespace() && request.succeeded()
            || request.verb != "list" && request.resource == "pods"
    };
    entry.api().is_some_and(needs_them)
}
