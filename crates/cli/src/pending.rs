//! Snapshots that wait for a person's word, and those that no case owns.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Comparison};
use shakedown_model::snapshot::{self, ACCEPTED, PENDING};
use shakedown_model::verdict::Verdict;
use shakedown_process::write_atomically;
use shakedown_project::fixture;
use shakedown_runner::suite::{BUILD_OUTPUT, SuiteCase};
use walkdir::WalkDir;

/// An outcome that differs from its snapshot, or has none.
#[derive(Debug)]
pub struct Pending {
    /// The case's id.
    pub id: String,
    /// The outcome in the snapshot, if there is one.
    pub before: Option<String>,
    /// The new outcome.
    pub after: String,
    file: PathBuf,
}

/// Leaves a changed outcome beside its snapshot for review, and clears one that is out of date.
pub fn propose(entry: &SuiteCase, result: &CaseResult) -> Result<()> {
    let (Some(path), Some(outcome)) = (entry.snapshot_path(PENDING), &result.outcome) else {
        return Ok(());
    };
    if result.snapshot != Some(Comparison::Match) && !result.is_unstable {
        return write_atomically(&path, snapshot::render(&entry.case.id, &outcome.to_yaml()));
    }
    if path.exists() {
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}

/// All that waits for review in and below `dir`: changed verdicts first, and new cases last.
pub fn all(dir: &Path) -> Result<Vec<Pending>> {
    let read = |path: &Path| {
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let mut found = Vec::new();
    for file in snapshot_files(dir, PENDING) {
        let (text, accepted) = (read(&file)?, file.with_extension(""));
        let id = snapshot::id(&text).unwrap_or_else(|| accepted.display().to_string());
        let before = accepted.exists().then(|| read(&accepted)).transpose()?;
        found.push(Pending {
            id,
            before: before.as_deref().map(snapshot::body),
            after: snapshot::body(&text),
            file,
        });
    }
    found.sort_by_cached_key(|it| {
        (it.before.is_none(), it.verdicts().0 == it.verdicts().1, it.id.clone())
    });
    Ok(found)
}

/// The snapshots in and below `dir` that belong to none of these cases.
pub fn orphans(dir: &Path, entries: &[SuiteCase]) -> Result<Vec<PathBuf>> {
    let owned: BTreeSet<_> = entries
        .iter()
        .filter_map(|entry| entry.snapshot_path(ACCEPTED)?.canonicalize().ok())
        .collect();
    let mut orphans = Vec::new();
    for file in snapshot_files(dir, ACCEPTED) {
        orphans.extend((!owned.contains(&file.canonicalize()?)).then_some(file));
    }
    Ok(orphans)
}

fn snapshot_files(dir: &Path, ending: &str) -> impl Iterator<Item = PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || ![fixture::FOLDER, BUILD_OUTPUT].iter().any(|name| entry.file_name() == *name)
    };
    let paths = WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
        .flatten()
        .map(walkdir::DirEntry::into_path);
    paths.filter(move |path| {
        path.to_string_lossy().ends_with(ending)
            && path.parent().is_some_and(|it| it.ends_with(snapshot::FOLDER))
    })
}

impl Pending {
    /// The verdict of the snapshot, and the new one.
    pub fn verdicts(&self) -> (Option<Verdict>, Option<Verdict>) {
        let verdict = |text: &String| Outcome::from_yaml(text).ok().map(|outcome| outcome.verdict);
        (self.before.as_ref().and_then(verdict), verdict(&self.after))
    }

    /// Makes the new outcome the snapshot.
    pub fn accept(&self) -> Result<()> {
        Outcome::from_yaml(&self.after)
            .with_context(|| format!("cannot accept {}", self.file.display()))?;
        write_atomically(&self.file.with_extension(""), snapshot::render(&self.id, &self.after))?;
        self.reject()
    }

    /// Throws the new outcome away.
    pub fn reject(&self) -> Result<()> {
        fs::remove_file(&self.file)
            .with_context(|| format!("cannot remove {}", self.file.display()))
    }
}
