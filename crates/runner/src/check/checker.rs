//! One command under check: the variant for each of its faults, and the result of each.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use indexmap::IndexSet;
use parking_lot::Mutex;
use shakedown_faults::{Context, Fault, Probe};
use shakedown_judge::inventory::Mismatch;
use shakedown_judge::messages::listed;
use shakedown_judge::tools::TOOLS;
use shakedown_judge::{
    Archive, Cause, Conclusion, Doubt, Expect, Judgement, Level, Record, Untouched,
};
use shakedown_model::cluster::Pods;
use shakedown_model::journal::Entry;
use shakedown_model::news::Listener;
use shakedown_model::redact::Redactor;
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_model::verdict::Verdict;
use shakedown_process::write_atomically;
use shakedown_project::Project;
use shakedown_project::script::Scripts;

use shakedown_scenario::{Check, UnchangedCheck};

use super::{FaultResult, Request, relevance};

use crate::engine::script::Script;
use crate::engine::{Experiment, Variant, result_without_run};
use crate::world::log_dir::LogDir;
use crate::world::{plan, seal};
use crate::{Harness, WorldSpec};

pub(super) const OLD_CHART_FAILS: &str =
    "the chart cannot be installed as it was at the merge base";

pub(super) struct Checker<'a> {
    pub harness: &'a Harness,
    pub request: &'a Request,
    pub listener: &'a dyn Listener,
    pub name: String,
    /// The request's setting, without secrets.
    pub setting: Option<String>,
    pub logs: LogDir,
    /// With the files that the command reads.
    pub project: Project,
    pub scripts: Scripts,
    /// The tools that the control has taken from PATH, with their versions.
    pub path_tools: Values,
    /// The secrets that the steps have variables for. Those that a run reveals are only redacted.
    pub given_secrets: Redactor,
    /// Its workload is the command as it was given.
    pub experiment: Experiment<'a, Script>,
    /// The records so far, if the user wants them saved.
    pub archive: Option<Mutex<Archive>>,
    archive_file: Option<PathBuf>,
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
        let (name, directory) = request.name_and_dir(&case, &secrets);
        let setting = request.shown_setting(&secrets);
        let logs = harness.new_logs(&format!("{}/{directory}", case.family))?;
        let id = case.id.clone();
        let scripts = Scripts::of(&request.command, &project);
        let shared = project.shared().into();
        let given_secrets = secrets.clone();
        let mut script =
            Script::new(case, WorldSpec::default(), Some(project.clone()), shared, secrets);
        script.added.clone_from(&request.files);
        script.public_name = request.chart_name().cloned();
        script.unsupplied = request.unsupplied(inputs).into();
        let experiment = Experiment::new(harness, listener, &id, logs.path.clone(), script);
        let archive_file =
            request.save_records.as_ref().map(|dir| dir.join(format!("{directory}.json.gz")));
        let archive = archive_file.as_ref().map(|_| Archive::new(&name, request.levels()).into());
        Ok(Self {
            harness,
            request,
            listener,
            name,
            setting,
            logs,
            project,
            scripts,
            path_tools: Values::new(),
            given_secrets,
            experiment,
            archive,
            archive_file,
        })
    }

    pub fn save_records(&self) -> Result<()> {
        let (Some(archive), Some(file)) = (&self.archive, &self.archive_file) else {
            return Ok(());
        };
        let bytes = archive.lock().save()?;
        write_atomically(file, bytes)
            .with_context(|| format!("cannot save the records as {}", file.display()))
    }

    /// The script that `variant` runs.
    pub fn script_of<'s>(&'s self, variant: &'s Variant<Script>) -> &'s Script {
        variant.workload.as_ref().unwrap_or(self.script())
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

    /// How to run `script`, the command or a changed form of it, under `probe`. Returns the conclusion if the fault does not apply.
    pub fn variant(
        &self,
        probe: &Probe<Fault>,
        mut script: Script,
        control: &Record,
    ) -> Result<Variant<Script>, Conclusion> {
        let steps = self
            .request
            .steps(&self.given_secrets)
            .map_err(|error| Conclusion::Error(format!("{error:#}")))?;
        let context = Context {
            journal: control.own_journal(),
            steps: &script.case.script.steps,
            is_named: !self.request.faults.is_empty()
                || self.request.also.iter().any(|name| name == probe.name),
            has_controllers: self.has_controllers(),
            commands: &steps.others,
            mirror: self.request.mirror.as_ref(),
            setup: &control.journal[..control.own_start],
            is_simulated: control.pods.is_some(),
            runs_containers: control.runs_containers,
        };
        let fault = probe
            .fault(&context)
            .map_err(|why| Conclusion::Untouched(Untouched::DoesNotApply(why.into())))?;
        if !context.is_named
            && let Some(reason) = relevance::skip_reason(probe.name, self.request, control)
        {
            return Err(Conclusion::Untouched(Untouched::DoesNotApply(reason.into())));
        }
        let mut variant = Variant::new(&self.info(probe).id, probe.name, vec![fault]);
        variant.criteria.expect = probe.expect;
        variant.criteria.level =
            self.request.levels().of(probe.name, probe.level).unwrap_or_default();
        variant.criteria.is_chart = self.request.is_chart;
        variant.criteria.is_named = context.is_named;
        variant.criteria.is_extra =
            probe.is_optional && self.request.implied.iter().any(|name| name == probe.name);
        variant.criteria.explained_by = probe.explained_by.map(Into::into);
        let subject = Arc::make_mut(&mut script.case.script);
        // A second try is for the points of a sweep alone.
        subject.rerun = false;
        if probe.expect == Expect::Unchanged {
            let except = OneOrMany(
                TOOLS.histories.iter().flat_map(|history| history.objects.clone()).collect(),
            );
            subject.checks = vec![Check::Unchanged(UnchangedCheck { except })];
        }
        Ok(Variant { workload: Some(script), ..variant })
    }

    pub fn without_run(&self, probe: &Probe<Fault>, conclusion: &Conclusion) -> FaultResult {
        self.of(result_without_run(self.info(probe), conclusion), self.script())
    }

    pub fn result(
        &self,
        probe: &Probe<Fault>,
        variant: &Variant<Script>,
        judgement: &Judgement,
    ) -> FaultResult {
        let mut result = variant.result(judgement, self.info(probe));
        let conclusion = &judgement.conclusion;
        result.reason = judgement.reason();
        if let Some(reason) = &mut result.reason
            && !matches!(conclusion, Conclusion::Untouched(_))
        {
            result.info.story.cause.clone_from(reason);
            let evidence = judgement.evidence();
            *reason += &match conclusion {
                Conclusion::Exposed(Cause::Violation { .. }) => String::new(),
                Conclusion::Exposed(_) => harm(judgement),
                _ if evidence.is_empty() => String::new(),
                _ if reason.ends_with('.') => format!("\n{evidence}"),
                _ => format!(": {evidence}"),
            };
        }
        if let Some(Cause::ToolWeakness(weakness)) = judgement.cause() {
            result.is_tolerated = true;
            result.info.story.remedy.clone_from(&weakness.message);
        }
        result.is_incomplete = matches!(conclusion, Conclusion::Inconclusive(Doubt::JobMayWait(_)));
        result.is_tolerated |=
            judgement.cause().is_some() && judgement.criteria.level == Level::Note;
        result.is_partial = match judgement.cause() {
            // A run that gets to its end lists every violation or difference. Any other failure hides what follows it.
            Some(Cause::Violation { .. } | Cause::SecondRunChanges | Cause::UpgradeDiffers) => {
                judgement.faulted().is_none_or(Record::has_failed_step)
            }
            None => matches!(conclusion, Conclusion::Untouched(Untouched::Untestable(_))),
            Some(_) => true,
        };
        let mut result = self.of(result, self.script_of(variant));
        if matches!(conclusion, Conclusion::NotRun(obstacle) if self.request.excused.contains(obstacle))
        {
            result.is_excused = true;
            result.result.is_partial = true;
            result.result.verdict = Verdict::Untouched;
            result.result.reason = Some(format!("{OLD_CHART_FAILS}: {}", judgement.evidence()));
        }
        if let Some(run) = judgement.faulted() {
            let patience = patience(&run.journal);
            if judgement.criteria.is_delay && !patience.is_empty() {
                result.result.patience = Some(judgement.hide_secrets(&patience));
            }
            Arc::make_mut(&mut result.case.script).faults = variant.shown_faults(judgement);
        }
        result
    }

    fn of(&self, mut result: CaseResult, Script { case, secrets, .. }: &Script) -> FaultResult {
        result.info.tools.extend(self.path_tools.clone());
        result.info.from_path = self.path_tools.keys().cloned().collect();
        let result = CaseResult {
            seal: Some(seal::kind_for(case)),
            logs: Some(self.logs.path.clone()),
            ..result
        };
        FaultResult {
            result,
            case: case.clone(),
            secrets: secrets.clone(),
            causes: Vec::new(),
            is_excused: false,
        }
    }
}

/// What became of the cluster, to follow the cause.
fn harm(judgement: &Judgement) -> String {
    let missing =
        judgement.differences.iter().filter(|difference| difference.mismatch == Mismatch::Missing);
    match &missing
        .map(|difference| difference.object.resource.clone())
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect::<Vec<_>>()[..]
    {
        _ if judgement.harm.is_some() => String::new(),
        [] if judgement.reached_end => "; it exits 0, with a different end state".into(),
        [] => String::new(),
        missing => format!("; missing objects: {}", listed(missing)),
    }
}

/// How a run waited for what was held.
fn patience(journal: &[Entry]) -> String {
    let mut waits =
        journal.iter().filter_map(Entry::fault).filter(|event| !event.patience.is_empty());
    let mut parts = Vec::new();
    if let Some(first) = waits.next() {
        let more = match waits.count() {
            0 => String::new(),
            more => format!(", and for {more} more"),
        };
        parts.push(format!("the command waited for {} ({}){more}", first.target, first.patience));
    }
    let unmet: Vec<_> =
        Entry::still_held(journal).into_iter().map(|event| event.target.clone()).collect();
    if !unmet.is_empty() {
        parts.push(format!("the command did not wait for {}", listed(&unmet)));
    }
    parts.join("; ")
}
