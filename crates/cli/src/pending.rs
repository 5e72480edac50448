//! Snapshots that wait for review, and those that no case owns.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shakedown_model::cluster::OWN;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Comparison};
use shakedown_model::snapshot::{self, ACCEPTED, PENDING};
use shakedown_model::verdict::Verdict;
use shakedown_process::write_atomically;
use shakedown_runner::suite::{self, Expected, SuiteCase};
use walkdir::WalkDir;

/// An outcome that differs from its snapshot, or has none.
#[derive(Debug)]
pub struct Pending {
    /// The outcome in the accepted snapshot, if there is one.
    pub before: Option<String>,
    pub after: SnapshotFile,
}

/// A snapshot that Shakedown wrote. Other tests keep theirs in directories of the same name.
#[derive(Debug)]
pub struct SnapshotFile {
    pub id: String,
    pub body: String,
    pub verdict: Verdict,
    pub path: PathBuf,
}

impl SnapshotFile {
    /// Returns `None` unless the file holds an outcome, and is named after the case in its header.
    fn read(path: PathBuf, extension: &str) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_suffix(extension)?;
        let text = fs::read_to_string(&path).ok()?;
        let id = snapshot::id(&text).filter(|id| snapshot::name(id) == name)?;
        let body = snapshot::body(&text);
        let verdict = Outcome::from_yaml(&body).ok()?.verdict;
        Some(Self { id, body, verdict, path })
    }
}

/// Leaves a changed outcome beside its snapshot for review, and clears one that is out of date.
pub fn propose(entry: &SuiteCase, result: &CaseResult) -> Result<()> {
    let (Expected::Snapshot, Some(path), Some(outcome)) =
        (&entry.expected, entry.snapshot_path(PENDING), &result.outcome)
    else {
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

/// The pending snapshots in and below `dir`: changed verdicts first, and new cases last.
pub fn all(dir: &Path) -> Result<Vec<Pending>> {
    let mut found = Vec::new();
    for after in snapshot_files(dir, PENDING) {
        let accepted = after.path.with_extension("");
        let mut before = None;
        if accepted.exists() {
            let text = fs::read_to_string(&accepted)
                .with_context(|| format!("cannot read {}", accepted.display()))?;
            before = Some(snapshot::body(&text));
        }
        found.push(Pending { before, after });
    }
    found.sort_by_cached_key(|change| {
        (change.before.is_none(), change.keeps_verdict(), change.after.id.clone())
    });
    Ok(found)
}

/// The snapshots in and below `dir` that belong to none of these cases.
pub fn orphans(dir: &Path, entries: &[SuiteCase]) -> Result<Vec<SnapshotFile>> {
    let paths = entries.iter().filter_map(|entry| entry.snapshot_path(ACCEPTED));
    let owned: BTreeSet<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    // `--tool NAME=PATH` gives a scenario cases that its matrix does not list.
    let is_of_own_build = |id: &str| {
        let is_of = |SuiteCase { case, .. }: &SuiteCase| id.starts_with(&case.subject_id());
        id.contains(&format!("@{OWN}")) && entries.iter().any(is_of)
    };
    let mut orphans = Vec::new();
    for file in snapshot_files(dir, ACCEPTED) {
        if !owned.contains(&file.path.canonicalize()?) && !is_of_own_build(&file.id) {
            orphans.push(file);
        }
    }
    Ok(orphans)
}

/// Searches only where the suite looks for scenarios, since other snapshots may belong to other tests.
fn snapshot_files(dir: &Path, extension: &str) -> impl Iterator<Item = SnapshotFile> {
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.file_name() == snapshot::FOLDER || suite::is_searched(entry)
    };
    WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_searched)
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.parent().is_some_and(|parent| parent.ends_with(snapshot::FOLDER)))
        .filter_map(move |path| SnapshotFile::read(path, extension))
}

impl Pending {
    /// The verdict of the accepted snapshot.
    pub fn old_verdict(&self) -> Option<Verdict> {
        Some(Outcome::from_yaml(self.before.as_ref()?).ok()?.verdict)
    }

    pub fn keeps_verdict(&self) -> bool {
        self.old_verdict() == Some(self.after.verdict)
    }

    /// Makes the new outcome the snapshot.
    pub fn accept(&self) -> Result<()> {
        let SnapshotFile { id, body, path, .. } = &self.after;
        write_atomically(&path.with_extension(""), snapshot::render(id, body))?;
        self.reject()
    }

    /// Throws the new outcome away.
    pub fn reject(&self) -> Result<()> {
        let path = &self.after.path;
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
    }
}
