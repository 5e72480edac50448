//! The folder in which a command runs, and what lies around it.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use nix::unistd::{AccessFlags, access, getegid, geteuid};
use walkdir::{DirEntry, WalkDir};

use crate::list;
use crate::secrets::secrets_in_file;
use crate::sources::Sources;

/// Looking at every file's owner would make a large folder slow.
const MOST_SAMPLED: usize = 1000;

/// The folder in which a command runs.
#[derive(Clone, Debug)]
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) sources: Arc<Sources>,
    /// What a copy holds. It is listed once, and only if a copy is needed.
    pub(crate) parts: Arc<OnceLock<list::Parts>>,
}

impl Project {
    /// The folder `dir`. A run uses the paths in `shared` directly, and may write to them.
    pub fn read(dir: &Path, shared: &[PathBuf]) -> Result<Self> {
        let root = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
        let resolve = |path: &PathBuf| {
            root.join(path)
                .canonicalize()
                .with_context(|| format!("cannot share {}", path.display()))
        };
        let shared = shared.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        Ok(Self { root, shared, sources: Arc::default(), parts: Arc::default() })
    }

    /// The same folder, knowing which files these words of a command lead to.
    pub fn used_by(&self, words: &[String]) -> Self {
        let sources = Sources::find(&self.root, words).into();
        Self { sources, parts: Arc::default(), ..self.clone() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn shared(&self) -> &[PathBuf] {
        &self.shared
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The files that its command reads and that a run has its own copy of, each by its path from the folder.
    pub fn private_sources(&self) -> impl Iterator<Item = (PathBuf, &str)> {
        let files = self.sources.files.iter();
        let private = files.filter(|(path, _)| self.shared.iter().all(|it| !path.starts_with(it)));
        private
            .filter_map(|(path, text)| Some((path.strip_prefix(&self.root).ok()?.into(), &**text)))
    }

    /// The secrets in the files that its command reads.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for (path, text) in &self.sources.files {
            secrets.extend(secrets_in_file(path, text));
            if self.sources.secret_files.contains(path) {
                secrets.push(text.trim().into());
            }
        }
        secrets
    }

    /// The top of the git repository that it is in.
    pub fn repository(&self) -> Option<&Path> {
        repository_of(&self.root)
    }

    /// Whether an overlay would let this user change its files. It cannot copy what has another owner or group.
    pub fn suits_overlay(&self) -> bool {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let is_obstacle = |entry: DirEntry| match entry.metadata() {
            Ok(found) if found.uid() == user => found.gid() != group,
            // What a container has left behind as root could not be changed outside the seal either.
            _ => entry.depth() == 0 || access(entry.path(), AccessFlags::W_OK).is_ok(),
        };
        let at_depth = |depth| {
            let entries = WalkDir::new(&self.root).min_depth(depth).max_depth(depth);
            entries.into_iter().take(MOST_SAMPLED).flatten()
        };
        let mut sample = (0..=2).flat_map(at_depth).filter(|it| !it.file_type().is_symlink());
        geteuid().is_root() || !sample.any(is_obstacle)
    }

    /// What lies outside it that a command in it is likely to need.
    pub fn surroundings(&self) -> BTreeSet<PathBuf> {
        let mut paths = self.sources.neighbours.clone();
        paths.extend(self.sources.links.iter().cloned());
        paths.extend(self.sources.kubeconfigs().map(Path::to_owned));
        let git = self.repository().map(|top| top.join(list::GIT));
        paths.extend(git.as_deref().and_then(list::pointer).map(|(_, target)| target));
        paths
    }
}

/// The top of the git repository that `path` is in.
pub fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(list::GIT).exists())
}
