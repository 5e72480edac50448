//! Binaries that the user supplies, in place of pinned ones.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_model::cluster::OWN;

use crate::Toolbox;
use crate::lock::ensure_plain_name;
use crate::providers::version_in_name;

#[derive(Clone, Debug)]
pub(crate) struct OwnBuild {
    pub path: PathBuf,
    /// The release that it was built from, if that is known.
    release: Option<String>,
    /// If not, it is used only where the version `own` is asked for.
    replaces_pinned: bool,
}

impl Toolbox {
    /// Uses the user's own binary for every version of `name`, which the lock need not know.
    pub fn with_own(mut self, name: &str, path: impl AsRef<Path>) -> Result<Self> {
        ensure_plain_name(name)?;
        let path =
            std::path::absolute(path).with_context(|| format!("your own {name} needs a path"))?;
        let found = fs::metadata(&path)
            .with_context(|| format!("cannot use {} as {name}", path.display()))?;
        ensure!(
            found.is_file() && found.permissions().mode() & 0o111 != 0,
            "cannot use {} as {name}: it is not an executable file",
            path.display()
        );
        self.own.insert(name.into(), OwnBuild { path, release: None, replaces_pinned: true });
        Ok(self)
    }

    /// Uses the pinned versions of `name` again. The user's binary remains as the version `own`.
    pub fn with_pinned(mut self, name: &str) -> Self {
        if let Some(build) = self.own.get_mut(name) {
            build.replaces_pinned = false;
        }
        self
    }

    /// Records which release the user's own `name` was built from.
    pub fn with_own_release(mut self, name: &str, release: &str) -> Self {
        if let Some(build) = self.own.get_mut(name) {
            build.release = Some(release.into());
        }
        self
    }

    /// The same toolbox without the user's own binaries, for what the harness itself runs.
    pub fn locked(&self) -> Self {
        let mut locked = self.clone();
        locked.own.clear();
        locked
    }

    /// `version` itself, or for the version `own` the release that it was built from, if that is known.
    pub fn release_of<'a>(&'a self, name: &str, version: &'a str) -> &'a str {
        let release = self.own.get(name).and_then(|build| build.release.as_deref());
        release.filter(|_| version == OWN).unwrap_or(version)
    }

    /// The version of the user's own `name`, if its file name has one or it is a copy of a cached binary.
    pub async fn identify_own(&self, name: &str) -> Option<String> {
        let path = &self.own.get(name)?.path;
        if let Some(version) = version_in_name(path) {
            return Some(version);
        }
        let locked = self.locked();
        let size = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.len());
        for version in self.versions(name).ok()? {
            if self.is_cached(name, &version)
                && let Ok(pinned) = locked.fetch(name, &version).await
                && size(pinned.path()) == size(path)
                && fs::read(pinned.path()).ok()? == fs::read(path).ok()?
            {
                return Some(version);
            }
        }
        None
    }

    pub(crate) fn own_build(&self, name: &str, wanted: Option<&str>) -> Option<&OwnBuild> {
        self.own.get(name).filter(|build| build.replaces_pinned || wanted == Some(OWN))
    }
}
