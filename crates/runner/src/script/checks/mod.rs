//! Judges the end of a run. Each check lists every way in which it failed.

mod file;
mod journal;
mod object;
mod output;
mod plan;
mod unchanged;

use anyhow::{Context, Result};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::scenario::{Check, OneOrMany};
pub(super) use unchanged::Before;

use super::Run;
use super::step::Done;

pub(super) async fn evaluate(run: &mut Run<'_>, before: &Before) -> Result<Vec<CheckRecord>> {
    let mut records = Vec::new();
    for check in &run.script.checks {
        // Its `identify` step has a variable that is set only later.
        let check = if matches!(check, Check::EmptyPlan(_)) {
            check.clone()
        } else {
            run.vars.fill_all(check)?
        };
        let found = match &check {
            Check::Exit(check) => output::exit(check, step_of(run, check.step.as_deref())?),
            Check::Output(check) => output::text(check, step_of(run, check.step.as_deref())?)?,
            Check::File(check) => file::contents(check, &run.world.folder)?,
            Check::NoFile(path) => file::absent(path, &run.world.folder),
            Check::Object(like) => object::present(like, run.world.cluster()?.api()).await?,
            Check::NoObject(like) => object::absent(like, run.world.cluster()?.api()).await?,
            Check::Journal(check) => journal::entries(check, run)?,
            Check::Leaves(counts) => journal::leaves(counts, &run.world.journal().entries()),
            Check::EmptyPlan(check) => plan::empty(check, run).await?,
            Check::Unchanged(check) => before.compare(check, run).await?,
        };
        let redactor = &run.world.redactor;
        let failed = found.failed.iter().map(|why| redactor.redact(why)).collect();
        records.push(CheckRecord { check: redactor.redact(&found.check), failed });
    }
    Ok(records)
}

/// The step of this name, or else the last.
fn step_of<'a>(run: &'a Run<'_>, name: Option<&str>) -> Result<&'a Done> {
    let found = run.done.iter().rfind(|done| {
        name.map_or(done.step.when.is_none(), |name| done.step.name.as_deref() == Some(name))
    });
    found.with_context(|| {
        format!(
            "a check looks at the step `{}`, which this run does not take",
            name.unwrap_or_default()
        )
    })
}

/// Words for what must and must not be there, such as "has `a`, lacks `b`".
fn demands(has: &OneOrMany, lacks: &OneOrMany) -> Vec<String> {
    let has = has.0.iter().map(|text| format!("has `{text}`"));
    has.chain(lacks.0.iter().map(|text| format!("lacks `{text}`"))).collect()
}

/// The demands that are not met, where `found` gives what fits a text or a pattern.
fn unmet(
    has: &OneOrMany,
    lacks: &OneOrMany,
    found: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    let missing = has
        .0
        .iter()
        .filter(|wanted| found(wanted).is_none())
        .map(|wanted| format!("it lacks `{wanted}`"));
    missing
        .chain(lacks.0.iter().filter_map(|banned| Some(format!("it has `{}`", found(banned)?))))
        .collect()
}

fn unmet_in_text(has: &OneOrMany, lacks: &OneOrMany, text: &str) -> Vec<String> {
    unmet(has, lacks, |part| text.contains(part).then(|| part.into()))
}
