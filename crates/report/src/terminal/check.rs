//! What `check` prints when it is over.

use console::style;
use shakedown_model::cluster::Pods;
use shakedown_model::finding::Finding;
use shakedown_model::journal::summary;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use super::colour;
use crate::causes::{causes, laid_out};
use crate::findings;
use crate::overview::{self, Row};
use crate::status::full_id;
use crate::status::sandboxes;
use crate::text::counted;
use crate::text::{indented, one_line};

const MAX_TIMELINE_LINES: usize = 14;

/// For each check: its findings, a line for each fault that applied, and its remarks.
pub fn check(results: &Results) -> String {
    if results.cases.is_empty() || results.cases.iter().any(|case| case.info.setting.is_some()) {
        return many_checks(results);
    }
    let same_check = |a: &CaseResult, b: &CaseResult| {
        (&a.info.name, &a.info.story.title) == (&b.info.name, &b.info.story.title)
    };
    results
        .cases
        .chunk_by(same_check)
        .map(|cases| one_check(cases, results))
        .collect::<Vec<_>>()
        .join("\n")
        + &incomplete(results)
}

/// Each entry under `incomplete` that is not known.
pub fn incomplete(results: &Results) -> String {
    findings::groups(&results.incomplete, false).iter().map(|group| finding(group)).collect()
}

/// The new findings, a line for each check, and all remarks except the images.
fn many_checks(results: &Results) -> String {
    let mut text: String =
        findings::groups(&results.findings, false).iter().map(|group| finding(group)).collect();
    text += &incomplete(results);
    let rows = overview::rows(results);
    for case in rows.iter().flat_map(Row::unresolved) {
        let heading =
            colour(case).apply_to(format!("{}: {}", case.verdict, one_line(&full_id(case))));
        text +=
            &format!("\n{heading}\n{}", indented(case.reason.as_deref().unwrap_or_default(), 2));
    }
    for (title, lines) in
        findings::remarks(results).into_iter().filter(|(title, _)| *title != findings::IMAGES)
    {
        text += &format!("\n{}\n", style(title).bold());
        text.extend(
            lines.iter().map(|(check, message)| indented(&format!("{check}: {message}"), 2)),
        );
    }
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or_default();
    text += "\n";
    for row in &rows {
        let result =
            if row.is_failed() { style(row.result()).red().bold() } else { style(row.result()) };
        let settings = style(format!("({})", counted(row.settings(), "setting"))).dim();
        text += &format!("  {:width$}  {result} {settings}\n", one_line(row.name));
    }
    if !results.cases.is_empty() {
        text += &format!(
            "\n{}",
            style(format!("Versions: {}.", overview::versions(&results.cases))).dim()
        );
    }
    format!(
        "{text}\n{} {}\n",
        overview::headline(results),
        overview::simulation(results).unwrap_or_default()
    )
}

fn finding(group: &[&Finding]) -> String {
    let heading = style(one_line(&findings::heading(group[0]))).bold();
    let heading = if group[0].is_incomplete() { heading.yellow() } else { heading.red() };
    format!("\n{heading}\n{}", sections(findings::sections(group)))
}

fn one_check(cases: &[CaseResult], results: &Results) -> String {
    let first = &cases[0];
    let is_own = |check: &str| first.info.name.as_deref() == Some(check);
    let found: Vec<_> = results.findings.iter().filter(|finding| is_own(&finding.check)).collect();
    let mut text = title(cases);
    // A sweep's findings are shown below, with their points.
    let is_swept = |name: &String| cases.iter().any(|case| fault(case) == name && has_points(case));
    let unswept = found
        .iter()
        .copied()
        .filter(|finding| finding.known || !finding.faults.iter().any(is_swept));
    text.extend(findings::groups(unswept, false).iter().map(|group| finding(group)));
    let causes = causes(cases);
    for cause in &causes {
        let heading = style(one_line(&cause.heading()));
        let heading = if cause.is_doubt() { heading.yellow() } else { heading.red().bold() };
        text += &format!("\n{heading}\n{}", sections(cause.sections()));
    }
    // The results of earlier releases have no findings.
    let needs_details = |case: &&CaseResult| match case.verdict {
        Verdict::Survives | Verdict::Untouched => false,
        Verdict::Exposed | Verdict::AlwaysFails => {
            found.is_empty() && !case.is_tolerated && !has_points(case)
        }
        _ => !has_points(case) && !case.is_incomplete,
    };
    let mut detailed: Vec<_> = cases.iter().filter(needs_details).collect();
    // If the control failed, every fault has the same reason.
    detailed.dedup_by(|a, b| a.verdict != Verdict::Exposed && a.reason == b.reason);
    text.extend(detailed.iter().copied().map(story));
    text += &format!("\n{}", verdicts(cases));
    for (title, lines) in findings::remarks(results) {
        let is_already_shown = |message: &str| {
            detailed.iter().any(|case| {
                message.contains(&case.info.story.cause) && !case.info.story.cause.is_empty()
            })
        };
        let own = lines
            .into_iter()
            .filter(|(check, message)| is_own(check) && !is_already_shown(message));
        let own: String = own.map(|(_, message)| indented(&message, 2)).collect();
        if !own.is_empty() {
            text += &format!("\n{}\n{own}", style(title).bold());
        }
    }
    if !results.with_ids().any(|finding| is_own(&finding.check))
        && cases.iter().all(|case| case.verdict == Verdict::Untouched)
    {
        text += "\nNo fault applied, so this says nothing about the command.\n";
    }
    for warning in &first.warnings {
        text += &format!("\n{} {}\n", style("WARNING:").yellow().bold(), one_line(warning));
    }
    let logs = first.logs.iter().map(|logs| format!("Logs: {}", logs.display()));
    let footer = sandboxes(cases)
        .map(|line| format!("{line}."))
        .into_iter()
        .chain(logs)
        .collect::<Vec<_>>()
        .join(" ");
    if !footer.is_empty() {
        text += &format!("\n{}\n", style(footer).dim());
    }
    text
}

