//! Results go to standard output, and progress to standard error.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::{Args, ValueEnum};
use shakedown_model::results::{CaseInfo, CaseResult, Results};
use shakedown_process::write_atomically;
use shakedown_report::terminal::Live;
use shakedown_runner::Listener;
use shakedown_toolbox::{Progress as News, Toolbox};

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
        print(&if self.format == Format::Json { json.clone() } else { format!("\n{}", as_text()) });
        self.output.iter().try_for_each(|file| write_atomically(file, &json))
    }
}

/// A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush());
}

/// Shows work as it goes, and keeps each result in case the run is cut short.
#[derive(Default)]
pub struct Progress {
    pub live: Arc<Live>,
    finished: Mutex<Vec<CaseResult>>,
}

impl Progress {
    /// Has the toolbox's downloads and image builds shown too.
    pub fn watching(&self, toolbox: Toolbox) -> Toolbox {
        let live = self.live.clone();
        toolbox.with_progress(move |label, news| match news {
            News::Started => live.task_started(label),
            News::Bytes { done, total } => live.task_bytes(label, done, total),
            News::Step(step) => live.task_step(label, step),
            News::Finished => live.task_finished(label),
        })
    }

    pub fn take_results(&self) -> Vec<CaseResult> {
        std::mem::take(&mut self.finished.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Listener for Progress {
    fn started(&self, case: &CaseInfo) {
        self.live.started(case);
    }

    fn finished(&self, result: &CaseResult) {
        self.live.finished(result);
        self.finished.lock().unwrap_or_else(PoisonError::into_inner).push(result.clone());
    }
}
