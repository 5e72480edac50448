//! Builds the file system that a sandboxed command sees: the host's, with all writes going to overlays.
//!
//! The host's root stays mounted as the keeper's working directory, where no absolute path reaches it.

use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::CWD;
use rustix::mount::{
    MountFlags, MountPropagationFlags, OpenTreeFlags, mount, mount_bind_recursive, mount_change,
    open_tree,
};
use serde::{Deserialize, Serialize};

use crate::system::sys::make_read_only;

/// The mount point of the host's root. The run's own `/run` is mounted over it.
const OLD_ROOT: &str = "/run";
const DEVICES: [&str; 6] = ["full", "null", "random", "tty", "urandom", "zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("ptmx", "pts/ptmx"),
    ("stderr", "/proc/self/fd/2"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
];
/// Root could reconfigure the host through these.
const KERNEL_SETTINGS: [&str; 4] = ["/proc/bus", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];
/// A single file cannot have an overlay. It is copied up to this size, and mounted read-only above it.
const MAX_COPY_BYTES: u64 = 1 << 20;

/// The file system to build. All paths are canonical.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// The directory that receives the writes.
    pub scratch: PathBuf,
    /// Directories that start empty, unless one is the project itself.
    pub private: Vec<PathBuf>,
    /// The directory that holds every run's files. It also starts empty.
    pub leases: PathBuf,
    pub writable: Vec<PathBuf>,
    pub project: Option<PathBuf>,
    /// Files to replace, each with its new contents.
    pub replaced: Vec<(PathBuf, String)>,
}

pub struct View {
    layout: Layout,
    /// Whether the project can be written to.
    pub has_overlay: bool,
    /// The paths that have been exposed inside the private directories.
    shown: Vec<PathBuf>,
    layers: usize,
    /// Each overlay's mount point and upper directory.
    uppers: Vec<(PathBuf, PathBuf)>,
}

/// Returns the path at which the keeper reaches the host's `path`.
fn host_path(path: &Path) -> PathBuf {
    Path::new(".").join(path.strip_prefix("/").unwrap_or(path))
}

fn mount_tmpfs(path: impl AsRef<Path>) -> Result<()> {
    fs::create_dir_all(&path)?;
    Ok(mount("tmpfs", path.as_ref(), "tmpfs", MountFlags::NOSUID, c"mode=755")?)
}

/// Bind-mounts `source` at `path`, creating `path` if it is missing.
pub fn bind(source: &Path, path: &Path) -> Result<()> {
    let try_bind = || -> Result<()> {
        if source.is_dir() {
            fs::create_dir_all(path)?;
        } else if !path.exists() {
            fs::create_dir_all(path.with_file_name(""))?;
            File::create(path)?;
        }
        Ok(mount_bind_recursive(source, path)?)
    };
    try_bind().with_context(|| format!("cannot mount {}", path.display()))
}

fn bind_read_only(path: &Path) -> Result<()> {
    bind(&host_path(path), path)?;
    // A writable mount would defeat the sandbox, so this error is never ignored.
    make_read_only(path).context(ReadOnlyFailed)
}

#[derive(Debug)]
struct ReadOnlyFailed;

impl std::fmt::Display for ReadOnlyFailed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("cannot make a mount read-only, which needs Linux 5.12")
    }
}

impl View {
    pub fn build(layout: Layout) -> Result<Self> {
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        let root = layout.scratch.join("root");
        mount_tmpfs(&root)?;
        let old_root = root.join(host_path(OLD_ROOT.as_ref()));
        fs::create_dir(&old_root)?;
        rustix::process::pivot_root(&root, &old_root)?;
        std::env::set_current_dir(OLD_ROOT)?;
        mount_tmpfs(OLD_ROOT)?;

        let mut view =
            Self { layout, has_overlay: true, shown: Vec::new(), layers: 0, uppers: Vec::new() };
        view.add_kernel_files()?;
        view.prepare_scratch()?;
        view.expose_entries("/".as_ref())?;
        view.add_private_dirs()?;
        for path in view.layout.writable.clone() {
            bind(&host_path(&path), &path)?;
            view.shown.push(path);
        }
        for (path, text) in view.layout.replaced.clone() {
            let replacement = view.new_layer()?.join("file");
            fs::write(&replacement, text)?;
            bind(&replacement, &path)?;
        }
        Ok(view)
    }

    /// Exposes the canonical `path` if a private directory hides it, by exposing its topmost missing ancestor.
    pub fn show(&mut self, path: &Path) -> Result<()> {
        let is_hidden = self.layout.private.iter().any(|dir| path.starts_with(dir))
            || path.starts_with(&self.layout.leases);
        if !is_hidden || self.shown.iter().any(|shown| path.starts_with(shown)) {
            return Ok(());
        }
        let is_missing = |ancestor: &&Path| ancestor.symlink_metadata().is_err();
        let Some(top) = path.ancestors().take_while(is_missing).last() else { return Ok(()) };
        self.shown.push(top.into());
        self.expose(top)
    }

    /// Returns at most `limit` project files that have been written.
    pub fn written(&self, limit: usize) -> Vec<PathBuf> {
        let Some(project) = &self.layout.project else { return Vec::new() };
        let mut files = Vec::new();
        for (mount_point, upper) in &self.uppers {
            let (top, upper_dir) = match project.strip_prefix(mount_point) {
                Ok(relative) => (project, upper.join(relative)),
                Err(_) if mount_point.starts_with(project) => (mount_point, upper.clone()),
                Err(_) => continue,
            };
            let written = shakedown_process::files_below(&upper_dir);
            files.extend(written.map(|file| top.join(file)).take(limit - files.len()));
        }
        files
    }

