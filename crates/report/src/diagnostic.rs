//! Findings, notes and checks without a result, in the one form that every format shows.

use console::{Style, style};
use indexmap::{IndexMap, IndexSet};
use shakedown_judge::messages::{listed, sentence};
use shakedown_model::finding::{Finding, Note};
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::causes::{Cause, causes};
use crate::overview::{self, Row};
use crate::status::explanation;
use crate::text::{one_line, plain};

pub const HELP: &str = "help";
const VERIFIED_HELP: &str = "help (verified)";
const REPRODUCE: &str = "reproduce";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Severity {
    /// A failure of the command.
    #[default]
    Failure,
    /// Something that leaves the command without a result.
    NoResult,
    Warning,
    Note,
}

/// One message, with the parts that a compiler's has.
#[derive(Debug, Default)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The term that `shakedown explain` takes. It may be empty.
    pub code: String,
    pub sentence: String,
    /// `FILE:LINE`.
    pub place: Option<String>,
    pub evidence: String,
    /// The labelled parts that follow the evidence, such as `help` and `id`.
    pub fields: Vec<(&'static str, String)>,
}

/// The new findings of `results`, and then all that keeps a check from a result.
pub fn errors(results: &Results) -> Vec<Diagnostic> {
    let rows = overview::rows(results);
    let mut swept = IndexMap::<&str, Vec<Cause<'_>>>::new();
    let mut without_finding = Vec::new();
    for row in &rows {
        for cause in causes(row.cases.iter().copied()) {
            match cause.finding_in(&row.findings) {
                Some(finding) => swept.entry(&finding.id).or_default().push(cause),
                None => without_finding.push(Diagnostic::of_cause(&cause)),
            }
        }
        without_finding.extend(unresolved(row));
    }
    let of_group = |group: &Vec<&Finding>| {
        let causes = group.iter().filter_map(|finding| swept.get(&*finding.id)).flatten();
        Diagnostic::of_group(group, causes.flat_map(sweep_fields))
    };
    groups(results.with_ids()).iter().map(of_group).chain(without_finding).collect()
}

/// The entries under `incomplete` that are not known.
pub fn incomplete(results: &Results) -> Vec<Diagnostic> {
    groups(&results.incomplete).iter().map(|group| Diagnostic::of_group(group, [])).collect()
}

pub fn warnings(results: &Results) -> Vec<Diagnostic> {
    let distinct: IndexSet<_> = results.cases.iter().flat_map(|case| &case.warnings).collect();
    distinct.into_iter().map(|warning| Diagnostic::new(Severity::Warning, "", warning)).collect()
}

/// A note names its check only if there are several.
pub fn notes(results: &Results) -> Vec<Diagnostic> {
    let has_many = overview::rows(results).len() > 1;
    let of_note = |note: &Note| {
        let diagnostic = Diagnostic::new(Severity::Note, &note.cause, &note.says)
            .at(note.place.as_deref())
            .with(HELP, &note.fix);
        if has_many { diagnostic.with("check", &note.check) } else { diagnostic }
    };
    results.notes.iter().map(of_note).collect()
}

/// The findings that are not known, grouped by check, cause and fix.
fn groups<'a>(all: impl IntoIterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for finding in all.into_iter().filter(|finding| !finding.known) {
        groups.entry((&finding.check, &finding.cause, &finding.fix)).or_default().push(finding);
    }
    groups.into_values().collect()
}

