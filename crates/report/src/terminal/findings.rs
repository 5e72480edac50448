//! What `check` prints when it is over.

use console::style;
use shakedown_model::cluster::Pods;
use shakedown_model::journal::summary;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use super::colour;
use crate::causes::{causes, laid_out};
use crate::status::seals;
use crate::text::{indented, one_line};

const LONGEST_TIMELINE: usize = 14;

/// A line for each fault, then the story of each finding, for standard output.
pub fn findings(results: &Results) -> String {
    let same_check = |a: &CaseResult, b: &CaseResult| {
        (&a.info.name, &a.info.story.title) == (&b.info.name, &b.info.story.title)
    };
    Vec::from_iter(results.cases.chunk_by(same_check).map(one_check)).join("\n")
}

fn one_check(cases: &[CaseResult]) -> String {
    let Some(first) = cases.first() else { return String::new() };
    let tools: Vec<_> =
        first.info.tools.iter().map(|(tool, version)| format!("{tool} {version}")).collect();
    let pods = if first.info.pods == Some(Pods::Simulated) { " with simulated Pods" } else { "" };
    let mut text = format!(
        "{} on {}{pods} ({}){}\n\n",
        style(one_line(&first.info.story.title)).bold(),
        first.info.cluster,
        tools.join(", "),
        first
            .info
            .name
            .as_ref()
            .map(|name| style(format!(", as {}", one_line(name))).dim().to_string())
            .unwrap_or_default()
    );
    let width = cases.iter().map(|case| fault(case).len()).max().unwrap_or_default();
    for case in cases {
        let note = case
            .reason
            .as_deref()
            .filter(|_| case.verdict == Verdict::Untouched)
            .or(case.patience.as_deref().filter(|_| case.verdict == Verdict::Survives))
            .map(one_line)
            .unwrap_or_default();
        let note =
            case.swept.as_ref().filter(|_| has_points(case)).map_or(note, ToString::to_string);
        let line = format!(
            "  {:width$}  {:<12}  {}",
            fault(case),
            colour(case).apply_to(case.verdict),
            style(note).dim()
        );
        text += &format!("{}\n", line.trim_end());
    }
    let mut told: Vec<&CaseResult> = cases
        .iter()
        .filter(|case| !matches!(case.verdict, Verdict::Survives | Verdict::Untouched))
        .filter(|case| !has_points(case))
        .collect();
    // Where the clean run is what failed, every fault has the same story.
    told.dedup_by(|a, b| a.verdict != Verdict::Exposed && a.reason == b.reason);
    text.extend(told.into_iter().map(story));
    let causes = causes(cases);
    for cause in &causes {
        let heading = style(one_line(&cause.heading()));
        let heading = if cause.is_doubt() { heading.yellow() } else { heading.red().bold() };
        text += &format!("\n{heading}\n{}", sections(cause.sections()));
    }
    if let Some(logs) = first.logs.as_ref().filter(|_| !causes.is_empty()) {
        text += &format!("\nEach point has a log in {}\n", logs.display());
    }
    if cases.iter().all(|case| case.verdict == Verdict::Untouched) {
        text += "\nNo fault applied, so this says nothing about the command.\n";
    }
    text.extend(seals(cases).map(|line| format!("\n{}\n", style(format!("{line}.")).dim())));
    for warning in &first.warnings {
        text += &format!("\n{} {}\n", style("WARNING:").yellow().bold(), one_line(warning));
    }
    text
}

fn has_points(case: &CaseResult) -> bool {
    case.swept.as_ref().is_some_and(|swept| !swept.points.is_empty())
}

fn fault(case: &CaseResult) -> &str {
    case.info.fault.as_deref().unwrap_or(&case.info.id)
}

fn story(case: &CaseResult) -> String {
    let (heading, entries) = match case.verdict {
        Verdict::Exposed => (
            format!("{}: {}", fault(case), case.reason.as_deref().unwrap_or_default()),
            &case.timelines.faulted,
        ),
        Verdict::AlwaysFails => {
            (format!("{}: {}", case.verdict, case.info.story.cause), &case.timelines.control)
        }
        _ => {
            let whose = if case.timelines.faulted.is_empty() {
                String::new()
            } else {
                format!("{}: ", fault(case))
            };
            let logs = case.logs.iter().map(|logs| format!("\nLogs: {}", logs.display()));
            let reason = case.reason.clone().unwrap_or_default() + &String::from_iter(logs);
            return format!(
                "\n{}\n{}",
                colour(case).apply_to(format!("{whose}{}", case.verdict)),
                indented(&reason, 2)
            );
        }
    };
    let body = sections(vec![
        ("What it did", summary::story(entries, LONGEST_TIMELINE).join("\n")),
        ("Its patience", case.patience.clone().unwrap_or_default()),
        ("The error", case.outcome.as_ref().and_then(Outcome::error_text).unwrap_or_default()),
        ("The fix", case.info.story.remedy.clone()),
        ("Logs", case.logs.as_ref().map(|logs| logs.display().to_string()).unwrap_or_default()),
    ]);
    format!("\n{}\n{body}", colour(case).apply_to(one_line(&heading)))
}

fn sections(sections: Vec<(&str, String)>) -> String {
    let given = sections.into_iter().filter(|(_, body)| !body.is_empty());
    given
        .map(|(title, body)| format!("  {}\n{}", style(title).bold(), laid_out(title, &body, 4)))
        .collect()
}
