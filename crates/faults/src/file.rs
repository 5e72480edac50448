//! Damages files that a subject left, such as its cache.

use std::fs::{self, OpenOptions};

use anyhow::{Context, Result};
use shakedown_model::pattern::fits;
use shakedown_model::scenario::{Damage, FileFault};
use walkdir::WalkDir;

use crate::Target;

pub fn damage(FileFault { path, damage }: &FileFault, target: Target<'_>) -> Result<()> {
    let (root, pattern) =
        path.strip_prefix("~/").map_or((target.work, &**path), |below| (target.home, below));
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
        target.journal.fired("file", path, damage.to_string());
    }
    Ok(())
}
