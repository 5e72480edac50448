//! Groups judgements into findings, one for each cause, and gives each its stable id.

use indexmap::{IndexMap, IndexSet};
use shakedown_model::finding::{Finding, Note};
use shakedown_model::journal::ApiRequest;
use shakedown_model::verdict::Verdict;

use crate::inventory::{Difference, Mismatch};
use crate::messages::{self, code, sentence};
use crate::{
    Cause, Conclusion, Diagnosis, FailurePoint, Judgement, Level, Levels, Record, Violation, rules,
};

const MAX_OBJECTS: usize = 10;
const MAX_BLOCKERS: usize = 5;

/// The findings and notes of some judgements.
#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Draft>,
    /// What keeps the check from a full result.
    pub incomplete: Vec<Draft>,
    pub notes: Vec<String>,
}

/// A redacted finding that still lacks what takes the user's files or more runs: its place and a verified fix.
#[derive(Debug)]
pub struct Draft {
    pub finding: Finding,
    /// The indices of the judgements that show the finding. The first one supplied the evidence.
    pub sources: Vec<usize>,
    /// The request by which the finding can be traced to a template or a line of a script.
    pub request: Option<ApiRequest>,
    /// The container that the finding is about, or empty.
    pub container: String,
    /// If the draft is only a note, the name of the rule or variant with which `--also` makes it a finding.
    pub note_of: Option<String>,
}

impl Draft {
    /// The note that a draft with a place becomes, if that is its level.
    pub fn note(&self) -> Option<Note> {
        let Finding { check, says, fix, place, .. } = &self.finding;
        let promotion = format!("`--also {}` makes this a finding.", self.note_of.as_ref()?);
        let lines = [says.as_str(), fix, &promotion];
        let lines: Vec<_> = lines.into_iter().filter(|line| !line.is_empty()).collect();
        Some(Note { place: place.clone(), ..Note::new(check, lines.join("\n")) })
    }
}

/// Reports the `judgements` of the check named `check`.
pub fn report(check: &str, judgements: &[&Judgement], levels: &Levels) -> Report {
    let mut reporter = Reporter { check, judgements, levels, report: Report::default() };
    let mut groups = Vec::<Vec<usize>>::new();
    let mut weaknesses = IndexMap::<_, Vec<_>>::new();
    for (index, judgement) in judgements.iter().enumerate() {
        if let Some(gap) = crate::incomplete::of(judgement) {
            let draft = reporter.draft_of_violation(index, &gap);
            reporter.report.incomplete.push(draft);
        }
        match &judgement.conclusion {
            Conclusion::AlwaysFails => reporter.add_failed_control(index),
            Conclusion::Untouched(_) if !judgement.criteria.has_faults => reporter.add_rules(index),
            Conclusion::Exposed(cause) if judgement.criteria.point.is_some() => {
                reporter.add_point(index, cause)
            }
            Conclusion::Exposed(Cause::Violation { .. }) => {
                for violation in judgement.violations() {
                    let draft = reporter.draft_of_violation(index, violation);
                    reporter.report.findings.push(draft);
                }
            }
            Conclusion::Exposed(Cause::ToolWeakness(weakness)) => {
                weaknesses
                    .entry(&weakness.message)
                    .or_default()
                    .push(judgement.criteria.name.as_str());
            }
            Conclusion::Exposed(_) => {
                match groups.iter_mut().find(|group| share_cause(judgements[group[0]], judgement)) {
                    Some(group) => group.push(index),
                    None => groups.push(vec![index]),
                }
            }
            _ => {}
        }
    }
    for group in groups {
        reporter.add_group(group);
    }
    for (weakness, faults) in weaknesses {
        let faults = faults.join(", ");
        let note = format!(
            "It fails under {faults}. {weakness} Name a fault with --fault to make it count."
        );
        reporter.report.notes.push(note);
    }
    reporter.report
}

struct Reporter<'a> {
    check: &'a str,
    judgements: &'a [&'a Judgement],
    levels: &'a Levels,
    report: Report,
}

/// The text of a finding, before redaction.
#[derive(Default)]
struct Text<'a> {
    cause: &'a str,
    /// The first goes into the id.
    objects: Vec<String>,
    container: &'a str,
    /// Objects that follow in the finding's list, and never go into the id.
    related: Vec<String>,
    message: String,
    fix: &'a str,
}

