//! `shakedown report`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use shakedown_process::write_atomically;
use shakedown_report::{html, junit, markdown, terminal};

use crate::exit::{Exit, OrUsage, Result};
use crate::output::print;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
    Junit,
    Markdown,
}

#[derive(Args, Debug)]
pub struct Report {
    /// Result files to merge, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to make [default: by the ending of --output, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to FILE, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Report {
    pub fn execute(self) -> Result {
        let results = shakedown_report::merge(&self.files).or_usage()?;
        let by_ending = match self.output.as_ref().and_then(|file| file.extension()?.to_str()) {
            Some("html" | "htm") => Format::Html,
            Some("xml") => Format::Junit,
            Some("md") => Format::Markdown,
            Some("json") => Format::Json,
            _ => Format::Text,
        };
        let text = match self.format.unwrap_or(by_ending) {
            Format::Text if results.cases.iter().all(|case| case.info.fault.is_some()) => {
                terminal::findings(&results)
            }
            Format::Text => terminal::summary(&results, ""),
            Format::Json => shakedown_report::json(&results)?,
            Format::Html => html::render(&results),
            Format::Junit => junit::render(&results)?,
            Format::Markdown => markdown::render(&results),
        };
        match &self.output {
            Some(file) => {
                write_atomically(file, console::strip_ansi_codes(&text).as_bytes()).or_usage()?
            }
            None => print(&text),
        }
        Ok(Exit::AsExpected)
    }
}
