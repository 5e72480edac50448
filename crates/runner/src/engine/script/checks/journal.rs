//! Checks on the request log.

use anyhow::Result;
use indexmap::IndexMap;
use shakedown_model::journal::{Entry, Event, Matcher, inventory};
use shakedown_model::outcome::CheckRecord;
use shakedown_scenario::JournalCheck;

use super::demands::{demands, unmet};
use crate::engine::script::stage::Stage;

pub fn entries(check: &JournalCheck, stage: &Stage<'_>) -> Result<CheckRecord> {
    let all = stage.world.journal().entries();
    let entries = match &check.step {
        Some(name) => &all[stage.step(Some(name))?.entries.clone()],
        None => &all[..],
    };
    // A step's own line could match a pattern that is meant for a request.
    let events = || {
        entries.iter().map(|entry| &entry.event).filter(|event| !matches!(event, Event::Step(_)))
    };
    let fitting = |pattern: &str| {
        let matcher = Matcher(pattern.into());
        events().filter(|event| matcher.matches(event)).map(ToString::to_string).min()
    };
    let mut failed = unmet(&check.has, &check.lacks, fitting);
    if check.in_order && failed.is_empty() {
        let mut rest = events();
        let early = check
            .has
            .0
            .iter()
            .find(|pattern| !rest.any(|event| Matcher(pattern.to_string()).matches(event)));
        failed.extend(early.map(|pattern| format!("`{pattern}` came too early")));
    }
    let order = if check.in_order { ", in order" } else { "" };
    Ok(CheckRecord {
        check: format!("the journal {}{order}", demands(&check.has, &check.lacks).join(", ")),
        failed,
    })
}

pub fn leaves(wanted: &IndexMap<String, usize>, journal: &[Entry]) -> CheckRecord {
    let left = inventory::counts(journal);
    let short = wanted.iter().filter_map(|(resource, wanted)| {
        let missing = wanted.saturating_sub(left.get(resource).copied().unwrap_or_default());
        (missing > 0).then(|| format!("{resource}: {missing} of {wanted} missing"))
    });
    CheckRecord { check: "it leaves all its objects".into(), failed: short.collect() }
}
