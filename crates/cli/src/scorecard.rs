//! Where a scorecard goes: standard output, files, and a directory for an upstream bug report.

use std::path::{Path, PathBuf};

use clap::Args;
use shakedown_model::conformance::Scorecard;
use shakedown_process::write_atomically;
use shakedown_report::conformance as render;
use shakedown_runner::conformance::files_of_case;
use shakedown_runner::suite::SuiteCase;

use crate::exit::{Failure, OrUsage, Result};
use crate::output::{ReportFormat, deliver};

#[derive(Args, Debug)]
#[command(next_help_heading = "Output")]
pub struct ScorecardFlags {
    /// The format of standard output
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    /// Also write the scorecard to FILE, in the format of its extension: .json, .xml, .md or .html; can be repeated
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Also write a new directory to attach to a bug report: the scorecard, and each failure's steps, files and outcome
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
}

impl ScorecardFlags {
    /// Fails, before anything has run, if an export would overwrite something.
    pub fn ensure_export_is_empty(&self) -> Result<()> {
        match &self.export {
            Some(dir)
                if dir.exists()
                    && !dir.read_dir().is_ok_and(|mut entries| entries.next().is_none()) =>
            {
                Err(Failure::usage(format!(
                    "{} is not empty; export to a new or empty directory",
                    dir.display()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Every file is attempted, even if one cannot be written.
    pub fn emit(&self, card: &Scorecard, entries: &[SuiteCase]) -> Result<()> {
        let mut emitted = vec![write(card, self.format, None)];
        for file in &self.output {
            emitted.push(write(
                card,
                ReportFormat::from_extension(file).unwrap_or(ReportFormat::Json),
                Some(file),
            ));
        }
        if let Some(dir) = &self.export {
            emitted.push(export(card, entries, dir).or_usage());
        }
        emitted.into_iter().collect()
    }
}

fn write(card: &Scorecard, format: ReportFormat, file: Option<&Path>) -> Result<()> {
    let text = match format {
        ReportFormat::Text => format!("\n{}", render::terminal(card)),
        ReportFormat::Json => shakedown_report::json(card)?,
        ReportFormat::Html => render::html(card),
        ReportFormat::Junit => render::junit(card)?,
        ReportFormat::Markdown => render::markdown(card),
        ReportFormat::Sarif => {
            return Err(Failure::usage(
                "a scorecard has no source locations, so it cannot be written as SARIF; use another format",
            ));
        }
    };
    deliver(&text, file)
}

fn export(card: &Scorecard, entries: &[SuiteCase], dir: &Path) -> anyhow::Result<()> {
    write_atomically(&dir.join("README.md"), render::markdown(card))?;
    write_atomically(&dir.join("scorecard.json"), shakedown_report::json(card)?)?;
    for score in card.requirements.iter().filter(|score| score.shortfall.is_some()) {
        let Some(result) = card.cases_of(score).next() else { continue };
        for entry in entries.iter().filter(|entry| entry.case.id == result.info.id) {
            for (path, bytes) in files_of_case(entry, result)? {
                write_atomically(&dir.join(&score.requirement.id).join(path), bytes)?;
            }
        }
    }
    Ok(())
}