/// One diagnostic for each reason for which faults of `row` have neither passed nor given a finding.
fn unresolved(row: &Row<'_>) -> Vec<Diagnostic> {
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for case in row.unresolved().into_iter().filter(|case| case.points().is_empty()) {
        by_reason.entry((case.verdict, &case.reason)).or_default().push(case);
    }
    let diagnostic = |cases: Vec<&CaseResult>| {
        let first = cases[0];
        let settings = distinct(&cases, |case| &case.info.setting);
        let mut peers = row.cases.iter().filter(|case| {
            case.info.setting.as_ref().is_none_or(|setting| settings.contains(setting))
        });
        let is_whole = peers.all(|case| case.reason == first.reason);
        let under = if is_whole && first.verdict != Verdict::Exposed {
            String::new()
        } else {
            format!(" under {}", listed(&distinct(&cases, |case| &case.info.fault)))
        };
        let (severity, what) = match first.verdict {
            Verdict::NotRun => (Severity::NoResult, "was not tested"),
            Verdict::Inconclusive => (Severity::NoResult, "has no verdict"),
            Verdict::Error => (Severity::NoResult, "hit an error in Shakedown"),
            _ => (Severity::Failure, "fails"),
        };
        let diagnostic = Diagnostic {
            severity,
            code: first.verdict.to_string(),
            sentence: format!("`{}` {what}{under}.", row.label()),
            evidence: explanation(first),
            ..Diagnostic::default()
        };
        diagnostic.with(HELP, &first.info.story.remedy).with("with", &listed(&settings))
    };
    by_reason.into_values().map(diagnostic).collect()
}

fn distinct(cases: &[&CaseResult], field: fn(&CaseResult) -> &Option<String>) -> Vec<String> {
    let values: IndexSet<_> = cases.iter().filter_map(|case| field(case).clone()).collect();
    values.into_iter().collect()
}

fn sweep_fields(cause: &Cause<'_>) -> [(&'static str, String); 2] {
    [("requests", cause.requests()), (REPRODUCE, cause.example().replay.clone())]
}

impl Diagnostic {
    /// The first line of `message` is the sentence, and the others are the evidence.
    fn new(severity: Severity, code: &str, message: &str) -> Self {
        let (sentence, evidence) = message.split_once('\n').unwrap_or((message, ""));
        Self {
            severity,
            code: code.into(),
            sentence: sentence.into(),
            evidence: evidence.into(),
            ..Self::default()
        }
    }

    pub fn of_finding(finding: &Finding) -> Self {
        Self::of_group(&[finding], [])
    }

