//! The user's folder, of which each run gets a copy of its own.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_process::Lease;
use walkdir::WalkDir;

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 50_000;
/// By this file, build tools mark a folder as one that can be made again.
const CACHE_MARK: &str = "CACHEDIR.TAG";

/// A folder, as it was listed once.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    /// By path from the root.
    parts: Vec<(PathBuf, Part)>,
}

#[derive(Clone, Debug)]
enum Part {
    Folder,
    File,
    Link(PathBuf),
    /// Too large to copy, so every run sees the original.
    Shared,
}

impl Project {
    /// Lists `dir`. The paths in `shared` are linked to, not copied.
    pub fn read(dir: &Path, shared: &[PathBuf]) -> Result<Self> {
        let root = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
        let resolve = |path: &PathBuf| {
            root.join(path)
                .canonicalize()
                .with_context(|| format!("cannot share {}", path.display()))
        };
        let shared = shared.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        let runs = Lease::current()?.dir().parent().unwrap_or(&root).to_owned();
        let (mut parts, mut bytes) = (Vec::new(), 0);
        let mut walk =
            WalkDir::new(&root).min_depth(1).into_iter().filter_entry(|entry| entry.path() != runs);
        // What this user can't read, the command can't either.
        while let Some(entry) = walk.by_ref().flatten().next() {
            let (path, kind) = (entry.path(), entry.file_type());
            let is_store =
                kind.is_dir() && (path.ends_with(".git/objects") || path.join(CACHE_MARK).exists());
            let part = if is_store || shared.iter().any(|shared| shared == path) {
                kind.is_dir().then(|| walk.skip_current_dir());
                Part::Shared
            } else if kind.is_symlink() {
                Part::Link(fs::read_link(path)?)
            } else if kind.is_dir() {
                Part::Folder
            } else if kind.is_file() {
                bytes += entry.metadata().map_or(0, |found| found.len());
                Part::File
            } else {
                continue;
            };
            parts.push((path.strip_prefix(&root)?.into(), part));
            ensure!(
                bytes <= MOST_BYTES && parts.len() <= MOST_FILES,
                "each run gets a copy of {}, which has over 1 GiB or {MOST_FILES} files; start in a smaller \
                 folder, or name large folders that the command only reads with --share",
                root.display()
            );
        }
        Ok(Self { root, parts })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The files that a copy holds, and the links to files, by path from the root.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let copied = self.parts.iter().filter(|(_, part)| !matches!(part, Part::Shared));
        copied.map(|(path, _)| path.as_path()).filter(|path| self.root.join(path).is_file())
    }

    /// Makes a copy below `top`, and returns its path.
    ///
    /// The folders above the copy hold links to their originals' other entries, so `../x` still works.
    pub(crate) fn copy_below(&self, top: &Path) -> Result<PathBuf> {
        let mirrored = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
        let copy = mirrored(&self.root);
        fs::create_dir_all(&copy)?;
        for above in self.root.ancestors().skip(1) {
            for sibling in fs::read_dir(above)
                .into_iter()
                .flatten()
                .flatten()
                .filter(|it| !self.root.starts_with(it.path()))
            {
                symlink(sibling.path(), mirrored(&sibling.path()))?;
            }
        }
        for (path, part) in &self.parts {
            let (from, to) = (self.root.join(path), copy.join(path));
            let made = match part {
                Part::Folder => fs::create_dir(&to),
                Part::File => copy_file(&from, &to),
                Part::Link(target) if target.starts_with(&self.root) => {
                    symlink(mirrored(target), &to)
                }
                Part::Link(target) => symlink(target, &to),
                Part::Shared => symlink(&from, &to),
            };
            made.with_context(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(copy)
    }
}

/// Keeps the time of the last change, which `make` goes by.
fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    match fs::copy(from, to) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(())
        }
        copied => {
            copied.and_then(|_| fs::File::open(to)?.set_modified(from.metadata()?.modified()?))
        }
    }
}
