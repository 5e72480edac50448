//! One control, and a scan of the faults that apply to it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use shakedown_faults::{Fault, Oracle, Probe, Survey};
use shakedown_model::journal::{ApiRequest, Entry, inventory};
use shakedown_model::news::{Listener, News};
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::verdict::Verdict;
use shakedown_scenario::{Case, Check};

use super::{Finding, Request, advice, cause, probes};
use crate::case::seconds_since;
use crate::experiment::{Experiment, Run, Trial};
use crate::script::{Files, Script};
use crate::{Harness, Schedule, WorldSpec, plan, search};

struct Checker<'a> {
    harness: &'a Harness,
    request: &'a Request,
    listener: &'a dyn Listener,
    case: Case,
    spec: WorldSpec,
}

impl Harness {
    /// One finding for each fault that `request` names, or for all. An error means that none can be made.
    pub async fn check(
        &self,
        request: &Request,
        schedule: Schedule,
        listener: &dyn Listener,
    ) -> Result<Vec<Finding>> {
        let probes = probes::chosen(request)?;
        let case = request.case(self.toolbox(), &probes)?;
        let mut checker =
            Checker { harness: self, request, listener, case, spec: WorldSpec::default() };
        let control = match self.ready_world_for(&checker.case).await {
            Ok(spec) => {
                checker.control(spec).await.map_err(|error| (Verdict::Error, format!("{error:#}")))
            }
            Err(reason) => Err((Verdict::NotRun, reason)),
        };
        let (checker, control, weight) = (&checker, &control, schedule.weight(request.cluster));
        let finding = |probe: Probe<Fault>| async move {
            match control {
                Ok(control) => checker.try_probe(control, &probe).await,
                Err((verdict, reason)) => checker.without_run(&probe, *verdict, reason.clone()),
            }
        };
        Ok(search::scan(probes, schedule.jobs, |_| weight, finding).await)
    }
}

