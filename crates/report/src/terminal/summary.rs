//! What a run prints when it is over.

use std::collections::BTreeMap;

use console::style;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseInfo, CaseResult, Comparison, Results};
use shakedown_model::verdict::Verdict;

use super::{colour, coloured_diff, grid, model_mark};
use crate::status::{Status, headline, is_replayed, totals};
use crate::text::{counted, indented, one_line, shortened};
use crate::{diff, matrix};

const MAX_DIFF_LINES: usize = 80;
const MAX_REWORDING_LINES: usize = 12;
/// Where more snapshots than this are missing, as on a first run, each is only named.
const MAX_NEW_OUTCOMES_SHOWN: usize = 3;

/// Each case that needs attention, then the totals, for standard output. With `verbose`, the matrix comes first.
///
/// `dir_flag` is repeated in the suggested commands: `--dir 'my scenarios'`, or empty.
pub fn summary(results: &Results, dir_flag: &str, verbose: bool) -> String {
    let cases = &results.cases;
    if cases.iter().any(|case| case.baseline.is_some()) {
        return against_baselines(cases, dir_flag, verbose);
    }
    let mut blocks = Vec::new();
    if verbose {
        for (family, tables) in matrix::families(cases) {
            let tables: Vec<_> = tables.iter().map(grid::draw).collect();
            blocks.push(format!("{}\n{}", style(family).bold().underlined(), tables.join("\n")));
        }
    }
    blocks.extend(not_run(cases, verbose));
    let missing = cases.iter().filter(|case| case.snapshot == Some(Comparison::Missing)).count();
    let ran = cases.iter().filter(|case| case.verdict != Verdict::NotRun);
    let shown = ran.filter(|case| Status::of(case).needs_attention() || case.reason.is_some());
    let (same, others): (Vec<_>, Vec<_>) = shown.partition(|case| keeps_its_verdict(case));
    if !same.is_empty() {
        let heading = format!("SNAPSHOT CHANGED, SAME VERDICT ({})", counted(same.len(), "case"));
        let accept = one_line(&format!("shakedown review {dir_flag} --accept-same-verdict"));
        let next = if dir_flag.is_empty() {
            String::new()
        } else {
            format!("  accept them all: {accept}\n")
        };
        blocks.push(format!("{}\n{next}", style(heading).bold()));
        blocks.extend(same.iter().map(|case| details(case, dir_flag, true)));
        if !others.is_empty() {
            blocks.push(format!("{}\n", style("OTHER CHANGES").bold()));
        }
    }
    blocks.extend(
        others.iter().map(|case| details(case, dir_flag, missing <= MAX_NEW_OUTCOMES_SHOWN)),
    );
    blocks.push(totals(cases).iter().map(|line| format!("{line}.\n")).collect());
    blocks.join("\n")
}

/// Only the cases that differ from their baselines, worst first.
fn against_baselines(cases: &[CaseResult], dir_flag: &str, verbose: bool) -> String {
    let mut sections = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        let has_baseline = case.baseline.is_some();
        let section = match case.snapshot {
            Some(Comparison::Mismatch) if is_replayed(case) => (0, "DISAGREEMENTS"),
            Some(Comparison::Mismatch) if has_baseline => (0, "REGRESSIONS"),
            _ if Status::of(case).needs_attention() => (1, "OTHER FAILURES"),
            Some(Comparison::Fixed) => (2, "FIXES"),
            Some(Comparison::Reworded) => (3, "OUTPUT CHANGES, WHICH DO NOT FAIL THE RUN"),
            _ => continue,
        };
        sections.entry(section).or_default().push(case);
    }
    let mut blocks = Vec::new();
    for ((_, title), cases) in &sections {
        let heading = format!("{title} ({})", counted(cases.len(), "case"));
        blocks.push(format!("{}\n", style(heading).bold()));
        blocks.extend(cases.iter().map(|case| details(case, dir_flag, true)));
    }
    if sections.is_empty() {
        blocks.push("No case that ran differs from its baseline.\n".into());
    }
    blocks.extend(not_run(cases, verbose));
    blocks.push(totals(cases).iter().map(|line| format!("{line}.\n")).collect());
    blocks.join("\n")
}

fn keeps_its_verdict(case: &CaseResult) -> bool {
    let before = case.expected.as_deref().and_then(|text| Outcome::from_yaml(text).ok());
    !case.is_unstable && before.is_some_and(|outcome| outcome.verdict == case.verdict)
}

/// Each reason for which cases did not run. With `verbose`, their ids follow it.
fn not_run(cases: &[CaseResult], verbose: bool) -> Option<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for case in cases.iter().filter(|case| case.verdict == Verdict::NotRun) {
        let reason = case.reason.as_deref().unwrap_or("no reason was given");
        by_reason.entry(reason).or_default().push(one_line(&case.info.id));
    }
    let mut text = String::new();
    for (reason, ids) in by_reason {
        let label = style(format!("not run ({})", counted(ids.len(), "case"))).bold();
        text += &format!("{label}: {}", indented(reason, 2).trim_start());
        if verbose {
            text += &indented(&ids.join("\n"), 4);
        }
    }
    (!text.is_empty()).then_some(text)
}

fn details(case: &CaseResult, dir_flag: &str, show_new_outcome: bool) -> String {
    let id = one_line(&case.info.id);
    let heading = colour(case).apply_to(headline(case));
    let mut text = format!("{id}{}\n  {heading}\n", model_mark(&case.info));
    text += &indented(case.reason.as_deref().unwrap_or_default(), 2);
    if let Some(baseline) = &case.baseline {
        text += &format!("  baseline: {}\n", one_line(&baseline.id));
    }
    let error = case.outcome.as_ref().and_then(Outcome::error_text).unwrap_or_default();
    let error = indented(&shortened(&error, MAX_DIFF_LINES), 4);
    match (case.snapshot, diff::of(case)) {
        (Some(Comparison::Missing), _) if !show_new_outcome => {}
        (Some(Comparison::Reworded), Some(diff)) => {
            text += &coloured_diff(&shortened(&diff, MAX_REWORDING_LINES));
        }
        (_, Some(diff)) if diff.lines().count() <= MAX_DIFF_LINES => text += &coloured_diff(&diff),
        // The error tends to be in the part that is cut.
        (_, Some(diff)) => text += &(coloured_diff(&shortened(&diff, MAX_DIFF_LINES)) + &error),
        (_, None) if Status::of(case) == Status::Failed => text += &error,
        (_, None) => {}
    }
    if let Some(logs) = case.logs.as_ref().filter(|_| Status::of(case) != Status::Passed) {
        text += &format!("  logs: {}\n", one_line(&logs.to_string_lossy()));
    }
    let next = match case.snapshot {
        _ if case.verdict == Verdict::Error => Some("shakedown doctor".into()),
        _ if case.is_unstable => {
            Some(one_line(&format!("shakedown run {dir_flag} {id} --keep-failed --repeat 10")))
        }
        // A baseline or a built-in snapshot leaves nothing to review.
        Some(Comparison::Mismatch | Comparison::Missing)
            if case.baseline.is_some() || dir_flag.is_empty() =>
        {
            let CaseInfo { family, scenario, .. } = &case.info;
            Some(one_line(&format!("shakedown explain {dir_flag} {family}/{scenario}/")))
        }
        Some(Comparison::Mismatch | Comparison::Missing) => {
            Some(one_line(&format!("shakedown review {dir_flag} {id}")))
        }
        _ => None,
    };
    text + &next.map(|command| format!("  next: {}\n", style(command).cyan())).unwrap_or_default()
}
