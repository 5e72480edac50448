//! Colours and marks that all of the terminal's reports share.

use console::Style;
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::verdict::{Evidence, Verdict};

use crate::Status;

pub fn coloured_diff(diff: &str) -> String {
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

pub fn model_mark(case: &CaseInfo) -> &'static str {
    if case.evidence == Evidence::Model { " (model)" } else { "" }
}

/// Red is reserved for cases that need attention, which a known bug that still reproduces does not.
pub fn colour(case: &CaseResult) -> Style {
    match (Status::of(case), case.verdict) {
        (Status::Failed | Status::Broken, _) => Style::new().red().bold(),
        (Status::Unsure, _) => Style::new().yellow().bold(),
        (_, Verdict::Survives) => Style::new().green(),
        (_, Verdict::Exposed) => Style::new().yellow(),
        (_, Verdict::AlwaysFails) => Style::new().magenta(),
        _ => Style::new().dim(),
    }
}
