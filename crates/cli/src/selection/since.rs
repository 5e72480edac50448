//! `--since`: the cases that a change to scenarios, fixtures or the lock can affect.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_model::snapshot::ACCEPTED;
use shakedown_project::fixture::DIR as FIXTURES;
use shakedown_project::git::Base;
use shakedown_runner::suite::{Origin, SuiteCase};
use shakedown_runner::{Harness, Settings};
use shakedown_toolbox::{LOCK_FILE, LockChanges, Toolbox};
use walkdir::WalkDir;

use super::recorded;

/// Where Shakedown's own repository has its scenarios, and the directory of its lock.
const SCENARIOS: &str = "scenarios";
const TOOLBOX: &str = "crates/toolbox";

/// `dir` is that of `--dir`. With none, the current directory must be in Shakedown's own repository.
pub fn retain_affected(
    entries: &mut Vec<SuiteCase>,
    reference: &str,
    dir: Option<&Path>,
    toolbox: &Toolbox,
) -> Result<()> {
    let path = dir.unwrap_or(".".as_ref()).canonicalize()?;
    let directory = if path.is_file() { path.with_file_name("") } else { path };
    let base = Base::open(&directory, reference)?;
    ensure!(
        dir.is_some() || base.top().join(TOOLBOX).join(LOCK_FILE).exists(),
        "nothing in this repository affects the built-in suite; name your own scenarios with --dir, or omit --since"
    );
    let mut locks = Vec::new();
    for lock in [base.top().join(TOOLBOX), directory].map(|dir| dir.join(LOCK_FILE)) {
        let lock = lock.canonicalize().unwrap_or(lock);
        if base.changed().contains(&lock) {
            let new = std::fs::read_to_string(&lock).ok();
            let changes = LockChanges::between(base.old_text(&lock).as_deref(), new.as_deref());
            locks.push(changes.with_context(|| format!("cannot compare {}", lock.display()))?);
        }
    }
    let harness = Harness::new(toolbox.clone(), Settings::default());
    entries.retain(|entry| {
        let baseline = recorded(entry);
        let programs = harness.programs_for(&baseline.case);
        // A case whose tools no longer resolve has none listed, and must run to show that.
        let is_unresolved = shakedown_runner::unlocked(&baseline.case, toolbox).is_some();
        let is_repinned = |lock: &LockChanges| {
            is_unresolved
                || programs.iter().any(|(name, version)| lock.affect(toolbox, name, version))
        };
        // git names a changed submodule by its directory alone.
        let is_changed = |input: &PathBuf| {
            base.changed().iter().any(|path| path.starts_with(input) || input.starts_with(path))
        };
        locks.iter().any(is_repinned)
            || [entry, &baseline]
                .into_iter()
                .flat_map(|entry| inputs(entry, &base))
                .any(|input| is_changed(&input))
    });
    Ok(())
}

/// The files and directories that a case reads, or would read if they existed, with the targets of their links.
fn inputs(entry: &SuiteCase, base: &Base) -> Vec<PathBuf> {
    let mut entry = entry.clone();
    if let Origin::Embedded(_) = entry.origin {
        let directory = base.top().join(SCENARIOS).join(&entry.case.family);
        entry.file = directory.join(&entry.file);
        entry.origin = Origin::Directory(directory.into());
    }
    let Origin::Directory(directory) = &entry.origin else { return Vec::new() };
    let script = &entry.case.script;
    let mut paths = vec![entry.file.clone()];
    paths.extend(entry.snapshot_path(ACCEPTED));
    paths.extend(script.folder.iter().chain(&script.share).map(|path| directory.join(path)));

    let mut fixtures: Vec<_> = script.fixtures.values().map(String::as_str).collect();
    if shakedown_runner::needs_docker(&entry.case) || script.registry.is_some() {
        fixtures.push("images");
    }
    if script.requires.iter().any(|requires| !requires.programs.is_empty()) {
        fixtures.push("scripts/debian");
    }
    for above in directory.ancestors() {
        paths.extend(fixtures.iter().map(|name| above.join(FIXTURES).join(name)));
    }

    let mut inputs = Vec::new();
    for path in paths {
        inputs.push(location(&path));
        let found = WalkDir::new(&path).follow_links(true).into_iter().flatten();
        for link in found.filter(|found| found.depth() == 0 || found.path_is_symlink()) {
            inputs.extend(link.path().canonicalize());
        }
    }
    inputs
}

/// The path by which git would name `path`, which may be a link or may have been deleted.
fn location(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => {
            parent.canonicalize().unwrap_or_else(|_| location(parent)).join(name)
        }
        _ => path.canonicalize().unwrap_or(path),
    }
}
