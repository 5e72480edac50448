//! Marks all that one process starts, so that it can be swept up if the process is killed.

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
/// Unix sockets live below the lease's folder, and their paths may have 107 bytes at most.
const LONGEST_TEMP_DIR: usize = 32;

/// This process's claim on its children, containers and scratch files.
///
/// The claim is a lock on a file, which the kernel drops however the process ends.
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

    /// The lease of this process, taken on first use.
    pub fn current() -> Result<&'static Self> {
        static CURRENT: OnceLock<Result<Lease>> = OnceLock::new();
        CURRENT.get_or_init(Self::take).as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn take() -> Result<Self> {
        let watchdog = WATCHDOG.with_context(|| Machine::current().limits().unwrap_or_default())?;
        let root = root()?;
        let id = format!("{:012x}", rand::random::<u64>() >> 16);
        let dir = root.join(&id);
        // A sweep must not see the folder before its file is locked.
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

    /// Lets all that this process has not ended outlive it, for `limit` at most.
    ///
    /// Returns the id of the process that then holds the lease. Ending that one removes everything.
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

    /// A name that no other lease has.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A private folder that goes when this process does.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The file that stays locked (`flock`) for as long as this process lives.
    pub fn lock_file(&self) -> PathBuf {
        self.dir.join(LOCK_FILE)
    }

    /// A new private folder inside [`Self::dir`].
    pub fn scratch(&self, prefix: &str) -> Result<TempDir> {
        let made = tempfile::Builder::new().prefix(&format!("{prefix}-")).tempdir_in(&self.dir);
        made.with_context(|| format!("cannot make a folder in {}", self.dir.display()))
    }

    /// This user on this machine. Only the same owner can tell whether a lease is held.
    pub fn owner() -> String {
        format!("{}@{}", getuid(), gethostname().unwrap_or_default().to_string_lossy())
    }

    /// The labels for every container, volume and network that this process makes.
    pub fn labels(&self) -> BTreeMap<String, String> {
        BTreeMap::from([
            (Self::LABEL.into(), self.lock_file().display().to_string()),
            (Self::OWNER_LABEL.into(), Self::owner()),
        ])
    }

    /// Whether the process that locked `lock_file` still lives. In doubt, it does.
    pub fn is_held(lock_file: &Path) -> bool {
        match File::open(lock_file) {
            Ok(file) => matches!(
                file.try_lock_shared(),
                Err(TryLockError::WouldBlock | TryLockError::Error(_))
            ),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    /// Ends the processes and removes the folders of this user's dead runs. Returns how many runs.
    pub fn sweep() -> Result<usize> {
        let root = root()?;
        let _no_new_lease = lock_exclusively(&root)?;
        let mut swept = 0;
        for entry in fs::read_dir(&root)? {
            let entry = entry?;
            if !Self::is_held(&entry.path().join(LOCK_FILE)) {
                kill_marked(&format!("{}/", entry.file_name().display()));
                swept += usize::from(crate::remove_tree(&entry.path()).is_ok());
            }
        }
        Ok(swept)
    }
}

fn lock_exclusively(folder: &Path) -> Result<File> {
    let handle = File::open(folder)?;
    handle.lock()?;
    Ok(handle)
}

fn root() -> Result<PathBuf> {
    let temp = std::env::temp_dir().canonicalize().ok().filter(|temp| {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
        let bytes = temp.as_os_str().as_encoded_bytes();
        bytes.len() <= LONGEST_TEMP_DIR && bytes.iter().all(plain)
    });
    let root = temp.unwrap_or_else(|| "/tmp".into()).join(format!("shakedown-{}", getuid()));
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&root);
    made.with_context(|| {
        format!("cannot make {}; set TMPDIR to a writable folder", root.display())
    })?;
    let found = fs::symlink_metadata(&root)?;
    ensure!(
        found.is_dir() && found.uid() == getuid().as_raw() && found.mode() & 0o077 == 0,
        "{} is not private to you; remove it, or set TMPDIR to another folder",
        root.display()
    );
    Ok(root)
}