    fn add_kernel_files(&self) -> Result<()> {
        bind(&host_path("/proc".as_ref()), "/proc".as_ref())?;
        for path in KERNEL_SETTINGS.into_iter().chain(["/sys"]).map(Path::new) {
            if host_path(path).exists() {
                bind_read_only(path)?;
            }
        }
        let dir = Path::new("/dev");
        for device in DEVICES.map(|name| dir.join(name)) {
            if host_path(&device).exists() {
                bind(&host_path(&device), &device)?;
            }
        }
        for (name, target) in DEVICE_LINKS {
            symlink(target, dir.join(name))?;
        }
        fs::create_dir("/dev/pts")?;
        mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666")?;
        Ok(())
    }

    /// Falls back to tmpfs if the scratch file system cannot hold an upper directory, as a container's root cannot.
    fn prepare_scratch(&mut self) -> Result<()> {
        let probe = host_path(&self.layout.scratch).join("trial");
        fs::create_dir(&probe)?;
        if self.overlay(&probe, &probe).is_err() {
            mount_tmpfs(host_path(&self.layout.scratch))?;
        }
        Ok(())
    }

    fn add_private_dirs(&mut self) -> Result<()> {
        let project = self.layout.project.clone();
        for dir in self.layout.private.clone() {
            if Some(&dir) == project.as_ref() {
                self.expose(&dir)?;
            } else {
                self.add_empty_dir(&dir, 0o1777)?;
            }
        }
        if let Some(project) = &project {
            self.show(project)?;
        }
        let leases = self.layout.leases.clone();
        self.add_empty_dir(&leases, 0o700)
    }

    fn add_empty_dir(&mut self, path: &Path, mode: u32) -> Result<()> {
        let layer = self.new_layer()?;
        fs::set_permissions(&layer, Permissions::from_mode(mode))?;
        bind(&layer, path)
    }

    fn expose_entries(&mut self, dir: &Path) -> Result<()> {
        for entry in fs::read_dir(host_path(dir))? {
            let path = dir.join(entry?.file_name());
            if path.symlink_metadata().is_ok() || self.layout.private.contains(&path) {
                continue;
            }
            match self.expose(&path) {
                Err(error) if error.is::<ReadOnlyFailed>() || self.contains_project(&path) => {
                    return Err(error);
                }
                // Whatever this user cannot access stays hidden.
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes the host's `path` visible in such a way that no write can reach the original.
    fn expose(&mut self, path: &Path) -> Result<()> {
        let source = host_path(path);
        let metadata = source.symlink_metadata()?;
        if metadata.is_symlink() {
            return Ok(symlink(fs::read_link(&source)?, path)?);
        }
        if metadata.is_file() {
            if metadata.len() > MAX_COPY_BYTES || fs::copy(&source, path).is_err() {
                return bind_read_only(path);
            }
            return Ok(File::open(path)?.set_modified(metadata.modified()?)?);
        }
        if !metadata.is_dir() {
            return Ok(());
        }
        fs::create_dir_all(path)?;
        if self.overlay(&source, path).is_ok() {
            return Ok(());
        }
        // The kernel refuses an overlay on a directory with submounts, but each entry can have its own.
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
        let has_mounts = open_tree(CWD, &source, flags).is_err();
        let is_in_project =
            self.layout.project.as_ref().is_some_and(|project| path.starts_with(project));
        if has_mounts && (is_in_project || self.contains_project(path)) {
            return self.expose_entries(path);
        }
        self.has_overlay &= !self.contains_project(path);
        bind_read_only(path)
    }

    fn contains_project(&self, path: &Path) -> bool {
        self.layout.project.as_ref().is_some_and(|project| project.starts_with(path))
    }

    fn overlay(&mut self, source: &Path, path: &Path) -> Result<()> {
        let layer = self.new_layer()?;
        let upper = layer.join("upper");
        let work = layer.join("work");
        fs::create_dir(&work)?;
        // A write copies up its parent directories, which fails for another user's. So create them now.
        let relative =
            self.layout.project.as_ref().and_then(|project| project.strip_prefix(path).ok());
        let relative = relative.unwrap_or("".as_ref());
        fs::create_dir_all(upper.join(relative))?;
        for dir in relative.ancestors() {
            let mode = source.join(dir).metadata()?.permissions().mode();
            fs::set_permissions(upper.join(dir), Permissions::from_mode(mode | 0o700))?;
        }
        // Pass the lower directory by descriptor, since mount options cannot hold a path with a comma or colon.
        let lower = File::options().read(true).custom_flags(libc::O_PATH).open(source)?;
        let options = format!(
            "lowerdir=/proc/self/fd/{},upperdir={},workdir={},userxattr,volatile",
            lower.as_raw_fd(),
            upper.display(),
            work.display()
        );
        let options = std::ffi::CString::new(options)?;
        mount("overlay", path, "overlay", MountFlags::NODEV, &*options)?;
        self.uppers.push((path.into(), upper));
        Ok(())
    }

    fn new_layer(&mut self) -> Result<PathBuf> {
        self.layers += 1;
        let layer = host_path(&self.layout.scratch).join(self.layers.to_string());
        fs::create_dir(&layer)?;
        Ok(layer)
    }
}
