//! Reports for a terminal. They are in colour only on one, and not where `NO_COLOR` is set.

mod check;
mod explain;
mod grid;
mod live;
mod styles;
mod summary;

pub use check::{check, incomplete};
use console::style;
pub use explain::{definition, explain, explain_command, pointer, stories};
pub use live::Live;
use shakedown_model::results::CaseInfo;
use shakedown_model::verdict::Evidence;
pub use summary::summary;

use self::styles::{colour, coloured_diff, model_mark};
use crate::text::{counted, one_line};

/// The cases under their scenarios' titles, for standard output.
pub fn list(all: &[CaseInfo]) -> String {
    let mut text = String::new();
    let same_scenario =
        |a: &CaseInfo, b: &CaseInfo| a.family == b.family && a.scenario == b.scenario;
    for cases in all.chunk_by(same_scenario) {
        text += &format!("{}\n", style(one_line(&cases[0].story.title)).bold());
        for case in cases {
            text += &format!("  {}{}\n", one_line(&case.id), model_mark(case));
        }
    }
    let models = all.iter().filter(|case| case.evidence == Evidence::Model).count();
    text += &format!("\n{}", counted(all.len() - models, "real case"));
    if models > 0 {
        text += &format!(" and {}", counted(models, "model"));
    }
    text + "\n"
}

/// The lines in which two outcomes differ, for standard output.
pub fn diff(before: &str, after: &str) -> String {
    coloured_diff(&crate::diff::between(before, after))
}
