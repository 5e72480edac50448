//! What the subject asked of the API server and the registries, and what the fault did, in order.

mod event;
pub mod inventory;
mod matcher;
pub mod summary;

use std::sync::Arc;
use std::time::Instant;

use event::MOST_REQUESTS;
pub use event::{Answer, ApiRequest, CRDS, Entry, Event, FaultEvent, Phase, RegistryRequest};
pub use matcher::Matcher;
use tokio::sync::watch;

/// The journal of one run. Clones share it.
#[derive(Clone, Debug)]
pub struct Journal {
    opened: Instant,
    entries: Arc<watch::Sender<Vec<Entry>>>,
}

impl Default for Journal {
    fn default() -> Self {
        Self { opened: Instant::now(), entries: Arc::new(watch::Sender::new(Vec::new())) }
    }
}

impl Journal {
    /// Appends an event. Record a request before answering it, so that the order is the subject's own.
    pub fn record(&self, event: impl Into<Event>) {
        let event = event.into();
        tracing::trace!("{event}");
        self.entries.send_modify(|entries| {
            let is_request = matches!(event, Event::Api(_) | Event::Registry(_));
            if !is_request || entries.len() < MOST_REQUESTS {
                let millis = self.opened.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
                entries.push(Entry::at(millis, event));
            }
        });
    }

    /// Records that `fault` took effect on `target`. Without this a case is `untouched`.
    pub fn fired(&self, fault: &str, target: impl Into<String>, what: impl Into<String>) {
        self.record_fault(fault, Phase::Fired, target.into(), what.into());
    }

    /// Records that `fault` let go of `target`.
    pub fn released(&self, fault: &str, target: impl Into<String>, what: impl Into<String>) {
        self.record_fault(fault, Phase::Released, target.into(), what.into());
    }

    fn record_fault(&self, fault: &str, phase: Phase, target: String, what: String) {
        self.record(Event::Fault(FaultEvent { fault: fault.into(), phase, target, what }));
    }

    /// A copy of all entries so far.
    pub fn entries(&self) -> Vec<Entry> {
        self.entries.borrow().clone()
    }

    /// How many entries it has so far.
    pub fn count(&self) -> usize {
        self.entries.borrow().len()
    }

    /// Returns once an entry matches, be it an earlier one.
    pub async fn wait_for(&self, matcher: &Matcher) {
        let mut seen = 0;
        let mut changes = self.entries.subscribe();
        let arrived = changes.wait_for(|entries| {
            let new = &entries[std::mem::replace(&mut seen, entries.len())..];
            new.iter().any(|entry| matcher.matches(&entry.event))
        });
        // `self` keeps the channel open, so this cannot fail.
        let _ = arrived.await;
    }
}
