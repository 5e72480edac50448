//! Keeps something back until the subject shows that it is waiting for it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock, Weak};

use anyhow::{Result, bail};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use parking_lot::{Mutex, MutexGuard};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply, Settling};
use shakedown_model::journal::{ApiRequest, Journal};
use shakedown_model::pattern::fits;
use shakedown_model::scalar::OneOrMany;
use tokio::sync::watch;

use super::patience::Patience;
use super::{Look, Release};
use crate::kind::{Armed, Scene};

const RELEASES_AT_ONCE: usize = 8;

/// What one kind of delay knows.
#[async_trait]
pub trait Delayed: Send + Sync + 'static {
    /// What the journal says of a target when the hold begins.
    fn state(&self) -> &'static str;

    /// What the cluster would do by itself for `target`, were it not held.
    fn reaction(&self, target: &str) -> Option<Reaction>;

    /// Whether `request` could be part of waiting for `target`.
    fn look(request: &ApiRequest, target: &str) -> Option<Look>;

    /// Makes the cluster get on with `target`.
    async fn let_go(&self, target: &str) -> Result<()>;
}

/// The targets of one delay, each held until a release rule is met for it.
pub(crate) struct Holds<D> {
    pub delayed: D,
    fault: &'static str,
    names: OneOrMany,
    journal: Journal,
    settling: Arc<Settling>,
    state: Mutex<Ledger>,
    begun: watch::Sender<()>,
    /// From a release that no request was waiting on.
    failure: OnceLock<String>,
    this: Weak<Self>,
}

struct Ledger {
    held: BTreeSet<String>,
    released: BTreeSet<String>,
    patience: Patience,
    lifted: bool,
}

impl<D: Delayed> Holds<D> {
    /// Adds itself to the tap.
    pub fn intercepting(
        delayed: D,
        names: &OneOrMany,
        rules: Release,
        scene: Scene<'_>,
    ) -> Arc<Self> {
        let holds = Arc::new_cyclic(|this| Self {
            delayed,
            fault: scene.fault,
            names: names.clone(),
            journal: scene.journal.clone(),
            settling: scene.tap.settling(),
            state: Mutex::new(Ledger {
                held: BTreeSet::new(),
                released: BTreeSet::new(),
                patience: Patience::new(rules),
                lifted: false,
            }),
            begun: watch::Sender::new(()),
            failure: OnceLock::new(),
            this: this.clone(),
        });
        scene.tap.intercept(holds.clone());
        holds
    }

    /// Holds `target`, unless the fault does not cover it or has let it go. Returns whether it is held.
    pub fn hold(&self, target: &str) -> bool {
        let state = &mut *self.state();
        let covered = self.names.0.is_empty() || self.names.0.iter().any(|name| fits(name, target));
        if !covered || state.lifted || state.released.contains(target) {
            return false;
        }
        if state.held.insert(target.into()) {
            self.journal.fired(self.fault, target, self.delayed.state());
            self.delayed.reaction(target).into_iter().for_each(|it| self.settling.hold(it));
            self.begun.send_replace(());
        }
        true
    }

    /// Lets everything go, without a word in the journal.
    async fn release_all(&self) -> Result<()> {
        let all = {
            let mut state = self.state();
            state.lifted = true;
            state.held.iter().map(|target| (target.clone(), None)).collect()
        };
        self.release(all).await
    }

    /// Stops holding `target`, and leaves the cluster to its own pace.
    pub fn give_up(&self, target: &str, why: &str) {
        let mut state = self.state();
        state.released.insert(target.into());
        if state.held.remove(target) {
            self.journal.released(self.fault, target, why);
        }
    }

    /// Returns once the cluster has caught up, so that the subject's next request sees the change.
    async fn release(&self, mut targets: Vec<(String, Option<&'static str>)>) -> Result<()> {
        targets.retain(|(target, why)| {
            let mut state = self.state();
            let was_held = state.held.remove(target);
            if was_held {
                state.released.insert(target.clone());
                self.delayed.reaction(target).into_iter().for_each(|it| self.settling.resume(it));
                why.iter().for_each(|why| self.journal.released(self.fault, target, *why));
            }
            was_held
        });
        if targets.is_empty() {
            return Ok(());
        }
        let letting_go = futures::stream::iter(targets).map(Ok);
        letting_go
            .try_for_each_concurrent(RELEASES_AT_ONCE, |(target, _)| async move {
                self.delayed.let_go(&target).await
            })
            .await?;
        self.settling.wait().await
    }

    async fn release_while_watched(&self, call: &Call) -> Result<()> {
        let mut begun = self.begun.subscribe();
        loop {
            let (watched, needed) = {
                let state = self.state();
                let targets = state
                    .held
                    .iter()
                    .filter(|target| D::look(&call.request, target) == Some(Look::Watch));
                let watched: Vec<_> =
                    targets.map(|target| (target.clone(), Some(Look::Watch.words()))).collect();
                (watched, state.patience.watch_needed(call))
            };
            let due = async {
                if watched.is_empty() {
                    let _ = begun.changed().await;
                } else {
                    tokio::time::sleep(needed).await;
                    self.state().patience.has_watched(call);
                }
            };
            if call.ended.run_until_cancelled(due).await.is_none() {
                return Ok(());
            }
            self.release(watched).await?;
        }
    }

    fn state(&self) -> MutexGuard<'_, Ledger> {
        self.state.lock()
    }
}

#[async_trait]
impl<D: Delayed> Interceptor for Holds<D> {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let due = {
            let Ledger { held, patience, .. } = &mut *self.state();
            let looks =
                held.iter().filter_map(|target| Some((target, D::look(&call.request, target)?)));
            let due = looks.filter(|(target, look)| patience.has_waited(call, target, *look));
            due.map(|(target, look)| (target.clone(), Some(look.words()))).collect()
        };
        self.release(due).await?;
        let reply = next.run(call).await?;
        if let Some(this) = self
            .this
            .upgrade()
            .filter(|_| call.request.verb == "watch" && reply.status().is_success())
        {
            let call = call.clone();
            tokio::spawn(async move {
                if let Err(error) = this.release_while_watched(&call).await {
                    this.failure.get_or_init(|| format!("{error:#}"));
                }
            });
        }
        Ok(reply)
    }
}

#[async_trait]
impl<D: Delayed> Armed for Arc<Holds<D>> {
    async fn lift(&self) -> Result<()> {
        self.release_all().await
    }

    fn ensure_healthy(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| bail!("{failure}"))
    }
}

/// A change to an object that makes its controller look at it again at once, not after a back-off.
pub fn nudge() -> serde_json::Value {
    serde_json::json!({"metadata": {"annotations": {"shakedown.example.com/released": "true"}}})
}
