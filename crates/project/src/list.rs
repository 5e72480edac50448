//! Decides, once, what a copy of the user's folder is to hold.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use shakedown_process::Lease;
use walkdir::WalkDir;

use crate::Project;

/// Bytes, and files.
type Room = (u64, usize);

/// The folder itself and what its command names are copied whatever their size.
const NO_LIMIT: Room = (u64::MAX, usize::MAX);
/// For all that is copied only because it lies around the folder, and for each single sibling.
const SPARE_ROOM: Room = (200 << 20, 10_000);
const SIBLING_ROOM: Room = (20 << 20, 1_000);
/// By this file, build tools mark a folder as one that can be made again.
const CACHE_MARK: &str = "CACHEDIR.TAG";
pub const GIT: &str = ".git";

/// What stands in the copy for one path.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Folder,
    File,
    /// A link with this text.
    Link(PathBuf),
    /// A link to the copy of this path.
    LinkToCopy(PathBuf),
    /// One of git's files, which names the copy of this path after this prefix.
    Pointer(&'static str, PathBuf),
    /// A store of git's that is empty, and reads what it lacks from the original.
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

/// One folder's parts, and the other folders that it leads to.
#[derive(Default)]
struct Walk {
    parts: Parts,
    leads: Vec<PathBuf>,
    bytes: u64,
}

impl Lister<'_> {
    /// The folder is copied whole. Its repository, its linked folders and its caches are copied if they fit.
    pub fn list(&self) -> Result<Parts> {
        let (root, repository) = (self.project.root(), self.project.repository());
        let mut parts = Parts::new();
        let mut leads = Vec::from_iter(repository.map(|top| top.join(GIT)));
        leads.extend(repository.map(Path::to_owned));
        let named = self.project.sources().neighbours.iter().map(PathBuf::as_path);
        for top in [root].into_iter().chain(named) {
            let walk = self.walk(top, &parts, NO_LIMIT)?.unwrap_or_default();
            parts.extend(walk.parts);
            leads.extend(walk.leads);
        }
        let mut leads = VecDeque::from_iter(leads.into_iter().map(|lead| (lead, SPARE_ROOM)));
        let siblings = self.siblings();
        leads.extend(siblings.iter().map(|sibling| (sibling.clone(), SIBLING_ROOM)));
        let mut room = SPARE_ROOM;
        while let Some((lead, most)) = leads.pop_front() {
            if let Some(walk) =
                self.walk(&lead, &parts, (room.0.min(most.0), room.1.min(most.1)))?
            {
                room = (room.0 - walk.bytes, room.1 - walk.parts.len());
                parts.extend(walk.parts);
                leads.extend(walk.leads.into_iter().map(|lead| (lead, SPARE_ROOM)));
            }
        }
        // One that is too large is still a real folder, and its entries are linked.
        for sibling in siblings.into_iter().filter(|it| it.is_dir() && !it.is_symlink()) {
            parts.entry(sibling).or_insert(Part::Folder);
        }
        self.link_the_rest(&mut parts);
        Ok(parts)
    }

    /// What lies beside the folder and above it in its repository, or else just beside it.
    fn siblings(&self) -> Vec<PathBuf> {
        let (root, repository) = (self.project.root(), self.project.repository());
        // These hold everything of the user's, and nothing that belongs together.
        let general = [Some("/".into()), Some("/tmp".into()), std::env::home_dir()];
        let holders = root.ancestors().skip(1).filter(|above| match repository {
            Some(top) => above.starts_with(top),
            None => root.parent() == Some(above) && !general.contains(&Some(above.into())),
        });
        let entries = holders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let is_shared = |path: &PathBuf| self.project.shared().contains(path);
        Vec::from_iter(BTreeSet::from_iter(entries.filter(|path| !is_shared(path))))
    }

    /// What `top` has beyond the `known` parts, unless that is more than `room`.
    fn walk(&self, top: &Path, known: &Parts, room: Room) -> Result<Option<Walk>> {
        let runs = Lease::current()?.dir().parent().unwrap_or(top);
        let is_taken = top
            .ancestors()
            .skip(1)
            .any(|above| matches!(known.get(above), Some(Part::Original | Part::Objects)));
        let is_new = |entry: &walkdir::DirEntry| {
            !is_taken && entry.path() != runs && !known.contains_key(entry.path())
        };
        let (mut walk, mut entries) =
            (Walk::default(), WalkDir::new(top).into_iter().filter_entry(is_new));
        // What this user can't read, the command can't either.
        while let Some(entry) = entries.by_ref().flatten().next() {
            let (path, kind) = (entry.path(), entry.file_type());
            let is_of_git =
                || path.with_file_name("HEAD").is_file() && path.with_file_name("refs").is_dir();
            let is_cache =
                || path.join(CACHE_MARK).exists() || (path.ends_with("lfs") && is_of_git());
            let part = if self.project.shared().iter().any(|shared| shared == path)
                && !(known.is_empty() && path == top)
            {
                Some(Part::Original)
            } else if kind.is_dir() && path.ends_with("objects") && is_of_git() {
                Some(Part::Objects)
            } else if kind.is_dir() && path != top && is_cache() {
                walk.leads.push(path.into());
                None
            } else if kind.is_symlink() {
                self.link(path, &mut walk.leads)?
            } else if kind.is_file() {
                walk.bytes += entry.metadata().map_or(0, |found| found.len());
                let pointer = pointer(path);
                let lead = pointer.as_ref().filter(|_| !path.ends_with("gitdir"));
                walk.leads.extend(lead.map(|(_, target)| target.clone()));
                Some(pointer.map_or(Part::File, |(prefix, target)| Part::Pointer(prefix, target)))
            } else {
                kind.is_dir().then_some(Part::Folder)
            };
            if kind.is_dir() && part != Some(Part::Folder) {
                entries.skip_current_dir();
            }
            walk.parts.extend(part.map(|part| (path.into(), part)));
            if walk.bytes > room.0 || walk.parts.len() > room.1 {
                return Ok(None);
            }
        }
        Ok(Some(walk))
    }

    fn link(&self, path: &Path, leads: &mut Vec<PathBuf>) -> Result<Option<Part>> {
        let text = fs::read_link(path)?;
        let plain = normalized(&path.with_file_name(&text));
        let target = path.canonicalize().unwrap_or(plain.clone());
        // A program may find its own files by where it lies, so a link to one is better left a link.
        leads.extend((target.is_dir() || !self.may_link).then(|| target.clone()));
        Ok(Some(if text.is_relative() && plain == target {
            Part::Link(text)
        } else {
            Part::LinkToCopy(target)
        }))
    }

    /// Links all that lies beside the copied parts, so that `../x` and links that lead out still work.
    fn link_the_rest(&self, parts: &mut Parts) {
        let holders = parts
            .iter()
            .filter(|(_, part)| **part == Part::Folder)
            .flat_map(|(path, _)| path.ancestors());
        let holders: BTreeSet<_> = holders.map(Path::to_owned).collect();
        let beside =
            holders.iter().filter(|_| self.may_link).flat_map(fs::read_dir).flatten().flatten();
        for path in beside.map(|entry| entry.path()).chain(self.project.shared().iter().cloned()) {
            let is_reached = path
                .ancestors()
                .any(|above| parts.get(above).is_some_and(|part| *part != Part::Folder));
            if !is_reached && !holders.contains(&path) {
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
    let named = normalized(&file.with_file_name(text.strip_prefix(prefix)?.trim()));
    Some((prefix, named.canonicalize().unwrap_or(named)))
}

fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
        plain
    })
}
