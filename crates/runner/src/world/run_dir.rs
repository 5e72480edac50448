//! The private directory of one run, with its HOME, its work and its tools, and the sandbox around it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use shakedown_model::seal::SealKind;
use shakedown_process::{Lease, files_below, write_atomically};
use shakedown_project::Project;
use shakedown_seal::{Seal, SealSpec};
use tempfile::TempDir;

/// The user's own settings, which a new HOME lacks, may well have said that their repository is safe.
const GIT_SETTINGS: &str = "[safe]\n\tdirectory = *\n";

/// What a run may use of the user's.
#[derive(Clone, Default)]
pub struct Access {
    pub project: Option<Project>,
    /// Whether the project must be copied, since a lab cannot see an overlay.
    pub needs_copy: bool,
    /// Real paths.
    pub shared: Vec<PathBuf>,
    pub shared_ports: Vec<u16>,
}

pub struct RunDir {
    /// `None` if the machine has none.
    pub seal: Option<Arc<Seal>>,
    root: TempDir,
    /// The root, and what is shared.
    writable: Vec<PathBuf>,
    /// As a command sees it. The harness must go through [`Self::locate`], or it may find the user's original.
    pub work: PathBuf,
    /// When its work directory was ready.
    made: SystemTime,
}

impl RunDir {
    pub async fn new(access: Access) -> Result<Self> {
        tokio::task::spawn_blocking(|| Self::make(access)).await?
    }

    fn make(Access { project, needs_copy, mut shared, shared_ports }: Access) -> Result<Self> {
        let root = Lease::current()?.scratch("run")?;
        for name in ["home", "tmp", "work"] {
            fs::create_dir(root.path().join(name))?;
        }
        shared.push(root.path().into());
        let spec = SealSpec {
            writable: shared.clone(),
            project: project.as_ref().map(|project| project.root().into()),
            shared_ports,
        };
        let seal = match shakedown_seal::support().kind {
            SealKind::None => None,
            _ => Some(Arc::new(Seal::start(spec)?)),
        };
        let mut run_dir = Self {
            seal,
            work: root.path().join("work"),
            root,
            writable: shared,
            made: SystemTime::now(),
        };
        if let Some(project) = project {
            for path in project.surroundings().iter() {
                run_dir.show(path)?;
            }
            let has_overlay = run_dir.seal.as_ref().is_some_and(|seal| seal.has_overlay());
            let is_shared = project.shared().iter().any(|path| project.root().starts_with(path));
            run_dir.work = if !needs_copy && (is_shared || (has_overlay && project.suits_overlay()))
            {
                fs::write(run_dir.home().join(".gitconfig"), GIT_SETTINGS)?;
                project.root().into()
            } else {
                project.copy_below(&run_dir.work, run_dir.seal.is_some())?
            };
        }
        Ok(Self { made: SystemTime::now(), ..run_dir })
    }

    /// Lets commands see `path`, even if it lies in the machine's /tmp.
    pub fn show(&self, path: &Path) -> Result<()> {
        match &self.seal {
            Some(seal) => seal.show(path),
            None => Ok(()),
        }
    }