    /// The first finding of `group` in full, and the others by their sentences.
    fn of_group(
        group: &[&Finding],
        sweep: impl IntoIterator<Item = (&'static str, String)>,
    ) -> Self {
        let first = group[0];
        let severity = if first.is_incomplete() { Severity::NoResult } else { Severity::Failure };
        let others = group[1..].iter().map(|finding| Self::of_finding(finding).in_brief());
        let known = match (first.known, first.already_there) {
            (_, true) => "already there at the merge base",
            (true, _) => "listed as a known failure",
            _ => "",
        };
        let mut diagnostic = Self::new(severity, &first.cause, &first.says)
            .at(first.place.as_deref())
            .with(if first.fix_checked { VERIFIED_HELP } else { HELP }, &first.fix)
            .with("also", &others.collect::<Vec<_>>().join("\n"))
            .with("found by", &first.faults.join(", "))
            .with("with", &listed(&first.settings));
        for (label, value) in sweep {
            diagnostic = diagnostic.with(label, &value);
        }
        let ids: Vec<_> = group.iter().map(|finding| finding.id.as_str()).collect();
        diagnostic.with("accepted", known).with("id", &ids.join("\n"))
    }

    /// For the points of a sweep that are inconclusive, or whose result file has no findings.
    pub fn of_cause(cause: &Cause<'_>) -> Self {
        let point = cause.example();
        let (severity, code) = match point.harm.filter(|_| point.cause.is_some()) {
            Some(harm) => (Severity::Failure, harm.to_string()),
            None => (Severity::NoResult, Verdict::Inconclusive.to_string()),
        };
        let message = format!("{}\n{}", sentence(cause.reason()), point.evidence);
        let diagnostic = Self::new(severity, &code, &message).with(HELP, &point.fix);
        let fields = sweep_fields(cause).into_iter();
        fields.fold(diagnostic, |diagnostic, (label, value)| diagnostic.with(label, &value))
    }

    fn at(self, place: Option<&str>) -> Self {
        // Most commands have only one line.
        Self { place: place.filter(|place| *place != "command:1").map(Into::into), ..self }
    }

    fn with(mut self, label: &'static str, value: &str) -> Self {
        if !value.is_empty() {
            self.fields.push((label, value.trim_end().into()));
        }
        self
    }

    /// Such as `error[race]`.
    pub fn label(&self) -> String {
        let level = match self.severity {
            Severity::Failure | Severity::NoResult => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        if self.code.is_empty() {
            level.into()
        } else {
            one_line(&format!("{level}[{}]", self.code))
        }
    }

    /// The label and the sentence.
    pub fn heading(&self) -> String {
        format!("{}: {}", self.label(), one_line(&self.sentence))
    }

    /// The place and the sentence, on one line.
    pub fn in_brief(&self) -> String {
        let place = self.place.as_ref().map(|place| format!("{place}: "));
        one_line(&format!("{}{}", place.unwrap_or_default(), self.sentence))
    }

    /// All that follows the heading, as plain text.
    pub fn body(&self) -> String {
        console::strip_ansi_codes(&self.styled_body()).into()
    }

    /// The whole diagnostic, as plain text.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.heading(), self.body()).trim_end().into()
    }

    /// The whole diagnostic, for standard output.
    pub fn styled(&self) -> String {
        let colour = match self.severity {
            Severity::Failure => Style::new().red(),
            Severity::NoResult | Severity::Warning => Style::new().yellow(),
            Severity::Note => Style::new().cyan(),
        };
        let label = colour.bold().apply_to(self.label());
        format!("{label}: {}\n{}", style(one_line(&self.sentence)).bold(), self.styled_body())
    }

    fn styled_body(&self) -> String {
        let gutter = |mark| style(mark).blue().bold();
        let mut lines = Vec::new();
        lines.extend(
            self.place.iter().map(|place| format!(" {} {}", gutter("-->"), one_line(place))),
        );
        for line in plain(self.evidence.trim_matches('\n')).lines() {
            lines.push(format!("  {} {line}", gutter("|")).trim_end().into());
        }
        for (label, value) in &self.fields {
            let value = plain(value);
            let (first, rest) = value.split_once('\n').unwrap_or((&value, ""));
            lines.push(format!("  {} {}: {first}", gutter("="), style(label).bold()));
            // The later lines of a command are inside its quotes, so they must stay as they are.
            let is_verbatim = |line: &str| *label == REPRODUCE || line.is_empty();
            let indent = |line| if is_verbatim(line) { line.into() } else { format!("    {line}") };
            lines.extend(rest.lines().map(indent));
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_of_several_lines_can_be_pasted() {
        let command = "shakedown check -- sh -c 'cat <<END\na \nEND'";
        assert!(Diagnostic::default().with(REPRODUCE, command).body().contains(command));
    }

    /// Each of `cases` is a fault, its verdict and its reason.
    fn headings(cases: &[(&str, &str, &str)]) -> Vec<String> {
        let case = |(fault, verdict, reason): &(&str, &str, &str)| {
            let fields = json!({
                "id": format!("check/{fault}"), "family": "check", "cluster": "control-plane", "tools": {},
                "evidence": "real", "name": "web", "setting": "its defaults", "seconds": 0,
                "fault": fault, "verdict": verdict, "reason": reason,
            });
            serde_json::from_value(fields).unwrap()
        };
        let results = Results::new(cases.iter().map(case).collect());
        errors(&results).iter().map(Diagnostic::heading).collect()
    }

    #[test]
    fn a_fault_is_named_only_if_the_others_have_a_result() {
        let whole =
            headings(&[("a", "not-run", "no dependency"), ("b", "not-run", "no dependency")]);
        assert_eq!(whole, ["error[not-run]: `web` was not tested."]);
        let part = headings(&[("a", "survives", ""), ("b", "not-run", "no tool")]);
        assert_eq!(part, ["error[not-run]: `web` was not tested under b."]);
    }
}
