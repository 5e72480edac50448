//! A server that runs beside a case.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use tokio::process::Child;

use crate::output::last_lines;
use crate::tree::Tree;
use crate::{Command, Ending};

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
        if let Some(status) = child.try_wait()? {
            let log = std::fs::read(&self.log).unwrap_or_default();
            let log = last_lines(&String::from_utf8_lossy(&log));
            bail!("{} stopped ({}):\n{log}", self.name, Ending::from(status));
        }
        Ok(())
    }
}
