//! Shared by the faults that fail single requests: counts the matching requests, and injects the
//! fault into some.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_model::journal::Journal;

use crate::at_request::AtRequest;
use crate::kind::{Armed, OnCluster};

/// How one fault fails a request.
#[async_trait]
pub(crate) trait Injection: Send + Sync + 'static {
    /// The verbs that the fault can act on. Empty means all.
    const VERBS: &[&str];

    /// Handles the request, and calls `fire` with a short description if the fault took effect.
    async fn inject(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply>;
}

pub(crate) type Fire<'a> = &'a (dyn Fn(&str) + Sync);

struct Injector<S> {
    fault: &'static str,
    at: AtRequest<()>,
    seen: AtomicU32,
    injection: S,
    journal: Journal,
}

pub(crate) fn arm<F>(
    on: OnCluster<'_>,
    at: &AtRequest<F>,
    injection: impl Injection,
) -> Box<dyn Armed> {
    on.tap.intercept(Arc::new(Injector {
        fault: on.fault,
        at: at.with(()),
        seen: 0.into(),
        injection,
        journal: on.journal.clone(),
    }));
    Box::new(())
}

#[async_trait]
impl<S: Injection> Interceptor for Injector<S> {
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
        // Prefer the pattern, since the name that it matches may differ from run to run.
        let name = self.at.name.clone().or(Some(request.name.clone()));
        let resource = Some(AtRequest::<()>::resource_of(request));
        let target = AtRequest::<()> {
            verb: Some(request.verb.clone()),
            resource,
            name,
            ..Default::default()
        };
        let fire = |what: &str| self.journal.fired(self.fault, target.words(), what);
        self.injection.inject(call, next, &fire).await
    }
}
