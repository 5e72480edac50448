//! `shakedown report`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use shakedown_process::write_output;
use shakedown_report::{html, junit, markdown, terminal};

use crate::exit::{Exit, OrUsage, Result};
use crate::output::print;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Html,
    Junit,
    Markdown,
}

#[derive(Args, Debug)]
pub struct ReportArgs {
    /// Result files to merge, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to make [default: by the ending of --output, or else text]
    #[arg(long, value_enum)]
    format: Option<ReportFormat>,
    /// Write to FILE, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl ReportArgs {
    pub fn execute(self) -> Result {
        let results = shakedown_report::merge(&self.files).or_usage()?;
        let by_ending = match self.output.as_ref().and_then(|file| file.extension()?.to_str()) {
            Some("html" | "htm") => ReportFormat::Html,
            Some("xml") => ReportFormat::Junit,
            Some("md") => ReportFormat::Markdown,
            Some("json") => ReportFormat::Json,
            _ => ReportFormat::Text,
        };
        let text = match self.format.unwrap_or(by_ending) {
            ReportFormat::Text if results.cases.iter().all(|case| case.info.fault.is_some()) => {
                terminal::findings(&results)
            }
            ReportFormat::Text => terminal::summary(&results, ""),
            ReportFormat::Json => shakedown_report::json(&results)?,
            ReportFormat::Html => html::render(&results),
            ReportFormat::Junit => junit::render(&results)?,
            ReportFormat::Markdown => markdown::render(&results),
        };
        match &self.output {
            Some(file) => {
                write_output(file, console::strip_ansi_codes(&text).as_bytes()).or_usage()?
            }
            None => print(&text)?,
        }
        Ok(Exit::AsExpected)
    }
}
