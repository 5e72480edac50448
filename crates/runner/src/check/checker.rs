//! The runs of one command: its control, and its trial under one fault.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use indexmap::IndexSet;
use shakedown_faults::{Fault, Oracle, Probe, Survey, Traces};
use shakedown_model::cluster::Pods;
use shakedown_model::journal::{ApiRequest, Entry, Event};
use shakedown_model::news::{Listener, News};
use shakedown_model::redact::Redactor;
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::scalar::OneOrMany;
use shakedown_model::seal::SealKind;
use shakedown_model::verdict::Verdict;
use shakedown_scenario::{Case, Check, UnchangedCheck};

use super::{Finding, Request, cause, lacks};
use crate::case::seconds_since;
use crate::experiment::{CleanRuns, Experiment, Run, Trial};
use crate::habits::HABITS;
use crate::log_folder::LogFolder;
use crate::project::Project;
use crate::script::{Files, Script};
use crate::{Harness, WorldSpec, plan, seal};

const SAW_NO_REQUEST: &str = "The test cluster saw no request at all, so nothing was tested.";
const MAY_HAVE_STRAYED: &str = "With no seal, a command that names a kubeconfig or a server of its own may have gone to another cluster.";

pub(super) struct Checker<'a> {
    pub harness: &'a Harness,
    pub request: &'a Request,
    pub listener: &'a dyn Listener,
    pub case: Case,
    spec: WorldSpec,
    name: String,
    pub logs: LogFolder,
    project: Project,
    /// The secrets that are known before any run.
    pub secrets: Redactor,
    old_version: Option<shakedown_model::step::Step>,
}

/// The clean run, and the verdict that it gives every fault if it has failed.
pub(super) struct Baseline {
    pub clean: CleanRuns,
    pub failure: Option<(Verdict, String)>,
}

impl<'a> Checker<'a> {
    pub fn new(
        harness: &'a Harness,
        request: &'a Request,
        listener: &'a dyn Listener,
        probes: &[Probe<Fault>],
    ) -> Result<Self> {
        let project = request.surveyed_project();
        let secrets = request.secrets(&project);
        let case = request.case(harness.toolbox(), probes, &secrets)?;
        let (name, folder) = request.name_and_folder(&case, &secrets);
        let logs = harness.new_logs(&format!("{}/{folder}", case.family))?;
        let (old_version, spec) = (request.steps(&secrets)?.old_version, WorldSpec::default());
        Ok(Self {
            harness,
            request,
            listener,
            case,
            spec,
            name,
            logs,
            project,
            secrets,
            old_version,
        })
    }
}

