//! A server that runs beside a case.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::process::Child;

use crate::output::last_lines;
use crate::tree::Tree;
use crate::{Command, Ending};

const EXIT_LIMIT: Duration = Duration::from_secs(5);

/// A running server. Dropping it kills the server and all that it started.
#[derive(Debug)]
pub struct Daemon {
    name: String,
    log: PathBuf,
    _tree: Tree,
    child: Mutex<Child>,
}

impl Daemon {
    pub(crate) fn new(command: &Command, child: Child, tree: Tree, log: &Path) -> Self {
        let name = Path::new(&command.program).file_name().unwrap_or_default();
        Self {
            name: name.to_string_lossy().into_owned(),
            log: log.into(),
            _tree: tree,
            child: Mutex::new(child),
        }
    }

    /// The server's process id, while it runs.
    pub fn id(&self) -> Option<u32> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner).id()
    }

    /// The file that holds the server's output.
    pub fn log(&self) -> &Path {
        &self.log
    }

    /// An error with the end of the log, if the server has stopped.
    pub fn ensure_running(&self) -> Result<()> {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = Instant::now() + EXIT_LIMIT;
        // A server's sockets close before its last thread has gone and its status can be read.
        while child.try_wait()?.is_none()
            && child.id().is_some_and(is_exiting)
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        if let Some(status) = child.try_wait()? {
            let log = std::fs::read(&self.log).unwrap_or_default();
            let log = last_lines(&String::from_utf8_lossy(&log));
            bail!("{} stopped ({}):\n{log}", self.name, Ending::from(status));
        }
        Ok(())
    }
}

/// Whether the kernel has begun to end the process, by its flags in `/proc`.
fn is_exiting(id: u32) -> bool {
    const EXITING: u32 = 0x4;
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    let flags = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(6));
    flags.and_then(|flags| flags.parse::<u32>().ok()).is_some_and(|flags| flags & EXITING != 0)
}
