//! Which charts to check.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use shakedown_project::chart::{Change, Changes, Chart, Ct};
use shakedown_project::git::Base;

use super::Plan;

/// The charts to check, and their surroundings.
pub struct Selection {
    pub(super) chosen: Vec<Chart>,
    /// The chosen charts and their neighbours, among which a check's name must be unique.
    pub(super) all: Vec<Chart>,
    pub(super) ct: Ct,
    pub(super) changes: Option<Changes>,
    /// The first directory that was searched.
    top: PathBuf,
}

impl Selection {
    /// The charts at and below `paths`.
    pub fn new(paths: &[PathBuf], ct: Option<&Path>) -> Result<Self> {
        let ct = Ct::read(ct)?;
        let configured = ct.directories();
        let here = [PathBuf::from(".")];
        let tops = [paths, &configured].into_iter().find(|tops| !tops.is_empty()).unwrap_or(&here);
        let mut chosen = IndexMap::new();
        let mut all = IndexMap::new();
        for top in tops {
            if let Some(file) = &ct.file {
                ensure!(
                    top.exists() || !paths.is_empty(),
                    "{} lists `{}`, which does not exist; fix or remove that entry",
                    file.display(),
                    top.display()
                );
            }
            let found = Chart::all_below(top)?;
            ensure!(
                !found.is_empty() || paths.is_empty(),
                "{} has no Chart.yaml in or below it; name a chart's directory",
                top.display()
            );
            // A chart that is named on the command line is checked, whatever ct.yaml says.
            let is_named = !paths.is_empty() && Chart::is_at(top);
            for chart in found {
                if chart.is_library() {
                    log_skipped(&chart, "it is a library chart");
                } else if !is_named && ct.excludes(&chart) {
                    log_skipped(&chart, "ct.yaml excludes it");
                } else {
                    chosen.insert(chart.dir.clone(), chart.clone());
                }
                all.insert(chart.dir.clone(), chart);
            }
        }
        ensure!(
            !all.is_empty(),
            "there is no Chart.yaml in or below {}; name the directory of your charts",
            if configured.is_empty() { "this directory" } else { "the directories of ct.yaml" }
        );

        let parents: BTreeSet<_> = chosen.keys().filter_map(|dir| dir.parent()).collect();
        let siblings = parents.into_iter().flat_map(Chart::children_of).map(|(_, chart)| chart);
        let others = configured.iter().filter(|dir| !tops.contains(dir));
        for chart in siblings.chain(others.flat_map(|dir| Chart::all_below(dir)).flatten()) {
            all.insert(chart.dir.clone(), chart);
        }
        Ok(Self {
            chosen: chosen.into_values().collect(),
            all: all.into_values().collect(),
            top: tops[0].canonicalize()?,
            ct,
            changes: None,
        })
    }

    /// Keeps the charts that may differ from the merge base with `reference`.
    pub fn retain_changed(&mut self, reference: &str, plan: &Plan) -> Result<()> {
        // The current directory comes first, since the charts' own may be in a submodule.
        let base = match Base::open(".".as_ref(), reference) {
            Ok(base) if self.top.starts_with(base.top()) => base,
            _ => Base::open(&self.top, reference)?,
        };
        let changes = Changes::new(base);
        let first_change =
            |paths: Vec<PathBuf>| paths.iter().find_map(|path| changes.of_path(path));
        let shared = first_change(plan.shared_inputs(self));
        let served = first_change(plan.served_inputs());
        self.chosen.retain(|chart| {
            let mut change = changes.of_chart(chart).or(shared.clone());
            if !chart.dependencies().is_empty() {
                change = change.or(served.clone());
            }
            let reason = match change {
                Some(Change::Changed(path)) => format!("{} has changed", path.display()),
                Some(Change::Untracked(path)) => format!("git does not track {}", path.display()),
                None => {
                    let inputs = "its files, their link targets and its file:// dependencies";
                    log_skipped(chart, &format!("{inputs} are unchanged since {reference}"));
                    return false;
                }
            };
            tracing::info!("checking {}: {reason}", chart.dir.display());
            true
        });
        self.changes = Some(changes);
        Ok(())
    }

    /// A warning that names the settings of chart-testing that have no effect here.
    pub fn unused_settings(&self) -> Option<String> {
        let mut unused: Vec<_> = self.ct.unused_keys().map(String::from).collect();
        if self.ct.upgrade == Some(true) && self.changes.is_none() {
            unused.push("upgrade (it needs --since)".into());
        }
        let variables = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        unused.extend(variables.filter(|name| name.starts_with("CT_")));
        if unused.is_empty() {
            return None;
        }
        Some(format!("These settings of chart-testing have no effect here: {}.", unused.join(", ")))
    }
}

fn log_skipped(chart: &Chart, reason: &str) {
    tracing::info!("skipping {}: {reason}", chart.dir.display());
}
