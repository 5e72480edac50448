//! Labels everything that one process starts, so that it can be cleaned up if the process is killed.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, PipeWriter};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::{gethostname, getuid};
use tempfile::TempDir;

use crate::marker::{MARKER, kill_marked};
use crate::platform::{Machine, WATCHDOG};

const LOCK_FILE: &str = "lease";
/// Unix sockets live below the lease's directory, and their paths are limited to 107 bytes.
const MAX_TEMP_DIR_LEN: usize = 32;

/// This process's claim on its children, containers and scratch files.
///
/// The claim is a file lock, which the kernel releases however the process exits.
#[derive(Debug)]
pub struct Lease {
    id: String,
    dir: PathBuf,
    lock: File,
    watchdog: PipeWriter,
}

impl Lease {
    /// The container label whose value is the path of the owner's lock file.
    pub const LABEL: &str = "shakedown.lease";
    /// The container label whose value is [`Lease::owner`].
    pub const OWNER_LABEL: &str = "shakedown.owner";

    /// Returns this process's lease, acquiring it on first use.
    pub fn current() -> Result<&'static Self> {
        static CURRENT: OnceLock<Result<Lease>> = OnceLock::new();
        CURRENT.get_or_init(Self::acquire).as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn acquire() -> Result<Self> {
        let watchdog = WATCHDOG.with_context(|| Machine::current().limits().unwrap_or_default())?;
        let root = root()?;
        let id = format!("{:012x}", rand::random::<u64>() >> 16);
        let dir = root.join(&id);
        // A sweep must not see the directory before its lock file is locked.
        let _no_sweep = lock_exclusively(&root)?;
        DirBuilder::new().mode(0o700).create(&dir)?;
        let lock = File::create(dir.join(LOCK_FILE))?;
        lock.lock()?;
        let (reader, writer) = std::io::pipe()?;
        std::process::Command::new("/bin/sh")
            .args(["-c", watchdog, "shakedown-watchdog"])
            .arg(format!("{MARKER}={id}/"))
            .arg(&dir)
            .env_remove(MARKER)
            .current_dir("/")
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Self { id, dir, lock, watchdog: writer })
    }

    /// Lets everything that is still running outlive this process, for at most `limit`.
    ///
    /// Returns the id of the process that then holds the lease. Killing that process removes everything.
    pub fn hand_over(&self, limit: Duration) -> Result<u32> {
        let holder = std::process::Command::new("sleep")
            .arg(limit.as_secs().to_string())
            .env_remove(MARKER)
            .current_dir("/")
            .stdin(self.lock.try_clone()?)
            .stdout(self.watchdog.try_clone()?)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(holder.context("cannot start `sleep`")?.id())
    }

    /// The lease's unique id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A private directory that is removed when this process exits.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The file that stays locked (`flock`) for as long as this process lives.
    pub fn lock_file(&self) -> PathBuf {
        self.dir.join(LOCK_FILE)
    }

    /// Creates a private directory inside [`Self::dir`].
    pub fn scratch(&self, prefix: &str) -> Result<TempDir> {
        let created = tempfile::Builder::new().prefix(&format!("{prefix}-")).tempdir_in(&self.dir);
        created.with_context(|| format!("cannot create a directory in {}", self.dir.display()))
    }

    /// Identifies this user on this machine. Only the same owner can tell whether a lease is held.
    pub fn owner() -> String {
        format!("{}@{}", getuid(), gethostname().unwrap_or_default().to_string_lossy())
    }

    /// The labels for every container, volume and network that this process creates.
    pub fn labels(&self) -> BTreeMap<String, String> {
        BTreeMap::from([
            (Self::LABEL.into(), self.lock_file().display().to_string()),
            (Self::OWNER_LABEL.into(), Self::owner()),
        ])
    }

    /// Whether the process that locked `lock_file` is still alive. Returns true if that cannot be determined.
    pub fn is_held(lock_file: &Path) -> bool {
        match File::open(lock_file) {
            Ok(file) => matches!(
                file.try_lock_shared(),
                Err(TryLockError::WouldBlock | TryLockError::Error(_))
            ),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    /// Kills the processes and removes the directories of this user's dead runs. Returns the number of runs.
    pub fn sweep() -> Result<usize> {
        let root = root()?;
        let _no_new_lease = lock_exclusively(&root)?;
        let mut swept = 0;
        for entry in fs::read_dir(&root)? {
            let entry = entry?;
            if !Self::is_held(&entry.path().join(LOCK_FILE)) {
                kill_marked(&format!("{}/", entry.file_name().display()));
                if crate::remove_tree(&entry.path()).is_ok() {
                    swept += 1;
                }
            }
        }
        Ok(swept)
    }
}

fn lock_exclusively(dir: &Path) -> Result<File> {
    let handle = File::open(dir)?;
    handle.lock()?;
    Ok(handle)
}

fn root() -> Result<PathBuf> {
    let temp = std::env::temp_dir().canonicalize().ok().filter(|temp| {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
        let bytes = temp.as_os_str().as_encoded_bytes();
        bytes.len() <= MAX_TEMP_DIR_LEN && bytes.iter().all(is_plain)
    });
    let root = temp.unwrap_or_else(|| "/tmp".into()).join(format!("shakedown-{}", getuid()));
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&root);
    created.with_context(|| {
        format!("cannot create {}; set TMPDIR to a writable directory", root.display())
    })?;
    let metadata = fs::symlink_metadata(&root)?;
    ensure!(
        metadata.is_dir() && metadata.uid() == getuid().as_raw() && metadata.mode() & 0o077 == 0,
        "{} is not private to you; remove it, or set TMPDIR to another directory",
        root.display()
    );
    Ok(root)
}
