//! `shakedown run`

use std::num::NonZeroUsize;

use crate::pending;
use clap::Args;
use shakedown_report::terminal;
use shakedown_runner::check::Shard;

use crate::exit::{Exit, Result};
use crate::interrupt::guarded;
use crate::output::{OutputFlags, Reporters};
use crate::selection::Selection;
use crate::tool_flags::WorldFlags;

#[derive(Args, Debug)]
pub struct RunArgs {
    #[command(flatten)]
    selection: Selection,
    /// Run each case N times; runs that disagree are a mismatch
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Fail if a case did not run, unless it needs a binary that you must bring
    #[arg(long)]
    strict: bool,
    /// Run only one share of the cases; `shakedown report` merges the shares
    #[arg(long, value_name = "N/M")]
    shard: Option<Shard>,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl RunArgs {
    pub async fn execute(self) -> Result {
        let (toolbox, mut entries) = self.selection.load().await?;
        if let Some(shard) = self.shard {
            entries = shard.pick(entries);
        }
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let mut schedule = self.worlds.schedule();
        schedule.repeat = self.repeat.into();
        let ended =
            guarded(&harness, &reporters, harness.run_cases(&entries, schedule, &reporters))
                .await?;

        let results = reporters.results_of(&entries, harness.toolbox());
        // A result file that can't be written must not cost the new outcomes too.
        let emitted = self
            .output
            .emit(&results, || terminal::summary(&results, &self.selection.source.words()));
        entries
            .iter()
            .zip(&results.cases)
            .try_for_each(|(entry, result)| pending::propose(entry, result))?;
        emitted?;
        Ok(ended.map_or(Exit::Broken, |()| Exit::of(&results.cases, self.strict)))
    }
}
