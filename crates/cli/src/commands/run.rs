//! `shakedown run`

use std::num::NonZeroUsize;

use clap::Args;
use shakedown_model::finding::Finding;
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Verdict;
use shakedown_report::{Status, terminal};
use shakedown_runner::check::Shard;
use shakedown_toolbox::Toolbox;

use crate::exit::{Exit, Result};
use crate::interrupt::run_until_signal;
use crate::output::{OutputFlags, Reporters};
use crate::selection::{Selected, Selection};
use crate::tool_flags::WorldFlags;
use crate::{baselines, pending};

/// Takes the place of a check's name in the entry for a case that did not run.
const STRICT: &str = "--strict";

#[derive(Args, Debug)]
pub struct RunArgs {
    #[command(flatten)]
    selection: Selection,
    /// Run each case N times; differing outcomes count as a mismatch
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Fail if a case did not run, unless it needs a binary that is not bundled
    #[arg(long)]
    strict: bool,
    /// Start no more cases once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Run only one shard of the cases; `shakedown report` merges the shards
    #[arg(long, value_name = "N/M")]
    shard: Option<Shard>,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl RunArgs {
    pub async fn execute(self) -> Result {
        let Selected { mut entries, toolbox, pinned, notes } =
            self.selection.load(self.worlds.settings()).await?;
        let shard_info =
            self.shard.map(|shard| shard.of(entries.iter().map(|entry| &*entry.case.id)));
        if let Some(shard) = self.shard {
            entries = shard.pick(entries);
        }
        let reporters = Reporters::default();
        for note in notes {
            reporters.note(&note);
        }
        let Some(baseline_exit) = baselines::resolve(&mut entries, pinned, &self.worlds).await?
        else {
            return Ok(Exit::Broken);
        };
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let mut schedule = self.worlds.schedule();
        schedule.repeat = self.repeat.into();
        schedule.fail_fast = self.fail_fast;
        let finished = run_until_signal(
            &harness,
            &reporters,
            harness.run_cases(&entries, schedule, &reporters),
        )
        .await?;

        let mut results = reporters.results_of(&entries, harness.toolbox());
        results.shards.extend(shard_info);
        // The cases that --fail-fast skipped must not turn a failure into an incomplete run.
        let stopped_early =
            self.fail_fast && results.cases.iter().any(|case| Status::of(case).needs_attention());
        if self.strict && !stopped_early {
            let missed = results.cases.iter().filter_map(|case| missed(case, harness.toolbox()));
            results.incomplete.extend(missed);
        }
        // Pending snapshots are written even if a result file cannot be.
        let emitted = self.output.emit(&results, || {
            terminal::summary(&results, &self.selection.source.as_flag(), self.output.is_verbose())
        });
        for (entry, result) in entries.iter().zip(&results.cases) {
            pending::propose(entry, result)?;
        }
        emitted?;
        Ok(match Exit::of(&results) {
            _ if finished.is_none() => Exit::Broken,
            Exit::AsExpected => baseline_exit,
            exit => exit,
        })
    }
}

/// What `--strict` says of a case that did not run, unless it needs a binary that the user has not supplied.
fn missed(case: &CaseResult, toolbox: &Toolbox) -> Option<Finding> {
    let is_missed =
        case.verdict == Verdict::NotRun && !shakedown_runner::lacks_own(&case.info, toolbox);
    let message = format!("{} did not run.", case.info.id);
    let reason = case.reason.as_deref().unwrap_or_default();
    is_missed.then(|| Finding::incomplete(STRICT, &case.info.id, message, reason))
}
