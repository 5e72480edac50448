//! The summary of each check, over all its values files and versions.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use shakedown_model::cluster::Pods;
use shakedown_model::finding::Finding;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::Status;
use crate::diagnostic::Diagnostic;
use crate::text::counted;

const SIMULATED: &str = "Pods were simulated, so no container ran and no image was pulled.";

pub(crate) struct Row<'a> {
    pub name: &'a str,
    pub cases: Vec<&'a CaseResult>,
    pub findings: Vec<&'a Finding>,
    pub incomplete: Vec<&'a Finding>,
    /// Whether the results have no other check.
    is_alone: bool,
}

/// One row for each check. Failed checks come first.
pub(crate) fn rows(results: &Results) -> Vec<Row<'_>> {
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    for case in &results.cases {
        by_name
            .entry(case.info.name.as_ref().unwrap_or(&case.info.story.title))
            .or_default()
            .push(case);
    }
    let is_alone = by_name.len() == 1;
    let mut rows: Vec<_> = by_name
        .into_iter()
        .map(|(name, cases)| Row {
            name,
            cases,
            is_alone,
            findings: results.findings.iter().filter(|finding| finding.check == *name).collect(),
            incomplete: results.incomplete.iter().filter(|entry| entry.check == *name).collect(),
        })
        .collect();
    rows.sort_by_key(|row| !row.is_failed());
    rows
}

/// The notice that every format must show if Pods were simulated.
pub(crate) fn simulation(results: &Results) -> Option<&'static str> {
    let is_simulated = |case: &CaseResult| has_run(case) && case.info.pods == Some(Pods::Simulated);
    results.cases.iter().any(is_simulated).then_some(SIMULATED)
}

fn has_run(case: &CaseResult) -> bool {
    case.verdict != Verdict::NotRun || case.seconds > 0.0
}

/// The clusters and the versions of tools that were used, unless nothing ran.
pub(crate) fn environment(results: &Results) -> Option<String> {
    let mut clusters = BTreeSet::new();
    let mut versions = BTreeSet::new();
    for CaseResult { info, .. } in results.cases.iter().filter(|case| has_run(case)) {
        clusters.insert(info.cluster.to_string());
        versions.extend(info.tools.iter().map(|(tool, version)| {
            let source = if info.from_path.contains(tool) { " from PATH" } else { "" };
            format!("{tool} {version}{source}")
        }));
    }
    let joined = |set: BTreeSet<String>| set.into_iter().collect::<Vec<_>>().join(", ");
    let with =
        if versions.is_empty() { String::new() } else { format!(" with {}", joined(versions)) };
    (!clusters.is_empty()).then(|| format!("Ran on {}{with}.", joined(clusters)))
}

pub(crate) fn headline(results: &Results) -> String {
    let (known, new): (Vec<_>, Vec<_>) = results.findings.iter().partition(|finding| finding.known);
    let rows = rows(results);
    let mut parts = vec![counted(rows.len(), "check"), counted(new.len(), "new finding")];
    let old = known.iter().filter(|finding| finding.already_there).count();
    if known.len() > old {
        parts.push(format!("{} known", known.len() - old));
    }
    if old > 0 {
        parts.push(format!("{old} already there"));
    }
    let incomplete = results.incomplete.iter().filter(|entry| !entry.known).count();
    if incomplete > 0 {
        parts.push(format!("{incomplete} incomplete"));
    }
    let unresolved = rows.iter().filter(|row| !row.unresolved().is_empty()).count();
    if unresolved > 0 {
        parts.push(format!("{unresolved} without a full result"));
    }
    parts.join(", ") + "."
}

impl<'a> Row<'a> {
    /// The results of earlier releases have no findings.
    pub fn is_failed(&self) -> bool {
        if self.findings.is_empty() {
            self.cases.iter().any(|case| Status::of(case) == Status::Failed)
        } else {
            self.findings.iter().any(|finding| !finding.known)
        }
    }

