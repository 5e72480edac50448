//! Completes the judge's findings with what takes the user's files or more runs: their places and fixes.

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::findings::{self, Draft};
use shakedown_judge::{Cause, Judgement};
use shakedown_model::finding::Note;

use super::Checked;
use super::checker::Checker;
use super::fix::MAX_TRIES;
use super::hidden::KnownRace;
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

impl Checker<'_> {
    /// Has the judge report `judgements`. Adds the notes to `checked`, and returns the findings with their places.
    pub(super) fn report(&self, judgements: &[&Judgement], checked: &mut Checked) -> Vec<Draft> {
        if let Some(archive) = &self.archive {
            archive.lock().add_round(judgements);
        }
        let mut report = findings::report(&self.name, judgements, &self.request.levels());
        checked.notes.extend(report.notes.into_iter().map(|note| Note::new(&self.name, note)));
        for draft in report.findings.iter_mut().chain(&mut report.incomplete) {
            draft.finding.place = self.place(draft, judgements[draft.sources[0]]);
        }
        checked.incomplete.extend(report.incomplete.into_iter().map(|draft| draft.finding));
        checked.notes.extend(report.findings.iter().filter_map(Draft::note));
        report.findings.retain(|draft| draft.note_of.is_none());
        report.findings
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
        for Draft { mut finding, sources, .. } in self.report(&judgements, checked) {
            let group: Vec<_> = sources.iter().map(|index| &trials[*index]).collect();
            let first = group[0];
            let is_known = self.request.known.has(&finding.id);
            let mut patch = None;
            if !matches!(first.judgement.cause(), Some(Cause::Violation { .. })) {
                let fix = self.fix(&group, if is_known { 0 } else { MAX_TRIES }).await;
                if fix.is_checked || finding.fix.is_empty() {
                    finding.fix = first.judgement.hide_secrets(&fix.message);
                }
                finding.fix_checked = fix.is_checked;
                patch = fix.patch;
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
