//! Lets a fault signal the running commands, as a CI runner does when a job is cancelled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;

use crate::platform;
use crate::tree::{Tree, TreeId};

/// How long a process tree has to clean up after SIGTERM. The same as for `docker stop`.
const GRACE_PERIOD: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Signals every running command that holds a clone of this handle.
#[derive(Clone, Debug, Default)]
pub struct Signals(Arc<Mutex<Vec<Arc<Recipient>>>>);

#[derive(Debug)]
struct Recipient {
    tree: TreeId,
    has_grace: AtomicBool,
}

/// Keeps a process tree registered with [`Signals`] until it is dropped.
pub(crate) struct Registration {
    signals: Signals,
    recipient: Arc<Recipient>,
}

impl Signals {
    /// Sends SIGTERM to every process of every command. Returns whether any command was running.
    pub fn terminate(&self) -> bool {
        self.send(Signal::SIGTERM)
    }

    /// Like [`Self::terminate`], with SIGKILL.
    pub fn kill(&self) -> bool {
        self.send(Signal::SIGKILL)
    }

    /// Sends SIGTERM to the process `id` if it belongs to one of the commands. Returns whether it was sent.
    pub fn terminate_one(&self, id: i32) -> bool {
        let found = self.processes().into_iter().find(|pid| pid.as_raw() == id);
        found.is_some_and(|process| kill(process, Signal::SIGTERM).is_ok())
    }

    /// Whether any process of the commands is named `program`.
    pub fn runs(&self, program: &str) -> bool {
        let name = |id: Pid| std::fs::read_to_string(format!("/proc/{id}/comm"));
        self.processes().into_iter().flat_map(name).any(|name| name.trim_end() == program)
    }

    /// Whether a command is running, and none of its threads has anything to do.
    pub fn is_asleep(&self) -> bool {
        let processes = self.processes();
        !processes.is_empty()
            && processes.iter().all(|id| platform::is_asleep(id.as_raw().cast_unsigned()))
    }

    fn processes(&self) -> Vec<Pid> {
        self.0.lock().iter().flat_map(|recipient| recipient.tree.processes()).collect()
    }

    fn send(&self, signal: Signal) -> bool {
        let recipients = self.0.lock();
        for recipient in &*recipients {
            recipient.has_grace.store(signal == Signal::SIGTERM, Ordering::Relaxed);
            recipient.tree.signal(signal);
        }
        !recipients.is_empty()
    }

    pub(crate) fn register(&self, tree: &Tree) -> Registration {
        let recipient = Arc::new(Recipient { tree: tree.id.clone(), has_grace: false.into() });
        self.0.lock().push(recipient.clone());
        Registration { signals: self.clone(), recipient }
    }
}

impl Registration {
    /// A shell exits on SIGTERM at once, while the tool that it started may still be cleaning up.
    pub async fn wait_for_grace_period(self) {
        let Recipient { tree, has_grace } = &*self.recipient;
        let start = Instant::now();
        while has_grace.load(Ordering::Relaxed) && tree.is_alive() && start.elapsed() < GRACE_PERIOD
        {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.signals.0.lock().retain(|other| !Arc::ptr_eq(other, &self.recipient));
    }
}
