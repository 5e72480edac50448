//! Groups judgements into findings, one for each cause and object, and gives each its stable id.

use indexmap::{IndexMap, IndexSet};
pub use shakedown_model::finding::as_one_word;
use shakedown_model::finding::{Finding, Note};
use shakedown_model::journal::{ApiRequest, CRDS};
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::regex;
use shakedown_model::verdict::Verdict;

use crate::defect::{CLAIMS, Defect, defects, needs_claim};
use crate::inventory::Mismatch;
use crate::messages::{self, code, sentence};
use crate::random_names::RandomNames;
use crate::{Cause, Conclusion, Judgement, Level, Levels, Record, Spelling, Violation, rules};

const MAX_BLOCKERS: usize = 5;

/// The findings and notes of some judgements.
#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Draft>,
    /// What keeps the check from a full result.
    pub incomplete: Vec<Draft>,
    pub notes: Vec<Note>,
}

/// A redacted finding that still lacks what takes the user's files or more runs: its place and a verified fix.
#[derive(Debug)]
pub struct Draft {
    pub finding: Finding,
    /// The indices of the judgements that show the finding. The first one supplied the evidence.
    pub sources: Vec<usize>,
    /// The request by which the finding can be traced to a template or a line of a script.
    pub request: Option<ApiRequest>,
    pub object: Option<ObjectRef>,
    /// The finding's first object, as a message spells it.
    label: Option<String>,
    /// Whether only one run has shown the object's name, which may be random.
    pub is_name_unconfirmed: bool,
    /// The container that the finding is about, or empty.
    pub container: String,
    /// What else is in the id, such as a key or a kind, or empty.
    pub detail: String,
    /// If the draft is only a note, the name of the rule or variant with which `--also` makes it a finding.
    pub note_of: Option<String>,
}

/// The drafts that are only notes, once they have their places. Those with one fix share a note.
pub fn notes(drafts: &[Draft]) -> Vec<Note> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for draft @ Draft { finding, note_of, .. } in drafts {
        if let Some(name) = note_of {
            groups.entry((name, &finding.cause, &finding.fix)).or_default().push(draft);
        }
    }
    let note = |((name, _, fix), group): ((&String, _, &String), Vec<&Draft>)| {
        let others: Vec<_> = group[1..].iter().filter_map(|draft| draft.label.clone()).collect();
        let Finding { check, cause, says, place, .. } = &group[0].finding;
        let mut message = says.clone();
        if !others.is_empty() {
            message += &format!("\nThis also applies to {}.", messages::listed(&others));
        }
        Note {
            fix: format!("{fix} Add `--also {name}` to make this a finding.").trim_start().into(),
            place: place.clone(),
            ..Note::new(check, cause, message)
        }
    };
    groups.into_iter().map(note).collect()
}

/// Reports the `judgements` of the check named `check`.
pub fn report(check: &str, judgements: &[&Judgement], levels: &Levels) -> Report {
    let names = RandomNames::of(judgements);
    let runs = judgements.iter().flat_map(|judgement| [judgement.control(), judgement.faulted()]);
    let spelling = Spelling::of(runs.flatten());
    let mut reporter =
        Reporter { check, judgements, levels, names, spelling, report: Report::default() };
    let mut groups = IndexMap::<_, Vec<_>>::new();
    let mut weaknesses = IndexMap::<_, Vec<_>>::new();
    let fails = |name: &String| {
        let mut named = judgements.iter().filter(|other| other.criteria.name == *name);
        named.any(|other| other.cause().is_some() && !other.reached_end)
    };
    for (index, judgement) in judgements.iter().enumerate() {
        if let Some(gap) = crate::incomplete::of(judgement) {
            let draft = reporter.draft_of_violation(index, &gap);
            reporter.report.incomplete.push(draft);
        }
        match &judgement.conclusion {
            _ if judgement.criteria.explained_by.as_ref().is_some_and(fails) => {}
            Conclusion::AlwaysFails => reporter.add_failed_control(index),
            Conclusion::Untouched(_) if !judgement.criteria.has_faults => reporter.add_rules(index),
            Conclusion::Exposed(cause) if judgement.criteria.point.is_some() => {
                reporter.add_point(index, cause)
            }
            Conclusion::Exposed(Cause::Violation { .. }) => {
                for violation in judgement.violations() {
                    let draft = reporter.draft_of_violation(index, violation);
                    reporter.add(draft);
                }
            }
            Conclusion::Exposed(Cause::ToolWeakness(weakness)) => {
                weaknesses
                    .entry(&weakness.message)
                    .or_default()
                    .push(judgement.criteria.name.as_str());
            }
            Conclusion::Exposed(cause) => {
                // One change fixes a command that fails at the same object on top of any earlier run.
                let cause =
                    if *cause == Cause::UpgradeFails { &Cause::SecondRunFails } else { cause };
                for defect in defects(judgement) {
                    let id = reporter.id(code(cause), defect.object.as_ref(), &[&defect.detail]);
                    groups.entry(id).or_default().push((index, defect));
                }
            }
            _ => {}
        }
    }
    for group in groups.values() {
        reporter.add_group(group);
    }
    for (weakness, faults) in weaknesses {
        let faults = faults.join(", ");
        let message =
            format!("The command fails under {faults}, because of a known weakness of its tool.");
        let fix = format!("{weakness} Name a fault with --fault to make this a finding.");
        reporter.report.notes.push(Note { fix, ..Note::new(check, "tool-weakness", message) });
    }
    reporter.report
}

