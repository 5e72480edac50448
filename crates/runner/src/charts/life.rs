//! The variants of a release's life that `charts` adds to its checks unasked.

use std::sync::Arc;

use shakedown_project::chart::Chart;

use super::upgrade::OldChart;
use crate::check::Request;

const OF_EVERY_INSTALL: [&str; 3] = ["long-name", "second-release", "gitops"];

/// The release's variants for one check of a chart.
pub(super) struct Life<'a> {
    pub chart: &'a Chart,
    /// The chart's built dependencies.
    pub dependencies: &'a [(String, Arc<[u8]>)],
    pub old: Option<&'a OldChart>,
}

impl Life<'_> {
    /// For a check that installs the chart as it is now.
    pub fn add_to_install(&self, request: &mut Request) {
        for name in OF_EVERY_INSTALL {
            imply(request, name);
        }
        self.add_to_upgrade(request);
        // It counts as named, since a test that could not run must not pass.
        let has_subcharts = !self.dependencies.is_empty() || self.chart.dir.join("charts").is_dir();
        if request.cluster.has_node() && (self.chart.has_tests() || has_subcharts) {
            add(request, "helm-test");
        }
    }

    /// For a check that has a second run or an upgrade.
    pub fn add_to_upgrade(&self, request: &mut Request) {
        imply(request, "rollback");
        if request.upgrade_from.is_some() && self.have_defaults_changed() {
            imply(request, "reuse-values");
        }
    }

    /// `--reuse-values` puts the old defaults, of the chart and its subcharts, in place of the new ones.
    fn have_defaults_changed(&self) -> bool {
        let Some(old) = self.old else { return false };
        let has_defaults = |path: &str| path == "values.yaml" || path.starts_with("charts/");
        let is_old = |path: &str, new: &[u8]| {
            old.files.iter().any(|(file, old)| file == path && **old == *new)
        };
        let own = super::helm::files_in(&self.chart.dir).unwrap_or_default();
        let is_unchanged = |path: &String| {
            std::fs::read(self.chart.dir.join(path)).is_ok_and(|new| is_old(path, &new))
        };
        !own.iter().filter(|path| has_defaults(path)).all(is_unchanged)
            || !self.dependencies.iter().all(|(path, new)| !has_defaults(path) || is_old(path, new))
    }
}

/// Adds a variant at its default level.
fn imply(request: &mut Request, name: &str) {
    if add(request, name) {
        request.implied.push(name.into());
    }
}

/// Returns whether the variant was added. One that the user has named or skipped is not.
fn add(request: &mut Request, name: &str) -> bool {
    let Request { faults, also, skip, .. } = &*request;
    let is_new = !faults.iter().chain(also).chain(skip).any(|listed| listed == name);
    if is_new {
        request.also.push(name.into());
    }
    is_new
}
