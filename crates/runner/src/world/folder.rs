//! The private folder of one run: its HOME, its work and its tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_process::{Lease, can_confine, write_atomically};
use tempfile::TempDir;

pub struct Folder {
    root: TempDir,
    pub work: PathBuf,
    /// If given, a step on the host can write only below these paths.
    pub writable: Option<Vec<PathBuf>>,
}

impl Folder {
    pub fn new() -> Result<Self> {
        let root = Lease::current()?.scratch("run")?;
        for name in ["home", "tmp", "work"] {
            fs::create_dir(root.path().join(name))?;
        }
        Ok(Self { work: root.path().join("work"), root, writable: None })
    }

    /// Keeps steps to this folder and to `shared`, where the kernel can.
    pub fn confine(&mut self, shared: &[PathBuf]) {
        self.writable = can_confine().then(|| [&[self.root().into()], shared].concat());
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
            format!("cannot write to {}; free some room, or set TMPDIR", self.root().display())
        })
    }

    /// Where a scenario's path leads: into the work folder, or with `~/` into HOME.
    pub fn resolve(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or_else(|| self.work.join(path), |below| self.home().join(below))
    }

    /// Writes a scenario's file. One that starts with `#!` can be run.
    pub fn write(&self, path: &str, contents: &[u8]) -> Result<()> {
        let stays = Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays, "`{path}` is outside the case's folder; use a relative path, or `~/`");
        let target = self.resolve(path);
        write_atomically(&target, contents)?;
        if contents.starts_with(b"#!") || contents.starts_with(b"\x7fELF") {
            let made = fs::set_permissions(&target, PermissionsExt::from_mode(0o755));
            made.with_context(|| format!("cannot make {path} executable"))?;
        }
        Ok(())
    }
}
