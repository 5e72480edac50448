//! The directory in which a command runs, and its surroundings.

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

/// Checking the owner of every file would be slow in a large project.
const MAX_SAMPLED: usize = 1000;

/// The directory in which a command runs.
#[derive(Clone, Debug)]
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) shared: Vec<PathBuf>,
    pub(crate) sources: Arc<Sources>,
    /// The contents of a copy, listed when the first copy is needed.
    pub(crate) parts: Arc<OnceLock<list::Parts>>,
}

impl Project {
    /// Opens `dir`. A run uses the paths in `shared` directly, and may write to them.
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

    /// Returns the project with the files that a command's `words` lead to.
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

    /// The files that the command reads and that are not shared, with their paths relative to the root.
    pub fn private_sources(&self) -> impl Iterator<Item = (PathBuf, &str)> {
        let files = self.sources.files.iter();
        let private =
            files.filter(|(path, _)| self.shared.iter().all(|shared| !path.starts_with(shared)));
        private
            .filter_map(|(path, text)| Some((path.strip_prefix(&self.root).ok()?.into(), &**text)))
    }

    /// The secrets in the files that the command reads.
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

    /// The top of the git repository that contains the project.
    pub fn repository(&self) -> Option<&Path> {
        repository_of(&self.root)
    }

    /// Whether this user could change the project's files through an overlay, which cannot copy up a file of another owner or group.
    pub fn suits_overlay(&self) -> bool {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let is_obstacle = |entry: DirEntry| match entry.metadata() {
            Ok(metadata) if metadata.uid() == user => metadata.gid() != group,
            // Files that a container left as root could not be changed outside the sandbox either.
            _ => entry.depth() == 0 || access(entry.path(), AccessFlags::W_OK).is_ok(),
        };
        let at_depth = |depth| {
            let entries = WalkDir::new(&self.root).min_depth(depth).max_depth(depth);
            entries.into_iter().take(MAX_SAMPLED).flatten()
        };
        let mut sample = (0..=2).flat_map(at_depth).filter(|entry| !entry.file_type().is_symlink());
        geteuid().is_root() || !sample.any(is_obstacle)
    }

    /// The paths outside the project that the command is likely to need.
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
    path.ancestors().find(|dir| dir.join(list::GIT).exists())
}
