//! Finds a scenario's snapshots and fixtures.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use include_dir::Dir;
use shakedown_model::snapshot;
use shakedown_project::fixture::DIR as FIXTURES;
use walkdir::WalkDir;

/// Where a scenario file lies.
#[derive(Clone, Debug)]
pub enum Origin {
    /// In the binary itself.
    Embedded(&'static Dir<'static>),
    /// In this directory.
    Directory(Arc<Path>),
}

impl Origin {
    pub(crate) fn snapshot(&self, name: &str) -> Result<Option<String>> {
        let path = format!("{}/{name}{}", snapshot::FOLDER, snapshot::ACCEPTED);
        match self {
            Self::Embedded(dir) => {
                Ok(dir.get_file(path).and_then(|file| file.contents_utf8()).map(Into::into))
            }
            Self::Directory(directory) => match std::fs::read_to_string(directory.join(&path)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                read => read.map(Some).with_context(|| format!("cannot read {path}")),
            },
        }
    }

    /// The directory `name` in the nearest `fixtures` beside or above the scenario.
    fn own_fixture(&self, name: &str) -> Option<PathBuf> {
        let Self::Directory(directory) = self else { return None };
        directory
            .ancestors()
            .map(|above| above.join(FIXTURES).join(name))
            .find(|path| path.is_dir())
    }

    /// The real path of what the scenario's `key` names, by its path from the scenario's own directory.
    pub(crate) fn path_of(&self, key: &str, path: &str) -> Result<PathBuf> {
        let Self::Directory(own) = self else {
            anyhow::bail!("a built-in scenario cannot have `{key}`")
        };
        own.join(path).canonicalize().with_context(|| format!("cannot read the `{key}` {path}"))
    }

    /// What to do about it, if there is no such fixture.
    pub(crate) fn lacks(&self, name: &str) -> Option<String> {
        let is_missing =
            self.own_fixture(name).is_none() && shakedown_fixtures::files(name).is_empty();
        is_missing.then(|| {
            format!(
                "there is no fixture `{name}`; create the directory {FIXTURES}/{name} beside this file"
            )
        })
    }

    /// The files of a fixture: the user's own, or else the built-in one.
    pub(crate) fn fixture(&self, name: &str) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let Some(root) = self.own_fixture(name) else {
            return Ok(shakedown_fixtures::files(name)
                .iter()
                .map(|file| (file.path.into(), file.contents.into()))
                .collect());
        };
        let read = || -> Result<_> {
            let mut files = Vec::new();
            for entry in WalkDir::new(&root).follow_links(true) {
                let entry = entry?;
                if entry.file_type().is_file() {
                    files.push((
                        entry.path().strip_prefix(&root)?.into(),
                        std::fs::read(entry.path())?,
                    ));
                }
            }
            Ok(files)
        };
        read().with_context(|| format!("cannot read the fixture {}", root.display()))
    }
}
