//! Keeps something back until the subject shows that it is waiting for it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use anyhow::{Result, bail};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use shakedown_cluster::tap::{Call, Change, Observer, Settling};
use shakedown_model::journal::{ApiRequest, Journal};
use shakedown_model::pattern::fits;
use shakedown_model::scenario::{OneOrMany, Release};
use tokio::sync::watch;

use crate::{Armed, Scene};

const RELEASES_AT_ONCE: usize = 8;
/// A client that reads every group asks for a failing one up to three times in a row.
const GROUP_READS_PER_DISCOVERY: u32 = 3;

/// How a request bears on something that is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Watch,
    Read,
    Retry,
    List,
    Discovery,
    GroupDiscovery,
}

impl Look {
    /// For a request on the held object's own resource.
    pub fn at_object(request: &ApiRequest, name: &str) -> Option<Self> {
        match (request.verb.as_str(), request.name.as_str()) {
            ("watch", asked) if asked.is_empty() || asked == name => Some(Self::Watch),
            ("get" | "list", asked) if asked == name => Some(Self::Read),
            ("list", "") => Some(Self::List),
            _ => None,
        }
    }

    /// For a request that looks at Pods, at what makes them, or at what leads to them.
    pub fn at_workload(request: &ApiRequest) -> Option<Self> {
        Self::at_object(request, &request.name).filter(|_| request.is_on_workload())
    }

    fn needed(self, rules: &Release) -> u32 {
        match self {
            Self::Watch => u32::MAX,
            Self::Read | Self::Retry => rules.reads,
            Self::List | Self::Discovery => rules.discoveries,
            Self::GroupDiscovery => rules.discoveries.saturating_mul(GROUP_READS_PER_DISCOVERY),
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Watch => "released by a watch",
            Self::Read | Self::List => "released by repeated reads",
            Self::Retry => "released by repeated tries",
            Self::Discovery | Self::GroupDiscovery => "released by repeated discovery",
        }
    }
}

/// What one kind of delay knows.
#[async_trait]
pub trait Delayed: Send + Sync + 'static {
    /// What the journal says of a target when the hold begins.
    fn state(&self) -> &'static str;

    /// What the cluster would do by itself for `target`, were it not held.
    fn change(&self, target: &str) -> Option<Change>;

    /// Whether `request` could be part of waiting for `target`.
    fn look(&self, request: &ApiRequest, target: &str) -> Option<Look>;

    /// Makes the cluster get on with `target`.
    async fn let_go(&self, target: &str) -> Result<()>;
}

/// The targets of one delay, each held until a release rule is met for it.
pub(crate) struct Holds<D> {
    pub delayed: D,
    fault: &'static str,
    names: OneOrMany,
    rules: Release,
    journal: Journal,
    settling: Arc<Settling>,
    state: Mutex<State>,
    begun: watch::Sender<()>,
    /// From a release that no request was waiting on.
    failure: OnceLock<String>,
    this: Weak<Self>,
}

#[derive(Default)]
struct State {
    /// How often each request has been seen, by target.
    held: BTreeMap<String, HashMap<String, u32>>,
    released: BTreeSet<String>,
    /// Connections that have waited one hold out in this way, and so need not prove it for each.
    patient: BTreeSet<(u64, Look)>,
    lifted: bool,
}

impl<D: Delayed> Holds<D> {
    /// Starts to observe the subject.
    pub fn observing(delayed: D, names: &OneOrMany, rules: Release, scene: Scene<'_>) -> Arc<Self> {
        let holds = Arc::new_cyclic(|this| Self {
            delayed,
            fault: scene.fault,
            names: names.clone(),
            rules,
            journal: scene.journal.clone(),
            settling: scene.tap.settling(),
            state: Mutex::default(),
            begun: watch::Sender::new(()),
            failure: OnceLock::new(),
            this: this.clone(),
        });
        scene.tap.observe(holds.clone());
        holds
    }

    /// Holds `target`, unless the fault does not cover it or has let it go. Returns whether it is held.
    pub fn hold(&self, target: &str) -> bool {
        let state = &mut *self.state();
        let covered = self.names.0.is_empty() || self.names.0.iter().any(|name| fits(name, target));
        if !covered || state.lifted || state.released.contains(target) {
            return false;
        }
        if !state.held.contains_key(target) {
            state.held.insert(target.into(), HashMap::new());
            self.journal.fired(self.fault, target, self.delayed.state());
            self.delayed.change(target).into_iter().for_each(|change| self.settling.hold(change));
            self.begun.send_replace(());
        }
        true
    }

    /// Lets everything go, without a word in the journal.
    async fn release_all(&self) -> Result<()> {
        let all = {
            let mut state = self.state();
            state.lifted = true;
            state.held.keys().map(|target| (target.clone(), None)).collect()
        };
        self.release(all).await
    }

    /// Stops holding `target`, and leaves the cluster to its own pace.
    pub fn give_up(&self, target: &str, why: &str) {
        let mut state = self.state();
        state.released.insert(target.into());
        if state.held.remove(target).is_some() {
            self.journal.released(self.fault, target, why);
        }
    }

    /// Returns once the cluster has caught up, so that the subject's next request sees the change.
    async fn release(&self, mut targets: Vec<(String, Option<&'static str>)>) -> Result<()> {
        targets.retain(|(target, why)| {
            let mut state = self.state();
            let was_held = state.held.remove(target).is_some();
            if was_held {
                state.released.insert(target.clone());
                self.delayed
                    .change(target)
                    .into_iter()
                    .for_each(|change| self.settling.resume(change));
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
            let (watched, is_patient) = {
                let state = self.state();
                let targets = state
                    .held
                    .keys()
                    .filter(|target| self.delayed.look(&call.request, target) == Some(Look::Watch));
                let watched: Vec<_> =
                    targets.map(|target| (target.clone(), Some(Look::Watch.words()))).collect();
                (watched, state.patient.contains(&(call.connection, Look::Watch)))
            };
            let due = async {
                if watched.is_empty() {
                    let _ = begun.changed().await;
                } else if !is_patient {
                    tokio::time::sleep(self.rules.watch.0).await;
                    self.state().patient.insert((call.connection, Look::Watch));
                }
            };
            if call.ended.run_until_cancelled(due).await.is_none() {
                return Ok(());
            }
            self.release(watched).await?;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl<D: Delayed> Observer for Holds<D> {
    async fn before(&self, call: &Call) -> Result<()> {
        let mut due = Vec::new();
        {
            let State { held, patient, .. } = &mut *self.state();
            for (target, seen) in held {
                let Some(look) = self.delayed.look(&call.request, target) else { continue };
                let count = seen.entry(call.request.to_string()).or_default();
                *count += 1;
                let has_waited = *count >= look.needed(&self.rules);
                if has_waited || (look == Look::Read && patient.contains(&(call.connection, look)))
                {
                    due.push((target.clone(), Some(look.words())));
                }
                // Counted apart, since the reads of other processes prove nothing of this one.
                let own = seen.entry(format!("{} {}", call.connection, call.request)).or_default();
                *own += 1;
                if *own >= look.needed(&self.rules) {
                    patient.insert((call.connection, look));
                }
            }
        }
        self.release(due).await
    }

    async fn after(&self, call: &Call) -> Result<()> {
        if let Some(this) =
            self.this.upgrade().filter(|_| call.request.verb == "watch" && call.request.succeeded())
        {
            let call = call.clone();
            tokio::spawn(async move {
                if let Err(error) = this.release_while_watched(&call).await {
                    this.failure.get_or_init(|| format!("{error:#}"));
                }
            });
        }
        Ok(())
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
