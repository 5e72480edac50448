//! `shakedown report`

use std::path::PathBuf;

use clap::Args;
use shakedown_report::{RunStatus, terminal};

use crate::exit::{OrUsage, Result};
use crate::output::{ReportFormat, deliver};

#[derive(Args, Debug)]
pub struct ReportArgs {
    /// Result files to merge, or directories of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The output format [default: from the extension of --output, or else text]
    #[arg(long, value_enum)]
    format: Option<ReportFormat>,
    /// Write to FILE instead of standard output; can be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[arg(from_global)]
    verbose: u8,
}

impl ReportArgs {
    pub fn execute(self) -> Result {
        let results = shakedown_report::merge(&self.files).or_usage()?;

        let as_text = || {
            if results.is_of_checks() {
                terminal::check(&results, self.verbose > 0)
            } else {
                terminal::summary(&results, "", self.verbose > 0) + &terminal::incomplete(&results)
            }
        };
        let files = if self.output.is_empty() {
            vec![None]
        } else {
            self.output.iter().map(|file| Some(file.as_path())).collect()
        };
        for file in files {
            let format =
                self.format.or(file.and_then(ReportFormat::from_extension)).unwrap_or_default();
            deliver(&format.render(&results, as_text)?, file)?;
        }
        Ok(RunStatus::of(&results).into())
    }
}