impl Checker<'_> {
    pub fn experiment<'a>(&'a self, id: &'a str, case: &'a Case) -> Experiment<'a, Script<'a>> {
        let script = Script {
            case,
            spec: &self.spec,
            files: Files::Project(&self.project),
            secrets: &self.secrets,
        };
        Experiment::new(self.harness, self.listener, id, self.logs.path.clone(), script)
    }

    pub fn info(&self, probe: &Probe<Fault>) -> CaseInfo {
        let (id, name) = (format!("{}/{}", self.case.family, probe.name), Some(self.name.clone()));
        let mut info = CaseInfo {
            id,
            name,
            fault: Some(probe.name.into()),
            ..plan::info(&self.case, self.harness.toolbox())
        };
        info.story.title = self.request.title(&self.secrets);
        info
    }

    pub fn finding(&self, result: CaseResult) -> Finding {
        let result = CaseResult { seal: Some(seal::kind_for(&self.case)), ..result };
        let (case, secrets) = (self.case.clone(), self.secrets.clone());
        Finding { result, case, secrets, causes: Vec::new() }
    }

    pub fn without_run(&self, probe: &Probe<Fault>, verdict: Verdict, reason: String) -> Finding {
        self.finding(CaseResult::without_outcome(self.info(probe), verdict, reason))
    }

    fn lacks(&self, run: &Run) -> IndexSet<String> {
        let lacks = lacks::lacks(run, &self.spec);
        lacks.iter().map(|line| run.redactor.hide_secrets(line)).collect()
    }

    fn has_controllers(&self) -> bool {
        self.spec.controllers
            || self.spec.pods == Pods::Simulated
            || self.case.provider().capabilities().pods
    }

    pub async fn baseline(&mut self, spec: WorldSpec) -> Result<Baseline> {
        self.spec = spec;
        let _task = self.harness.toolbox().task("running it with no fault");
        loop {
            // The controller manager costs seconds for each run, and most installers never meet it.
            let has_controllers = self.has_controllers();
            let lacks_controllers =
                move |entry: &Entry| !has_controllers && entry.api().is_some_and(needs_controllers);
            let experiment =
                self.experiment(&self.case.id, &self.case).giving_up_on(lacks_controllers);
            let control = experiment.control(&Default::default()).await?;
            if !control.journal.iter().any(lacks_controllers) {
                let clean = CleanRuns::new(control);
                let failure = self.failure(&experiment, &clean).await?;
                experiment.close(failure.is_some()).await?;
                drop(experiment);
                self.secrets = clean.first.redactor.clone();
                return Ok(Baseline { clean, failure });
            }
            experiment.close(false).await?;
            drop(experiment);
            self.spec.controllers = true;
            Arc::make_mut(&mut self.case.script).requires.get_or_insert_default().controllers =
                true;
        }
    }

    /// What follows from a clean run that failed. It is blamed only if it fails again, through no lack of ours.
    async fn failure(
        &self,
        experiment: &Experiment<'_, Script<'_>>,
        clean: &CleanRuns,
    ) -> Result<Option<(Verdict, String)>> {
        let (control, lacks) = (&clean.first, Vec::from_iter(self.lacks(&clean.first)));
        let (verdict, cause) = if let Some(blocked) = Trial::of(control.clone()).blocked() {
            (Verdict::NotRun, blocked)
        } else if control.record.passed {
            return Ok(None);
        } else if !lacks.is_empty() {
            (Verdict::NotRun, lacks.join("\n"))
        } else if own_part(&control.journal, self.case.script.setup.len()).is_none() {
            (Verdict::NotRun, "the command of --setup failed".into())
        } else if let Some(doubt) = control.cut_short(None) {
            (Verdict::Inconclusive, doubt)
        } else if clean.repeat(experiment).await?.iter().any(|run| run.record.passed) {
            (Verdict::Inconclusive, "with no fault at all it failed once and passed once".into())
        } else {
            (Verdict::AlwaysFails, "it fails with no fault at all".into())
        };
        Ok(Some((verdict, cause)))
    }

    pub async fn try_probe(
        &self,
        Baseline { clean, failure }: &Baseline,
        probe: &Probe<Fault>,
    ) -> Finding {
        let (control, start) = (&clean.first, Instant::now());
        let survey = Survey {
            journal: own_part(&control.journal, self.case.script.setup.len()).unwrap_or_default(),
            steps: &self.case.script.steps,
            is_named: !self.request.faults.is_empty(),
            has_controllers: self.has_controllers(),
            old_version: self.old_version.as_ref(),
        };
        let mut finding = match (failure, probe.fault(&survey)) {
            (Some((verdict, cause)), _) => {
                self.finding(Trial::of(control.clone()).failure(self.info(probe), *verdict, cause))
            }
            (None, Err(reason)) => self.without_run(probe, Verdict::Untouched, reason),
            (None, Ok(fault)) => {
                self.listener.hear(News::CaseStarted(&self.info(probe)));
                let found = self.under_fault(clean, probe, fault).await;
                let mut finding = found.unwrap_or_else(|error| {
                    self.without_run(probe, Verdict::Error, format!("{error:#}"))
                });
                finding.result.seconds = seconds_since(start);
                self.listener.hear(News::CaseFinished(&finding.result));
                finding
            }
        };
        if failure.is_none() {
            finding.result.warnings = self.warnings(control);
        }
        finding.result.logs = Some(self.logs.path.clone());
        finding
    }

    /// What a reader must know of every verdict that rests on this `control`.
    pub fn warnings(&self, control: &Run) -> Vec<String> {
        let saw_none =
            control.journal.iter().all(|it| it.api().is_none() && it.registry().is_none());
        let complaints = control.state.iter().flat_map(|state| &state.complaints);
        let unchecked = complaints.filter_map(|(label, complaint)| {
            Some(format!("With no fault, {label} {}, so it is not compared.", complaint.as_ref()?))
        });
        let mut warnings = Vec::new();
        if saw_none {
            warnings.push(SAW_NO_REQUEST.into());
            if seal::kind_for(&self.case) == SealKind::None {
                warnings.push(MAY_HAVE_STRAYED.into());
            }
        }
        warnings.extend(self.lacks(control));
        warnings.extend(control.blocked.if_failed.clone());
        warnings.extend(lacks::simulated_jobs(control).into_iter().chain(unchecked));
        warnings
    }

    /// What the harness has denied a failed `trial`, and not its control.
    pub fn new_lacks(&self, trial: &Trial) -> Option<String> {
        let lacks = Vec::from_iter(&self.lacks(trial.last()) - &self.lacks(&trial.control));
        trial.blocked().or_else(|| (!trial.passed() && !lacks.is_empty()).then(|| lacks.join("\n")))
    }

    /// The case in which a failure is final, and no tool is asked about its state.
    pub fn single_try(&self) -> Case {
        let mut case = self.case.clone();
        Arc::make_mut(&mut case.script).rerun = false;
        case
    }

    async fn under_fault(
        &self,
        clean: &CleanRuns,
        probe: &Probe<Fault>,
        fault: Fault,
    ) -> Result<Finding> {
        let (mut case, mut info) = (self.single_try(), self.info(probe));
        if probe.oracle == Oracle::Unchanged {
            let except =
                OneOrMany(HABITS.histories.iter().flat_map(|it| it.objects.clone()).collect());
            Arc::make_mut(&mut case.script).checks =
                vec![Check::Unchanged(UnchangedCheck { except })];
        }
        let id = info.id.clone();
        let experiment = self.experiment(&id, &case);
        let (mut trial, doubt) =
            experiment.confirmed_trial(clean, std::slice::from_ref(&fault), probe.name).await?;
        let is_delay = fault.limited_to(&[]).is_some();
        let doubt = doubt
            .or_else(|| lacks::job_in_doubt(trial.last()).filter(|_| is_delay && !trial.passed()));
        let mut result = match doubt {
            _ if let Some(lacks) = self.new_lacks(&trial) => {
                trial.failure(info, Verdict::NotRun, &lacks)
            }
            _ if probe.oracle == Oracle::FreshInstall
                && own_part(&trial.last().journal, case.script.setup.len() + 1).is_none() =>
            {
                trial.failure(info, Verdict::NotRun, "the command of --upgrade-from failed")
            }
            Some(doubt) => trial.failure(info, Verdict::Inconclusive, &doubt),
            None if trial.passed() => trial.result(info),
            None => {
                let record = &trial.last().record;
                let mut cause = match probe.oracle {
                    Oracle::Unchanged if record.checks.is_empty() => "a second run fails".into(),
                    Oracle::Unchanged => "a second run changes what the first made".into(),
                    Oracle::FreshInstall if record.passed => {
                        "an upgrade does not end as a fresh install does".into()
                    }
                    Oracle::FreshInstall => "it fails on top of the old version".into(),
                    Oracle::EndState | Oracle::Recovery => {
                        format!("it does not get past {}", record.fault.join("; "))
                    }
                };
                if is_delay {
                    let narrowed = cause::narrow(&experiment, clean, trial, probe.name).await?;
                    (cause, trial) = (cause::of_narrowed(&narrowed), narrowed.broken);
                }
                let Run { journal: faulted, redactor, .. } = trial.last();
                info.story.cause = redactor.hide_secrets(&cause);
                info.story.remedy = probe.remedy(&Traces {
                    text: &self.request.text(),
                    control: &clean.first.journal,
                    faulted,
                });
                CaseResult {
                    reason: Some(info.story.cause.clone() + &cause::harm(&trial)),
                    ..trial.result(info)
                }
            }
        };
        match result.verdict {
            Verdict::Untouched => {
                result.reason = Some("the fault was armed, and nothing set it off".into())
            }
            // The last run may have been one that passed.
            Verdict::Exposed if self.harness.settings.keep_failed => {
                _ = experiment.trial(clean.first.clone(), &trial.faults, "kept").await?
            }
            _ => {}
        }
        let patience = trial.last().redactor.hide_secrets(&cause::patience(&trial.last().journal));
        result.patience = Some(patience).filter(|words| is_delay && !words.is_empty());
        experiment.close(!trial.passed()).await?;
        drop(experiment);
        Arc::make_mut(&mut case.script).faults = trial.faults;
        Ok(Finding { case, ..self.finding(result) })
    }
}

/// The journal from the command's own step on, if the `earlier` steps let it start.
pub(super) fn own_part(journal: &[Entry], earlier: usize) -> Option<&[Entry]> {
    let steps = journal.iter().enumerate().filter(|(_, it)| matches!(it.event, Event::Step(_)));
    steps.map(|(start, _)| &journal[start..]).nth(earlier)
}

/// Whether only a controller can make this request go as it would on a whole cluster.
fn needs_controllers(request: &ApiRequest) -> bool {
    let is_default_account = request.resource == "serviceaccounts" && request.name == "default";
    is_default_account
        || (request.removes_namespace() && request.succeeded())
        || (request.verb != "list" && request.resource == "pods")
}
