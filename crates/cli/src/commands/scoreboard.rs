//! `shakedown scoreboard`

use std::path::PathBuf;

use clap::Args;
use shakedown_runner::conformance::boards;
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Failure, Result};
use crate::output::ReportFormat;
use crate::output::deliver;
use crate::selection::SuiteFlag;

#[derive(Args, Debug)]
pub struct ScoreboardArgs {
    /// Write to FILE instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SuiteFlag,
}

impl ScoreboardArgs {
    pub fn execute(self) -> Result {
        let format = self.output.as_deref().and_then(ReportFormat::from_extension);
        if format.is_some_and(|format| format != ReportFormat::Html) {
            return Err(Failure::usage(
                "the scoreboard is a web page, so name a file that ends in .html; `shakedown conform` writes the other formats",
            ));
        }
        let entries = self.source.matching(&[], &Overrides::default())?;
        let boards = boards(&entries, self.source.suite()?.profiles(), &self.source.toolbox()?)?;
        if boards.is_empty() {
            return Err(Failure::usage(
                "no snapshot tests a requirement; add `tests: ID` to a scenario, then run and review it",
            ));
        }
        deliver(&shakedown_report::conformance::scoreboard(&boards), self.output.as_deref())?;
        Ok(Exit::AsExpected)
    }
}