impl Reporter<'_> {
    fn add_failed_control(&mut self, index: usize) {
        let judgement = self.judgements[index];
        let control = judgement.control().filter(|control| control.has_failed_step());
        let diagnosis = control.and_then(Diagnosis::of_run);
        let mut object = judgement.failure_point.as_ref().and_then(FailurePoint::object);
        let mut cause = Verdict::AlwaysFails.name();
        let mut summary = "It fails with no fault at all.".to_owned();
        let mut fix = messages::fix_of_control(judgement);
        if let Some(diagnosis) = &diagnosis {
            object = diagnosis.object.clone().or(object);
            summary += &format!(" {}", diagnosis.cause);
            fix = &diagnosis.fix;
            if !diagnosis.is_hint {
                cause = diagnosis.name;
            }
        }
        let objects = object.into_iter().collect();
        let text =
            Text { cause, objects, message: explain(&summary, judgement), fix, ..Text::default() };
        self.add(vec![index], failed_request(judgement), text);
    }

    /// Applies the rules that need no fault to a control that has passed.
    fn add_rules(&mut self, index: usize) {
        let Some(control) = self.judgements[index].control() else { return };
        for (rule, level, found) in rules::apply_defaults(control, self.levels) {
            for violation in &found.violations {
                let mut draft = self.draft_of_violation(index, violation);
                draft.note_of = (level == Level::Note).then(|| rule.into());
                self.report.findings.push(draft);
            }
            self.report.notes.extend(found.notes.iter().map(|note| control.redactor.redact(note)));
        }
    }

    /// Each violation is a finding of its own, so that a new one shows beside a known one.
    fn draft_of_violation(&self, index: usize, violation: &Violation) -> Draft {
        let text = Text {
            cause: &violation.cause,
            objects: violation.object.iter().map(ToString::to_string).collect(),
            container: &violation.container,
            related: Vec::new(),
            message: violation.message.clone(),
            fix: &violation.fix,
        };
        self.draft(vec![index], violation.request.as_ref(), text)
    }

    /// The points of a sweep that have one cause form one finding, whatever their faults and requests.
    fn add_point(&mut self, index: usize, cause: &Cause) {
        let judgement = self.judgements[index];
        let text = Text {
            cause: code(cause),
            related: judgement.criteria.point.iter().map(|point| point.request.clone()).collect(),
            message: explain(&sentence(&judgement.reason().unwrap_or_default()), judgement),
            fix: messages::fix(cause).unwrap_or_default(),
            ..Text::default()
        };
        let draft = self.draft(vec![index], failed_request(judgement), text);
        match self.report.findings.iter_mut().find(|known| known.finding.id == draft.finding.id) {
            Some(known) => {
                known.sources.push(index);
                known.finding.absorb(draft.finding);
            }
            None => self.report.findings.push(draft),
        }
    }

    fn add_group(&mut self, group: Vec<usize>) {
        let first = self.judgements[group[0]];
        let Some(cause) = first.cause() else { return };
        let request = failed_request(first);
        let is_race = matches!(cause, Cause::Race { .. });
        let failed_run = first.faulted().filter(|run| !is_race && run.has_failed_step());
        let diagnosis = failed_run.and_then(Diagnosis::of_run);
        let objects: Vec<_> = match &diagnosis {
            // No request was rejected, so the control's first write is not at fault.
            Some(diagnosis)
                if !diagnosis.is_hint && request.is_none_or(|request| request.status < 400) =>
            {
                diagnosis.object.iter().cloned().collect()
            }
            _ => objects(first).into_iter().collect(),
        };
        let late: IndexSet<_> =
            group.iter().flat_map(|index| self.judgements[*index].late()).cloned().collect();
        let late: Vec<_> = late.into_iter().collect();
        let mut summary = if is_race {
            let command =
                request.and_then(|request| Some(request.detail.sender.as_ref()?.in_short()));
            messages::race(
                command.as_deref(),
                objects.first().map(String::as_str),
                &late,
                first.reached_end,
            )
        } else {
            sentence(&first.reason().unwrap_or_default())
        };
        if let Some(diagnosis) = &diagnosis {
            summary += &format!(" {}", diagnosis.cause);
        }
        let text = Text {
            cause: code(cause),
            objects,
            container: "",
            related: late,
            message: explain(&summary, first),
            fix: diagnosis.as_ref().map_or("", |diagnosis| &diagnosis.fix),
        };
        self.add(group, request, text);
    }

    fn add(&mut self, sources: Vec<usize>, request: Option<&ApiRequest>, text: Text<'_>) {
        let draft = self.draft(sources, request, text);
        self.report.findings.push(draft);
    }

    /// Every finding is created and redacted here.
    fn draft(&self, sources: Vec<usize>, request: Option<&ApiRequest>, text: Text<'_>) -> Draft {
        let first = self.judgements[sources[0]];
        let redact =
            |text: &str| first.shown().map_or(text.into(), |run| run.redactor.redact(text));
        let subject = text.objects.first().map_or("", String::as_str);
        let criteria = sources.iter().map(|index| &self.judgements[*index].criteria);
        let is_note = criteria.clone().all(|criteria| criteria.level == Level::Note);
        let finding = Finding {
            id: id(self.check, text.cause, &[redact(subject), redact(text.container)]),
            check: self.check.into(),
            faults: criteria
                .filter(|criteria| criteria.has_faults)
                .map(|criteria| criteria.name.clone())
                .collect(),
            cause: text.cause.into(),
            objects: text
                .objects
                .iter()
                .chain(&text.related)
                .map(|object| redact(object))
                .collect(),
            says: redact(text.message.trim_end()),
            fix: redact(text.fix),
            ..Finding::default()
        };
        Draft {
            finding,
            sources,
            request: request.cloned(),
            container: text.container.into(),
            note_of: is_note.then(|| first.criteria.name.clone()),
        }
    }
}