    /// Where the harness finds what a command sees at `path`.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        self.seal.as_ref().map_or_else(|| Ok(path.into()), |seal| seal.locate(path))
    }

    /// Whether commands see the user's directory in its own place.
    pub fn is_in_place(&self) -> bool {
        !self.work.starts_with(self.root())
    }

    /// Where the harness finds the work directory.
    pub fn work_outside(&self) -> Result<PathBuf> {
        if self.is_in_place() { self.locate(&self.work) } else { Ok(self.work.clone()) }
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn tools(&self) -> PathBuf {
        self.root().join("tools")
    }

    /// A subject that fails for want of room says nothing about its fault.
    pub fn ensure_room(&self) -> Result<()> {
        let probe = self.root().join("room");
        let written = fs::write(&probe, [0; 64 << 10]).and_then(|()| fs::remove_file(&probe));
        written.with_context(|| {
            format!("cannot write to {}; free some space, or set TMPDIR", self.root().display())
        })
    }

    /// Where the harness finds a scenario's path: in the work directory, or with `~/` in HOME.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        self.locate(&self.as_seen(path))
    }

    /// Like [`Self::resolve`], but a link at the end of the path is not followed.
    pub fn resolve_entry(&self, path: &str) -> Result<PathBuf> {
        let path = self.as_seen(path);
        match path.parent().zip(path.file_name()) {
            Some((dir, name)) => Ok(self.locate(dir)?.join(name)),
            None => self.locate(&path),
        }
    }

    /// Whether the harness would write to the user's own files there. In a copy, a link can lead to those.
    fn is_users(&self, located: &Path) -> bool {
        let real = located.ancestors().skip(1).find_map(|above| above.canonicalize().ok());
        let is_writable = |real: PathBuf| self.writable.iter().any(|path| real.starts_with(path));
        shakedown_seal::support().kind != SealKind::Namespaces && !real.is_some_and(is_writable)
    }

    fn as_seen(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or_else(|| self.work.join(path), |below| self.home().join(below))
    }

    /// Up to `most` files that have been written in the work directory, by their paths from there.
    pub fn written(&self, most: usize) -> Result<Vec<String>> {
        let files = match &self.seal {
            Some(seal) if self.is_in_place() => seal.written_files(most)?,
            _ if self.is_in_place() => Vec::new(),
            _ => {
                let is_new = |file: &PathBuf| {
                    file.metadata()
                        .and_then(|metadata| metadata.modified())
                        .is_ok_and(|time| time > self.made)
                };
                files_below(&self.work)
                    .map(|file| self.work.join(file))
                    .filter(is_new)
                    .take(most)
                    .collect()
            }
        };
        Ok(files
            .iter()
            .filter_map(|file| Some(file.strip_prefix(&self.work).ok()?.to_str()?.into()))
            .collect())
    }

    /// Gives the run's own copy of a file of the user's another text.
    pub fn rewrite(&self, path: &Path, text: &str) -> Result<()> {
        let original = self.work.join(path);
        let is_shared =
            self.is_in_place() && self.writable.iter().any(|path| original.starts_with(path));
        ensure!(!is_shared, "{} is shared, so a run has no copy of its own", path.display());
        let path = path.to_str().context("its name is not text")?;
        let mode = self.resolve(path)?.metadata()?.permissions();
        let target = self.write_anywhere(path, text.as_bytes())?;
        Ok(fs::set_permissions(target, mode)?)
    }

    /// Puts a script first on the run's PATH.
    pub fn add_program(&self, name: &str, text: &str) -> Result<()> {
        let file = self.tools().join("bin").join(name);
        write_atomically(&file, text)?;
        Ok(fs::set_permissions(file, PermissionsExt::from_mode(0o755))?)
    }

    /// Returns where the harness finds the file.
    fn write_anywhere(&self, path: &str, contents: &[u8]) -> Result<PathBuf> {
        let target = self.resolve_entry(path)?;
        ensure!(
            !self.is_users(&target),
            "`{path}` leads out of the case's directory through a link"
        );
        write_atomically(&target, contents).map(|()| target)
    }

    /// Writes a scenario's file. One that starts with `#!` can be run.
    pub fn write(&self, path: &str, contents: &[u8]) -> Result<()> {
        let stays = Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays, "`{path}` is outside the case's directory; use a relative path, or `~/`");
        let target = self.write_anywhere(path, contents)?;
        if contents.starts_with(b"#!") || contents.starts_with(b"\x7fELF") {
            let made = fs::set_permissions(&target, PermissionsExt::from_mode(0o755));
            made.with_context(|| format!("cannot make {path} executable"))?;
        }
        Ok(())
    }
}
