//! One command under check: the variant for each of its faults, and the result of each.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use shakedown_faults::{Context, Fault, Probe};
use shakedown_judge::inventory::Mismatch;
use shakedown_judge::tools::TOOLS;
use shakedown_judge::{Cause, Conclusion, Expect, Observation, Untouched};
use shakedown_model::cluster::Pods;
use shakedown_model::journal::Entry;
use shakedown_model::news::Listener;
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::scalar::OneOrMany;
use shakedown_project::Project;
use shakedown_project::script::Scripts;
use shakedown_report::words::{self, Names, listed};
use shakedown_scenario::{Check, UnchangedCheck};

use super::{FaultResult, Request};
use crate::case::seconds;
use crate::experiment::{Experiment, Judged, Variant, result_without_run};
use crate::log_folder::LogFolder;
use crate::script::Script;
use crate::{Harness, WorldSpec, plan, seal};

pub(super) struct Checker<'a> {
    pub harness: &'a Harness,
    pub request: &'a Request,
    pub listener: &'a dyn Listener,
    pub name: String,
    /// The request's setting, without secrets.
    pub setting: Option<String>,
    pub logs: LogFolder,
    /// With the files that the command reads.
    pub project: Project,
    pub scripts: Scripts,
    /// Its workload is the command as it was given.
    pub experiment: Experiment<'a, Script>,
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
        let inputs = project.inputs(&request.whole_text());
        let case = request.case(harness.toolbox(), &project, &inputs, probes, &secrets)?;
        let (name, folder) = request.name_and_folder(&case, &secrets);
        let setting = request.shown_setting(&secrets);
        let logs = harness.new_logs(&format!("{}/{folder}", case.family))?;
        let (id, scripts, shared) =
            (case.id.clone(), Scripts::of(&request.command, &project), project.shared().into());
        let mut script =
            Script::new(case, WorldSpec::default(), Some(project.clone()), shared, secrets);
        script.added.clone_from(&request.files);
        script.ungiven = request.ungiven(inputs).into();
        let experiment = Experiment::new(harness, listener, &id, logs.path.clone(), script);
        Ok(Self { harness, request, listener, name, setting, logs, project, scripts, experiment })
    }

    pub fn script(&self) -> &Script {
        &self.experiment.workload
    }

    pub fn has_controllers(&self) -> bool {
        let Script { spec, case, .. } = self.script();
        spec.controllers || spec.pods == Pods::Simulated || case.provider().capabilities().pods
    }

    pub fn info(&self, probe: &Probe<Fault>) -> CaseInfo {
        let Script { case, secrets, .. } = self.script();
        let mut info = plan::info(case, self.harness.toolbox());
        info.id = format!("{}/{}", case.family, probe.name);
        info.name = Some(self.name.clone());
        info.fault = Some(probe.name.into());
        info.setting.clone_from(&self.setting);
        info.story.title = self.request.title(secrets);
        info
    }

    /// How to run `script`, the command or a changed form of it, under `probe`. The error is why not to.
    pub fn variant(
        &self,
        probe: &Probe<Fault>,
        mut script: Script,
        control: &Observation,
    ) -> Result<Variant<Script>, Conclusion> {
        let steps = self
            .request
            .steps(&script.secrets)
            .map_err(|error| Conclusion::Error(format!("{error:#}")))?;
        let context = Context {
            journal: control.own_journal(),
            steps: &script.case.script.steps,
            is_named: !self.request.faults.is_empty()
                || self.request.also.iter().any(|it| it == probe.name),
            has_controllers: self.has_controllers(),
            old_version: steps.old_version.as_ref(),
            undo: steps.undo.as_ref(),
            mirror: self.request.mirror.as_ref(),
            setup: &control.journal[..control.own_start],
            is_simulated: control.pods.is_some(),
        };
        let fault = probe
            .fault(&context)
            .map_err(|why| Conclusion::Untouched(Untouched::DoesNotApply(why.into())))?;
        let mut variant = Variant::new(&self.info(probe).id, probe.name, vec![fault]);
        variant.rules.expect = probe.expect;
        variant.rules.is_named = context.is_named;
        let subject = Arc::make_mut(&mut script.case.script);
        // A second try is for the points of a sweep alone.
        subject.rerun = false;
        if probe.expect == Expect::Unchanged {
            let except =
                OneOrMany(TOOLS.histories.iter().flat_map(|it| it.objects.clone()).collect());
            subject.checks = vec![Check::Unchanged(UnchangedCheck { except })];
        }
        Ok(Variant { workload: Some(script), ..variant })
    }

    pub fn without_run(&self, probe: &Probe<Fault>, conclusion: &Conclusion) -> FaultResult {
        self.of(result_without_run(self.info(probe), conclusion), self.script())
    }

    /// `sender` is the program whose request a sweep has spoiled.
    pub fn result(
        &self,
        probe: &Probe<Fault>,
        judged: &Judged,
        script: &Script,
        sender: &str,
    ) -> FaultResult {
        let (conclusion, mut result) =
            (&judged.judgement.conclusion, judged.result(self.info(probe)));
        let fired = judged.faulted().map_or(&[][..], |run| &run.seen.record.fault);
        let reason = words::reason(conclusion, Names { fault: probe.name, fired, sender });
        result.reason = reason.map(|it| judged.hide_secrets(&it));
        if let Some(reason) =
            result.reason.as_mut().filter(|_| !matches!(conclusion, Conclusion::Untouched(_)))
        {
            result.info.story.cause.clone_from(reason);
            *reason += &match conclusion {
                Conclusion::Exposed(Cause::Breach { .. }) => String::new(),
                Conclusion::Exposed(_) => harm(judged),
                _ if judged.evidence().is_empty() => String::new(),
                _ => format!(
                    "{}{}",
                    if reason.ends_with('.') { "\n" } else { ": " },
                    judged.evidence()
                ),
            };
        }
        result.seconds = seconds(judged.spent);
        result.is_known_weakness =
            matches!(conclusion, Conclusion::Exposed(Cause::ToolWeakness(_)));
        result.is_partial = match conclusion {
            // A run that gets to its end lists every breach. Any other failure hides what follows it.
            Conclusion::Exposed(Cause::Breach { .. }) => {
                judged.faulted().is_none_or(|run| run.seen.has_failed_step())
            }
            Conclusion::Exposed(_) => true,
            _ => false,
        };
        let mut result = self.of(result, script);
        if let Some(run) = judged.faulted() {
            let patience = judged.hide_secrets(&patience(&run.seen.journal));
            result.result.patience = Some(patience)
                .filter(|it| !it.is_empty() && run.faults.iter().any(Fault::is_delay));
            Arc::make_mut(&mut result.case.script).faults.clone_from(&run.faults);
        }
        result
    }

    fn of(&self, result: CaseResult, Script { case, secrets, .. }: &Script) -> FaultResult {
        let result = CaseResult {
            seal: Some(seal::kind_for(case)),
            logs: Some(self.logs.path.clone()),
            ..result
        };
        FaultResult { result, case: case.clone(), secrets: secrets.clone(), causes: Vec::new() }
    }
}