    /// The cases that have no verdict on the command, or that failed with no finding.
    pub fn unresolved(&self) -> Vec<&'a CaseResult> {
        let is_unresolved = |case: &&&CaseResult| match Status::of(case) {
            Status::Failed => self.findings.is_empty(),
            status => status.needs_attention() || case.verdict == Verdict::NotRun,
        };
        self.cases.iter().filter(is_unresolved).copied().collect()
    }

    /// What to call the check: by its command if it is the only one, and otherwise by its name.
    pub fn label(&self) -> &str {
        let info = &self.cases[0].info;
        if self.is_alone && info.setting.is_none() { &info.story.title } else { self.name }
    }

    pub fn is_incomplete(&self) -> bool {
        self.incomplete.iter().any(|entry| !entry.known)
    }

    pub fn has_run(&self) -> bool {
        self.cases.iter().copied().any(has_run)
    }

    pub fn result(&self) -> String {
        self.result_with("new finding")
    }

    /// `noun` is what to call a finding that is not known.
    pub fn result_with(&self, noun: &str) -> String {
        let known = self.findings.iter().filter(|finding| finding.known).count();
        let mut parts = Vec::new();
        if self.findings.len() > known {
            parts.push(counted(self.findings.len() - known, noun));
        }
        let old = self.findings.iter().filter(|finding| finding.already_there).count();
        if known > old {
            parts.push(counted(known - old, "known failure"));
        }
        if old > 0 {
            parts.push(format!("{old} already there"));
        }
        if self.is_incomplete() {
            parts.push("incomplete".into());
        } else if !self.incomplete.is_empty() {
            parts.push("incomplete (accepted)".into());
        }
        parts.extend(
            self.unresolved().iter().map(|case| case.verdict.to_string()).collect::<BTreeSet<_>>(),
        );
        if !parts.is_empty() {
            parts.join(", ")
        } else if self.cases.iter().all(|case| case.verdict == Verdict::Untouched) {
            "passed, but no fault applied".into()
        } else {
            "passed".into()
        }
    }

    /// The number of combinations of values file and versions.
    pub fn settings(&self) -> usize {
        self.cases.iter().map(|case| &case.info.setting).collect::<BTreeSet<_>>().len()
    }

    /// The faults that the check survived wherever they applied.
    pub fn survived(&self) -> String {
        let mut faults = IndexMap::<_, bool>::new();
        for case in self.cases.iter().filter(|case| case.verdict != Verdict::Untouched) {
            *faults.entry(case.info.fault.as_deref().unwrap_or_default()).or_insert(true) &=
                case.verdict == Verdict::Survives;
        }
        faults.retain(|_, has_survived| *has_survived);
        faults.into_keys().collect::<Vec<_>>().join(", ")
    }

    /// The faults under which the check failed with some setting.
    pub fn exposed(&self) -> String {
        let exposed = self.cases.iter().filter(|case| case.verdict == Verdict::Exposed);
        let faults: IndexSet<_> = exposed.filter_map(|case| case.info.fault.as_deref()).collect();
        faults.into_iter().collect::<Vec<_>>().join(", ")
    }

    /// The number of faults that applied with no setting.
    pub fn untouched(&self) -> usize {
        let mut faults = IndexMap::<_, bool>::new();
        for case in &self.cases {
            *faults.entry(&case.info.fault).or_insert(true) &=
                case.verdict == Verdict::Untouched && !case.is_incomplete;
        }
        faults.values().filter(|is_untouched| **is_untouched).count()
    }
}

/// What is incomplete, whether Pods were simulated, and each thing that was not tested.
pub(crate) fn limits(results: &Results) -> Vec<String> {
    let not_tested =
        results.not_tested.iter().map(|gap| format!("Not tested in {}: {}", gap.check, gap.says));
    let incomplete = results.incomplete.iter().map(|entry| Diagnostic::of_finding(entry).text());
    incomplete.chain(simulation(results).map(String::from)).chain(not_tested).collect()
}

/// The titled lists that a page folds away. Each line comes with the name of its check.
pub(crate) fn lists(results: &Results) -> Vec<(&'static str, Vec<(&str, String)>)> {
    let accepted = |already_there| {
        let known = results.with_ids().filter(|finding| finding.known);
        let lines = known.filter(|finding| finding.already_there == already_there).map(|finding| {
            let brief = Diagnostic::of_finding(finding).in_brief();
            (&*finding.check, format!("{brief} ({})", finding.id))
        });
        lines.collect()
    };
    let not_tested = results.not_tested.iter().map(|gap| (&*gap.check, gap.says.clone()));
    let images: IndexSet<_> =
        results.images.iter().map(|used| (&*used.check, used.image.clone())).collect();
    let lists: [(_, Vec<_>); 4] = [
        ("Known failures", accepted(false)),
        ("Already there at the merge base", accepted(true)),
        ("Not tested", not_tested.collect()),
        ("Images", images.into_iter().collect()),
    ];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}
