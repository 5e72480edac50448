//! The request log: the subject's requests to the API server and registries, and the faults' events, in order.

mod event;
pub mod inventory;
mod matcher;
mod request;
pub mod summary;
pub mod written;

use std::sync::Arc;
use std::time::Instant;

use event::MAX_REQUESTS;
pub use event::{Answer, Entry, Event, FaultEvent, Phase, PlayedRequest, RegistryRequest};
pub use matcher::Matcher;
pub use request::{ApiRequest, CRDS, Detail, Sender, WORKLOADS, is_custom_group};
use tokio::sync::watch;

/// The text of a release event when the way that the subject waited is nondeterministic. Left out of snapshots.
pub const WAITED: &str = "released by waiting";

/// The request log of one run. Clones share it.
#[derive(Clone, Debug)]
pub struct Journal {
    opened: Instant,
    entries: Arc<watch::Sender<Vec<Entry>>>,
}

impl Default for Journal {
    fn default() -> Self {
        Self::with(Vec::new())
    }
}

impl Journal {
    /// Creates a log that starts with these entries.
    #[doc(hidden)]
    pub fn with(entries: Vec<Entry>) -> Self {
        Self { opened: Instant::now(), entries: Arc::new(watch::Sender::new(entries)) }
    }

    /// Appends an event. Record a request before responding to it, so that the order is the subject's own.
    pub fn record(&self, event: impl Into<Event>) {
        self.push(event.into());
    }

    /// Records a watch, and returns a callback for when it ends.
    #[doc(hidden)]
    pub fn record_watch(&self, request: ApiRequest) -> impl FnOnce() + use<> {
        let journal = self.clone();
        let position = self.push(request.into());
        move || {
            journal.entries.send_if_modified(|entries| {
                if let Some(Entry { event: Event::Api(watch), .. }) =
                    position.and_then(|index| entries.get_mut(index))
                {
                    watch.detail.closed = Some(journal.millis());
                }
                false
            });
        }
    }

    fn push(&self, event: Event) -> Option<usize> {
        let is_request = !matches!(event, Event::Step(_) | Event::Fault(_));
        let mut position = None;
        // A step's line may hold a secret that is only discovered later.
        if !matches!(event, Event::Step(_)) {
            tracing::trace!("{event}");
        }
        self.entries.send_modify(|entries| {
            if !is_request || entries.len() < MAX_REQUESTS {
                position = Some(entries.len());
                entries.push(Entry::at(self.millis(), event));
            }
        });
        position
    }

    /// Returns the time since the log was opened.
    pub fn millis(&self) -> u64 {
        self.opened.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }

    /// Records that `fault` took effect on `target`. Without this a case is `untouched`.
    pub fn fired(&self, fault: &str, target: impl Into<String>, what: impl Into<String>) {
        self.record_fault(fault, Phase::Fired, target.into(), what.into(), "");
    }

    /// Records that `fault` released `target`.
    pub fn released(&self, fault: &str, target: impl Into<String>, what: impl Into<String>) {
        self.record_fault(fault, Phase::Released, target.into(), what.into(), "");
    }

    /// Like [`Self::released`]. `patience` describes how long the subject kept trying.
    pub fn waited_out(&self, fault: &str, target: &str, what: &str, patience: &str) {
        self.record_fault(fault, Phase::Released, target.into(), what.into(), patience);
    }

    fn record_fault(
        &self,
        fault: &str,
        phase: Phase,
        target: String,
        what: String,
        patience: &str,
    ) {
        self.record(Event::Fault(FaultEvent {
            fault: fault.into(),
            phase,
            target,
            what,
            patience: patience.into(),
        }));
    }

    /// Returns a copy of all entries so far.
    pub fn entries(&self) -> Vec<Entry> {
        self.entries.borrow().clone()
    }

    /// Reads the entries without copying them. Recording blocks until `read` returns.
    pub fn read<T>(&self, read: impl FnOnce(&[Entry]) -> T) -> T {
        read(&self.entries.borrow())
    }

    /// Returns a copy of the entries after the first `skipped`.
    pub fn entries_from(&self, skipped: usize) -> Vec<Entry> {
        self.entries.borrow().get(skipped..).unwrap_or_default().into()
    }

    /// Returns the number of entries so far.
    pub fn count(&self) -> usize {
        self.entries.borrow().len()
    }

    /// Waits until an entry matches. Entries that are already recorded count.
    pub async fn wait_for(&self, matcher: &Matcher) {
        self.wait_until(|entry| matcher.matches(&entry.event)).await;
    }

    /// Like [`Self::wait_for`], with any predicate.
    pub async fn wait_until(&self, predicate: impl Fn(&Entry) -> bool) {
        let mut seen = 0;
        let mut changes = self.entries.subscribe();
        let arrived = changes.wait_for(|entries| {
            let new = &entries[std::mem::replace(&mut seen, entries.len())..];
            new.iter().any(&predicate)
        });
        // `self` keeps the channel open, so this cannot fail.
        let _ = arrived.await;
    }
}
