//! Damages files that a subject left, such as its cache.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::path::Path;

use anyhow::{Context, Result};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Capabilities;
use shakedown_model::pattern::fits;
use walkdir::WalkDir;

use crate::kind::{Armed, FaultKind, ScriptPart, Target};

/// A file and what happens to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileFault {
    /// A path in the work directory, or below `~/`. `*` is a wildcard. If no file matches, the fault never fires.
    pub path: String,
    /// How the file is damaged.
    pub damage: Damage,
}

/// What happens to a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    /// The second half is removed.
    Truncate,
    /// The file is emptied.
    Empty,
    /// The contents are replaced with this text.
    Replace(String),
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Truncate => "cut in half",
            Self::Empty => "emptied",
            Self::Replace(_) => "replaced",
        })
    }
}

pub struct DamagedFile;

#[async_trait]
impl FaultKind for DamagedFile {
    type Settings = FileFault;
    const NAME: &str = "file";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "A file is truncated, emptied or replaced";
    const FIRES_WHEN: &str = "a file matches the path";

    fn describe(FileFault { path, damage }: &FileFault) -> String {
        format!("{path} is {damage}")
    }

    fn script_part(fault: &FileFault) -> ScriptPart<'_> {
        ScriptPart::Path(&fault.path)
    }

    async fn arm(
        FileFault { path, damage }: &FileFault,
        target: Target<'_>,
    ) -> Result<Box<dyn Armed>> {
        let (root, pattern) =
            path.strip_prefix("~/").map_or((target.work, &**path), |below| (target.home, below));
        for _ in 0..damage_files(root, pattern, damage)? {
            target.journal.fired(Self::NAME, path, damage.to_string());
        }
        Ok(Box::new(()))
    }
}

/// Damages the files below `root` that match `pattern`, and returns how many there were.
fn damage_files(root: &Path, pattern: &str, damage: &Damage) -> Result<usize> {
    let mut count = 0;
    // Links are not followed, since they may lead into the tool cache.
    for entry in
        WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        if !fits(pattern, &entry.path().strip_prefix(root)?.to_string_lossy()) {
            continue;
        }
        let cut_to = |length| OpenOptions::new().write(true).open(entry.path())?.set_len(length);
        let damaged = match damage {
            Damage::Truncate => cut_to(entry.metadata()?.len() / 2),
            Damage::Empty => cut_to(0),
            Damage::Replace(text) => fs::write(entry.path(), text),
        };
        damaged.with_context(|| format!("cannot damage {}", entry.path().display()))?;
        count += 1;
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_matching_files_are_damaged_and_no_link_is_followed() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dir.path().join(name);
        for name in ["a.tar", "b.txt"] {
            fs::write(path(name), "abcd").unwrap();
        }
        std::os::unix::fs::symlink(path("b.txt"), path("c.tar")).unwrap();
        assert_eq!(damage_files(dir.path(), "*.tar", &Damage::Truncate).unwrap(), 1);
        assert_eq!(
            ["a.tar", "b.txt"].map(|name| fs::read_to_string(path(name)).unwrap()),
            ["ab", "abcd"]
        );
    }
}
