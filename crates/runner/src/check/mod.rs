//! `shakedown check`: learns what a command depends on, then runs it under each fault that applies.

mod advice;
mod narrow;
mod probe;
mod project;
mod request;
mod save;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures::StreamExt;
pub use probe::fault_names;
pub use project::Project;
pub use request::Request;
use shakedown_model::case::Case;
use shakedown_model::journal::{Entry, inventory};
use shakedown_model::outcome::{CheckRecord, Outcome, RunRecord};
use shakedown_model::results::{CaseInfo, CaseResult, Timelines};
use shakedown_model::scenario::{Check, Fault};
use shakedown_model::verdict::Verdict;

use self::probe::Probe;
use crate::case::seconds_since;
use crate::script::{Files, Play, Ran};
use crate::{Harness, Listener, Schedule, WorldSpec, plan};

/// One fault's result, and the case that shows it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub result: CaseResult,
    case: Case,
}

/// The run without a fault, which all the faults share.
struct Control {
    case: Case,
    spec: WorldSpec,
    record: RunRecord,
    journal: Vec<Entry>,
    timeline: Vec<Entry>,
    /// As it stands if no other run is made.
    outcome: Outcome,
}

struct Checker<'a> {
    harness: &'a Harness,
    request: &'a Request,
    listener: &'a dyn Listener,
}

impl Harness {
    /// One finding for each fault that `request` names, or for all. An error means that none can be made.
    pub async fn check(
        &self,
        request: &Request,
        schedule: Schedule,
        listener: &dyn Listener,
    ) -> Result<Vec<Finding>> {
        let probes = probe::chosen(request)?;
        let checker = Checker { harness: self, request, listener };
        let case = request.case(self.toolbox(), &probes)?;
        let planned = async {
            let spec = self.world_for(&case).await?;
            self.prefetch(&spec).await.map(|()| WorldSpec { fresh: true, ..spec })
        };
        let all = |verdict, reason: String| {
            let finding = |probe| checker.without_run(&case, probe, verdict, reason.clone());
            probes.iter().map(finding).collect()
        };
        let control = match planned.await {
            Ok(spec) => checker.control(case.clone(), spec).await,
            Err(reason) => return Ok(all(Verdict::NotRun, reason)),
        };
        let control = match control {
            Ok(control) => control,
            Err(error) => return Ok(all(Verdict::Error, format!("{error:#}"))),
        };
        let at_once = schedule.jobs / schedule.weight(request.cluster);
        Ok(futures::stream::iter(&probes)
            .map(|probe| checker.try_fault(&control, probe))
            .buffered(at_once)
            .collect()
            .await)
    }
}