/// What became of the cluster, to follow the cause.
fn harm(judged: &Judged) -> String {
    let missing = judged.judgement.differences.iter().filter(|it| it.mismatch == Mismatch::Missing);
    match &Vec::from_iter(IndexSet::<_>::from_iter(missing.map(|it| it.resource.clone())))[..] {
        _ if judged.judgement.harm.is_some() => String::new(),
        [] if judged.judgement.is_through => {
            "; it exits 0, and leaves the cluster otherwise".into()
        }
        [] => String::new(),
        missing => format!("; objects went missing for {}", listed(missing)),
    }
}

/// How a run waited for what was held.
fn patience(journal: &[Entry]) -> String {
    let mut waits = journal.iter().filter_map(Entry::fault).filter(|it| !it.patience.is_empty());
    let mut parts = Vec::new();
    if let Some(first) = waits.next() {
        let more = match waits.count() {
            0 => String::new(),
            more => format!(", and for {more} more"),
        };
        parts.push(format!("it waited: {} for {}{more}", first.patience, first.target));
    }
    let unmet = Vec::from_iter(Entry::still_held(journal).into_iter().map(|it| it.target.clone()));
    if !unmet.is_empty() {
        parts.push(format!("it did no more than in the control to wait for {}", listed(&unmet)));
    }
    parts.join("; ")
}
