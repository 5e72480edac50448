//! Markdown, for a GitHub step summary and for the pages of the manual.

use shakedown_model::results::{CaseResult, Comparison, Results};
use shakedown_model::verdict::Verdict;

use crate::diagnostic::{self, Diagnostic};
use crate::matrix::{Table, cell_text, families};
use crate::overview;
use crate::status::{Status, full_explanation, full_id, headline, totals};
use crate::text::{one_line, shortened};

/// GitHub limits a step summary to 1 MiB.
const MAX_DETAILED: usize = 50;
const MAX_LISTED: usize = 200;
const MAX_DETAIL_LINES: usize = 40;

/// The checks, shortened to fit a pull request, and then the scenarios.
pub fn render(results: &Results) -> String {
    let (checks, cases): (Vec<_>, Vec<_>) =
        results.cases.iter().cloned().partition(|case| case.info.fault.is_some());
    let mut text = String::from("## Shakedown\n");
    if !checks.is_empty() || cases.is_empty() {
        text += &of_checks(&Results { cases: checks, ..results.clone() });
    } else {
        text.extend(diagnostic::incomplete(results).iter().map(section));
    }
    if !cases.is_empty() {
        text += &of_scenarios(&cases);
    }
    text
}

fn of_checks(results: &Results) -> String {
    let mut text = format!(
        "\n{} {}\n",
        overview::headline(results),
        overview::simulation(results).unwrap_or_default()
    );
    let mut errors = diagnostic::errors(results);
    errors.extend(diagnostic::warnings(results));
    text.extend(errors.iter().take(MAX_DETAILED).map(section));
    if errors.len() > MAX_DETAILED {
        text += &format!("\n{} more are in the result file.\n", errors.len() - MAX_DETAILED);
    }
    let rows = overview::rows(results);
    text += "\n| Check | Result | Settings | Survives |\n|---|---|---|---|\n";
    for row in &rows {
        let bold = if row.is_failed() { "**" } else { "" };
        text += &format!(
            "| {} | {bold}{}{bold} | {} | {} |\n",
            escaped(row.name),
            row.result(),
            row.settings(),
            escaped(&row.survived())
        );
    }
    let notes = diagnostic::notes(results);
    if !notes.is_empty() {
        let shown = notes.iter().take(MAX_LISTED);
        let shown = shown.map(|note| fenced(&shortened(&note.text(), MAX_DETAIL_LINES)));
        let title = format!("Notes ({})", notes.len());
        text += &format!("\n{}", folded(&title, &shown.collect::<String>()));
    }
    for (title, lines) in overview::lists(results) {
        let items = lines
            .iter()
            .take(MAX_LISTED)
            .map(|(check, message)| format!("- {}: {}\n", escaped(check), escaped(message)));
        text += &format!(
            "\n{}",
            folded(&format!("{title} ({})", lines.len()), &items.collect::<String>())
        );
    }
    text
}

/// The place and the fix are in view, and the rest is folded.
fn section(diagnostic: &Diagnostic) -> String {
    let mut text = format!("\n### {}\n", escaped(&diagnostic.heading()));
    text.extend(diagnostic.place.iter().map(|place| format!("At {}\n\n", escaped(place))));
    let mut details = vec![shortened(&diagnostic.evidence, MAX_DETAIL_LINES)];
    let mut has_help = false;
    for (label, value) in &diagnostic.fields {
        let field = format!("{label}: {}", shortened(value, MAX_DETAIL_LINES));
        if label.starts_with(diagnostic::HELP) {
            has_help = true;
            text += &fenced(&field);
        } else {
            details.push(field);
        }
    }
    match details.join("\n").trim_matches('\n') {
        "" => text,
        details if has_help => text + &folded("Details", &fenced(details)),
        details => text + &fenced(details),
    }
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}</details>\n")
}

fn details(case: &CaseResult) -> String {
    let details = shortened(
        format!("{}\n\n{}", full_explanation(case), case.info.story.remedy).trim_matches('\n'),
        MAX_DETAIL_LINES,
    );
    format!(
        "\n**{}**: {}\n\n{}",
        escaped(&headline(case)),
        escaped(&full_id(case)),
        fenced(&details)
    )
}

/// The totals, the cases that need attention, and the matrix.
fn of_scenarios(cases: &[CaseResult]) -> String {
    let mut text = String::from("\n");
    text.extend(totals(cases).iter().map(|line| format!("- {line}.\n")));
    let needs_attention = |case: &&CaseResult| {
        Status::of(case).needs_attention()
            || case.verdict == Verdict::NotRun
            || case.snapshot == Some(Comparison::Fixed)
    };
    let mut detailed: Vec<_> = cases.iter().filter(needs_attention).collect();
    detailed
        .sort_by_key(|case| (case.verdict == Verdict::NotRun, !Status::of(case).needs_attention()));
    text.extend(detailed.iter().take(MAX_DETAILED).map(|case| details(case)));
    if detailed.len() > MAX_DETAILED {
        text += &format!("\n{} more are in the matrix below.\n", detailed.len() - MAX_DETAILED);
    }
    for (family, tables) in families(cases) {
        text += &format!("\n### {}\n", escaped(&family));
        text.extend(tables.iter().map(|found| format!("\n{}", table(found))));
    }
    text
}

fn table(table: &Table) -> String {
    let line = |first: &str, cells: Vec<String>| {
        format!("| {} | {} |\n", escaped(first), cells.join(" | "))
    };
    let mut text =
        line(&table.tool, table.versions.iter().map(|version| escaped(version)).collect());
    text += &format!("|{}\n", "---|".repeat(table.versions.len() + 1));
    for row in &table.rows {
        let cell = |cell: &Option<&CaseResult>| match cell {
            Some(case) if case.verdict == Verdict::NotRun => format!("*{}*", cell_text(case)),
            Some(case) if case.verdict != Verdict::Survives => format!("**{}**", cell_text(case)),
            Some(case) => cell_text(case),
            None => String::new(),
        };
        text += &line(&row.label(), row.cells.iter().map(cell).collect());
    }
    text
}

pub(crate) fn escaped(text: &str) -> String {
    let escape = |c: char| if "\\`*_[]<>|&~#!$@".contains(c) { format!("\\{c}") } else { c.into() };
    one_line(text).chars().map(escape).collect()
}

/// A fence that nothing in `text` can close.
pub(crate) fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", crate::text::plain(text))
}
