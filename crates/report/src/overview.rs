//! What each check comes to, over all its values files and versions.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use shakedown_model::cluster::Pods;
use shakedown_model::finding::Finding;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::Status;
use crate::text::counted;

const SIMULATED: &str = "Pods were simulated, so no container ran and no image was pulled.";

pub(crate) struct Row<'a> {
    pub name: &'a str,
    pub cases: Vec<&'a CaseResult>,
    pub findings: Vec<&'a Finding>,
}

/// Those with a new finding come first.
pub(crate) fn rows(results: &Results) -> Vec<Row<'_>> {
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    for case in &results.cases {
        by_name
            .entry(case.info.name.as_ref().unwrap_or(&case.info.story.title))
            .or_default()
            .push(case);
    }
    let mut rows = Vec::from_iter(by_name.into_iter().map(|(name, cases)| Row {
        name,
        cases,
        findings: results.findings.iter().filter(|it| it.check == *name).collect(),
    }));
    rows.sort_by_key(|it| !it.is_failed());
    rows
}

/// What every format must say, if it is so.
pub(crate) fn simulation(results: &Results) -> Option<&'static str> {
    results.cases.iter().any(|it| it.info.pods == Some(Pods::Simulated)).then_some(SIMULATED)
}

pub(crate) fn headline(results: &Results) -> String {
    let (known, new): (Vec<_>, Vec<_>) = results.findings.iter().partition(|it| it.known);
    let rows = rows(results);
    let mut parts = vec![counted(rows.len(), "check"), counted(new.len(), "new finding")];
    if !known.is_empty() {
        parts.push(format!("{} known", known.len()));
    }
    match rows.iter().filter(|it| !it.unanswered().is_empty()).count() {
        0 => {}
        count => parts.push(format!("{count} with no full answer")),
    }
    parts.join(", ") + "."
}

impl<'a> Row<'a> {
    /// The results of earlier releases have no findings.
    pub fn is_failed(&self) -> bool {
        match self.findings.is_empty() {
            true => self.cases.iter().any(|it| Status::of(it) == Status::Failed),
            false => self.findings.iter().any(|it| !it.known),
        }
    }

    /// One case for each reason that some have no verdict on the command, or have failed with no finding.
    pub fn unanswered(&self) -> Vec<&'a CaseResult> {
        let is_open = |case: &&&CaseResult| match Status::of(case) {
            Status::Failed => self.findings.is_empty(),
            status => status.is_trouble() || case.verdict == Verdict::NotRun,
        };
        let mut reasons = BTreeSet::new();
        self.cases.iter().filter(is_open).filter(|it| reasons.insert(&it.reason)).copied().collect()
    }

    pub fn result(&self) -> String {
        let known = self.findings.iter().filter(|it| it.known).count();
        let mut parts = Vec::new();
        if self.findings.len() > known {
            parts.push(counted(self.findings.len() - known, "new finding"));
        }
        if known > 0 {
            parts.push(counted(known, "known failure"));
        }
        parts
            .extend(BTreeSet::from_iter(self.unanswered().iter().map(|it| it.verdict.to_string())));
        match parts.is_empty() {
            true if self.survived().is_empty() => "installs; no fault applied".into(),
            true => "passed".into(),
            false => parts.join(", "),
        }
    }

    /// How many values files and versions it was checked with.
    pub fn settings(&self) -> usize {
        BTreeSet::from_iter(self.cases.iter().map(|it| &it.info.setting)).len()
    }

    /// The faults that it has survived wherever they applied.
    pub fn survived(&self) -> String {
        let mut faults = IndexMap::<_, bool>::new();
        for case in self.cases.iter().filter(|it| it.verdict != Verdict::Untouched) {
            *faults.entry(case.info.fault.as_deref().unwrap_or_default()).or_insert(true) &=
                case.verdict == Verdict::Survives;
        }
        Vec::from_iter(faults.into_iter().filter(|it| it.1).map(|it| it.0)).join(", ")
    }
}

/// Whether Pods were simulated, and each thing that was not tested.
pub(crate) fn limits(results: &Results) -> Vec<String> {
    let not_tested =
        results.not_tested.iter().map(|it| format!("Not tested in {}: {}", it.check, it.says));
    simulation(results).map(String::from).into_iter().chain(not_tested).collect()
}
