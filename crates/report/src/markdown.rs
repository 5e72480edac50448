//! Markdown, for a GitHub step summary and for the pages of the manual.

use std::collections::BTreeSet;

use shakedown_model::results::{CaseResult, Comparison, Results};
use shakedown_model::verdict::Verdict;

use crate::findings;
use crate::matrix::{Table, cell_text, families};
use crate::overview::{self, Row};
use crate::status::{Status, full_id, headline, particulars, totals};
use crate::text::indented;
use crate::text::{one_line, shortened};

/// A step summary may have 1 MiB.
const MOST_DETAILED: usize = 50;
const MOST_LISTED: usize = 200;
const LONGEST_DETAILS: usize = 40;

/// The checks as a pull request has room for them, and then the scenarios.
pub fn render(results: &Results) -> String {
    let (checks, cases): (Vec<_>, Vec<_>) =
        results.cases.iter().cloned().partition(|it| it.info.fault.is_some());
    let mut text = String::from("## Shakedown\n");
    if !checks.is_empty() || cases.is_empty() {
        text += &of_checks(&Results { cases: checks, ..results.clone() });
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
    let warnings: BTreeSet<_> = results.cases.iter().flat_map(|case| &case.warnings).collect();
    text.extend(warnings.iter().map(|line| format!("\n**{}**\n", escaped(line))));
    let groups = findings::groups(&results.findings, false);
    for group in groups.iter().take(MOST_DETAILED) {
        text += &format!(
            "\n### {}: {}\n",
            escaped(&group[0].check),
            escaped(&findings::heading(group[0]))
        );
        let (fix, rest): (Vec<_>, Vec<_>) =
            findings::sections(group).into_iter().partition(|it| it.0.starts_with(findings::FIX));
        for (title, body) in fix {
            text += &format!("{title}:\n{}", fenced(&shortened(&body, LONGEST_DETAILS)));
        }
        let rest = rest.iter().map(|(title, body)| match body.contains('\n') {
            true => {
                format!("{title}:\n{}", indented(&shortened(body, LONGEST_DETAILS), 2).trim_end())
            }
            false => format!("{title}: {body}"),
        });
        let title = if group.len() > 1 {
            format!("Details, and {} more like it", group.len() - 1)
        } else {
            "Details".into()
        };
        text += &folded(&title, &fenced(&Vec::from_iter(rest).join("\n")));
    }
    if groups.len() > MOST_DETAILED {
        text += &format!("\n{} more are in the result file.\n", groups.len() - MOST_DETAILED);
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
    for case in rows.iter().flat_map(Row::unanswered).take(MOST_DETAILED) {
        text += &details(case);
    }
    for (title, lines) in findings::remarks(results) {
        let items = lines
            .iter()
            .take(MOST_LISTED)
            .map(|(check, says)| format!("- {}: {}\n", escaped(check), escaped(says)));
        text += &format!(
            "\n{}",
            folded(&format!("{title} ({})", lines.len()), &String::from_iter(items))
        );
    }
    text
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}</details>\n")
}

fn details(case: &CaseResult) -> String {
    let details = shortened(
        format!("{}\n\n{}", particulars(case), case.info.story.remedy).trim(),
        LONGEST_DETAILS,
    );
    format!(
        "\n**{}**: {}\n\n{}",
        escaped(&headline(case)),
        escaped(&full_id(case)),
        fenced(&details)
    )
}

/// The totals, the cases that need the reader, and the matrix.
fn of_scenarios(cases: &[CaseResult]) -> String {
    let mut text = String::from("\n");
    text.extend(totals(cases).iter().map(|line| format!("- {line}.\n")));
    let needs_reader = |case: &&CaseResult| {
        Status::of(case).is_trouble()
            || case.verdict == Verdict::NotRun
            || case.snapshot == Some(Comparison::Fixed)
    };
    let mut detailed: Vec<_> = cases.iter().filter(needs_reader).collect();
    detailed.sort_by_key(|case| (case.verdict == Verdict::NotRun, !Status::of(case).is_trouble()));
    text.extend(detailed.iter().take(MOST_DETAILED).map(|case| details(case)));
    if detailed.len() > MOST_DETAILED {
        text += &format!("\n{} more are in the matrix below.\n", detailed.len() - MOST_DETAILED);
    }
    for (family, tables) in families(cases) {
        text += &format!("\n### {}\n", escaped(&family));
        text.extend(tables.iter().map(|found| format!("\n{}", table(found))));
    }
    text
}

/// Only the matrix.
pub fn tables(cases: &[CaseResult]) -> String {
    families(cases).values().flatten().map(table).collect::<Vec<_>>().join("\n")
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
