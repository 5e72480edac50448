//! How an outcome differs from what was expected.

use shakedown_model::results::{CaseResult, Comparison};
use similar::TextDiff;

use crate::text::plain;

/// The lines that changed, marked `-` and `+`, each with two lines around it.
pub(crate) fn between(before: &str, after: &str) -> String {
    let before = plain(before);
    let after = plain(after);
    let diff = TextDiff::from_lines(&before, &after);
    let hunk = |operations: &Vec<_>| {
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        let line = |change: similar::Change<&str>| {
            format!("{} {}\n", change.tag(), change.value().trim_end_matches('\n'))
        };
        changes.map(line).collect::<String>()
    };
    diff.grouped_ops(2).iter().map(hunk).collect::<Vec<_>>().join("  ...\n")
}

/// The diff between a case's snapshot and its outcome. If the snapshot is missing, every line is new.
pub fn of(case: &CaseResult) -> Option<String> {
    let before = match case.snapshot? {
        Comparison::Match => return None,
        Comparison::Missing => "",
        _ => case.expected.as_deref()?,
    };
    Some(between(before, &case.outcome.as_ref()?.to_yaml()))
}
