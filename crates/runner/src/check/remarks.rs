//! What a check has shown that is no failure, and what it has left out.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use shakedown_judge::{Judgement, Record, Remark, messages, remarks};
use shakedown_model::cluster::OWN;
use shakedown_model::finding::Image;
use shakedown_model::finding::{NotTested, Note};
use shakedown_model::journal::written;
use shakedown_model::play::Workload;
use shakedown_model::provider::RequiredProvider;
use shakedown_model::seal::SealKind;
use shakedown_model::verdict::Verdict;

use super::Checked;
use super::checker::Checker;

use crate::engine::script::excerpt;
use crate::world::seal;

const MAY_HAVE_STRAYED: &str = "There is no sandbox, so a command with its own kubeconfig or server address may have reached another cluster.";

impl Checker<'_> {
    /// What a reader must know of every verdict that rests on this control.
    pub(super) fn add_remarks(&self, judgement: &Judgement, checked: &mut Checked) {
        let Some(control) = judgement.control() else { return };
        let redactor = &control.redactor;
        let spelling = judgement.spelling();
        for mut remark in remarks(control) {
            if let Remark::Crashed(_, output) = &mut remark {
                *output = excerpt(output, redactor);
            }
            let check = self.name.clone();
            let says = redactor.redact(&spelling.apply(messages::remark(&remark).trim_end()));
            match messages::note_code(&remark) {
                Some(cause) => checked.notes.push(Note::new(&check, cause, says)),
                None => checked.not_tested.push(NotTested { check, says }),
            }
        }
        let substitutes = self.other_providers().into_iter().chain(self.unplayed(control));
        checked.not_tested.extend(substitutes.map(|says| NotTested {
            check: self.name.clone(),
            says: redactor.hide_secrets(&says),
        }));
        let mut warnings = Vec::new();
        if control.own_requests().next().is_none()
            && seal::kind_for(&self.script().case) == SealKind::None
        {
            warnings.push(MAY_HAVE_STRAYED.into());
        }
        let missing = control.missing_inputs.all().chain(&control.blocked.if_failed);
        warnings.extend(missing.map(|line| redactor.hide_secrets(line)));
        for fault in &mut checked.faults {
            fault.result.warnings.clone_from(&warnings);
        }
    }

    pub(super) fn add_images(&self, judgement: &Judgement, checked: &mut Checked) {
        let Some(control) = judgement.control() else { return };
        let redactor = &control.redactor;
        for workload in written::workloads(control.own_journal()) {
            checked.images.extend(workload.images().map(|(container, image)| Image {
                check: self.name.clone(),
                image: redactor.hide_secrets(image),
                workload: redactor.hide_secrets(&workload.request.label()),
                container: container.into(),
            }));
        }
        checked.images.sort_by(|a, b| (&a.image, &a.workload).cmp(&(&b.image, &b.workload)));
    }

    /// What a condition has to say, beside its violations.
    pub(super) fn notes_of_condition(&self, judgement: &Judgement) -> Vec<Note> {
        let Some(run) = judgement.faulted() else { return Vec::new() };
        let notes = judgement.examinations.iter().flat_map(|examination| &examination.notes);
        let spelling = judgement.spelling();
        let messages = notes.map(|note| run.redactor.redact(&spelling.apply(note)));
        messages.map(|message| Note::new(&self.name, &judgement.criteria.name, message)).collect()
    }

    /// Each `--play` that names no workload of the command's.
    fn unplayed(&self, control: &Record) -> Vec<String> {
        let played: Vec<_> = control.pods.iter().flat_map(|pods| pods.played.keys()).collect();
        let is_unused = |name: &&String| {
            name.parse::<Workload>()
                .is_ok_and(|workload| !played.iter().any(|place| workload.covers(place)))
        };
        let says = |name| {
            format!("No Pod of {name} started, so its --play command never ran. Check the name.")
        };
        self.request.play.keys().filter(is_unused).map(says).collect()
    }

    /// Each provider that ran in another version than a lock file has.
    fn other_providers(&self) -> BTreeSet<String> {
        let says = |required: RequiredProvider| {
            let used = self
                .script()
                .case
                .tools
                .get(&required.program())
                .filter(|version| *version != OWN)?;
            let locked = required.locked.filter(|version| version != used)?;
            Some(format!(
                "Your lock file has {} {locked}, but the runs used {used}. To use the locked version, add `--online` and no `--tool` for it.",
                required.source
            ))
        };
        self.project.required_providers().into_iter().filter_map(says).collect()
    }

    pub(super) fn add_what_did_not_run(&self, checked: &mut Checked) {
        let mut by_reason = IndexMap::<_, Vec<_>>::new();
        for result in checked.faults.iter().map(|fault| &fault.result) {
            let fault = result.info.fault.as_deref().unwrap_or_default();
            let cause = &result.info.story.cause;
            let reason = match result.swept.as_ref().map_or(0, |swept| swept.over_budget) {
                _ if result.verdict == Verdict::NotRun && !cause.is_empty() => cause.clone(),
                _ if result.verdict == Verdict::NotRun => result.reason.clone().unwrap_or_default(),
                0 => continue,
                _ => "the time ran out before all points were tried; raise --budget".into(),
            };
            by_reason.entry(reason).or_default().push(fault);
        }
        let entry = |(reason, faults): (String, Vec<&str>)| NotTested {
            check: self.name.clone(),
            says: format!("{}: {reason}", faults.join(", ")),
        };
        checked.not_tested.extend(by_reason.into_iter().map(entry));
    }
}
