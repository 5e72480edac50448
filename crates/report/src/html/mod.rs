//! One page with the matrix, filters and each case's timelines. It loads nothing and runs no script.

pub(crate) mod page;
mod sweep;
mod timeline;

use std::collections::HashMap;

use maud::{Markup, html};
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::RunStatus;
use crate::diagnostic;
use crate::matrix::{Table, cell_text, families};
use crate::overview;
use crate::status::{Status, full_id, headline, is_model, totals};
use crate::text::plain;

const MAX_LISTED_FAILURES: usize = 10;
const VERDICTS: [Verdict; 7] = [
    Verdict::Exposed,
    Verdict::AlwaysFails,
    Verdict::Survives,
    Verdict::Untouched,
    Verdict::Inconclusive,
    Verdict::NotRun,
    Verdict::Error,
];

/// The whole page.
pub fn render(results: &Results) -> String {
    // Faults that did not apply to a check would only be clutter.
    let applies =
        |case: &&CaseResult| case.verdict != Verdict::Untouched || case.info.fault.is_none();
    let cases = &results.cases.iter().filter(applies).cloned().collect::<Vec<_>>();
    // Different checks share case ids, so a case is keyed by its address.
    let anchors: HashMap<_, _> = cases
        .iter()
        .enumerate()
        .map(|(index, case)| (std::ptr::from_ref(case), format!("case-{index}")))
        .collect();
    let families = families(cases);
    // Each filter is a checkbox, and a rule that hides its class while it is unchecked.
    let mut verdicts = Vec::new();
    for verdict in VERDICTS {
        if cases.iter().any(|case| case.verdict == verdict) {
            verdicts.push((verdict.to_string(), verdict.to_string()));
        }
    }
    let mut kinds = Vec::new();
    if cases.iter().any(|case| Status::of(case) == Status::Passed) {
        kinds.push(("passed".into(), "passed".into()));
    }
    if cases.iter().any(is_model) {
        kinds.push(("model".into(), "models".into()));
    }
    let by_family = families.keys().enumerate();
    let by_family = by_family.map(|(index, family)| (format!("family-{index}"), family.clone()));
    let filters = [("Verdict", verdicts), ("Cases", kinds), ("Family", by_family.collect())];
    let classes_to_hide = filters.iter().flat_map(|(_, filters)| filters);
    let rules: String = classes_to_hide.map(|(class, _)| filter_rule(class)).collect();
    let status = RunStatus::of(results);
    let failed: Vec<_> = cases
        .iter()
        .filter(|case| case.info.fault.is_none() && Status::of(case).needs_attention())
        .collect();
    let checks = results.cases.iter().filter(|case| case.info.fault.is_some()).cloned().collect();
    let checks = Results { cases: checks, ..results.clone() };
    let mut errors = diagnostic::errors(&checks);
    errors.extend(diagnostic::warnings(&checks));
    let notes = diagnostic::notes(&checks);
    let body = html! {
        header {
            h1 { "Shakedown " span class={ "status " (status.name().to_lowercase()) } { (status.name()) } }
            @if results.is_of_checks() { p { (overview::headline(results)) } }
            @for line in totals(cases) { p { (line) "." } }
            @if let Some(line) = overview::simulation(results) { p { (line) } }
            @if !failed.is_empty() {
                ul {
                    @for case in failed.iter().take(MAX_LISTED_FAILURES) {
                        li { a href={ "#" (anchors[&std::ptr::from_ref(*case)]) } { (plain(&case.info.id)) } ": " (headline(case)) }
                    }
                    @if failed.len() > MAX_LISTED_FAILURES { li { "and " (failed.len() - MAX_LISTED_FAILURES) " more" } }
                }
            }
        }
        nav aria-label="Filters" {
            @for (title, filters) in filters.iter().filter(|(_, filters)| !filters.is_empty()) {
                span role="group" aria-label=(title) {
                    b { (title) }
                    @for (class, text) in filters {
                        label { input type="checkbox" id={ "show-" (class) } checked; (text) }
                    }
                }
            }
        }
        @for error in &errors { (page::diagnostic(error)) }
        @if results.is_of_checks() {
            section.checks {
                h2 { "Checks" }
                table.matrix {
                    thead { tr { th { "Check" } th { "Result" } th { "Settings" } th { "Survives" } } }
                    tbody {
                        @for row in overview::rows(results) {
                            tr { th { (plain(row.name)) } td { (row.result()) } td data-column="Settings:" { (row.settings()) } td data-column="Survives:" { (row.survived()) } }
                        }
                    }
                }
            }
        }
        @if !notes.is_empty() {
            details {
                summary { "Notes (" (notes.len()) ")" }
                @for note in &notes { (page::diagnostic(note)) }
            }
        }
        @for (title, lines) in overview::lists(results) {
            details {
                summary { (title) " (" (lines.len()) ")" }
                ul { @for (check, message) in lines { li { (plain(check)) ": " (page::prose(&message)) } } }
            }
        }
        (sweep::all(cases))
        @for (index, (family, tables)) in families.iter().enumerate() {
            section class={ "family-" (index) } {
                h2 { (family) }
                @for found in tables { (table(found, &anchors)) }
                h3 { "Cases" }
                @for case in cases.iter().filter(|case| crate::text::one_line(&case.info.family) == *family) {
                    (details(case, &anchors[&std::ptr::from_ref(case)]))
                }
            }
        }
    };
    page::whole("Shakedown", &rules, body)
}

fn filter_rule(class: &str) -> String {
    let off = format!("body:has(#show-{class}:not(:checked))");
    format!(
        "{off} .{class}, {off} section:not(.sweep, .checks) tbody tr:not(:has(a:not(.{class}))) {{ display: none }}\n"
    )
}

fn classes(case: &CaseResult) -> String {
    let status = match Status::of(case) {
        Status::Passed => "passed",
        Status::Unsure | Status::Failed | Status::Broken => "failed",
        Status::Skipped => "skipped",
    };
    format!("{} {status} {}", case.verdict, case.info.evidence)
}

fn table(table: &Table, anchors: &HashMap<*const CaseResult, String>) -> Markup {
    html! {
        table.matrix {
            thead { tr { th { (table.tool) } @for version in &table.versions { th { (version) } } } }
            tbody {
                @for row in &table.rows {
                    tr {
                        th { (row.name) " " small { (row.setting) } }
                        @for (cell, version) in row.cells.iter().zip(&table.versions) { td data-column={ (table.tool) " " (version) } {
                                @if let Some(case) = cell {
                                    a class={ "chip " (classes(case)) } href={ "#" (anchors[&std::ptr::from_ref(*case)]) } { (cell_text(case)) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn details(case: &CaseResult, anchor: &str) -> Markup {
    html! {
        details class=(classes(case)) open[Status::of(case).needs_attention()] {
            summary { span class={ "chip " (classes(case)) } { (cell_text(case)) } " " (plain(&full_id(case))) }
            // A link to something inside a closed `details` opens it.
            div id=(anchor) { (page::story(case)) }
        }
    }
}
