//! Reads a git repository. Nothing here writes to it, not even to its index.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use shakedown_process::Lease;
use tempfile::TempDir;

use crate::copy::copy_file;

/// The merge base of `HEAD` and a reference, and what has changed since.
pub struct Base {
    top: PathBuf,
    commit: String,
    changed: Vec<PathBuf>,
    ignored: Vec<PathBuf>,
    /// The files of the merge base.
    old_files: BTreeSet<PathBuf>,
    /// Holds a private index, and the files that have been checked out.
    scratch: TempDir,
}

impl Base {
    /// Opens the repository that contains `dir`.
    pub fn open(dir: &Path, reference: &str) -> Result<Self> {
        let top = git(dir, None, &["rev-parse", "--show-toplevel"])
            .context("--since needs a git repository")?;
        let top = Path::new(top.trim_end()).canonicalize()?;
        let revision = format!("{reference}^{{commit}}");
        let tip = git(&top, None, &["rev-parse", "--verify", "--end-of-options", &revision])
            .with_context(|| {
                format!(
                    "git does not know the commit `{reference}`; fetch it, as with `fetch-depth: 0` on GitHub"
                )
            })?;
        let commit = git(&top, None, &["merge-base", tip.trim(), "HEAD"]).ok().with_context(|| {
            format!(
                "git finds no merge base of `{reference}` and HEAD; fetch their history, as with `fetch-depth: 0` on GitHub"
            )
        })?;
        let commit = commit.trim();

        // `git diff` refreshes the index, so it is given a copy. With a newer time, that would hide an edit from the second in which the index was written.
        let scratch = Lease::current()?.scratch("base")?;
        let index = scratch.path().join("index");
        let original =
            git(&top, None, &["rev-parse", "--path-format=absolute", "--git-path", "index"])?;
        copy_file(original.trim_end().as_ref(), &index).context("cannot read git's index")?;
        let list = |args: &[&str]| paths(&top, Some(&index), args);
        let diff = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
        let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        let mut changed = list(&[&diff[..], &[commit, "--"]].concat())?;
        changed.extend(list(&untracked)?);
        let ignored = list(&[&untracked[..], &["--ignored", "--directory"]].concat())?;
        git(&top, Some(&index), &["read-tree", commit])?;
        let old_files = list(&["ls-files", "-z"])?.into_iter().collect();
        Ok(Self { top, commit: commit.into(), changed, ignored, old_files, scratch })
    }

    /// The top directory of the repository.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The real path of each file that differs from the merge base, committed or not.
    pub fn changed(&self) -> &[PathBuf] {
        &self.changed
    }

    /// The files and directories that git ignores, and so cannot compare.
    pub fn ignored(&self) -> &[PathBuf] {
        &self.ignored
    }

    /// The text of the file at this real path in the merge base, if it existed there.
    pub fn old_text(&self, path: &Path) -> Option<String> {
        let name = path.strip_prefix(&self.top).ok()?.to_str()?;
        git(&self.top, None, &["cat-file", "blob", &format!("{}:{name}", self.commit)]).ok()
    }

    /// The directory below which [`Self::check_out`] writes.
    pub fn old_top(&self) -> Result<PathBuf> {
        Ok(self.scratch.path().canonicalize()?.join("tree"))
    }

    /// Writes what the merge base has at `path` below [`Self::old_top`]. `path` is relative to the top.
    pub fn check_out(&self, path: &Path) -> Result<()> {
        let path = self.top.join(path);
        let below = self.old_files.range(path.clone()..).take_while(|file| file.starts_with(&path));
        let links_above = path.ancestors().skip(1).filter_map(|dir| self.old_files.get(dir));
        let files: Vec<_> = below.chain(links_above).filter_map(|file| file.to_str()).collect();
        let prefix = format!("--prefix={}/", self.old_top()?.display());
        let command = ["checkout-index", "--force", "--ignore-skip-worktree-bits", &prefix, "--"];
        for files in files.chunks(500) {
            git(&self.top, Some(&self.scratch.path().join("index")), &[&command, files].concat())?;
        }
        Ok(())
    }
}

/// The files below `dir` that git tracks and that match `pathspec`. Empty outside a repository.
pub fn tracked(dir: &Path, pathspec: &str) -> Vec<PathBuf> {
    paths(dir, None, &["ls-files", "-z", "--", pathspec]).unwrap_or_default()
}

fn paths(dir: &Path, index: Option<&Path>, args: &[&str]) -> Result<Vec<PathBuf>> {
    Ok(git(dir, index, args)?.split_terminator('\0').map(|name| dir.join(name)).collect())
}

fn git(dir: &Path, index: Option<&Path>, args: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    // A hook sets these for its own directory, and git would obey them in ours.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    if let Some(index) = index {
        command.env("GIT_INDEX_FILE", index);
    }
    // Otherwise `git diff` would refresh the index of each submodule.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    command.args(["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"]);
    let output =
        command.args(args).current_dir(dir).output().context("cannot run git; install it")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
