//! Lets a fault signal the commands that are running, as a cancelled job's runner does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;

use crate::tree::{Tree, TreeId};

/// How long a tree has to tidy up after SIGTERM. `docker stop` gives as much.
const GRACE: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// Reaches every running command that was given a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Signals(Arc<Mutex<Vec<Arc<Recipient>>>>);

#[derive(Debug)]
struct Recipient {
    tree: TreeId,
    has_grace: AtomicBool,
}

/// Keeps a tree within reach until it is dropped.
pub(crate) struct Enrolment(Signals, Arc<Recipient>);

impl Signals {
    /// Sends SIGTERM to every process of every command. Returns whether there was one.
    pub fn terminate(&self) -> bool {
        self.send(Signal::SIGTERM)
    }

    /// Like [`Self::terminate`], with SIGKILL.
    pub fn kill(&self) -> bool {
        self.send(Signal::SIGKILL)
    }

    /// Sends SIGTERM to the process `id`. Returns whether that is one of theirs.
    pub fn terminate_one(&self, id: i32) -> bool {
        let found = self.processes().into_iter().find(|it| it.as_raw() == id);
        found.is_some_and(|process| kill(process, Signal::SIGTERM).is_ok())
    }

    /// Whether one of their processes is the program of this name.
    pub fn runs(&self, program: &str) -> bool {
        let name = |id: Pid| std::fs::read_to_string(format!("/proc/{id}/comm"));
        self.processes().into_iter().flat_map(name).any(|name| name.trim_end() == program)
    }

    fn processes(&self) -> Vec<Pid> {
        self.0.lock().iter().flat_map(|it| it.tree.processes()).collect()
    }

    fn send(&self, signal: Signal) -> bool {
        let recipients = self.0.lock();
        for recipient in &*recipients {
            recipient.has_grace.store(signal == Signal::SIGTERM, Ordering::Relaxed);
            recipient.tree.signal(signal);
        }
        !recipients.is_empty()
    }

    pub(crate) fn enrol(&self, tree: &Tree) -> Enrolment {
        let recipient = Arc::new(Recipient { tree: tree.id.clone(), has_grace: false.into() });
        self.0.lock().push(recipient.clone());
        Enrolment(self.clone(), recipient)
    }
}

impl Enrolment {
    /// A shell dies of SIGTERM at once, while the tool that it started may still be tidying up.
    pub async fn wait_out_grace(self) {
        let (Recipient { tree, has_grace }, start) = (&*self.1, Instant::now());
        while has_grace.load(Ordering::Relaxed) && tree.is_alive() && start.elapsed() < GRACE {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        self.0.0.lock().retain(|other| !Arc::ptr_eq(other, &self.1));
    }
}
