//! The on-disk cache, shared by any number of processes.
//!
//! Work happens in `partial/KEY` under the lock `locks/KEY`, and only what has been verified is
//! renamed into `archives/KEY` or `packages/KEY`.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::archive;
use crate::lock::Pin;

/// Records the size of an unpacked package, so that a file truncated later is noticed.
const SIZE_FILE: &str = ".shakedown-size";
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

    pub fn package(&self, key: &str) -> PathBuf {
        self.root.join("packages").join(key)
    }

    /// Returns the key of every entry, complete or not.
    pub fn keys(&self) -> Vec<String> {
        let subdirs =
            ["archives", "packages", "partial"].map(|subdir| fs::read_dir(self.root.join(subdir)));
        let entries = subdirs.into_iter().flatten().flatten().flatten();
        let mut keys: Vec<_> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// Returns a handle that keeps the package from being pruned, if the package is complete. Needs no write access.
    pub fn hold(&self, key: &str) -> Option<File> {
        let package = self.package(key);
        let handle = File::open(&package).ok()?;
        handle.try_lock_shared().ok()?;
        let recorded: u64 = fs::read_to_string(package.join(SIZE_FILE)).ok()?.parse().ok()?;
        (recorded == size(&package)).then_some(handle)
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
            for subdir in ["archives", "locks", "packages", "partial"] {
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
                "cannot write to {}; set SHAKEDOWN_CACHE_DIR to a folder with room",
                self.root.display()
            )
        })
    }

    /// Replaces the package with the contents of its archive, which the caller has verified.
    pub fn unpack(&self, key: &str, name: &str, claim: &Claim) -> Result<()> {
        let staged = claim.dir.join("package");
        fs::create_dir(&staged)?;
        archive::unpack(&self.archive(key), name, &staged)?;
        // The archive may have put a symlink here.
        remove(&staged.join(SIZE_FILE))?;
        fs::write(staged.join(SIZE_FILE), size(&staged).to_string())?;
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
        let paths = [self.package(key), self.archive(key)];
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

/// Fails unless the file at `path` has the hash in `pin`.
pub(crate) async fn verify(path: &Path, pin: &Pin) -> Result<()> {
    let path = path.to_owned();
    let found = tokio::task::spawn_blocking(move || archive::sha256(&path)).await??;
    ensure!(
        found == pin.sha256,
        "{} has SHA-256 {found}, but the lock says {}",
        pin.name(),
        pin.sha256
    );
    Ok(())
}

fn size(path: &Path) -> u64 {
    let entries = WalkDir::new(path).into_iter().flatten();
    let files =
        entries.filter(|entry| !entry.file_type().is_dir() && entry.file_name() != SIZE_FILE);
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
