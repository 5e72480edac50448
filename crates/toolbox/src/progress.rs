//! Tells a listener how slow work is going. Drawing it is the listener's job.

use std::sync::Arc;

pub(crate) type Hook = Arc<dyn Fn(&str, Progress<'_>) + Send + Sync>;

/// News of one piece of slow work, such as a download or an image build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    Started,
    /// `done` bytes have arrived, of `total` if that is known.
    Bytes {
        done: u64,
        total: Option<u64>,
    },
    /// The step that the work has reached.
    Step(&'a str),
    /// The work is over, whether or not it succeeded.
    Finished,
}

/// Slow work under way. Dropping it reports [`Progress::Finished`].
pub struct Task {
    label: String,
    hook: Hook,
}

impl Task {
    pub(crate) fn start(label: String, hook: Hook) -> Self {
        hook(&label, Progress::Started);
        Self { label, hook }
    }

    /// Reports how much of a transfer is done.
    pub fn bytes(&self, done: u64, total: Option<u64>) {
        (self.hook)(&self.label, Progress::Bytes { done, total });
    }

    /// Reports the step that the work has reached.
    pub fn step(&self, text: &str) {
        (self.hook)(&self.label, Progress::Step(text));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        (self.hook)(&self.label, Progress::Finished);
    }
}
