//! What `explain` and `demo` print.

use console::style;
use shakedown_model::results::CaseResult;

use super::{colour, model_mark};
use crate::status::{full_explanation, headline, is_model, totals};
use crate::text::{indented, one_line, shortened};

/// The bug report, the cause, the observations and the fix, for cases of one scenario.
///
/// One case is shown with its whole outcome, and several with their verdicts and errors.
pub fn explain(cases: &[CaseResult]) -> String {
    let Some(first) = cases.first() else { return String::new() };

    let story = &first.info.story;
    let mut text = format!("{}\n", style(one_line(&story.title)).bold().underlined());
    text.extend(story.credit().map(|(relation, link)| section(relation, link)));
    text += &section("Cause", &story.cause);
    text += &format!("\n{}\n", style("Observed").bold());
    let mut shown_subject = None;
    for case in cases {
        text += &format!(
            "  {:<12}  {}{}\n",
            colour(case).apply_to(case.verdict),
            one_line(&case.info.id),
            model_mark(&case.info)
        );
        let error = case.outcome.as_ref().and_then(|outcome| outcome.error_text());
        let details = match (&case.outcome, cases.len()) {
            (None, _) => case.reason.clone(),
            (Some(outcome), 1) => Some(format!("{}\n{}", story.about, outcome.to_yaml())),
            _ if error.is_some() && shown_subject != Some(&case.info.subject) => {
                shown_subject = Some(&case.info.subject);
                error
            }
            _ => None,
        };
        text += &indented(details.unwrap_or_default().trim(), 6);
    }
    text + &section("Fix", &story.remedy)
}

/// A summary of a case's scenario, with the case's error and the command that explains it in full.
pub fn pointer(case: &CaseResult, dir_flag: &str) -> String {
    let info = &case.info;
    let error = case.outcome.as_ref().and_then(|outcome| outcome.error_text()).unwrap_or_default();
    let mut text = format!("{}{}\n", style(one_line(&info.story.title)).bold(), model_mark(info));
    let lines = [
        ("cause", one_line(&info.story.cause)),
        ("error", shortened(&error, 2).replace('\n', "\n       ")),
        ("fix", one_line(&info.story.remedy)),
    ];
    for (label, line) in lines.iter().filter(|(_, line)| !line.is_empty()) {
        text += &indented(&format!("{label}: {line}"), 2);
    }
    let command = explain_command(&info.family, &info.scenario, dir_flag);
    format!("{text}  more: {}\n\n", style(command).cyan())
}

/// The command that explains one scenario.
pub fn explain_command(family: &str, scenario: &str, dir_flag: &str) -> String {
    one_line(&format!("shakedown explain {dir_flag} {family}/{scenario}/"))
}

/// The story of each case that has just run, in brief, and then the totals.
pub fn stories(cases: &[CaseResult]) -> String {
    let mut text = String::new();
    for case in cases {
        let story = &case.info.story;
        let lead = if is_model(case) { "The consequence, on a model" } else { &case.info.family };
        let title = format!("{lead}: {}", one_line(&story.title));
        text += &format!("\n{}\n", style(title).bold().underlined());
        text.extend(story.credit().map(|(relation, link)| section(relation, link)));
        let faults = case.outcome.as_ref().map(|outcome| outcome.faults.join("\n"));
        text += &section("Fault", &faults.unwrap_or_default());
        let result =
            format!("{}{}\n{}", headline(case), model_mark(&case.info), full_explanation(case));
        text += &section("Result", &result);
        text += &section("Cause", &story.cause);
        text += &section("Fix", &story.remedy);
    }
    format!("{text}\n{}.\n", totals(cases).join(".\n"))
}

/// A term's meaning, under a heading with its category.
pub fn definition(term: &str, category: &str, meaning: &str) -> String {
    format!("{} ({category})\n{}\n", style(term).bold(), indented(meaning, 2))
}

fn section(title: &str, body: &str) -> String {
    match body.trim() {
        "" => String::new(),
        _ => format!("\n{}\n{}", style(title).bold(), indented(body, 2)),
    }
}
