//! Which charts a change can affect, and what they were before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use shakedown_model::yaml;
use walkdir::WalkDir;

use super::Chart;
use super::metadata::{LOCK_FILES, METADATA};
use crate::git::Base;
use crate::paths::normalize;

/// What differs from a merge base.
pub struct Changes {
    base: Base,
    /// The changed paths, and the targets of those that are links.
    changed: Vec<PathBuf>,
    /// The ignored paths that a build may have generated.
    generated: Vec<PathBuf>,
}

/// Why a chart may differ from the merge base.
#[derive(Clone, Debug)]
pub enum Change {
    Changed(PathBuf),
    /// git cannot tell, since it ignores the path or the path is outside the repository.
    Untracked(PathBuf),
}

impl Changes {
    pub fn new(base: Base) -> Self {
        let mut changed = base.changed().to_vec();
        let links = base.changed().iter().filter(|path| path.is_symlink());
        changed.extend(links.flat_map(|link| link.canonicalize()));
        let generated = base.ignored().iter().filter(|path| !is_byproduct(path)).cloned().collect();
        Self { base, changed, generated }
    }

    /// The first reason to think that `chart` differs from the merge base.
    pub fn of_chart(&self, chart: &Chart) -> Option<Change> {
        inputs(&chart.dir).into_iter().find_map(|input| {
            if !input.starts_with(self.base.top()) {
                return Some(Change::Untracked(input));
            }
            let generated = || overlapping(&self.generated, &input).map(Change::Untracked);
            overlapping(&self.changed, &input).map(Change::Changed).or_else(generated)
        })
    }

    /// A changed path at or below `path`, which may have been deleted.
    pub fn of_path(&self, path: &Path) -> Option<Change> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
        overlapping(&self.changed, &normalize(&path)).map(Change::Changed)
    }

    /// The old contents of the changed files at and below `paths`, each by its path from `root`.
    pub fn old_files(&self, paths: &[PathBuf], root: &Path) -> Vec<(String, Arc<[u8]>)> {
        let paths: Vec<_> = paths.iter().flat_map(|path| path.canonicalize()).collect();
        let old_file = |file: &PathBuf| {
            let relative = file.strip_prefix(root).ok()?.to_str()?;
            Some((relative.into(), self.base.old_text(file)?.into_bytes().into()))
        };
        let changed = self.base.changed().iter();
        let inputs = changed.filter(|file| paths.iter().any(|path| file.starts_with(path)));
        inputs.filter(|file| !file.is_symlink()).filter_map(old_file).collect()
    }

    /// Checks out `chart` as it was at the merge base, with all that it links to or depends on.
    pub fn old_chart(&self, chart: &Chart) -> Result<Option<Chart>> {
        let old_top = self.base.old_top()?;
        for dir in [chart.dir.clone()].into_iter().chain(self.moved_from(chart)) {
            let Ok(relative) = dir.strip_prefix(self.base.top()) else { continue };
            let old_dir = old_top.join(relative);
            // Each checkout can reveal more links and dependencies.
            let mut done = BTreeSet::new();
            while let Some(input) = inputs(&old_dir).into_iter().find(|path| !done.contains(path)) {
                if let Ok(relative) = input.strip_prefix(&old_top) {
                    self.base.check_out(relative)?;
                }
                done.insert(input);
            }
            if Chart::is_at(&old_dir) {
                return Chart::read(&old_dir).map(Some);
            }
        }
        Ok(None)
    }

    /// The lines that are new, or that follow a deletion, in each changed file of `chart`.
    pub fn changed_lines(&self, chart: &Chart) -> BTreeMap<String, BTreeSet<usize>> {
        let lines = |path: &PathBuf| {
            let file = path.strip_prefix(&chart.dir).ok()?.to_str()?.to_owned();
            let new = crate::read_text(path)?;
            let old = self.base.old_text(path).unwrap_or_default();
            let diff = similar::TextDiff::from_lines(&old, &new);
            let edits = diff.ops().iter().filter(|edit| edit.tag() != similar::DiffTag::Equal);
            let ranges = edits.map(|edit| edit.new_range());
            Some((
                file,
                ranges.flat_map(|new| new.start + 1..=new.end.max(new.start + 1)).collect(),
            ))
        };
        self.base.changed().iter().filter_map(lines).collect()
    }

    /// The directory of a deleted chart that had the same name.
    fn moved_from(&self, chart: &Chart) -> Option<PathBuf> {
        let has_its_name = |file: &&PathBuf| {
            let text = self.base.old_text(file).unwrap_or_default();
            yaml::read_like_helm::<Chart>(&text).is_ok_and(|old| old.name == chart.name)
        };
        let changed = self.base.changed().iter();
        let mut deleted = changed.filter(|path| path.ends_with(METADATA) && !path.exists());
        Some(deleted.find(has_its_name)?.parent()?.into())
    }
}

/// git names a submodule or an ignored directory by that directory alone, so either path may contain the other.
fn overlapping(paths: &[PathBuf], input: &Path) -> Option<PathBuf> {
    paths.iter().find(|path| path.starts_with(input) || input.starts_with(path)).cloned()
}

/// Whether an ignored path is a hidden file, or comes from `helm dependency build`.
fn is_byproduct(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_in_chart = path.parent().is_some_and(Chart::is_at);
    (name.starts_with('.') && path.is_file())
        || name.ends_with(".tgz")
        || LOCK_FILES.contains(&&*name)
        || (is_in_chart && name == "charts")
}

/// Every file and directory that goes into the chart at `dir`, whether or not it exists.
fn inputs(dir: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    let mut pending = vec![normalize(dir)];
    while let Some(path) = pending.pop() {
        if !found.insert(path.clone()) {
            continue;
        }
        pending.extend(path.canonicalize());
        let walk = WalkDir::new(&path).follow_root_links(false).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git").flatten() {
            let parent = entry.path().with_file_name("");
            if let Ok(target) = entry.path().read_link() {
                pending.push(normalize(&parent.join(target)));
            }
            if entry.file_name() == METADATA
                && let Ok(chart) = Chart::read(&parent)
            {
                let dependencies = chart.dependencies().iter();
                pending.extend(dependencies.filter_map(|dependency| chart.source_of(dependency)));
            }
        }
    }
    found
}
