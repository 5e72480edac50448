//! Runs one case to its result: the control, the faulted run, and the comparison with its snapshot.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use anyhow::Result;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseInfo, CaseResult, Comparison, Timelines};
use shakedown_model::verdict::Verdict;
use shakedown_process::write_private;

use crate::controls::{Control, Controls, Slot};
use crate::script::{Files, Play, Ran};
use crate::suite::Entry;
use crate::{Harness, plan};

impl Harness {
    /// Runs a case `repeat` times and compares it with its snapshot. Nothing is written but logs.
    pub async fn run_case(&self, entry: &Entry, repeat: usize) -> CaseResult {
        self.run_among(entry, repeat, &Controls::default()).await
    }

    /// Like [`Self::run_case`], where another case may have run the same control.
    pub(crate) async fn run_among(
        &self,
        entry: &Entry,
        repeat: usize,
        controls: &Controls,
    ) -> CaseResult {
        let (info, start) = (plan::info(&entry.case, self.toolbox()), Instant::now());
        let planned = async {
            let spec = self.world_for(&entry.case).await?;
            self.prefetch(&spec).await.map(|()| spec)
        };
        let spec = match planned.await {
            Ok(spec) => spec,
            Err(reason) => return CaseResult::without_outcome(info, Verdict::NotRun, reason),
        };
        let play = Play {
            harness: self,
            case: &entry.case,
            spec: &spec,
            files: Files::Fixtures(&entry.origin),
        };
        let ran = play.repeat(&info, entry, repeat, controls).await;
        let result = ran.unwrap_or_else(|error| {
            CaseResult::without_outcome(info, Verdict::Error, format!("{error:#}"))
        });
        let logs = Some(self.logs(&entry.case.id)).filter(|logs| logs.exists());
        CaseResult { seconds: seconds_since(start), logs, ..result }
    }
}

/// Rounded, since a result file is no place for nanoseconds.
pub(crate) fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_millis() as f64 / 1000.0
}

impl Play<'_> {
    async fn repeat(
        &self,
        info: &CaseInfo,
        entry: &Entry,
        times: usize,
        controls: &Controls,
    ) -> Result<CaseResult> {
        let snapshot = entry.snapshot()?;
        let _ = std::fs::remove_dir_all(self.harness.logs(&info.id));
        let mut first = None;
        for round in 1.. {
            let (mut result, last) = self.both_runs(info, controls.slot(self.case, round)).await?;
            let text = result.outcome.as_ref().map(Outcome::to_yaml).unwrap_or_default();
            let agrees = *first.get_or_insert_with(|| text.clone()) == text;
            (result.snapshot, result.expected) = match &snapshot {
                _ if !agrees => (Some(Comparison::Mismatch), first.clone()),
                Some(expected) if *expected == text => (Some(Comparison::Match), None),
                Some(expected) => (Some(Comparison::Mismatch), Some(expected.clone())),
                None => (Some(Comparison::Missing), None),
            };
            result.reason = match self.case.script.reported {
                _ if !agrees => Some(format!(
                    "run {round} of {times} differs from the first: the case is not stable"
                )),
                Some(reported) if snapshot.is_none() => {
                    let relation =
                        if reported == result.verdict { "agrees with" } else { "differs from" };
                    Some(format!("this run {relation} the report, which saw `{reported}`"))
                }
                _ => None,
            };
            let is_last = !agrees || round >= times;
            self.harness
                .dispose(
                    &info.id,
                    last.world,
                    is_last && result.snapshot != Some(Comparison::Match),
                )
                .await?;
            if is_last {
                result.is_unstable = !agrees;
                return Ok(result);
            }
        }
        unreachable!("the rounds are endless")
    }

    async fn both_runs(&self, info: &CaseInfo, slot: Slot) -> Result<(CaseResult, Ran)> {
        let (outcome, timelines, last) = match self.control(slot).await? {
            Continue(control) => {
                let faulted = self.run(&self.case.script.faults, "faulted").await?;
                let timelines =
                    Timelines { control: control.timeline, faulted: faulted.timeline() };
                (Outcome::judge(control.record, Some(faulted.record.clone())), timelines, faulted)
            }
            Break(only) => {
                let timelines = Timelines { control: only.timeline(), faulted: Vec::new() };
                (Outcome::judge(only.record.clone(), None), timelines, only)
            }
        };
        let outcome = self.label(outcome, info, &last).await?;
        Ok((
            CaseResult::with_outcome(
                CaseInfo { tools: outcome.tools.clone(), ..info.clone() },
                outcome,
                timelines,
            ),
            last,
        ))
    }

    /// Breaks with the run itself if no faulted run is to follow.
    async fn control(&self, slot: Slot) -> Result<ControlFlow<Ran, Control>> {
        let mut shared = slot.lock().await;
        if let Some(control) = &*shared {
            let log = |id| self.harness.logs(id).join("control.log");
            let pointer = format!("The same run as {}\n", log(&control.case).display());
            write_private(&log(&self.case.id), pointer)?;
            return Ok(Continue(control.clone()));
        }
        let ran = self.run(&[], "control").await?;
        if !ran.record.passed || self.case.script.faults.is_empty() {
            return Ok(Break(ran));
        }
        let control =
            Control { case: self.case.id.clone(), timeline: ran.timeline(), record: ran.record };
        *shared = Some(control.clone());
        drop(shared);
        ran.world.stop(self.harness).await?;
        Ok(Continue(control))
    }

    /// Adds what the runs were runs of.
    pub(crate) async fn label(
        &self,
        outcome: Outcome,
        info: &CaseInfo,
        last: &Ran,
    ) -> Result<Outcome> {
        let mut tools = info.tools.clone();
        if let Some(lab) = last.world.lab() {
            for package in plan::requirements(self.case).packages {
                tools.insert(package.clone(), lab.package_version(&package).await?);
            }
        }
        let is_stock = self.case.cluster.has_node() && self.harness.settings.node_image.is_some();
        let has_node = self.case.cluster.has_node()
            || plan::built_images(self.case).iter().any(|name| name == "node" || name == "base");
        let faults = self.case.script.faults.iter().map(|fault| last.describe(fault));
        Ok(Outcome {
            evidence: info.evidence,
            tools,
            node_image: has_node.then(|| if is_stock { "stock" } else { "rebuilt" }.into()),
            faults: faults.collect(),
            ..outcome
        })
    }
}
