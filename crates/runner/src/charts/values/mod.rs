//! `values`: tries values that no file of a chart sets, with the real Helm and a real server.

mod crd_schemas;
mod render;
mod report;
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use shakedown_judge::{Levels, Record};
use shakedown_project::chart::Chart;
use shakedown_values::{Reading, Sources, search};

use self::render::ChartRenderer;
pub(crate) use self::report::Report;
use super::helm::Files;
use crate::World;
use crate::check::Request;

/// The name that `--fault` and `--skip` take.
pub(crate) const VALUES: &str = "values";
/// The renderings of one search. A count, unlike a time, gives the same result on every machine.
const MAX_RENDERINGS: usize = 50;

/// What the search of one chart is given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Search {
    pub(super) chart: Chart,
    /// The chart's directory, relative to the project.
    pub(super) path: PathBuf,
    pub(super) namespace: String,
    pub(super) dependencies: Files,
    /// The defaults, and then each of the chart's values files.
    pub(super) bases: Vec<Base>,
    /// The changed lines of each template.
    pub(super) changed: BTreeMap<String, BTreeSet<usize>>,
    /// The files of the chart at the merge base, if it has one.
    pub(super) old_files: Files,
}

/// Values that the search starts from.
#[derive(Clone, Debug)]
pub(super) struct Base {
    /// The values file and the versions, as a finding names them.
    pub setting: String,
    /// Helm's arguments, but for the chart.
    pub args: Vec<String>,
}

impl Search {
    pub(super) fn is_wanted(request: &Request) -> bool {
        let is_named = request.faults.iter().chain(&request.also).any(|name| name == VALUES);
        is_named || request.faults.is_empty() && !request.skip.iter().any(|name| name == VALUES)
    }

    pub async fn read(&self) -> Result<Reading> {
        let this = self.clone();
        let read = move || {
            let files = this.chart.texts(&this.dependencies);
            let foreign_keys = this.chart.foreign_keys();
            Reading::of(Sources { files, foreign_keys, changed: this.changed })
        };
        Ok(tokio::task::spawn_blocking(read).await?)
    }

    /// `world` is like that of the `control`, before the install.
    pub async fn run(
        &self,
        reading: &Reading,
        world: &World,
        control: &Record,
        levels: &Levels,
    ) -> Result<Report> {
        let mut renderer = ChartRenderer::new(self, reading, world, control, levels).await?;
        let mut files = self.chart.values_files();
        files.truncate(self.bases.len() - 1);
        let outcome = search(reading, &mut renderer, &files, MAX_RENDERINGS).await?;
        let mut report = Report::of(&outcome, reading);
        for defect in &outcome.defects {
            let command = renderer.command_for(defect, reading);
            let is_old = renderer.fails_at_merge_base(defect).await?;
            report.add(self, defect, &command, is_old);
        }
        Ok(report)
    }
}
