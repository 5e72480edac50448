//! Lays the selected files out as a fixture, with a stand-in for each secret.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shakedown_model::redact::Redactor;
use shakedown_process::write_atomically;

use super::selection::{Reason, Selector, is_ignored};
use super::stand_ins::StandIns;
use crate::project::{Project, secrets_in_file};

/// A larger file is an image or an archive, in which nothing could be replaced.
const LARGEST_TEXT: u64 = 32 << 20;

pub struct Fixture<'a> {
    project: &'a Project,
    selector: Selector,
    /// The folder of the user's that the fixture's top stands for.
    top: PathBuf,
    /// Each file of the user's, by the path that it would have below `top`.
    files: BTreeMap<PathBuf, PathBuf>,
    pub left_out: BTreeMap<Reason, BTreeSet<PathBuf>>,
}

impl<'a> Fixture<'a> {
    pub fn new(project: &'a Project, outputs: Vec<PathBuf>) -> Self {
        let outputs = outputs.into_iter().map(|path| (Reason::Output, path));
        let shared = project.shared().iter().filter(|path| *path != project.root());
        let known = outputs.chain(shared.map(|path| (Reason::Shared, path.clone()))).collect();
        let (files, left_out) = Default::default();
        Self { project, selector: Selector { known }, top: project.root().into(), files, left_out }
    }

    /// Adds the folder, and what its command names beside it.
    pub fn add_project(&mut self) {
        let root = self.project.root();
        self.add(root, root);
        for neighbour in &self.project.sources().neighbours {
            if self.add_unless_ignored(neighbour, neighbour) {
                while !neighbour.starts_with(&self.top) {
                    self.top.pop();
                }
            }
        }
    }

    /// Adds what the gateway serves, at `place` within the folder. Returns that, unless nothing of it may be saved.
    pub fn add_served(&mut self, source: &Path, place: PathBuf) -> Option<PathBuf> {
        self.add_unless_ignored(source, &self.project.root().join(&place)).then_some(place)
    }

    /// Whether it has this file, or any below this folder.
    pub fn has(&self, path: &Path) -> bool {
        self.files.keys().any(|file| file.starts_with(path))
    }

    /// Where the user's folder is within it, unless that is at its top.
    pub fn start(&self) -> Option<&Path> {
        self.project.root().strip_prefix(&self.top).ok().filter(|it| !it.as_os_str().is_empty())
    }

    fn add_unless_ignored(&mut self, source: &Path, place: &Path) -> bool {
        if is_ignored(source) {
            self.leave_out(Reason::Ignored, source);
            return false;
        }
        self.add(source, place)
    }

    fn add(&mut self, source: &Path, place: &Path) -> bool {
        let selection = self.selector.select(source);
        selection.left_out.iter().for_each(|(reason, path)| self.leave_out(*reason, path));
        for file in &selection.files {
            let below = file.strip_prefix(source).unwrap_or(file);
            self.files.insert(place.join(below).components().collect(), file.clone());
        }
        !selection.files.is_empty()
    }

    fn leave_out(&mut self, reason: Reason, path: &Path) {
        self.left_out.entry(reason).or_default().insert(path.into());
    }

    /// Writes it into `folder`. `secrets` learns those of every file first, since one file may repeat another's.
    pub fn write(&mut self, folder: &Path, secrets: &mut Redactor) -> Result<StandIns> {
        for file in self.files.values() {
            let text = decode(file).ok().flatten().filter(|text| !text.contains('\0'));
            let found = text.iter().flat_map(|text| secrets_in_file(file, text));
            found.for_each(|secret| secrets.likely_secret(&secret));
        }
        let stand_ins = StandIns::for_all(secrets);
        // The fixture must not be empty, or git would drop it.
        write_atomically(&folder.join(".keep"), "")?;
        for (place, file) in self.files.clone() {
            let target = folder.join(place.strip_prefix(&self.top)?);
            let Ok(text) = decode(&file) else {
                self.leave_out(Reason::Unreadable, &file);
                continue;
            };
            let replaced = text.as_ref().map(|text| stand_ins.replaced(text));
            let copied = match replaced.filter(|replaced| Some(replaced) != text.as_ref()) {
                Some(replaced) if replaced.contains('\0') => {
                    self.leave_out(Reason::Key, &file);
                    continue;
                }
                Some(replaced) => write_atomically(&target, replaced).and_then(|()| {
                    Ok(fs::set_permissions(&target, file.metadata()?.permissions())?)
                }),
                None => fs::create_dir_all(target.with_file_name(""))
                    .and_then(|()| fs::copy(&file, &target).map(drop))
                    .map_err(Into::into),
            };
            copied.with_context(|| format!("cannot copy {}", file.display()))?;
        }
        Ok(stand_ins)
    }
}

/// The file as text, unless it is too large to be any.
fn decode(file: &Path) -> std::io::Result<Option<String>> {
    if fs::File::open(file)?.metadata()?.len() > LARGEST_TEXT {
        return Ok(None);
    }
    Ok(Some(encoding_rs::UTF_8.decode(&fs::read(file)?).0.into_owned()))
}
