//! Builds the files that a sealed command sees: the machine's own, with every write caught in an overlay.
//!
//! The machine's root stays mounted where no path leads, as the keeper's working folder.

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

/// It is covered by the run's own folder of this name.
const OLD_ROOT: &str = "/run";
const DEVICES: [&str; 6] = ["full", "null", "random", "tty", "urandom", "zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("ptmx", "pts/ptmx"),
    ("stderr", "/proc/self/fd/2"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
];
/// Root could change the whole machine through these.
const KERNEL_SETTINGS: [&str; 4] = ["/proc/bus", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];
/// A single file cannot have an overlay. Up to this size it is copied, and above it is read-only.
const LARGEST_COPY: u64 = 1 << 20;

/// What to build. Every path is a real one.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// Where the writes go.
    pub scratch: PathBuf,
    /// Folders that start empty. One that is the project itself does not.
    pub private: Vec<PathBuf>,
    /// The folder that holds every run's files, which starts empty too.
    pub leases: PathBuf,
    pub writable: Vec<PathBuf>,
    pub project: Option<PathBuf>,
    /// Files that are to hold this text.
    pub replaced: Vec<(PathBuf, String)>,
}

pub struct View {
    layout: Layout,
    /// Whether the project can be written to.
    pub has_overlay: bool,
    /// What has been brought into the private folders.
    shown: Vec<PathBuf>,
    layers: usize,
    /// Each overlay's place, and the folder that catches its writes.
    uppers: Vec<(PathBuf, PathBuf)>,
}

/// The machine's own `path`.
fn outside(path: &Path) -> PathBuf {
    Path::new(".").join(path.strip_prefix("/").unwrap_or(path))
}

fn mount_memory(path: impl AsRef<Path>) -> Result<()> {
    fs::create_dir_all(&path)?;
    Ok(mount("tmpfs", path.as_ref(), "tmpfs", MountFlags::NOSUID, c"mode=755")?)
}

/// Mounts `source` at `path`, which is made if it is missing.
pub fn bind(source: &Path, path: &Path) -> Result<()> {
    let bound = || -> Result<()> {
        if source.is_dir() {
            fs::create_dir_all(path)?;
        } else if !path.exists() {
            fs::create_dir_all(path.with_file_name(""))?;
            File::create(path)?;
        }
        Ok(mount_bind_recursive(source, path)?)
    };
    bound().with_context(|| format!("cannot mount {}", path.display()))
}

fn bind_read_only(path: &Path) -> Result<()> {
    bind(&outside(path), path)?;
    // Going on with a writable mount would be no seal, so this is never passed over.
    make_read_only(path).context(Unguarded)
}

#[derive(Debug)]
struct Unguarded;

impl std::fmt::Display for Unguarded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("cannot make a mount read-only, which takes Linux 5.12")
    }
}

impl View {
    pub fn build(layout: Layout) -> Result<Self> {
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        let root = layout.scratch.join("root");
        mount_memory(&root)?;
        let old_root = root.join(outside(OLD_ROOT.as_ref()));
        fs::create_dir(&old_root)?;
        rustix::process::pivot_root(&root, &old_root)?;
        std::env::set_current_dir(OLD_ROOT)?;
        mount_memory(OLD_ROOT)?;

        let mut view =
            Self { layout, has_overlay: true, shown: Vec::new(), layers: 0, uppers: Vec::new() };
        view.add_kernel_files()?;
        view.choose_where_writes_go()?;
        view.expose_entries("/".as_ref())?;
        view.add_private_folders()?;
        for path in view.layout.writable.clone() {
            bind(&outside(&path), &path)?;
            view.shown.push(path);
        }
        for (path, text) in view.layout.replaced.clone() {
            let own = view.new_layer()?.join("file");
            fs::write(&own, text)?;
            bind(&own, &path)?;
        }
        Ok(view)
    }

    /// Brings a real `path` into the private folder that hides it, with all that lies beside it there.
    pub fn show(&mut self, path: &Path) -> Result<()> {
        let is_hidden = self.layout.private.iter().any(|folder| path.starts_with(folder))
            || path.starts_with(&self.layout.leases);
        if !is_hidden || self.shown.iter().any(|shown| path.starts_with(shown)) {
            return Ok(());
        }
        let is_missing = |above: &&Path| above.symlink_metadata().is_err();
        let Some(top) = path.ancestors().take_while(is_missing).last() else { return Ok(()) };
        self.shown.push(top.into());
        self.expose(top)
    }

    /// Up to `most` files of the project that have been written.
    pub fn written(&self, most: usize) -> Vec<PathBuf> {
        let Some(project) = &self.layout.project else { return Vec::new() };
        let mut files = Vec::new();
        for (place, upper) in &self.uppers {
            let (top, caught) = match project.strip_prefix(place) {
                Ok(below) => (project, upper.join(below)),
                Err(_) if place.starts_with(project) => (place, upper.clone()),
                Err(_) => continue,
            };
            let below = shakedown_process::files_below(&caught);
            files.extend(below.map(|file| top.join(file)).take(most - files.len()));
        }
        files
    }

