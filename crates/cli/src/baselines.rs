//! Finds the outcome of each baseline: in its snapshot, or else by running it.

use shakedown_model::verdict::Verdict;
use shakedown_report::text::counted;
use shakedown_runner::suite::{Expected, SuiteCase};
use shakedown_toolbox::Toolbox;

use crate::exit::{Exit, Result};
use crate::interrupt::run_until_signal;
use crate::output::Reporters;
use crate::selection::recorded;
use crate::tool_flags::WorldFlags;

/// Fills in the baselines' outcomes. A case whose baseline has no outcome will not run.
///
/// Returns [`Exit::Broken`] if the harness broke on a baseline, and `None` if it was interrupted.
pub async fn resolve(
    entries: &mut [SuiteCase],
    pinned: Toolbox,
    worlds: &WorldFlags,
) -> Result<Option<Exit>> {
    let mut unrecorded = Vec::new();
    for entry in entries.iter_mut() {
        let baseline = recorded(entry);
        if let Expected::Baseline(_, outcome) = &mut entry.expected {
            *outcome = baseline.recorded(&pinned)?.outcome.map(Box::new);
            if outcome.is_none() {
                unrecorded.push((entry, baseline));
            }
        }
    }
    if unrecorded.is_empty() {
        return Ok(Some(Exit::AsExpected));
    }

    let (entries, baselines): (Vec<_>, Vec<_>) = unrecorded.into_iter().unzip();
    let reporters = Reporters::default();
    let count = counted(baselines.len(), "case");
    reporters.note(&format!("The baseline has no snapshot for {count}, so it runs first."));
    let harness = worlds.harness(reporters.watching(pinned));
    let work = harness.run_cases(&baselines, worlds.schedule(), &reporters);
    if run_until_signal(&harness, &reporters, work).await?.is_none() {
        return Ok(None);
    }
    let mut exit = Exit::AsExpected;
    let results = reporters.results_of(&baselines, harness.toolbox()).cases;
    for ((entry, baseline), result) in entries.into_iter().zip(baselines).zip(results) {
        if matches!(result.verdict, Verdict::Error | Verdict::Inconclusive) {
            exit = Exit::Broken;
        }
        let reason = result.reason.unwrap_or_default();
        entry.expected = match result.outcome {
            Some(outcome) => Expected::Baseline(baseline.case.into(), Some(outcome.into())),
            None if result.verdict == Verdict::NotRun => Expected::NotRun(reason),
            None => Expected::NotRun(format!("its baseline gave `{}`: {reason}", result.verdict)),
        };
    }
    Ok(Some(exit))
}