impl Checker<'_> {
    fn play<'a>(&'a self, case: &'a Case, spec: &'a WorldSpec) -> Play<'a> {
        Play { harness: self.harness, case, spec, files: Files::Project(&self.request.project) }
    }

    fn info(&self, case: &Case, probe: &Probe) -> CaseInfo {
        let id = format!("{}/{}", case.family, probe.name);
        CaseInfo { id, fault: Some(probe.name.into()), ..plan::info(case, self.harness.toolbox()) }
    }

    fn without_run(&self, case: &Case, probe: &Probe, verdict: Verdict, reason: String) -> Finding {
        Finding {
            result: CaseResult::without_outcome(self.info(case, probe), verdict, reason),
            case: case.clone(),
        }
    }

    async fn control(&self, mut case: Case, mut spec: WorldSpec) -> Result<Control> {
        let _ = std::fs::remove_dir_all(self.harness.logs(&case.id));
        let _task = self.harness.toolbox().task("running it once with no fault");
        let mut ran = self.play(&case, &spec).run(&[], "control").await?;
        // The controller manager costs seconds for each run, and most installers never meet it.
        if !ran.world.cluster()?.has_controllers()
            && ran.journal.iter().filter_map(Entry::api).any(probe::needs_controllers)
        {
            ran.world.stop(self.harness).await?;
            spec.controllers = true;
            Arc::make_mut(&mut case.script).requires.get_or_insert_default().controllers = true;
            ran = self.play(&case, &spec).run(&[], "control").await?;
        }
        let info = plan::info(&case, self.harness.toolbox());
        let outcome = self
            .play(&case, &spec)
            .label(Outcome::judge(ran.record.clone(), None), &info, &ran)
            .await?;
        let (timeline, Ran { record, journal, world, .. }) = (ran.timeline(), ran);
        self.harness.dispose(&case.id, world, !record.passed).await?;
        Ok(Control { case, spec, record, journal, timeline, outcome })
    }

    async fn try_fault(&self, control: &Control, probe: &Probe) -> Finding {
        let (mut info, start) = (self.info(&control.case, probe), Instant::now());
        let mut finding = if !control.record.passed {
            let advice = advice::for_failing_control(
                &control.record,
                &control.journal,
                self.request.cluster,
            );
            (info.story.cause, info.story.remedy) =
                ("it fails with no fault at all".into(), advice);
            let reason = format!("{}: {}", info.story.cause, control.record.error_text());
            let timelines = Timelines { control: control.timeline.clone(), faulted: Vec::new() };
            let result = CaseResult::with_outcome(info, control.outcome.clone(), timelines);
            let reason = Some(format!("{reason}\n{}", result.info.story.remedy).trim_end().into());
            Finding { result: CaseResult { reason, ..result }, case: control.case.clone() }
        } else if let Some(reason) = probe.why_not(&control.journal, self.request) {
            self.without_run(&control.case, probe, Verdict::Untouched, reason)
        } else {
            self.listener.started(&info);
            let found = self.under_fault(control, probe, info).await;
            let mut finding = found.unwrap_or_else(|error| {
                self.without_run(&control.case, probe, Verdict::Error, format!("{error:#}"))
            });
            finding.result.seconds = seconds_since(start);
            self.listener.finished(&finding.result);
            finding
        };
        finding.result.logs = Some(self.harness.logs(&control.case.id));
        finding
    }

    async fn under_fault(
        &self,
        control: &Control,
        probe: &Probe,
        mut info: CaseInfo,
    ) -> Result<Finding> {
        let mut case = control.case.clone();
        let script = Arc::make_mut(&mut case.script);
        script.faults = vec![probe.fault(&script.steps)];
        script.checks = vec![match &script.faults[0] {
            Fault::Action(_) => Check::Unchanged(advice::bookkeeping()),
            _ => Check::Leaves(inventory::counts(&control.journal)),
        }];
        let mut ran = self.play(&case, &control.spec).run(&case.script.faults, probe.name).await?;
        let missing = narrow::missing(&control.journal, &ran.journal);
        let mut reason = None;
        if narrow::exposes(&ran) {
            let cause;
            (case, ran, cause) = narrow::narrow(self, control, probe, case, ran, &missing).await?;
            info.story.cause = cause;
            info.story.remedy = advice::for_fault(probe.name, &ran.journal);
            let also = if missing.is_empty() {
                String::new()
            } else {
                format!("; objects went missing for {}", missing.join(", "))
            };
            reason = Some(format!("{}{also}", info.story.cause));
        }
        // The control made just what the check counts, so it passes that check by its very terms.
        let checks = ran
            .record
            .checks
            .iter()
            .map(|check| CheckRecord { failed: Vec::new(), ..check.clone() })
            .collect();
        let outcome = Outcome::judge(
            RunRecord { checks, ..control.record.clone() },
            Some(ran.record.clone()),
        );
        let outcome = self.play(&case, &control.spec).label(outcome, &info, &ran).await?;
        if outcome.verdict == Verdict::Untouched {
            reason = Some("the fault was armed, and nothing set it off".into());
        }
        let timelines = Timelines { control: control.timeline.clone(), faulted: ran.timeline() };
        self.harness.dispose(&info.id, ran.world, outcome.verdict == Verdict::Exposed).await?;
        Ok(Finding {
            result: CaseResult { reason, ..CaseResult::with_outcome(info, outcome, timelines) },
            case,
        })
    }
}
