//! `shakedown list`

use clap::Args;
use shakedown_model::results::Results;
use shakedown_report::terminal;

use crate::exit::{Exit, Result};
use crate::output::{Format, print};
use crate::selection::Selection;

#[derive(Args, Debug)]
pub struct ListArgs {
    #[command(flatten)]
    selection: Selection,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl ListArgs {
    pub async fn execute(self) -> Result {
        let (toolbox, entries) = self.selection.load().await?;
        let cases = Results::new(
            entries.iter().map(|entry| shakedown_runner::info(&entry.case, &toolbox)).collect(),
        );
        print(&match self.format {
            Format::Text => terminal::list(&cases),
            Format::Json => shakedown_report::json(&cases)?,
        })?;
        Ok(Exit::AsExpected)
    }
}
