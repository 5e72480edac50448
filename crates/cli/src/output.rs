//! Results go to standard output, and progress to standard error.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use clap::{Args, ValueEnum};
use parking_lot::Mutex;
use shakedown_judge::{Conclusion, Obstacle};
use shakedown_model::results::{CaseResult, Results};
use shakedown_process::write_output;
use shakedown_report::terminal::Live;
use shakedown_report::{html, junit, markdown};
use shakedown_runner::suite::SuiteCase;
use shakedown_runner::{Listener, News};
use shakedown_toolbox::Toolbox;

use crate::exit::OrUsage;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
    Html,
    Junit,
    Markdown,
    Sarif,
}

impl ReportFormat {
    pub fn from_extension(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "html" | "htm" => Some(Self::Html),
            "xml" => Some(Self::Junit),
            "md" => Some(Self::Markdown),
            "json" if file.with_extension("").extension() == Some("sarif".as_ref()) => {
                Some(Self::Sarif)
            }
            "json" => Some(Self::Json),
            "sarif" => Some(Self::Sarif),
            _ => None,
        }
    }

    pub fn render(
        self,
        results: &Results,
        as_text: impl FnOnce() -> String,
    ) -> anyhow::Result<String> {
        Ok(match self {
            Self::Text => as_text(),
            Self::Json => shakedown_report::json(results)?,
            Self::Html => html::render(results),
            Self::Junit => junit::render(results)?,
            Self::Markdown => markdown::render(results),
            Self::Sarif => crate::sarif::render(results)?,
        })
    }
}

/// Writes a report to `file`, or else to standard output.
pub fn deliver(text: &str, file: Option<&Path>) -> crate::exit::Result<()> {
    match file {
        Some(file) => write_output(file, console::strip_ansi_codes(text).as_bytes()).or_usage(),
        None => Ok(print(text)?),
    }
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The format of standard output
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    /// Also write FILE, in the format of its extension: .md, .html, .xml (JUnit), .sarif, or else JSON for `shakedown report`; can be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[arg(from_global)]
    verbose: u8,
}

impl OutputFlags {
    pub fn is_verbose(&self) -> bool {
        self.verbose > 0
    }

    /// The files that receive results and progress.
    pub fn files(&self) -> Vec<PathBuf> {
        self.output.iter().cloned().chain(["/dev/stdout", "/dev/stderr"].map(Into::into)).collect()
    }

    pub fn emit(&self, results: &Results, as_text: impl FnOnce() -> String) -> anyhow::Result<()> {
        let printed = print(&self.format.render(results, || format!("\n{}", as_text()))?);
        // Every file is attempted, even if one cannot be written.
        let write = |file: &PathBuf| {
            let format = ReportFormat::from_extension(file).unwrap_or(ReportFormat::Json);
            write_output(file, format.render(results, String::new)?)
        };
        let written: Vec<_> = self.output.iter().map(write).collect();
        written.into_iter().chain([printed]).collect()
    }
}

/// A closed pipe, as after `head`, is not an error.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut output = std::io::stdout();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn print_error(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Shows progress, and keeps each result in case the run is interrupted.
#[derive(Default)]
pub struct Reporters {
    pub live: Arc<Live>,
    finished: Mutex<Vec<CaseResult>>,
}

impl Reporters {
    /// Reports the progress of the toolbox's downloads and image builds too.
    pub fn watching(&self, toolbox: Toolbox) -> Toolbox {
        let live = self.live.clone();
        toolbox.with_progress(move |label, progress| live.hear(News::Task(label, progress)))
    }

    pub fn note(&self, text: &str) {
        self.hear(News::Note(text));
    }

    /// A result for each of `entries`, in their order, even if the run was cut short.
    pub fn results_of(&self, entries: &[SuiteCase], toolbox: &Toolbox) -> Results {
        let by_id = |result: CaseResult| (result.info.id.clone(), result);
        let mut finished: HashMap<_, _> = self.take_results().into_iter().map(by_id).collect();
        let result = |entry: &SuiteCase| {
            finished.remove(&entry.case.id).unwrap_or_else(|| {
                let info = shakedown_runner::info(&entry.case, toolbox);
                shakedown_runner::result_without_run(
                    info,
                    &Conclusion::NotRun(Obstacle::Interrupted),
                )
            })
        };
        Results::new(entries.iter().map(result).collect())
    }

    pub fn take_results(&self) -> Vec<CaseResult> {
        std::mem::take(&mut self.finished.lock())
    }
}

impl Listener for Reporters {
    fn hear(&self, event: News<'_>) {
        self.live.hear(event);
        if let News::CaseFinished(result) = event {
            self.finished.lock().push(result.clone());
        }
    }
}
