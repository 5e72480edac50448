//! What the faults that spoil single requests have in common: they count the requests that fit, and act on some.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_model::journal::Journal;

use crate::at_request::AtRequest;
use crate::kind::{Armed, OnCluster};

/// The way in which one fault spoils a request.
#[async_trait]
pub(crate) trait Spoiling: Send + Sync + 'static {
    /// The verbs that it can act on. Empty means all.
    const VERBS: &[&str];

    /// Calls `fire` with a few words, if it has taken effect.
    async fn spoil(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply>;
}

pub(crate) type Fire<'a> = &'a (dyn Fn(&str) + Sync);

struct Spoiler<S> {
    fault: &'static str,
    at: AtRequest<()>,
    seen: AtomicU32,
    spoiling: S,
    journal: Journal,
}

pub(crate) fn arm<F>(
    on: OnCluster<'_>,
    at: &AtRequest<F>,
    spoiling: impl Spoiling,
) -> Box<dyn Armed> {
    let (fault, journal) = (on.fault, on.journal.clone());
    on.tap.intercept(Arc::new(Spoiler {
        fault,
        at: at.with(()),
        seen: 0.into(),
        spoiling,
        journal,
    }));
    Box::new(())
}

#[async_trait]
impl<S: Spoiling> Interceptor for Spoiler<S> {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        if !(self.at.fits(request) && (S::VERBS.is_empty() || S::VERBS.contains(&&*request.verb))) {
            return next.run(call).await;
        }
        let count = self.seen.fetch_add(1, Ordering::Relaxed) + 1;
        let turn = count.checked_sub(self.at.count.unwrap_or(1));
        if turn.is_none_or(|turn| turn >= self.at.times.unwrap_or(1)) {
            return next.run(call).await;
        }
        // A name that a pattern stands for may differ from run to run.
        let name = self.at.name.clone().or(Some(request.name.clone()));
        let resource = Some(AtRequest::<()>::resource_of(request));
        let target = AtRequest::<()> {
            verb: Some(request.verb.clone()),
            resource,
            name,
            ..Default::default()
        };
        let fire = |what: &str| self.journal.fired(self.fault, target.words(), what);
        self.spoiling.spoil(call, next, &fire).await
    }
}
