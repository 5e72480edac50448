//! Runs the search for values that break a chart, as one case of its check.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::findings::as_one_word;
use shakedown_judge::{Conclusion, Level, Obstacle, Record};
use shakedown_model::finding::{NotTested, Note};
use shakedown_model::text::listed;
use shakedown_model::verdict::Verdict;
use shakedown_values::Reading;

use super::Checked;
use super::checker::Checker;
use crate::charts::values::{Report, Search, VALUES};
use crate::engine::script::excerpt;
use crate::engine::{RunSpec, Workload, seconds};

const MAX_UNREAD_KEYS: usize = 20;

impl Checker<'_> {
    /// With `is_beside_control` the search gets a cluster of its own, which ends with it.
    pub(super) async fn try_values(
        &self,
        probe: Option<&Probe<Fault>>,
        is_beside_control: bool,
    ) -> Result<Checked> {
        let mut checked = Checked::default();
        let Some((probe, search)) = probe.zip(self.request.values.as_ref()) else {
            return Ok(checked);
        };
        let start = Instant::now();
        let control = &self.experiment.controls()[0];
        let reading = search.read().await?;
        let unread = reading.unread_values();
        if !unread.is_empty() {
            let keys = listed(&unread, MAX_UNREAD_KEYS);
            let message = format!("No template reads these keys of values.yaml: {keys}.");
            checked.notes.push(Note::new(&self.name, "unused-value", message));
        }
        let searching = Box::pin(self.search(search, &reading, control, is_beside_control));
        let mut case = self.without_run(probe, &Conclusion::NotRun(Obstacle::Interrupted));
        let result = &mut case.result;
        match self.harness.interruption.run_until_cancelled(searching).await {
            None => {}
            Some(Err(error)) => {
                result.verdict = Verdict::Error;
                result.reason = Some(control.redactor.hide_secrets(&format!("{error:#}")));
            }
            Some(Ok(report)) => {
                result.verdict = if !report.findings.is_empty() {
                    Verdict::Exposed
                } else if report.has_tried {
                    Verdict::Survives
                } else {
                    Verdict::Untouched
                };
                result.reason = Some(excerpt(&report.coverage, &control.redactor));
                result.is_partial = report.is_partial;
                self.add_report(report, control, &mut checked);
                result.is_tolerated =
                    result.verdict == Verdict::Exposed && checked.findings.is_empty();
            }
        }
        result.seconds = seconds(start.elapsed());
        checked.faults.push(case);
        Ok(checked)
    }

    /// Searches in a world that has had the setup, and no install.
    async fn search(
        &self,
        search: &Search,
        reading: &Reading,
        control: &Record,
        is_beside_control: bool,
    ) -> Result<Report> {
        if reading.is_empty() {
            return Ok(Report {
                coverage: "No template reads a value.".into(),
                ..Report::default()
            });
        }
        let mut script = self.script().clone();
        let subject = Arc::make_mut(&mut script.case.script);
        subject.steps.clear();
        subject.checks.clear();
        subject.play.clear();
        let (world, prepared) = script.prepare(self.harness, RunSpec::default()).await?;
        if is_beside_control {
            world.forbid_reuse();
        }
        let report = async {
            script.perform(&world, prepared, RunSpec::default()).await?;
            let report = search.run(reading, &world, control, &self.request.levels()).await;
            world.ensure_healthy().await.and(report)
        };
        let report = report.await;
        world.stop(self.harness).await.and(report)
    }

    fn add_report(&self, report: Report, control: &Record, checked: &mut Checked) {
        let redactor = &control.redactor;
        let check = &self.name;
        let gap = report.gap.map(|gap| excerpt(&gap, redactor));
        checked.not_tested.extend(gap.map(|says| NotTested { check: check.clone(), says }));
        for (mut finding, level) in report.findings {
            let (summary, error) = finding.says.split_once('\n').unwrap_or_default();
            finding.says =
                format!("{}\n{}", redactor.hide_secrets(summary), excerpt(error, redactor));
            finding.fix = redactor.hide_secrets(&finding.fix);
            if self.request.levels().of(VALUES, level) == Some(Level::Finding) {
                finding.id = as_one_word(&format!("{check}/{}", finding.id));
                finding.check.clone_from(check);
                checked.findings.push(finding);
            } else {
                let command = finding.fix.lines().last().unwrap_or_default();
                checked.notes.push(Note {
                    fix: format!("To reproduce: {command}"),
                    place: finding.place,
                    ..Note::new(check, &finding.cause, finding.says)
                });
            }
        }
    }
}
