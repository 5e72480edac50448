//! Gathers the faults that a command is exposed to into findings.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use shakedown_faults::{Fault, Probe};
use shakedown_judge::Diagnosis;
use shakedown_judge::inventory::{Difference, Mismatch};
use shakedown_judge::{Cause, Conclusion, Stumble};
use shakedown_model::finding::{Finding, Note};
use shakedown_model::journal::Sender;
use shakedown_model::verdict::Verdict;
use shakedown_report::words::{self, sentence};

use super::Checked;
use super::checker::Checker;
use super::fix::MOST_TRIES;
use super::hidden::KnownRace;
use crate::experiment::{Judged, Run};
use crate::script::Script;

const MOST_OBJECTS: usize = 10;
const MOST_TROUBLES: usize = 5;

/// One fault that the command is exposed to.
pub(super) struct Exposure<'a> {
    pub probe: &'a Probe<Fault>,
    /// Of its result among the check's.
    pub position: usize,
    pub script: &'a Script,
    pub judged: Judged,
    pub cause: Cause,
    pub stumble: Stumble,
}

impl<'a> Exposure<'a> {
    pub fn of(
        probe: &'a Probe<Fault>,
        position: usize,
        script: &'a Script,
        judged: Judged,
    ) -> Option<Self> {
        let Conclusion::Exposed(cause) = judged.judgement.conclusion.clone() else { return None };
        let stumble = judged.judgement.stumble.clone()?;
        Some(Self { probe, position, script, judged, cause, stumble })
    }

    pub fn late(&self) -> &[String] {
        match &self.cause {
            Cause::Race { late, .. } => late,
            _ => &[],
        }
    }

    fn diagnosis(&self) -> Option<Diagnosis> {
        let run = self.judged.faulted()?;
        if matches!(self.cause, Cause::Race { .. }) || !run.seen.has_failed_step() {
            return None;
        }
        Diagnosis::of_run(&run.seen)
    }

    /// Whether one change could mend both: they are of one kind, and go wrong at one command or object.
    fn shares_cause_with(&self, other: &Self) -> bool {
        let fails_on_top =
            |it: &Self| matches!(it.cause, Cause::SecondRunFails | Cause::UpgradeFails);
        let is_one_kind = words::code(&self.cause) == words::code(&other.cause)
            || fails_on_top(self) && fails_on_top(other);
        let is_one_place = match (&self.stumble.request, &other.stumble.request) {
            (Some(own), Some(theirs)) => {
                self.objects().first() == other.objects().first()
                    || own.detail.sender.is_some() && own.shares_arguments_with(theirs)
            }
            (own, theirs) => own.is_none() && theirs.is_none(),
        };
        is_one_kind && is_one_place
    }

    /// The first is the one at which it went wrong.
    fn objects(&self) -> IndexSet<String> {
        let changes = self.judged.faulted().into_iter().flat_map(|run| &run.seen.changes);
        let differences =
            self.judged.judgement.differences.iter().filter(|_| self.judged.judgement.is_through);
        // The name of an object that is one too many may be random.
        let label = |it: &Difference| match it.mismatch {
            Mismatch::Extra => format!("{}/*", it.resource),
            _ => it.object.clone(),
        };
        let found: IndexSet<_> = changes.chain(differences).map(label).take(MOST_OBJECTS).collect();
        if found.is_empty() { self.stumble.object().into_iter().collect() } else { found }
    }
}

