//! A repository as it was at an earlier commit. Nothing here writes to it, not even to its index.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use shakedown_process::Lease;
use tempfile::TempDir;

use super::Chart;

pub struct Base {
    top: PathBuf,
    changed: Vec<PathBuf>,
    commit: String,
    /// The commit at which the branch began.
    fork: String,
    scratch: TempDir,
}

impl Base {
    /// The repository that `dir` is in, at `reference`.
    pub fn open(dir: &Path, reference: &str) -> Result<Self> {
        let scratch = Lease::current()?.scratch("base")?;
        let mut base = Self {
            top: dir.into(),
            changed: Vec::new(),
            commit: String::new(),
            fork: String::new(),
            scratch,
        };
        let top = base
            .git(&["rev-parse", "--show-toplevel"])
            .context("--since needs a git repository")?;
        base.top = Path::new(top.trim_end()).canonicalize()?;
        let lacks = || {
            format!(
                "git does not know the commit `{reference}`; fetch it, as with `fetch-depth: 0` on GitHub"
            )
        };
        let commit = format!("{reference}^{{commit}}");
        base.commit = base
            .git(&["rev-parse", "--verify", "--end-of-options", &commit])
            .with_context(lacks)?
            .trim()
            .into();
        // A shallow clone may lack the commit at which the two parted.
        let fork = base.git(&["merge-base", &base.commit, "HEAD"]).unwrap_or(base.commit.clone());
        base.fork = fork.trim().into();
        // `git diff` refreshes the index, so it is given a copy.
        let index = base.git(&["rev-parse", "--path-format=absolute", "--git-path", "index"])?;
        std::fs::copy(index.trim_end(), base.scratch.path().join("index"))
            .context("cannot read git's index")?;
        let names = base.git(&["diff", "--name-only", "--no-renames", "-z", &base.fork, "--"])?
            + &base.git(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        base.changed = names.split_terminator('\0').map(|it| base.top.join(it)).collect();
        base.git(&["read-tree", &base.commit])?;
        Ok(base)
    }

    /// The top directory of the repository.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The real path of each file that differs from where the branch began, committed or not.
    pub fn changed(&self) -> &[PathBuf] {
        &self.changed
    }

    /// The text of the file at this real path where the branch began, if it existed then.
    pub fn old_text(&self, path: &Path) -> Option<String> {
        let name = path.strip_prefix(&self.top).ok()?.to_str()?;
        self.git(&["cat-file", "blob", &format!("{}:{name}", self.fork)]).ok()
    }

    pub fn has_changed(&self, chart: &Chart) -> bool {
        self.changed.iter().any(|it| it.starts_with(&chart.dir))
    }

    /// Those of `charts` that it has, as they then were.
    pub fn charts(&self, charts: &[Chart]) -> Result<Vec<Chart>> {
        let listed = self.git(&["ls-files", "-z"])?;
        let is_wanted =
            |name: &&str| charts.iter().any(|it| self.top.join(name).starts_with(&it.dir));
        let names = Vec::from_iter(listed.split_terminator('\0').filter(is_wanted));
        let prefix = format!("--prefix={}/", self.scratch.path().join("tree").display());
        for names in names.chunks(500) {
            self.git(
                &[
                    &["checkout-index", "--force", "--ignore-skip-worktree-bits", &prefix, "--"],
                    names,
                ]
                .concat(),
            )?;
        }
        let old = charts.iter().filter_map(|it| self.old_place(it)).filter(|it| Chart::is_at(it));
        old.map(|it| Chart::read(&it)).collect()
    }

    /// Where [`Self::charts`] puts `chart`.
    pub fn old_place(&self, chart: &Chart) -> Option<PathBuf> {
        let tree = self.scratch.path().canonicalize().ok()?.join("tree");
        Some(tree.join(chart.dir.strip_prefix(&self.top).ok()?).components().collect())
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        let (mut command, index) = (Command::new("git"), self.scratch.path().join("index"));
        // A hook sets these for its own directory, and git would obey them in ours.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        if index.exists() {
            command.env("GIT_INDEX_FILE", index);
        }
        command.args(["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"]);
        let output = command
            .args(args)
            .current_dir(&self.top)
            .output()
            .context("cannot run git; install it")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}
