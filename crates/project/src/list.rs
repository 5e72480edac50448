//! Lists the contents of a copy of the project.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use shakedown_process::Lease;
use walkdir::WalkDir;

use crate::Project;
use crate::paths::normalize;

#[derive(Clone, Copy)]
struct Budget {
    bytes: u64,
    files: usize,
}

/// The project and the paths that its command names are copied whatever their size.
const UNLIMITED: Budget = Budget { bytes: u64::MAX, files: usize::MAX };
/// For everything that is copied only because it is near the project.
const NEARBY_BUDGET: Budget = Budget { bytes: 200 << 20, files: 10_000 };
const SIBLING_BUDGET: Budget = Budget { bytes: 20 << 20, files: 1_000 };
/// Build tools put this file in a directory that can be regenerated.
const CACHE_TAG: &str = "CACHEDIR.TAG";
pub const GIT: &str = ".git";

/// How the copy represents one path.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Directory,
    File,
    /// A link with this text.
    Link(PathBuf),
    /// A link to the copy of this path.
    LinkToCopy(PathBuf),
    /// A file of git's that holds this prefix, followed by the copy of this path.
    Pointer(&'static str, PathBuf),
    /// An empty git object store, which has the original as its alternate.
    Objects,
    /// A link to the original.
    Original,
}

/// The parts, by their real paths.
pub type Parts = BTreeMap<PathBuf, Part>;

pub struct Lister<'a> {
    pub project: &'a Project,
    /// Whether a link to an original is safe, because the kernel refuses writes through it.
    pub may_link: bool,
}

/// The parts of one directory, and the other directories that it refers to.
#[derive(Default)]
struct Walk {
    parts: Parts,
    referenced: Vec<PathBuf>,
    bytes: u64,
}