    fn add_kernel_files(&self) -> Result<()> {
        bind(&outside("/proc".as_ref()), "/proc".as_ref())?;
        for path in KERNEL_SETTINGS.into_iter().chain(["/sys"]).map(Path::new) {
            if outside(path).exists() {
                bind_read_only(path)?;
            }
        }
        let folder = Path::new("/dev");
        for device in DEVICES.map(|name| folder.join(name)) {
            if outside(&device).exists() {
                bind(&outside(&device), &device)?;
            }
        }
        for (name, target) in DEVICE_LINKS {
            symlink(target, folder.join(name))?;
        }
        fs::create_dir("/dev/pts")?;
        mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666")?;
        Ok(())
    }

    /// Some file systems cannot hold an overlay's writes, such as a container's own. Then memory does.
    fn choose_where_writes_go(&mut self) -> Result<()> {
        let trial = outside(&self.layout.scratch).join("trial");
        fs::create_dir(&trial)?;
        if self.overlay(&trial, &trial).is_err() {
            mount_memory(outside(&self.layout.scratch))?;
        }
        Ok(())
    }

    fn add_private_folders(&mut self) -> Result<()> {
        let project = self.layout.project.clone();
        for folder in self.layout.private.clone() {
            match Some(&folder) == project.as_ref() {
                true => self.expose(&folder)?,
                false => self.add_empty_folder(&folder, 0o1777)?,
            }
        }
        project.iter().try_for_each(|project| self.show(project))?;
        let leases = self.layout.leases.clone();
        self.add_empty_folder(&leases, 0o700)
    }

    fn add_empty_folder(&mut self, path: &Path, mode: u32) -> Result<()> {
        let own = self.new_layer()?;
        fs::set_permissions(&own, Permissions::from_mode(mode))?;
        bind(&own, path)
    }

    fn expose_entries(&mut self, folder: &Path) -> Result<()> {
        for entry in fs::read_dir(outside(folder))? {
            let path = folder.join(entry?.file_name());
            if path.symlink_metadata().is_ok() || self.layout.private.contains(&path) {
                continue;
            }
            match self.expose(&path) {
                Err(error) if error.is::<Unguarded>() || self.leads_to_project(&path) => {
                    return Err(error);
                }
                // What this user cannot reach stays out of sight.
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes the machine's `path` appear, so that no write can reach the original.
    fn expose(&mut self, path: &Path) -> Result<()> {
        let source = outside(path);
        let found = source.symlink_metadata()?;
        if found.is_symlink() {
            return Ok(symlink(fs::read_link(&source)?, path)?);
        }
        if found.is_file() {
            if found.len() > LARGEST_COPY || fs::copy(&source, path).is_err() {
                return bind_read_only(path);
            }
            return Ok(File::open(path)?.set_modified(found.modified()?)?);
        }
        if !found.is_dir() {
            return Ok(());
        }
        fs::create_dir_all(path)?;
        if self.overlay(&source, path).is_ok() {
            return Ok(());
        }
        // The kernel gives no overlay to a folder that has mounts below it, but its entries can have one each.
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
        let has_mounts = open_tree(CWD, &source, flags).is_err();
        let is_in_project = self.layout.project.as_ref().is_some_and(|it| path.starts_with(it));
        if has_mounts && (is_in_project || self.leads_to_project(path)) {
            return self.expose_entries(path);
        }
        self.has_overlay &= !self.leads_to_project(path);
        bind_read_only(path)
    }

    fn leads_to_project(&self, path: &Path) -> bool {
        self.layout.project.as_ref().is_some_and(|project| project.starts_with(path))
    }

    fn overlay(&mut self, source: &Path, path: &Path) -> Result<()> {
        let layer = self.new_layer()?;
        let (upper, work) = (layer.join("upper"), layer.join("work"));
        fs::create_dir(&work)?;
        // An overlay cannot copy another user's folder, as it must on the way to a write, so those are made now.
        let below = self.layout.project.as_ref().and_then(|it| it.strip_prefix(path).ok());
        let below = below.unwrap_or("".as_ref());
        fs::create_dir_all(upper.join(below))?;
        for folder in below.ancestors() {
            let mode = source.join(folder).metadata()?.permissions().mode();
            fs::set_permissions(upper.join(folder), Permissions::from_mode(mode | 0o700))?;
        }
        // By its descriptor, since the options have no room for a comma or a colon in a name.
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
        let layer = outside(&self.layout.scratch).join(self.layers.to_string());
        fs::create_dir(&layer)?;
        Ok(layer)
    }
}
