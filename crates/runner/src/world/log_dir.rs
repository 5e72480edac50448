//! A directory of logs for each time that a case or a check runs, and the removal of old ones.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use walkdir::WalkDir;

/// How many directories one case keeps, and for how long any log is kept.
const KEPT: usize = 3;
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// `NAME~TIME-ID`, to which `NAME` is a link until there is a newer one.
pub(crate) struct LogDir {
    pub path: PathBuf,
    /// Keeps it from being pruned while it is in use.
    _lock: File,
}

impl LogDir {
    pub fn new(link: &Path) -> Result<Self> {
        Self::make(link)
            .with_context(|| format!("cannot create a directory for {}", link.display()))
    }

    fn make(link: &Path) -> Result<Self> {
        let (holder, name) = link.parent().zip(link.file_name()).context("it has no name")?;
        fs::create_dir_all(holder)?;
        // No other process may see the new directory before it is locked.
        let alone = File::open(holder)?;
        alone.lock()?;
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        let start = format!("{}~", name.display());
        let prefix = format!("{start}{}-", time.replace([':', '-'], ""));
        let path =
            tempfile::Builder::new().prefix(&prefix).rand_bytes(4).tempdir_in(holder)?.keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        if link.symlink_metadata().is_ok() {
            fs::remove_dir_all(link)?;
        }
        symlink(path.strip_prefix(holder)?, link)?;

        let entries = fs::read_dir(holder)?.flatten();
        let own = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&start));
        let mut own: Vec<_> = own.map(|entry| entry.path()).collect();
        own.sort();
        for old in own.iter().rev().skip(KEPT) {
            if File::open(old).is_ok_and(|directory| directory.try_lock().is_ok()) {
                // Another run may be removing it too.
                let _ = fs::remove_dir_all(old);
            }
        }
        Ok(Self { path, _lock: lock })
    }
}

/// Removes what has lain below `logs` for too long.
pub(crate) fn prune(logs: &Path) {
    let is_old = |entry: &walkdir::DirEntry| {
        let modified = entry.metadata().ok().and_then(|found| found.modified().ok());
        modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > KEPT_FOR)
    };
    // All are chosen first, since a removal makes its directory look new.
    let entries = WalkDir::new(logs).min_depth(1).contents_first(true).into_iter().flatten();
    for entry in entries.filter(is_old).collect::<Vec<_>>() {
        // A directory that still holds something stays.
        let _ = if entry.file_type().is_dir() {
            fs::remove_dir(entry.path())
        } else {
            fs::remove_file(entry.path())
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_has_its_own_and_only_the_newest_and_those_in_use_are_kept() {
        let logs = tempfile::tempdir().unwrap();
        let link = logs.path().join("check/shop");
        fs::create_dir_all(link.join("from-a-release")).unwrap();
        let in_use = LogDir::new(&link).unwrap();
        let later = [(); 6].map(|()| LogDir::new(&link).unwrap().path);
        assert!(in_use.path.exists());
        assert_eq!(
            later.each_ref().map(|path| path.exists()),
            [false, false, false, true, true, true]
        );
        assert_eq!(link.canonicalize().unwrap(), later[5].canonicalize().unwrap());
    }

    #[test]
    fn old_logs_go_with_their_folders() {
        let logs = tempfile::tempdir().unwrap();
        let path = |below| logs.path().join(below);
        for file in ["a/old/control.log", "a/new/control.log"] {
            shakedown_process::write_atomically(&path(file), "").unwrap();
        }
        for old in ["a/old/control.log", "a/old", "a"] {
            File::open(path(old)).unwrap().set_modified(SystemTime::now() - 2 * KEPT_FOR).unwrap();
        }
        prune(logs.path());
        assert_eq!(["a/old", "a/new/control.log"].map(|below| path(below).exists()), [false, true]);
    }
}
