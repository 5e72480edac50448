//! Atomic and private file writes, and listing and removing the files that a subject left.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// Replaces `path` atomically, so that a reader never sees a partial file. Creates missing directories.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o666)
}

/// Like [`write_atomically`], for a file that only its owner may read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o600)
}

/// Writes to an output path that the user chose. A symlink, device or pipe is written through, not replaced.
pub fn write_output(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, contents)
            .with_context(|| format!("cannot write {}", path.display()));
    }
    write_atomically(path, contents)
}

/// Removes a directory, even if its owner lacks permission on some subdirectories.
pub fn remove_tree(path: &Path) -> std::io::Result<()> {
    fs::remove_dir_all(path)
        .or_else(|_| make_accessible(path).and_then(|()| fs::remove_dir_all(path)))
}

/// Lists the regular files below `dir` as sorted relative paths. Hidden directories are skipped.
pub fn files_below(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let is_visible = |entry: &DirEntry| {
        let is_hidden =
            entry.file_type().is_dir() && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !is_hidden
    };
    let entries =
        WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    // A path that is not UTF-8 could not appear in a result.
    files.filter_map(move |entry| Some(entry.path().strip_prefix(dir).ok()?.to_str()?.into()))
}

fn make_accessible(path: &Path) -> std::io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(path)? {
            make_accessible(&entry?.path())?;
        }
    }
    Ok(())
}

fn write_with_mode(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let path = std::path::absolute(path)?;
        let dir = path.parent().context("it is not a file path")?;
        fs::create_dir_all(dir)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)?;
        file.write_all(contents)?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
