//! Completes the judge's findings with what takes the user's files or more runs: their places and fixes.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::findings::{self, Draft};
use shakedown_judge::{Cause, Conclusion, Judgement};
use shakedown_model::finding::Finding;
use shakedown_model::verdict::Verdict;

use super::checker::Checker;
use super::fix::MAX_TRIES;
use super::hidden::KnownRace;
use super::{Checked, Known};
use crate::engine::Variant;
use crate::engine::script::Script;

/// One fault that has been judged.
pub(super) struct Trial<'a> {
    pub probe: &'a Probe<Fault>,
    /// The index of its result among the check's.
    pub position: usize,
    pub variant: Variant<Script>,
    pub judgement: Judgement,
}

pub(super) fn crlf_advice(file: &Path) -> String {
    format!(
        "{} has CRLF line endings, which a shell cannot run. Convert them to LF, and add `*.sh text eol=lf` to .gitattributes.",
        file.display()
    )
}

impl Checker<'_> {
    /// Has the judge report `judgements`. Adds the notes to `checked`, and returns the findings with their places.
    pub(super) async fn report(
        &self,
        judgements: &[&Judgement],
        checked: &mut Checked,
    ) -> Vec<Draft> {
        if let Some(archive) = &self.archive {
            archive.lock().add_round(judgements);
        }
        let mut report = findings::report(&self.name, judgements, &self.request.levels());
        if report
            .findings
            .iter()
            .chain(&report.incomplete)
            .any(|draft| self.may_have_random_id(draft))
        {
            let controls = self.two_controls().await;
            let all: Vec<_> = judgements.iter().copied().chain([&controls]).collect();
            report = findings::report(&self.name, &all, &self.request.levels());
        }
        checked.notes.extend(report.notes);
        for draft in report.findings.iter_mut().chain(&mut report.incomplete) {
            draft.finding.place = self.place(draft, judgements[draft.sources[0]]);
            self.blame_line_ends(&mut draft.finding);
        }
        checked.incomplete.extend(report.incomplete.into_iter().map(|draft| draft.finding));
        checked.notes.extend(findings::notes(&report.findings));
        report.findings.retain(|draft| draft.note_of.is_none());
        report.findings
    }

    fn may_have_random_id(&self, draft: &Draft) -> bool {
        let is_listed =
            matches!(&self.request.known, Known::These(ids) if ids.contains(&draft.finding.id));
        draft.is_name_unconfirmed && draft.note_of.is_none() && !is_listed
    }

    /// A judgement that has no finding, and only brings a second control, which shows what names are random.
    async fn two_controls(&self) -> Judgement {
        if self.experiment.controls().len() < 2 {
            let control = self.control_variant();
            let repeating = self.experiment.repeat_control(&control);
            if let Some(Err(error)) = self.harness.interruption.run_until_cancelled(repeating).await
            {
                tracing::warn!("cannot repeat the control: {error:#}");
            }
        }
        let mut judgement = Judgement::from(Conclusion::Survives);
        judgement.runs.controls = self.experiment.controls();
        judgement
    }

    /// A shell takes the carriage return for a part of each line's last word, and its errors do not show that.
    fn blame_line_ends(&self, finding: &mut Finding) {
        if finding.cause == Verdict::AlwaysFails.name()
            && let Some(file) = self.scripts.with_crlf()
        {
            finding.fix = crlf_advice(file);
            finding.place.get_or_insert(format!("{}:1", file.display()));
        }
    }

    /// Returns the races that are known failures.
    pub(super) async fn add_findings(
        &self,
        mut trials: Vec<Trial<'_>>,
        checked: &mut Checked,
    ) -> Result<Vec<KnownRace>> {
        trials.sort_by_key(|trial| trial.position);
        let judgements: Vec<_> = trials.iter().map(|trial| &trial.judgement).collect();
        let mut known_races = Vec::new();
        let mut last_kept = None;
        let mut fixes = HashMap::new();
        for Draft { mut finding, sources, .. } in self.report(&judgements, checked).await {
            let group: Vec<_> = sources.iter().map(|index| &trials[*index]).collect();
            let first = group[0];
            let is_known = self.request.known.has(&finding.id);
            let mut patch = None;
            if !matches!(first.judgement.cause(), Some(Cause::Violation { .. })) {
                // One run may show many defects, and a fix is verified for the whole run.
                let tries = if is_known { 0 } else { MAX_TRIES };
                let fix = match fixes.entry((sources, tries)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(self.fix(&group, tries).await),
                };
                if fix.is_checked || finding.fix.is_empty() {
                    let message = first.judgement.spelling().apply(&fix.message);
                    finding.fix = first.judgement.hide_secrets(&message);
                }
                finding.fix_checked = fix.is_checked;
                patch.clone_from(&fix.patch);
            }
            for trial in &group {
                let remedy = &mut checked.faults[trial.position].result.info.story.remedy;
                if remedy.is_empty() {
                    remedy.clone_from(&finding.fix);
                }
                if is_known && !trial.judgement.late().is_empty() {
                    known_races.push((trial.position, trial.judgement.late().to_vec()));
                }
            }
            if let Some(patch) = patch {
                finding.fix += &format!("\n\n{}", first.judgement.hide_secrets(&patch));
            }
            checked.findings.push(finding);
            // One fault may have many violations.
            if last_kept.replace(first.position) != Some(first.position) {
                self.keep_world(first.probe, &first.variant, &first.judgement).await?;
            }
        }
        Ok(known_races)
    }

    /// Repeats the run that shows `judgement` and leaves its world up, if failed cases are to be kept.
    pub(super) async fn keep_world(
        &self,
        probe: &Probe<Fault>,
        variant: &Variant<Script>,
        judgement: &Judgement,
    ) -> Result<()> {
        if self.harness.is_interrupted() {
            return Ok(());
        }
        let faults = variant.shown_faults(judgement);
        self.experiment.keep_one_like(&faults, self.script_of(variant), &self.info(probe).id).await
    }
}