impl Checker<'_> {
    /// Returns the races that are known failures.
    pub(super) async fn add_findings(
        &self,
        mut exposures: Vec<Exposure<'_>>,
        checked: &mut Checked,
    ) -> Result<Vec<KnownRace>> {
        let mut known_races = Vec::new();
        exposures.sort_by_key(|it| it.position);
        let (mut groups, mut weaknesses) =
            (Vec::<Vec<Exposure<'_>>>::new(), IndexMap::<_, Vec<_>>::new());
        for exposure in exposures {
            if matches!(exposure.cause, Cause::Breach { .. }) {
                self.add_breaches(&exposure, checked).await?;
            } else if let Cause::ToolWeakness(weakness) = exposure.cause {
                checked.faults[exposure.position]
                    .result
                    .info
                    .story
                    .remedy
                    .clone_from(&weakness.says);
                weaknesses.entry(&weakness.says).or_default().push(exposure.probe.name);
            } else if let Some(group) =
                groups.iter_mut().find(|it| it[0].shares_cause_with(&exposure))
            {
                group.push(exposure);
            } else {
                groups.push(vec![exposure]);
            }
        }
        for (says, faults) in weaknesses {
            let says = format!(
                "It fails under {}. {says} Name a fault with --fault to make it count.",
                faults.join(", ")
            );
            checked.notes.push(Note { check: self.name.clone(), says });
        }
        for group in &groups {
            let first = &group[0];
            let diagnosis = first.diagnosis();
            let objects = match &diagnosis {
                // It has failed before any request was refused, so the control's first write is not at fault.
                Some(found)
                    if !found.is_hint
                        && first.stumble.request.as_ref().is_none_or(|it| it.status < 400) =>
                {
                    Vec::from_iter(found.object.clone())
                }
                _ => Vec::from_iter(first.objects()),
            };
            let id = self.finding(words::code(&first.cause), objects.clone(), "", &first.judged).id;
            let is_known = self.request.known.has(&id);
            if is_known {
                known_races.extend(
                    group
                        .iter()
                        .map(|it| (it.position, it.late().to_vec()))
                        .filter(|it| !it.1.is_empty()),
                );
            }
            let fix = self.fix(group, if is_known { 0 } else { MOST_TRIES }).await;

            let cure = diagnosis.as_ref().filter(|_| !fix.is_checked).map(|it| &it.cure);
            let remedy = first.judged.hide_secrets(cure.unwrap_or(&fix.says));
            for exposure in group {
                checked.faults[exposure.position].result.info.story.remedy.clone_from(&remedy);
            }
            let result = &checked.faults[first.position].result;
            let late = Vec::from_iter(IndexSet::<_>::from_iter(
                group.iter().flat_map(Exposure::late).cloned(),
            ));
            let sentence = match first.cause {
                Cause::Race { .. } => {
                    let command = sender(&first.stumble).map(Sender::in_short);
                    words::race(
                        command.as_deref(),
                        objects.first().map(String::as_str),
                        &late,
                        first.judged.judgement.is_through,
                    )
                }
                _ => {
                    let why = diagnosis.iter().map(|it| format!(" {}", it.cause));
                    sentence(&result.info.story.cause) + &String::from_iter(why)
                }
            };
            let mut finding =
                self.finding(words::code(&first.cause), objects, &sentence, &first.judged);
            finding.faults = group.iter().map(|it| it.probe.name.into()).collect();
            finding.objects.extend(late.iter().map(|it| first.judged.hide_secrets(it)));
            finding.fix = match &fix.patch {
                Some(patch) => format!("{remedy}\n\n{}", first.judged.hide_secrets(patch)),
                None => remedy,
            };
            finding.fix_checked = fix.is_checked;
            checked.findings.push(finding);
            if let Some(run) = first.judged.faulted().filter(|_| !self.harness.is_interrupted()) {
                self.experiment.keep_one_like(run, first.script, &result.info.id).await?;
            }
        }
        Ok(known_races)
    }

    pub(super) fn finding_of_control(&self, judged: &Judged) -> Option<Finding> {
        if judged.judgement.conclusion != Conclusion::AlwaysFails {
            return None;
        }
        let objects = Vec::from_iter(judged.judgement.stumble.iter().filter_map(Stumble::object));
        let sentence = "It fails with no fault at all.";
        let control = judged.control.as_deref().filter(|it| it.seen.has_failed_step());
        let Some(found) = control.and_then(|it| Diagnosis::of_run(&it.seen)) else {
            let finding = self.finding(Verdict::AlwaysFails.name(), objects, sentence, judged);
            return Some(Finding {
                fix: words::fix_of_control(&judged.judgement).into(),
                ..finding
            });
        };
        let objects = found.object.map_or(objects, |it| vec![it]);
        let cause = if found.is_hint { Verdict::AlwaysFails.name() } else { found.name };
        let finding = self.finding(cause, objects, &format!("{sentence} {}", found.cause), judged);
        Some(Finding { fix: judged.hide_secrets(&found.cure), ..finding })
    }

    /// One with no fault and no fix yet. The first of its `objects` goes into its id.
    pub(super) fn finding(
        &self,
        cause: &str,
        objects: Vec<String>,
        sentence: &str,
        judged: &Judged,
    ) -> Finding {
        let redact =
            |text: &str| judged.shown().map_or(text.into(), |run| run.redactor.redact(text));
        let objects = Vec::from_iter(objects.iter().map(|it| redact(it)));

        let troubles = judged.shown().map(troubles).unwrap_or_default();
        let lines = [sentence.to_owned()]
            .into_iter()
            .chain(ignored_errors(judged))
            .chain([judged.evidence()])
            .chain(troubles);
        let request = judged.judgement.stumble.as_ref().and_then(|it| it.request.as_ref());
        Finding {
            id: self.id(cause, objects.first().map(String::as_str)),
            check: self.name.clone(),
            cause: cause.into(),
            place: self.place(objects.first(), "", request, judged),
            objects,
            says: redact(Vec::from_iter(lines).join("\n").trim_end()),
            ..Finding::default()
        }
    }
}

fn sender(stumble: &Stumble) -> Option<&Sender> {
    stumble.request.as_ref()?.detail.sender.as_deref()
}

/// Those that the control did not print too.
fn ignored_errors(judged: &Judged) -> Vec<String> {
    let control = judged.faulted().and(judged.control.as_deref());
    let is_usual = |line: &str| control.is_some_and(|it| it.ignored_errors.contains(line));
    let lines = judged.shown().into_iter().flat_map(|it| it.ignored_errors.lines());
    lines.filter(|line| !is_usual(line)).map(Into::into).collect()
}

/// What the cluster says is in the way, if the run failed in a wait.
fn troubles(Run { seen, .. }: &Run) -> Vec<String> {
    let inventory = seen.inventory.iter().filter(|_| seen.wait.is_some() && seen.has_failed_step());
    // A denial of ours is no trouble of the subject's.
    let blockers = seen.awaited_blockers().into_iter().map(|it| (it.label(), it.words.clone()));
    let mut lines = Vec::from_iter(blockers);
    if lines.is_empty() {
        lines.extend(inventory.flat_map(|it| it.warnings.iter().cloned()));
    }
    let lines = lines.into_iter().map(|(object, words)| format!("{object}: {words}"));
    lines.filter(|line| !line.contains("shakedown.example.com")).take(MOST_TROUBLES).collect()
}
