//! `shakedown list`

use clap::Args;
use serde_json::json;
use shakedown_model::results::SCHEMA;
use shakedown_report::terminal;

use crate::exit::{Exit, Result};
use crate::output::{Format, print};
use crate::selection::{Selected, Selection};

#[derive(Args, Debug)]
pub struct ListArgs {
    #[command(flatten)]
    selection: Selection,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl ListArgs {
    pub async fn execute(self) -> Result {
        let Selected { entries, toolbox, .. } = self.selection.load_of_tools().await?;
        let cases: Vec<_> =
            entries.iter().map(|entry| shakedown_runner::info(&entry.case, &toolbox)).collect();
        print(&match self.format {
            Format::Text => terminal::list(&cases),
            Format::Json => shakedown_report::json(&json!({"schema": SCHEMA, "cases": cases}))?,
        })?;
        Ok(Exit::AsExpected)
    }
}
