//! What a run prints when it is over.

use std::collections::BTreeMap;

use console::style;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Comparison, Results};
use shakedown_model::verdict::Verdict;

use super::{colour, coloured_diff, grid, model_mark};
use crate::status::{Status, headline, totals};
use crate::text::{counted, indented, one_line, shortened};
use crate::{diff, matrix};

const LONGEST_DIFF: usize = 80;
/// Where more snapshots than this are missing, as on a first run, each is only named.
const MOST_NEW_OUTCOMES_SHOWN: usize = 3;
const MOST_NAMED_PER_REASON: usize = 4;

/// The matrix, then each case that needs the reader, then the totals, for standard output.
///
/// `dir_words` go into the commands that it suggests: `--dir 'my scenarios'`, or nothing.
pub fn summary(results: &Results, dir_words: &str) -> String {
    let cases = &results.cases;
    let mut blocks = Vec::new();
    for (family, tables) in matrix::families(cases) {
        let tables: Vec<_> = tables.iter().map(grid::draw).collect();
        blocks.push(format!("{}\n{}", style(family).bold().underlined(), tables.join("\n")));
    }
    blocks.extend(not_run(cases));
    let missing = cases.iter().filter(|case| case.snapshot == Some(Comparison::Missing)).count();
    let ran = cases.iter().filter(|case| case.verdict != Verdict::NotRun);
    let shown = ran.filter(|case| Status::of(case).is_trouble() || case.reason.is_some());
    let (same, others): (Vec<_>, Vec<_>) = shown.partition(|case| keeps_its_verdict(case));
    if !same.is_empty() {
        let heading = format!("SAME VERDICT, OTHER DETAILS ({})", counted(same.len(), "case"));
        let accept = one_line(&format!("shakedown review {dir_words} --accept-same-verdict"));
        let next = if dir_words.is_empty() {
            String::new()
        } else {
            format!("  accept them all: {accept}\n")
        };
        blocks.push(format!("{}\n{next}", style(heading).bold()));
        blocks.extend(same.iter().map(|case| details(case, dir_words, true)));
        blocks.extend(others.first().map(|_| format!("{}\n", style("OTHER CHANGES").bold())));
    }
    blocks.extend(
        others.iter().map(|case| details(case, dir_words, missing <= MOST_NEW_OUTCOMES_SHOWN)),
    );
    blocks.push(totals(cases).iter().map(|line| format!("{line}.\n")).collect());
    blocks.join("\n")
}

fn keeps_its_verdict(case: &CaseResult) -> bool {
    let before = case.expected.as_deref().and_then(|text| Outcome::from_yaml(text).ok());
    !case.is_unstable && before.is_some_and(|it| it.verdict == case.verdict)
}

fn not_run(cases: &[CaseResult]) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<String>>::new();
    for case in cases.iter().filter(|case| case.verdict == Verdict::NotRun) {
        let reason = case.reason.as_deref().unwrap_or("no reason was given");
        by_reason.entry(reason).or_default().push(one_line(&case.info.id));
    }
    let block = |(reason, mut ids): (&str, Vec<String>)| {
        let heading = format!("NOT RUN ({})", counted(ids.len(), "case"));
        if ids.len() > MOST_NAMED_PER_REASON + 1 {
            let more = ids.drain(MOST_NAMED_PER_REASON..).count();
            ids.push(format!("and {more} more"));
        }
        let (reason, ids) = (indented(reason, 2), indented(&ids.join("\n"), 4));
        format!("{}\n{reason}{ids}", style(heading).bold())
    };
    by_reason.into_iter().map(block).collect()
}

fn details(case: &CaseResult, dir_words: &str, show_new_outcome: bool) -> String {
    let id = one_line(&case.info.id);
    let heading = colour(case).apply_to(headline(case));
    let mut text = format!("{id}{}\n  {heading}\n", model_mark(&case.info));
    text += &indented(case.reason.as_deref().unwrap_or_default(), 2);
    if Status::of(case) == Status::Failed {
        let error = || case.outcome.as_ref()?.error_text();
        match diff::of(case) {
            Some(_) if case.snapshot == Some(Comparison::Missing) && !show_new_outcome => {}
            Some(diff) if diff.lines().count() <= LONGEST_DIFF => text += &coloured_diff(&diff),
            // The error tends to be in the part that is cut.
            Some(diff) => {
                text += &coloured_diff(&shortened(&diff, LONGEST_DIFF));
                text += &indented(&shortened(&error().unwrap_or_default(), LONGEST_DIFF), 4);
            }
            None => text += &indented(&shortened(&error().unwrap_or_default(), LONGEST_DIFF), 4),
        }
    }
    if let Some(logs) = case.logs.as_ref().filter(|_| Status::of(case) != Status::Passed) {
        text += &format!("  logs: {}\n", one_line(&logs.to_string_lossy()));
    }
    let next = match case.snapshot {
        _ if case.verdict == Verdict::Error => Some("shakedown doctor".into()),
        _ if case.is_unstable => {
            Some(one_line(&format!("shakedown run {dir_words} {id} --keep-failed --repeat 10")))
        }
        Some(Comparison::Mismatch | Comparison::Missing) => {
            // The built-in snapshots are part of the binary, so there is nothing to review.
            let command = if dir_words.is_empty() { "explain" } else { "review" };
            Some(one_line(&format!("shakedown {command} {dir_words} {id}")))
        }
        _ => None,
    };
    text + &next.map(|command| format!("  next: {}\n", style(command).cyan())).unwrap_or_default()
}
