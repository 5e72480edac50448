//! What `check` and `charts` print when they are over.

use console::style;
use indexmap::IndexSet;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use super::colour;
use crate::diagnostic::{self, Diagnostic};
use crate::overview::{self, Row};
use crate::status::{Status, sandboxes};
use crate::text::{counted, indented, one_line};

/// The diagnostics, a short summary of each check, and the totals.
///
/// With `verbose`, a summary also has every fault with its reason, the known failures and the images.
pub fn check(results: &Results, verbose: bool) -> String {
    let diagnostics =
        [diagnostic::errors, diagnostic::warnings, diagnostic::notes].map(|list| list(results));
    let mut blocks: Vec<_> = diagnostics.iter().flatten().map(Diagnostic::styled).collect();
    let rows = overview::rows(results);
    blocks.push(rows.iter().map(|row| summary(row, results, verbose)).collect());
    blocks.push(totals(&rows, results, verbose));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// Each entry under `incomplete` that is not known.
pub fn incomplete(results: &Results) -> String {
    diagnostic::incomplete(results).iter().map(|entry| format!("\n{}", entry.styled())).collect()
}

fn summary(row: &Row<'_>, results: &Results, verbose: bool) -> String {
    let unresolved = row.unresolved();
    let needs_attention = row.is_failed() || !unresolved.is_empty() || row.is_incomplete();
    let result = match style(row.result()).bold() {
        result if row.is_failed() => result.red(),
        result if needs_attention => result.yellow(),
        result => result.green(),
    };
    let settings = match row.settings() {
        1 => String::new(),
        count => format!(" ({count} settings)"),
    };
    let mut text = format!("{}: {result}{settings}\n", style(one_line(row.label())).bold());
    if verbose {
        text += &every_fault(row);
    }
    let mut add = |label: &str, value: &str| {
        if !value.is_empty() {
            text += &indented(&format!("{label}: {}", value.replace('\n', "\n  ")), 2);
        }
    };
    if verbose {
        for finding in row.findings.iter().chain(&row.incomplete).filter(|finding| finding.known) {
            let brief = Diagnostic::of_finding(finding).in_brief();
            add("known failure", &format!("{brief} ({})", finding.id));
        }
        let images = results.images.iter().filter(|used| used.check == row.name);
        for image in images.map(|used| &used.image).collect::<IndexSet<_>>() {
            add("image", image);
        }
    } else {
        add("exposed", &row.exposed());
        add("survives", &row.survived());
        for case in row.cases.iter().filter(|case| !case.points().is_empty()) {
            add(&format!("sweep of {}", fault(case)), &detail(case));
        }
    }
    // A diagnostic above has already given the reason for each fault that did not run.
    let is_shown = |gap: &str| {
        unresolved.iter().filter(|case| case.verdict == Verdict::NotRun).any(|case| {
            let first_line = case.reason.as_deref().and_then(|reason| reason.lines().next());
            let reasons = [first_line.unwrap_or_default(), &case.info.story.cause];
            reasons.iter().any(|reason| !reason.is_empty() && gap.contains(reason))
        })
    };
    for gap in results.not_tested.iter().filter(|gap| gap.check == row.name) {
        if !is_shown(&gap.says) {
            add("not tested", &gap.says);
        }
    }
    if verbose || needs_attention {
        let worst = row.cases.iter().find(|case| Status::of(case).needs_attention());
        let logs = worst.unwrap_or(&row.cases[0]).logs.as_ref().filter(|_| row.has_run());
        add("logs", &logs.map(|logs| logs.display().to_string()).unwrap_or_default());
    }
    text
}

/// A line for each fault, under each setting.
fn every_fault(row: &Row<'_>) -> String {
    let width = row.cases.iter().map(|case| fault(case).len()).max().unwrap_or_default();
    let mut text = String::new();
    for cases in row.cases.chunk_by(|a, b| a.info.setting == b.info.setting) {
        let setting = cases[0].info.setting.iter();
        text.extend(setting.map(|setting| format!("  with {}:\n", one_line(setting))));
        for case in cases {
            let verdict = colour(case).apply_to(case.verdict);
            let line = format!("    {:width$}  {verdict:<12}  {}", fault(case), detail(case));
            text += &format!("{}\n", line.trim_end());
        }
    }
    text
}

/// The tally of a sweep, or else the reason for a verdict, on one line.
fn detail(case: &CaseResult) -> String {
    match &case.swept {
        Some(swept) if !swept.points.is_empty() => swept.to_string(),
        _ => {
            let reason = case.reason.as_deref().or(case.patience.as_deref());
            one_line(reason.and_then(|reason| reason.lines().next()).unwrap_or_default())
        }
    }
}

fn totals(rows: &[Row<'_>], results: &Results, verbose: bool) -> String {
    let mut first = overview::headline(results);
    let untouched: usize = rows.iter().map(Row::untouched).sum();
    if untouched > 0 {
        let hint = match untouched {
            _ if verbose => "",
            1 => " (-v lists it)",
            _ => " (-v lists them)",
        };
        first += &format!(" {} did not apply{hint}.", counted(untouched, "fault"));
    }
    let sandboxes = sandboxes(&results.cases).map(|line| format!("{line}."));
    let environment: Vec<_> = overview::environment(results).into_iter().chain(sandboxes).collect();
    let mut lines = vec![first];
    lines.extend(overview::simulation(results).map(String::from));
    if !environment.is_empty() {
        lines.push(style(one_line(&environment.join(" "))).dim().to_string());
    }
    lines.join("\n") + "\n"
}

fn fault(case: &CaseResult) -> &str {
    case.info.fault.as_deref().unwrap_or(&case.info.id)
}
