//! Writing files that must be whole, or private, and finding and removing what a subject left.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// Replaces `path` in one step, so that a reader never sees half a file. Makes missing folders.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o666)
}

/// Like [`write_atomically`], for a file that only its owner may read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o600)
}

/// Writes where the user asked for output. A link, a device or a pipe is written through.
pub fn write_output(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return fs::write(path, contents)
            .with_context(|| format!("cannot write {}", path.display()));
    }
    write_atomically(path, contents)
}

/// Removes a folder, even if some of the folders in it are closed to their owner.
pub fn remove_tree(path: &Path) -> std::io::Result<()> {
    fs::remove_dir_all(path).or_else(|_| open_up(path).and_then(|()| fs::remove_dir_all(path)))
}

/// The ordinary files in `folder` by their paths from there, in order. Hidden folders are passed over.
pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_shown = |entry: &DirEntry| {
        let is_hidden =
            entry.file_type().is_dir() && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !is_hidden
    };
    let entries =
        WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    // A path that is not text could not be named in a result.
    files.filter_map(move |entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.into()))
}

fn open_up(path: &Path) -> std::io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        fs::read_dir(path)?.try_for_each(|entry| open_up(&entry?.path()))?;
    }
    Ok(())
}

fn write_with_mode(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().context("it is not a file's path")?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        file.write_all(contents)?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
