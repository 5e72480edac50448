//! Reports the progress of slow work to a listener, which is responsible for rendering it.

use std::sync::Arc;

pub use shakedown_model::news::Progress;

pub(crate) type Hook = Arc<dyn Fn(&str, Progress<'_>) + Send + Sync>;

/// Slow work in progress. Dropping it reports [`Progress::Finished`].
pub struct Task {
    label: String,
    hook: Hook,
}

impl Task {
    pub(crate) fn start(label: String, hook: Hook) -> Self {
        tracing::info!("{label}");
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
