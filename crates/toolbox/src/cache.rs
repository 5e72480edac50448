//! The on-disk cache, shared by any number of processes.
//!
//! Work happens in `partial/KEY` under the lock `locks/KEY`, and only what has been verified is
//! renamed into `archives/KEY` or `unpacked/KEY`.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::{archive, integrity};

/// Ends the name of the file, beside an archive, with the hash that upstream publishes for it.
const HASH_SUFFIX: &str = ".sha256";
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(crate) struct Cache {
    root: PathBuf,
}

/// The exclusive right to write one cache entry, with an empty working directory.
pub(crate) struct Claim {
    pub dir: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn new(dir: &Path) -> Self {
        Self { root: dir.join("tools-v1") }
    }

    pub fn archive(&self, key: &str) -> PathBuf {
        self.root.join("archives").join(key)
    }

    pub fn published_hash(&self, key: &str) -> PathBuf {
        self.archive(&format!("{key}{HASH_SUFFIX}"))
    }

    fn package(&self, key: &str) -> PathBuf {
        self.root.join("unpacked").join(key)
    }

    /// Returns the directory with the contents of the archive.
    pub fn files(&self, key: &str) -> PathBuf {
        self.package(key).join(integrity::FILES)
    }

    /// Returns the key of every entry, complete or not.
    pub fn keys(&self) -> Vec<String> {
        let subdirs =
            ["archives", "unpacked", "partial"].map(|subdir| fs::read_dir(self.root.join(subdir)));
        let entries = subdirs.into_iter().flatten().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut keys: Vec<String> =
            names.map(|name| name.trim_end_matches(HASH_SUFFIX).into()).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// Returns a handle that keeps the package from being pruned, if the package is intact. Needs no write access.
    pub fn hold(&self, key: &str) -> Option<File> {
        let package = self.package(key);
        let handle = File::open(&package).ok()?;
        handle.try_lock_shared().ok()?;
        integrity::is_intact(&package).then_some(handle)
    }

    /// Waits for the claim by polling, because a thread blocked on a lock cannot be cancelled.
    pub async fn claim(&self, key: &str) -> Result<Claim> {
        loop {
            match self.try_claim(key)? {
                Some(claim) => return Ok(claim),
                None => tokio::time::sleep(LOCK_POLL_INTERVAL).await,
            }
        }
    }

    pub fn try_claim(&self, key: &str) -> Result<Option<Claim>> {
        let claim = || -> Result<_> {
            for subdir in ["archives", "locks", "unpacked", "partial"] {
                fs::create_dir_all(self.root.join(subdir))?;
            }
            let lock = File::create(self.root.join("locks").join(key))?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                result => result?,
            }
            let dir = self.root.join("partial").join(key);
            remove(&dir)?;
            fs::create_dir(&dir)?;
            Ok(Some(Claim { dir, _lock: lock }))
        };
        claim().with_context(|| {
            format!(
                "cannot write to {}; set SHAKEDOWN_CACHE_DIR to a directory with free space",
                self.root.display()
            )
        })
    }

    /// Replaces the package with the contents of its archive, which the caller has verified.
    pub fn unpack(&self, key: &str, name: &str, claim: &Claim) -> Result<()> {
        let staged = claim.dir.join("package");
        let files = staged.join(integrity::FILES);
        fs::create_dir_all(&files)?;
        archive::unpack(&self.archive(key), name, &files)?;
        integrity::record(&staged)?;
        remove(&self.package(key))?;
        Ok(fs::rename(staged, self.package(key))?)
    }

    /// Removes an entry and returns its size. Returns `None` if a live process is using it.
    pub fn evict(&self, key: &str) -> Result<Option<u64>> {
        let Some(_claim) = self.try_claim(key)? else { return Ok(None) };
        let handle = File::open(self.package(key));
        if handle.as_ref().is_ok_and(|handle| handle.try_lock().is_err()) {
            return Ok(None);
        }
        let paths = [self.package(key), self.archive(key), self.published_hash(key)];
        let freed = paths.iter().map(|path| size(path)).sum();
        for path in &paths {
            remove(path)?;
        }
        Ok(Some(freed))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // The next claim removes anything left over.
        let _ = remove(&self.dir);
    }
}

/// Fails unless the file at `path`, which is called `name`, has the hash `sha256`.
pub(crate) async fn verify(path: &Path, name: &str, sha256: &str) -> Result<()> {
    let path = path.to_owned();
    let found = tokio::task::spawn_blocking(move || archive::sha256(&path)).await??;
    ensure!(found == sha256, "{name} has SHA-256 {found}, but the lock says {sha256}");
    Ok(())
}

fn size(path: &Path) -> u64 {
    let entries = WalkDir::new(path).into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// Removes a file, symlink or directory, if it exists.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|metadata| {
        if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}