struct Reporter<'a> {
    check: &'a str,
    judgements: &'a [&'a Judgement],
    levels: &'a Levels,
    names: RandomNames,
    spelling: Spelling,
    report: Report,
}

/// The text of a finding, before redaction.
#[derive(Default)]
struct Text<'a> {
    cause: &'a str,
    object: Option<&'a ObjectRef>,
    container: &'a str,
    detail: &'a str,
    /// Objects that follow in the finding's list, and never go into the id.
    related: Vec<String>,
    message: String,
    fix: &'a str,
}

impl<'a> Text<'a> {
    fn of(defect: &'a Defect<'_>) -> Self {
        Self {
            object: defect.object.as_ref(),
            detail: &defect.detail,
            related: defect.related.clone(),
            fix: defect.diagnosis.as_ref().map_or("", |diagnosis| &diagnosis.fix),
            ..Self::default()
        }
    }
}

impl Reporter<'_> {
    fn add_failed_control(&mut self, index: usize) {
        let judgement = self.judgements[index];
        for defect in defects(judgement) {
            let mut text = Text::of(&defect);
            let named = defect.diagnosis.as_ref().filter(|diagnosis| !diagnosis.is_hint);
            text.cause = named.map_or(Verdict::AlwaysFails.name(), |diagnosis| diagnosis.name);
            let summary = if defect.diagnosis.is_some() || defect.object.is_some() {
                summary("the command fails", &defect)
            } else {
                sentence(&judgement.reason().unwrap_or_default())
            };
            text.message = format!("{summary}\n{}", errors(judgement, &defect));
            if text.fix.is_empty() {
                text.fix = messages::fix_of_control(judgement);
            }
            let draft = self.draft(vec![index], defect.request, text);
            self.add(draft);
        }
    }

    /// Applies the rules that need no fault to a control that has passed.
    fn add_rules(&mut self, index: usize) {
        let Some(control) = self.judgements[index].control() else { return };
        for (rule, level, found) in rules::apply_defaults(control, self.levels) {
            for violation in &found.violations {
                let mut draft = self.draft_of_violation(index, violation);
                draft.note_of = (level == Level::Note).then(|| rule.into());
                self.add(draft);
            }
            for note in &found.notes {
                let message = control.redactor.redact(&self.spelling.apply(note));
                self.report.notes.push(Note::new(self.check, rule, message));
            }
        }
    }

    /// Each violation is a finding of its own, so that a new one shows beside a known one.
    fn draft_of_violation(&self, index: usize, violation: &Violation) -> Draft {
        let text = Text {
            cause: &violation.cause,
            object: violation.object.as_ref(),
            container: &violation.container,
            detail: "",
            related: Vec::new(),
            message: violation.message.clone(),
            fix: &violation.fix,
        };
        self.draft(vec![index], violation.request.as_ref(), text)
    }

    /// The points of a sweep that have one cause form one finding, whatever their faults and requests.
    fn add_point(&mut self, index: usize, cause: &Cause) {
        let judgement = self.judgements[index];
        let summary = sentence(&judgement.reason().unwrap_or_default());
        let text = Text {
            cause: code(cause),
            related: judgement.criteria.point.iter().map(|point| point.request.clone()).collect(),
            message: format!("{summary}\n{}", errors(judgement, &Defect::default())),
            fix: messages::fix(cause).unwrap_or_default(),
            ..Text::default()
        };
        let request = judgement.failure_point.as_ref().and_then(|point| point.request.as_ref());
        let draft = self.draft(vec![index], request, text);
        self.add(draft);
    }

    /// Adds one defect that the judgements at these indices have in common.
    fn add_group(&mut self, group: &[(usize, Defect<'_>)]) {
        let (first, defect) = (self.judgements[group[0].0], &group[0].1);
        let Some(cause) = first.cause() else { return };
        let sources: IndexSet<_> = group.iter().map(|(index, _)| *index).collect();
        let late: IndexSet<_> =
            sources.iter().flat_map(|index| self.judgements[*index].late()).cloned().collect();
        let late: Vec<_> = late.into_iter().collect();
        let mut text = Text { cause: code(cause), ..Text::of(defect) };
        text.message = if matches!(cause, Cause::Race { .. }) {
            let sender = defect.request.and_then(|request| request.detail.sender.as_ref());
            let command = sender.map(|sender| sender.in_short());
            let object = text.object.map(ToString::to_string).or(text.related.first().cloned());
            let late: Vec<_> =
                late.iter().map(|target| label_of_target(target, first.control())).collect();
            messages::race(command.as_deref(), object.as_deref(), &late, first.reached_end)
        } else {
            summary(&first.reason().unwrap_or_default(), defect)
        };
        text.related.extend(late);

        let mut by_error = IndexMap::<_, IndexSet<_>>::new();
        for (index, defect) in group {
            let judgement = self.judgements[*index];
            let error = judgement.hide_secrets(&errors(judgement, defect));
            by_error.entry(error).or_default().insert(judgement.criteria.name.as_str());
        }
        for (error, faults) in &by_error {
            if by_error.len() > 1 {
                let faults: Vec<_> = faults.iter().copied().collect();
                text.message += &format!("\nUnder {}:", faults.join(", "));
            }
            text.message += &format!("\n{error}");
        }
        let draft = self.draft(sources.into_iter().collect(), defect.request, text);
        self.add(draft);
    }

    /// Drafts that have one id become one.
    fn add(&mut self, draft: Draft) {
        let is_same = |known: &&mut Draft| known.finding.id == draft.finding.id;
        let Some(known) = self.report.findings.iter_mut().find(is_same) else {
            return self.report.findings.push(draft);
        };
        if known.sources != draft.sources {
            known.sources.extend(draft.sources);
        } else if !known.finding.says.contains(&draft.finding.says) {
            known.finding.says += &format!("\n{}", draft.finding.says);
        }
        if draft.note_of.is_none() {
            known.note_of = None;
        }
        known.finding.absorb(draft.finding);
    }

    /// `CAUSE/RESOURCE/NAME@NAMESPACE/DETAIL`, with a `*` for what is random in a name.
    fn id(&self, cause: &str, object: Option<&ObjectRef>, details: &[&str]) -> String {
        let mut id = cause.to_owned();
        if let Some(ObjectRef { resource, namespace, name }) = object {
            id += &format!("/{resource}/{}", self.names.mask(name));
            if !["", "default"].contains(&namespace.as_str()) {
                id += &format!("@{}", self.names.mask(namespace));
            }
        }
        for detail in details.iter().filter(|detail| !detail.is_empty()) {
            id += &format!("/{}", self.names.mask(detail));
        }
        id
    }

    /// Every finding is created and redacted here.
    fn draft(&self, sources: Vec<usize>, request: Option<&ApiRequest>, text: Text<'_>) -> Draft {
        let first = self.judgements[sources[0]];
        let redact =
            |text: &str| first.shown().map_or(text.into(), |run| run.redactor.redact(text));
        let id = self.id(text.cause, text.object, &[text.container, text.detail]);
        // A password may be spelled like a word of the cause.
        let id = format!("{}/{}{}", self.check, text.cause, redact(&id[text.cause.len()..]));
        let objects = text.object.map(ToString::to_string).into_iter().chain(text.related);
        let criteria = sources.iter().map(|index| &self.judgements[*index].criteria);
        let is_note = criteria.clone().all(|criteria| criteria.level == Level::Note);
        let finding = Finding {
            id: as_one_word(&id),
            check: self.check.into(),
            faults: criteria
                .filter(|criteria| criteria.has_faults)
                .map(|criteria| criteria.name.clone())
                .collect(),
            cause: text.cause.into(),
            objects: objects.map(|object| redact(&object)).collect(),
            says: redact(&self.spelling.apply(text.message.trim_end())),
            fix: redact(&self.spelling.apply(text.fix)),
            ..Finding::default()
        };
        Draft {
            label: finding.objects.first().map(|object| self.spelling.apply(object)),
            finding,
            sources,
            request: request.cloned(),
            object: text.object.cloned(),
            is_name_unconfirmed: text
                .object
                .is_some_and(|object| self.names.is_unconfirmed(object)),
            container: text.container.into(),
            detail: text.detail.into(),
            note_of: is_note.then(|| first.criteria.name.clone()),
        }
    }
}

/// One sentence that begins with the clause `start`, and names the object and the diagnosis of `defect`.
fn summary(start: &str, defect: &Defect<'_>) -> String {
    let diagnosis = defect.diagnosis.as_ref().map(|diagnosis| &diagnosis.cause);
    let object = defect.object.as_ref().map(ToString::to_string);
    let mut text = start.trim_end_matches('.').to_owned();
    if let Some(object) =
        object.filter(|object| diagnosis.is_none_or(|cause| !cause.contains(object)))
    {
        text +=
            &if text.ends_with("fails") { format!(" on {object}") } else { format!(" ({object})") };
    }
    if let Some(diagnosis) = diagnosis {
        // A diagnosis may begin with a name, whose case must stay.
        let first_word = regex(r"^(?:Its?|The|An?|No|Two) ");
        text += ": ";
        text += &first_word.replace(diagnosis, |word: &regex::Captures<'_>| word[0].to_lowercase());
    }
    sentence(&text)
}

/// What to call a target of a delay. That is `RESOURCE/NAMESPACE/NAME`, or the bare name of a cluster-scoped object.
fn label_of_target(target: &str, control: Option<&Record>) -> String {
    let requests = control.into_iter().flat_map(Record::requests);
    let mut writes = requests.filter(|request| request.is_write());
    let is_target = |write: &&ApiRequest| {
        write.place() == target || write.resource == CRDS && write.name == target
    };
    match writes.find(is_target) {
        Some(write) if write.resource == CRDS => format!("the CRD {}", write.name),
        Some(write) => write.label(),
        None => target.into(),
    }
}

/// The errors of the run that shows `defect`.
fn errors(judgement: &Judgement, defect: &Defect<'_>) -> String {
    let Some(run) = judgement.shown() else { return String::new() };
    let usual_errors =
        judgement.faulted().and(judgement.control()).map_or("", |control| &control.ignored_errors);
    let new_errors = run
        .ignored_errors
        .lines()
        .filter(|line| usual_errors.is_empty() || !usual_errors.contains(line));
    let mut lines: Vec<_> = new_errors.map(String::from).collect();
    if defect.differences.is_empty() || run.has_failed_step() {
        lines.push(judgement.evidence());
    }
    lines.extend(defect.differences.iter().map(|difference| match difference.mismatch {
        Mismatch::Extra if !run.changes.is_empty() => format!("{} is new", difference.object),
        _ => difference.to_string(),
    }));
    lines.extend(blockers(run, defect.object.as_ref()));
    lines.join("\n")
}

/// What the cluster reports to be in the way of `object`, or else of anything, if the run failed in a wait.
fn blockers(run: &Record, object: Option<&ObjectRef>) -> Vec<String> {
    let mut all = run.awaited_blockers();
    if let Some(object) = object.filter(|object| all.iter().any(|own| own.object() == **object)) {
        all.retain(|own| own.object() == *object || object.resource == CLAIMS && needs_claim(own));
    }
    let mut blockers: Vec<_> =
        all.into_iter().map(|blocker| (blocker.label(), blocker.message.clone())).collect();
    if blockers.is_empty() && run.wait.is_some() && run.has_failed_step() {
        blockers
            .extend(run.inventory.iter().flat_map(|inventory| inventory.warnings.iter().cloned()));
    }
    let lines = blockers.into_iter().map(|(object, message)| format!("{object}: {message}"));
    // A denial by one of the harness's own webhooks is not the subject's problem.
    lines.filter(|line| !line.contains("shakedown.example.com")).take(MAX_BLOCKERS).collect()
}