fn title(cases: &[CaseResult]) -> String {
    let info = &cases[0].info;
    let pods = if info.pods == Some(Pods::Simulated) { " with simulated Pods" } else { "" };
    let name =
        info.name.as_ref().map(|name| format!(", as {}", one_line(name))).unwrap_or_default();
    let command = style(one_line(&info.story.title)).bold();
    format!(
        "{command} on {}{pods} ({}){}\n",
        info.cluster,
        overview::versions(cases),
        style(name).dim()
    )
}

fn verdicts(cases: &[CaseResult]) -> String {
    let (mut untouched, shown): (Vec<_>, Vec<_>) =
        cases.iter().partition(|case| case.verdict == Verdict::Untouched && !has_points(case));
    // These are listed as not tested.
    untouched.retain(|case| !case.is_incomplete);
    let names =
        |cases: &[&CaseResult]| cases.iter().map(|case| fault(case)).collect::<Vec<_>>().join(", ");
    if shown.len() > 1
        && shown.iter().all(|case| {
            case.verdict != Verdict::Survives
                && case.verdict != Verdict::Exposed
                && case.reason == shown[0].reason
        })
    {
        return format!(
            "  {} under every fault: {}\n",
            colour(shown[0]).apply_to(shown[0].verdict),
            names(&shown)
        );
    }
    let width = shown.iter().map(|case| fault(case).len()).max().unwrap_or_default();
    let mut text = String::new();
    for case in shown {
        let note = match &case.swept {
            Some(swept) if has_points(case) => swept.to_string(),
            _ if case.is_tolerated => "see the notes".into(),
            _ if case.verdict == Verdict::Exposed => one_line(&case.info.story.cause),
            _ if case.verdict == Verdict::Survives => {
                one_line(case.patience.as_deref().unwrap_or_default())
            }
            _ => String::new(),
        };
        let line = format!(
            "  {:width$}  {:<12}  {}",
            fault(case),
            colour(case).apply_to(case.verdict),
            style(note).dim()
        );
        text += &format!("{}\n", line.trim_end());
    }
    if !untouched.is_empty() {
        text += &format!(
            "  {}\n",
            style(format!("These did not apply, and are untouched: {}.", names(&untouched))).dim()
        );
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
            let prefix = if case.timelines.faulted.is_empty() {
                String::new()
            } else {
                format!("{}: ", fault(case))
            };
            let reason = case.reason.clone().unwrap_or_default();
            return format!(
                "\n{}\n{}",
                colour(case).apply_to(format!("{prefix}{}", case.verdict)),
                indented(&reason, 2)
            );
        }
    };
    let body = sections(vec![
        ("What it did", summary::story(entries, MAX_TIMELINE_LINES).join("\n")),
        ("Its patience", case.patience.clone().unwrap_or_default()),
        ("The error", case.outcome.as_ref().and_then(Outcome::error_text).unwrap_or_default()),
        ("The fix", case.info.story.remedy.clone()),
    ]);
    format!("\n{}\n{body}", colour(case).apply_to(one_line(&heading)))
}

fn sections(sections: Vec<(&str, String)>) -> String {
    let non_empty = sections.into_iter().filter(|(_, body)| !body.is_empty());
    non_empty
        .map(|(title, body)| format!("  {}\n{}", style(title).bold(), laid_out(title, &body, 4)))
        .collect()
}
