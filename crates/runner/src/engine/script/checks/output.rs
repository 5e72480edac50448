//! Checks on how a step ended and what it printed.

use anyhow::Result;
use regex::Regex;
use shakedown_model::outcome::CheckRecord;
use shakedown_process::Ending;
use shakedown_scenario::{ExitCheck, OutputCheck};

use super::demands::{demands, unmet_in_text};
use crate::engine::script::step::Done;

fn named(name: Option<&String>) -> String {
    name.map_or("the last step".into(), |name| format!("`{name}`"))
}

pub fn exit(ExitCheck { step, is }: &ExitCheck, done: &Done) -> CheckRecord {
    let ending = done.output.ending;
    let failed = if ending == Ending::Exited(*is) {
        Vec::new()
    } else {
        vec![format!("it ended with {ending}")]
    };
    CheckRecord { check: format!("{} exits with {is}", named(step.as_ref())), failed }
}

pub fn text(
    OutputCheck { step, has, lacks, matches }: &OutputCheck,
    done: &Done,
) -> Result<CheckRecord> {
    let output = done.all_output();
    let mut wanted = demands(has, lacks);
    let mut failed = unmet_in_text(has, lacks, &output);
    if let Some(pattern) = matches {
        wanted.push(format!("matches `{pattern}`"));
        failed.extend(
            (!Regex::new(pattern)?.is_match(&output))
                .then(|| format!("nothing matches `{pattern}`")),
        );
    }
    Ok(CheckRecord {
        check: format!("the output of {} {}", named(step.as_ref()), wanted.join(", ")),
        failed,
    })
}