impl Lister<'_> {
    /// The project is copied whole. Its repository, link targets and caches are copied if they fit the budget.
    pub fn list(&self) -> Result<Parts> {
        let root = self.project.root();
        let repository = self.project.repository();
        let mut parts = Parts::new();
        let mut referenced: Vec<_> = repository.iter().map(|top| top.join(GIT)).collect();
        referenced.extend(repository.map(Path::to_owned));
        let named = self.project.sources().neighbours.iter().map(PathBuf::as_path);
        for top in [root].into_iter().chain(named) {
            let walk = self.walk(top, &parts, UNLIMITED)?.unwrap_or_default();
            parts.extend(walk.parts);
            referenced.extend(walk.referenced);
        }
        let mut referenced: VecDeque<_> =
            referenced.into_iter().map(|path| (path, NEARBY_BUDGET)).collect();
        let siblings = self.siblings();
        referenced.extend(siblings.iter().map(|sibling| (sibling.clone(), SIBLING_BUDGET)));
        let mut budget = NEARBY_BUDGET;
        while let Some((path, max)) = referenced.pop_front() {
            let limit =
                Budget { bytes: budget.bytes.min(max.bytes), files: budget.files.min(max.files) };
            if let Some(walk) = self.walk(&path, &parts, limit)? {
                budget.bytes -= walk.bytes;
                budget.files -= walk.parts.len();
                parts.extend(walk.parts);
                referenced.extend(walk.referenced.into_iter().map(|path| (path, NEARBY_BUDGET)));
            }
        }
        // A sibling that is too large is still a real directory, whose entries are links.
        for sibling in siblings.into_iter().filter(|path| path.is_dir() && !path.is_symlink()) {
            parts.entry(sibling).or_insert(Part::Directory);
        }
        self.link_the_rest(&mut parts);
        Ok(parts)
    }

    /// The entries of the project's ancestors within its repository, or else of its parent.
    fn siblings(&self) -> Vec<PathBuf> {
        let root = self.project.root();
        let repository = self.project.repository();
        // The entries of these directories are unrelated to each other.
        let general = [Some("/".into()), Some("/tmp".into()), std::env::home_dir()];
        let parents = root.ancestors().skip(1).filter(|ancestor| match repository {
            Some(top) => ancestor.starts_with(top),
            None => root.parent() == Some(ancestor) && !general.contains(&Some(ancestor.into())),
        });
        let entries = parents.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let is_shared = |path: &PathBuf| self.project.shared().contains(path);
        let sorted: BTreeSet<_> = entries.filter(|path| !is_shared(path)).collect();
        sorted.into_iter().collect()
    }

    /// The parts below `top` that are not `known` yet. `None` if they exceed the budget.
    fn walk(&self, top: &Path, known: &Parts, budget: Budget) -> Result<Option<Walk>> {
        let runs = Lease::current()?.dir().parent().unwrap_or(top);
        let is_covered = top
            .ancestors()
            .skip(1)
            .any(|ancestor| matches!(known.get(ancestor), Some(Part::Original | Part::Objects)));
        let is_new = |entry: &walkdir::DirEntry| {
            !is_covered && entry.path() != runs && !known.contains_key(entry.path())
        };
        let mut walk = Walk::default();
        let mut entries = WalkDir::new(top).into_iter().filter_entry(is_new);
        // An entry that this user cannot read is skipped, since the command cannot read it either.
        while let Some(entry) = entries.by_ref().flatten().next() {
            let (path, kind) = (entry.path(), entry.file_type());
            let is_in_git_dir =
                || path.with_file_name("HEAD").is_file() && path.with_file_name("refs").is_dir();
            let is_cache =
                || path.join(CACHE_TAG).exists() || (path.ends_with("lfs") && is_in_git_dir());
            let part = if self.project.shared().iter().any(|shared| shared == path)
                && !(known.is_empty() && path == top)
            {
                Some(Part::Original)
            } else if kind.is_dir() && path.ends_with("objects") && is_in_git_dir() {
                Some(Part::Objects)
            } else if kind.is_dir() && path != top && is_cache() {
                walk.referenced.push(path.into());
                None
            } else if kind.is_symlink() {
                self.link(path, &mut walk.referenced)?
            } else if kind.is_file() {
                walk.bytes += entry.metadata().map_or(0, |metadata| metadata.len());
                let pointer = pointer(path);
                if let Some((_, target)) = &pointer
                    && !path.ends_with("gitdir")
                {
                    walk.referenced.push(target.clone());
                }
                Some(pointer.map_or(Part::File, |(prefix, target)| Part::Pointer(prefix, target)))
            } else {
                kind.is_dir().then_some(Part::Directory)
            };
            if kind.is_dir() && part != Some(Part::Directory) {
                entries.skip_current_dir();
            }
            walk.parts.extend(part.map(|part| (path.into(), part)));
            if walk.bytes > budget.bytes || walk.parts.len() > budget.files {
                return Ok(None);
            }
        }
        Ok(Some(walk))
    }

    fn link(&self, path: &Path, referenced: &mut Vec<PathBuf>) -> Result<Option<Part>> {
        let text = fs::read_link(path)?;
        let lexical = normalize(&path.with_file_name(&text));
        let target = path.canonicalize().unwrap_or(lexical.clone());
        // A program may find its files relative to its own path, so a link to a file stays a link.
        if target.is_dir() || !self.may_link {
            referenced.push(target.clone());
        }
        Ok(Some(if text.is_relative() && lexical == target {
            Part::Link(text)
        } else {
            Part::LinkToCopy(target)
        }))
    }

    /// Links everything beside the copied parts, so that `../x` and links to the outside still work.
    fn link_the_rest(&self, parts: &mut Parts) {
        let parents = parts
            .iter()
            .filter(|(_, part)| **part == Part::Directory)
            .flat_map(|(path, _)| path.ancestors());
        let parents: BTreeSet<_> = parents.map(Path::to_owned).collect();
        let mut candidates = Vec::new();
        if self.may_link {
            let entries = parents.iter().flat_map(fs::read_dir).flatten().flatten();
            candidates.extend(entries.map(|entry| entry.path()));
        }
        candidates.extend_from_slice(self.project.shared());
        for path in candidates {
            let is_reached = path
                .ancestors()
                .any(|ancestor| parts.get(ancestor).is_some_and(|part| *part != Part::Directory));
            if !is_reached && !parents.contains(&path) {
                parts.insert(path, Part::Original);
            }
        }
    }
}

/// Git ties a worktree or a submodule to its repository by files that hold a path, after a prefix.
pub fn pointer(file: &Path) -> Option<(&'static str, PathBuf)> {
    let prefix = match file.file_name()?.to_str()? {
        GIT => "gitdir: ",
        "gitdir" | "commondir" if file.with_file_name("HEAD").is_file() => "",
        _ => return None,
    };
    let text = fs::read_to_string(file).ok()?;
    let named = normalize(&file.with_file_name(text.strip_prefix(prefix)?.trim()));
    Some((prefix, named.canonicalize().unwrap_or(named)))
}
