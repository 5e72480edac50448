//! Reports for a terminal. They are in colour only on one, and not where `NO_COLOR` is set.

mod explain;
mod findings;
mod grid;
mod live;
mod summary;

use console::{Style, style};
pub use explain::{explain, pointer};
pub use findings::findings;
pub use live::Live;
use shakedown_model::results::{CaseInfo, CaseResult, Results};
use shakedown_model::verdict::{Evidence, Verdict};
pub use summary::summary;

use crate::Status;
use crate::text::{counted, one_line};

/// The cases under their scenarios' titles, for standard output.
pub fn list(results: &Results<CaseInfo>) -> String {
    let mut text = String::new();
    let same_scenario =
        |a: &CaseInfo, b: &CaseInfo| a.family == b.family && a.scenario == b.scenario;
    for cases in results.cases.chunk_by(same_scenario) {
        text += &format!("{}\n", style(one_line(&cases[0].story.title)).bold());
        for case in cases {
            text += &format!("  {}{}\n", one_line(&case.id), model_mark(case));
        }
    }
    let models = results.cases.iter().filter(|case| case.evidence == Evidence::Model).count();
    text += &format!("\n{}", counted(results.cases.len() - models, "real case"));
    if models > 0 {
        text += &format!(" and {}", counted(models, "model"));
    }
    text + "\n"
}

/// The lines in which two outcomes differ, for standard output.
pub fn diff(before: &str, after: &str) -> String {
    coloured_diff(&crate::diff::between(before, after))
}

fn coloured_diff(diff: &str) -> String {
    let line = |line: &str| {
        let colour = match line.as_bytes() {
            [b' ', ..] => Style::new().dim(),
            [b'-', ..] => Style::new().red(),
            [b'+', ..] => Style::new().green(),
            _ => Style::new(),
        };
        format!("    {}\n", colour.apply_to(line.trim_end()))
    };
    diff.lines().map(line).collect()
}

fn model_mark(case: &CaseInfo) -> &'static str {
    if case.evidence == Evidence::Model { " (model)" } else { "" }
}

/// Red is kept for what needs the reader: a known bug that still reproduces does not.
fn colour(case: &CaseResult) -> Style {
    match (Status::of(case), case.verdict) {
        (Status::Failed | Status::Broken, _) => Style::new().red().bold(),
        (_, Verdict::Survives) => Style::new().green(),
        (_, Verdict::Exposed) => Style::new().yellow(),
        (_, Verdict::AlwaysFails) => Style::new().magenta(),
        _ => Style::new().dim(),
    }
}
