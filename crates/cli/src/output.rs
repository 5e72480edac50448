//! Results go to standard output, and progress to standard error.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use clap::{Args, ValueEnum};
use parking_lot::Mutex;
use shakedown_model::results::{CaseResult, Results};
use shakedown_process::write_output;
use shakedown_report::terminal::Live;
use shakedown_runner::{Listener, News};
use shakedown_toolbox::Toolbox;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Args, Debug)]
pub struct OutputFlags {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write the results to FILE as JSON, for `shakedown report`
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputFlags {
    pub fn emit(&self, results: &Results, as_text: impl FnOnce() -> String) -> anyhow::Result<()> {
        let json = shakedown_report::json(results)?;
        let printed = print(&if self.format == Format::Json {
            json.clone()
        } else {
            format!("\n{}", as_text())
        });
        self.output.iter().try_for_each(|file| write_output(file, &json)).and(printed)
    }
}

/// A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut output = std::io::stdout();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Shows work as it goes, and keeps each result in case the run is cut short.
#[derive(Default)]
pub struct Reporters {
    pub live: Arc<Live>,
    finished: Mutex<Vec<CaseResult>>,
}

impl Reporters {
    /// Has the toolbox's downloads and image builds shown too.
    pub fn watching(&self, toolbox: Toolbox) -> Toolbox {
        let live = self.live.clone();
        toolbox.with_progress(move |label, progress| live.hear(News::Task(label, progress)))
    }

    pub fn note(&self, text: &str) {
        self.hear(News::Note(text));
    }

    pub fn take_results(&self) -> Vec<CaseResult> {
        std::mem::take(&mut self.finished.lock())
    }
}

impl Listener for Reporters {
    fn hear(&self, news: News<'_>) {
        self.live.hear(news);
        if let News::CaseFinished(result) = news {
            self.finished.lock().push(result.clone());
        }
    }
}