/// `CHECK/CAUSE/OBJECT@NAMESPACE/CONTAINER`, as one word that a known-failures file can hold.
fn id(check: &str, cause: &str, parts: &[String]) -> String {
    let mut id = format!("{check}/{cause}");
    for part in parts.iter().filter(|part| !part.is_empty()) {
        id += &format!("/{}", part.replace(" in ", "@"));
    }
    id.replace(|c: char| c.is_whitespace() || c == '#', "-")
}

fn failed_request(judgement: &Judgement) -> Option<&ApiRequest> {
    judgement.failure_point.as_ref()?.request.as_ref()
}

/// Whether one change could fix both: they have one kind of cause, and fail at one command or object.
fn share_cause(one: &Judgement, other: &Judgement) -> bool {
    let fails_on_top = |judgement: &Judgement| {
        matches!(judgement.cause(), Some(Cause::SecondRunFails | Cause::UpgradeFails))
    };
    let is_one_kind = one.cause().map(code) == other.cause().map(code)
        || fails_on_top(one) && fails_on_top(other);
    let is_one_place = match (failed_request(one), failed_request(other)) {
        (Some(ours), Some(theirs)) => {
            objects(one).first() == objects(other).first()
                || ours.detail.sender.is_some() && ours.shares_arguments_with(theirs)
        }
        (ours, theirs) => ours.is_none() && theirs.is_none(),
    };
    is_one_kind && is_one_place
}

/// The objects that differ, or else the one at which the run failed.
fn objects(judgement: &Judgement) -> IndexSet<String> {
    let changes = judgement.faulted().into_iter().flat_map(|run| &run.changes);
    let differences = if judgement.reached_end { &judgement.differences[..] } else { &[] };
    let label = |difference: &Difference| match difference.mismatch {
        // The name of an extra object may be random.
        Mismatch::Extra => format!("{}/*", difference.resource),
        _ => difference.object.clone(),
    };
    let mut objects: IndexSet<_> =
        changes.chain(differences).map(label).take(MAX_OBJECTS).collect();
    if objects.is_empty() {
        objects.extend(judgement.failure_point.as_ref().and_then(FailurePoint::object));
    }
    objects
}

/// `summary`, followed by the errors of the run.
fn explain(summary: &str, judgement: &Judgement) -> String {
    let Some(run) = judgement.shown() else { return summary.into() };
    let usual_errors =
        judgement.faulted().and(judgement.control()).map_or("", |control| &control.ignored_errors);
    let new_errors = run
        .ignored_errors
        .lines()
        .filter(|line| usual_errors.is_empty() || !usual_errors.contains(line));
    let mut lines = vec![summary.to_owned()];
    lines.extend(new_errors.map(String::from));
    lines.push(judgement.evidence());
    lines.extend(blockers(run));
    lines.join("\n")
}

/// What the cluster reports to be in the way, if the run failed in a wait.
fn blockers(run: &Record) -> Vec<String> {
    let mut blockers: Vec<_> = run
        .awaited_blockers()
        .into_iter()
        .map(|blocker| (blocker.label(), blocker.message.clone()))
        .collect();
    if blockers.is_empty() && run.wait.is_some() && run.has_failed_step() {
        blockers
            .extend(run.inventory.iter().flat_map(|inventory| inventory.warnings.iter().cloned()));
    }
    let lines = blockers.into_iter().map(|(object, message)| format!("{object}: {message}"));
    // A denial by one of the harness's own webhooks is not the subject's problem.
    lines.filter(|line| !line.contains("shakedown.example.com")).take(MAX_BLOCKERS).collect()
}