impl Checker<'_> {
    fn experiment<'a>(&'a self, id: &'a str, case: &'a Case) -> Experiment<'a, Script<'a>> {
        let script =
            Script { case, spec: &self.spec, files: Files::Project(&self.request.project) };
        Experiment::new(self.harness, self.listener, id, self.harness.logs(&case.id), script)
    }

    fn info(&self, probe: &Probe<Fault>) -> CaseInfo {
        let id = format!("{}/{}", self.case.family, probe.name);
        CaseInfo {
            id,
            fault: Some(probe.name.into()),
            ..plan::info(&self.case, self.harness.toolbox())
        }
    }

    fn without_run(&self, probe: &Probe<Fault>, verdict: Verdict, reason: String) -> Finding {
        Finding {
            result: CaseResult::without_outcome(self.info(probe), verdict, reason),
            case: self.case.clone(),
        }
    }

    async fn control(&mut self, spec: WorldSpec) -> Result<Arc<Run>> {
        self.spec = WorldSpec { fresh: true, ..spec };
        self.harness.new_logs(&self.case.id);
        let _task = self.harness.toolbox().task("running it once with no fault");
        loop {
            let experiment = self.experiment(&self.case.id, &self.case);
            let control = experiment.control(&Default::default()).await?;
            // The controller manager costs seconds for each run, and most installers never meet it.
            let lacks_controllers = !(self.spec.controllers
                || self.case.provider().capabilities().pods)
                && control.journal.iter().filter_map(Entry::api).any(needs_controllers);
            experiment.close(!lacks_controllers && !control.record.passed).await?;
            if !lacks_controllers {
                return Ok(control);
            }
            drop(experiment);
            self.spec.controllers = true;
            Arc::make_mut(&mut self.case.script).requires.get_or_insert_default().controllers =
                true;
        }
    }

    async fn try_probe(&self, control: &Arc<Run>, probe: &Probe<Fault>) -> Finding {
        let (mut info, start) = (self.info(probe), Instant::now());
        let (steps, is_named) = (&self.case.script.steps, !self.request.faults.is_empty());
        let mut finding = match probe.fault(&Survey { journal: &control.journal, steps, is_named })
        {
            _ if !control.record.passed => {
                info.story.cause = "it fails with no fault at all".into();
                info.story.remedy =
                    advice::for_failing_control(&control.record, &control.journal, &self.case);
                let reason = format!(
                    "{}: {}\n{}",
                    info.story.cause,
                    control.record.error_text(),
                    info.story.remedy
                );
                let result = Trial { faults: Vec::new(), control: control.clone(), faulted: None }
                    .result(info);
                Finding {
                    result: CaseResult { reason: Some(reason.trim_end().into()), ..result },
                    case: self.case.clone(),
                }
            }
            Err(reason) => self.without_run(probe, Verdict::Untouched, reason),
            Ok(fault) => {
                self.listener.hear(News::CaseStarted(&info));
                let found = self.under_fault(control, probe, fault).await;
                let mut finding = found.unwrap_or_else(|error| {
                    self.without_run(probe, Verdict::Error, format!("{error:#}"))
                });
                finding.result.seconds = seconds_since(start);
                self.listener.hear(News::CaseFinished(&finding.result));
                finding
            }
        };
        finding.result.logs = Some(self.harness.logs(&self.case.id));
        finding
    }

    async fn under_fault(
        &self,
        control: &Arc<Run>,
        probe: &Probe<Fault>,
        fault: Fault,
    ) -> Result<Finding> {
        let (mut case, id) = (self.case.clone(), self.info(probe).id);
        Arc::make_mut(&mut case.script).checks = vec![match probe.oracle {
            Oracle::Unchanged => Check::Unchanged(advice::bookkeeping()),
            Oracle::EndState => Check::Leaves(inventory::counts(&control.journal)),
        }];
        let experiment = self.experiment(&id, &case);
        let mut trial =
            experiment.trial(control.clone(), std::slice::from_ref(&fault), probe.name).await?;
        let (mut info, mut reason) = (self.info(probe), None);
        if trial.last().is_broken_by_fault() {
            let missing = cause::missing(&control.journal, &trial.last().journal);
            let record = &trial.last().record;
            info.story.cause = match probe.oracle {
                Oracle::Unchanged if record.checks.is_empty() => "a second run fails".into(),
                Oracle::Unchanged => "a second run changes what the first made".into(),
                Oracle::EndState => format!("it does not get past {}", record.fault.join("; ")),
            };
            if fault.limited_to(&[]).is_some() {
                let (experiment, fault, suspects) =
                    (&experiment, &fault, cause::suspects(&trial.last().journal, &missing));
                let try_only = |part: Vec<String>| async move {
                    let name = format!("{}-{}-of-them", probe.name, part.len());
                    let tried = experiment
                        .trial(control.clone(), fault.limited_to(&part).as_slice(), &name)
                        .await?;
                    Ok(tried.last().is_broken_by_fault().then_some(tried))
                };
                let targets;
                (targets, trial) = search::narrow(suspects, trial, try_only).await?;
                info.story.cause = match &targets[..] {
                    [only] => format!("only {only} needs to be late"),
                    many => format!("{} need to be late together", cause::listed(many)),
                };
            }
            info.story.remedy = probe.remedy(&trial.last().journal);
            let also = (!missing.is_empty())
                .then(|| format!("; objects went missing for {}", missing.join(", ")));
            reason = Some(info.story.cause.clone() + &also.unwrap_or_default());
        }
        let result = trial.result(info);
        if result.verdict == Verdict::Untouched {
            reason = Some("the fault was armed, and nothing set it off".into());
        }
        experiment.close(result.verdict == Verdict::Exposed).await?;
        drop(experiment);
        Arc::make_mut(&mut case.script).faults = trial.faults;
        Ok(Finding { result: CaseResult { reason, ..result }, case })
    }
}

/// Whether only a controller can make this request go as it would on a whole cluster.
fn needs_controllers(request: &ApiRequest) -> bool {
    let is_default_account = request.resource == "serviceaccounts" && request.name == "default";
    is_default_account
        || (request.removes_namespace() && request.succeeded())
        || (request.verb != "list" && request.resource == "pods")
}
