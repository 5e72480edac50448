//! Markdown, for a GitHub step summary and for the pages of the manual.

use std::collections::BTreeSet;

use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::findings;
use crate::matrix::{Table, cell_text, families};
use crate::status::{Status, full_id, headline, particulars, totals};
use crate::text::{one_line, shortened};

/// A step summary may have 1 MiB.
const MOST_DETAILED: usize = 50;
const LONGEST_DETAILS: usize = 40;

/// The totals, the findings, the cases that need the reader, and the matrix.
pub fn render(results: &Results) -> String {
    let cases = &results.cases;
    let mut text = String::from("## Shakedown\n\n");
    text.extend(totals(cases).iter().map(|line| format!("- {line}.\n")));
    let warnings: BTreeSet<_> = cases.iter().flat_map(|case| &case.warnings).collect();
    text.extend(warnings.iter().map(|line| format!("- **{}**\n", escaped(line))));
    for finding in results.findings.iter().take(MOST_DETAILED) {
        text += &format!("\n### {}\n", escaped(&findings::heading(finding)));
        for (title, body) in findings::sections(finding) {
            text += &format!("\n{title}:\n\n{}", fenced(&shortened(&body, LONGEST_DETAILS)));
        }
    }
    for (title, lines) in findings::remarks(results) {
        text += &format!("\n### {title}\n\n");
        text.extend(
            lines.iter().map(|(check, says)| format!("- {}: {}\n", escaped(check), escaped(says))),
        );
    }
    let needs_reader =
        |case: &&CaseResult| Status::of(case).is_trouble() || case.verdict == Verdict::NotRun;
    let mut detailed: Vec<_> = cases.iter().filter(needs_reader).collect();
    detailed.sort_by_key(|case| case.verdict == Verdict::NotRun);
    for case in detailed.iter().take(MOST_DETAILED) {
        let details = shortened(
            format!("{}\n\n{}", particulars(case), case.info.story.remedy).trim(),
            LONGEST_DETAILS,
        );
        text += &format!(
            "\n**{}**: {}\n\n{}",
            escaped(&headline(case)),
            escaped(&full_id(case)),
            fenced(&details)
        );
    }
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
