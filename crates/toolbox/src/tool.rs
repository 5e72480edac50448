//! A program that is ready to run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shakedown_model::cluster::OWN;
use walkdir::WalkDir;

/// A program on this machine, at a known version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    name: String,
    version: String,
    path: PathBuf,
    root: PathBuf,
}

impl Tool {
    pub(crate) fn own(name: &str, path: &Path) -> Self {
        let root = path.parent().unwrap_or(path).into();
        Self { name: name.into(), version: OWN.into(), path: path.into(), root }
    }

    /// Finds the program in `bin`, or else anywhere as `NAME` or as a Terraform provider's `NAME_vVERSION`.
    pub(crate) fn in_package(name: &str, version: &str, root: PathBuf) -> Result<Self> {
        let versioned = format!("{name}_v");
        let elsewhere = WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
        let elsewhere = elsewhere.filter(|entry| {
            entry.file_name() == name || entry.file_name().to_string_lossy().starts_with(&versioned)
        });
        let path = std::iter::once(root.join("bin").join(name))
            .chain(elsewhere.map(|entry| entry.into_path()))
            .find(|path| path.is_file())
            .with_context(|| {
                format!(
                    "the package in {} contains no `{name}`; check the lock file",
                    root.display()
                )
            })?;
        Ok(Self { name: name.into(), version: version.into(), path, root })
    }

    /// The program's name, such as `kubectl`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The exact version, or [`OWN`].
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The program's path. Run it by this path: it may be a symlink to a multi-call binary.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The unpacked package, or the directory of a user's own binary.
    pub fn root(&self) -> &Path {
        &self.root
    }
}
