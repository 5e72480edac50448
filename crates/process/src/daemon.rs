//! A background server process.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use tokio::process::Child;

use crate::output::last_lines;
use crate::tree::Tree;
use crate::{Ending, Log, platform};

const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// A running server. Dropping it kills the server and all its descendants.
#[derive(Debug)]
pub struct Daemon {
    name: String,
    log: PathBuf,
    tree: Tree,
    child: Mutex<Child>,
}

impl Daemon {
    pub(crate) fn new(program: &Path, child: Child, tree: Tree, log: &Path) -> Self {
        let name = program.file_name().unwrap_or_default();
        Self {
            name: name.to_string_lossy().into_owned(),
            log: log.into(),
            tree,
            child: Mutex::new(child),
        }
    }

    /// The server's process id, while it runs.
    pub fn id(&self) -> Option<u32> {
        self.child.lock().id()
    }

    /// Whether none of the server's threads is running or runnable.
    #[doc(hidden)]
    pub fn is_asleep(&self) -> bool {
        self.id().is_none_or(platform::is_asleep)
    }

    /// Like [`Self::is_asleep`], but includes the server's descendants.
    #[doc(hidden)]
    pub fn is_idle(&self) -> bool {
        self.is_asleep()
            && self.tree.id.processes().all(|pid| platform::is_asleep(pid.as_raw().cast_unsigned()))
    }

    /// Returns how the server exited, or `None` while it runs.
    #[doc(hidden)]
    pub fn ending(&self) -> Option<Ending> {
        self.child.lock().try_wait().ok()?.map(Ending::from)
    }

    /// Returns the tail of the server's output.
    pub fn log(&self) -> Log {
        Log::read(&self.log.file_stem().unwrap_or_default().to_string_lossy(), &self.log)
    }

    /// Returns an error with the tail of the log if the server has stopped.
    pub fn ensure_running(&self) -> Result<()> {
        let mut child = self.child.lock();
        let deadline = Instant::now() + EXIT_TIMEOUT;
        // A server's sockets close before its last thread exits and its status can be read.
        while child.try_wait()?.is_none()
            && child.id().is_some_and(platform::is_exiting)
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        if let Some(status) = child.try_wait()? {
            let log = last_lines(&self.log().text);
            bail!("{} stopped ({}):\n{log}", self.name, Ending::from(status));
        }
        Ok(())
    }
}
