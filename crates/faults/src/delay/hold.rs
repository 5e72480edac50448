//! Keeps something back until the subject shows that it is waiting for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use anyhow::{Result, bail};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use parking_lot::{Mutex, MutexGuard};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply, Settling};
use shakedown_model::journal::{ApiRequest, Entry, Journal, WAITED};
use shakedown_model::pattern::fits;
use shakedown_model::scalar::OneOrMany;
use shakedown_process::Stopwatch;
use tokio::sync::watch;

use super::jobs::WaitingJobs;
use super::selector::{Labels, covers};
use crate::kind::{Armed, OnCluster};
use crate::waiting::{Detector, Look, Release};

const RELEASES_AT_ONCE: usize = 8;
/// Every name that the harness puts on a subject's object starts with this.
pub const MARK: &str = "shakedown.example.com/";

/// What one kind of delay knows.
#[async_trait]
pub trait Delayed: Send + Sync + 'static {
    /// What the journal says of a target when the hold begins.
    fn state(&self) -> &'static str;

    /// What the cluster would do by itself for `target`, were it not held.
    fn reaction(&self, target: &str) -> Option<Reaction>;

    /// Whether `request` could be part of waiting for `target`.
    fn look(request: &ApiRequest, target: &str) -> Option<Look>;

    /// What such a look is worth, given what has happened in this run.
    fn weigh(&self, _request: &ApiRequest, _target: &str, look: Look) -> Option<Look> {
        Some(look)
    }

    /// Whether `request` names `target`. A wait that names one target lets the others go only if it goes on afterwards.
    fn is_foremost(&self, _request: &ApiRequest, _target: &str) -> bool {
        true
    }

    /// Whether what `request` looks at is itself kept from changing.
    fn is_direct(&self, _request: &ApiRequest, _target: &str) -> bool {
        true
    }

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
    added_time: Stopwatch,
    is_simulated: bool,
    ledger: Mutex<Ledger>,
    begun: watch::Sender<()>,
    /// From a release that no request was waiting on.
    failure: OnceLock<String>,
    this: Weak<Self>,
}

struct Ledger {
    held: BTreeMap<String, Held>,
    released: BTreeSet<String>,
    detector: Detector,
    /// How much of the journal the detector has taken in.
    followed: usize,
    jobs: WaitingJobs,
    lifted: bool,
}

struct Held {
    since: Instant,
    /// The resource and the labels of the object, if the target is one.
    object: Option<(&'static str, Labels)>,
}

/// A target to let go, and how the subject has waited for it and for how long.
type Due = (String, Option<(Look, String)>);

impl<D: Delayed> Holds<D> {
    /// Adds itself to the tap.
    pub fn intercepting(
        delayed: D,
        names: &OneOrMany,
        rules: Release,
        on: OnCluster<'_>,
    ) -> Arc<Self> {
        let holds = Self::new(delayed, names, rules, on);
        on.tap.intercept(holds.clone());
        holds
    }

    /// Outside the tap it sees no wait, and so holds until it is lifted.
    pub fn new(delayed: D, names: &OneOrMany, rules: Release, on: OnCluster<'_>) -> Arc<Self> {
        let ledger = Ledger {
            held: BTreeMap::new(),
            released: BTreeSet::new(),
            detector: Detector::new(rules, on.control),
            followed: 0,
            jobs: WaitingJobs::default(),
            lifted: false,
        };
        Arc::new_cyclic(|this| Self {
            delayed,
            fault: on.fault,
            names: names.clone(),
            journal: on.journal.clone(),
            settling: on.tap.settling(),
            added_time: on.tap.added_time(),
            is_simulated: on.tap.simulation().is_some(),
            ledger: Mutex::new(ledger),
            begun: watch::Sender::new(()),
            failure: OnceLock::new(),
            this: this.clone(),
        })
    }

    /// Holds `target`, unless the fault does not cover it or has let it go. Returns whether it is held.
    pub fn hold(&self, target: &str) -> bool {
        self.hold_as(target, None)
    }

    /// Like [`Self::hold`], for an object that a list or a watch sees only if its selectors fit.
    pub fn hold_object(&self, resource: &'static str, name: &str, labels: Labels) -> bool {
        self.hold_as(name, Some((resource, labels)))
    }

    /// What [`Self::hold`] would return.
    pub fn would_hold(&self, target: &str) -> bool {
        self.takes(&self.ledger.lock(), target)
    }

    /// The targets that are held now.
    pub fn held(&self) -> Vec<String> {
        self.ledger.lock().held.keys().cloned().collect()
    }

    fn takes(&self, ledger: &Ledger, target: &str) -> bool {
        let (except, only): (Vec<_>, Vec<_>) =
            self.names.0.iter().partition(|it| it.starts_with('!'));
        let covered = (only.is_empty() || only.iter().any(|name| fits(name, target)))
            && !except.iter().any(|name| fits(&name[1..], target));
        covered && !ledger.lifted && !ledger.released.contains(target)
    }

    /// Keeps only the targets that `request` is about, if there are any. Returns whether there are.
    fn keep_foremost<T>(
        &self,
        request: &ApiRequest,
        all: &mut Vec<T>,
        target: fn(&T) -> &str,
    ) -> bool {
        let is_foremost = |it: &T| self.delayed.is_foremost(request, target(it));
        let has_foremost = all.iter().any(is_foremost);
        all.retain(|it| !has_foremost || is_foremost(it));
        has_foremost
    }

    fn hold_as(&self, target: &str, object: Option<(&'static str, Labels)>) -> bool {
        let ledger = &mut *self.ledger.lock();
        if !self.takes(ledger, target) {
            return false;
        }
        if let Some(held) = ledger.held.get_mut(target) {
            held.object = object;
        } else {
            ledger.held.insert(target.into(), Held { since: Instant::now(), object });
            self.journal.fired(self.fault, target, self.delayed.state());
            self.delayed.reaction(target).into_iter().for_each(|it| self.settling.hold(it));
            self.begun.send_replace(());
        }
        true
    }

    /// Stops holding `target`, and leaves the cluster to its own pace.
    pub fn give_up(&self, target: &str, why: &str) {
        let mut ledger = self.ledger.lock();
        ledger.released.insert(target.into());
        if ledger.held.remove(target).is_some() {
            self.journal.released(self.fault, target, why);
        }
    }

    /// Counts the time until the result is dropped as the harness's own.
    pub fn at_work(&self) -> impl Send + use<D> {
        self.added_time.start()
    }

    fn look(&self, request: &ApiRequest, target: &str, held: &Held) -> Option<Look> {
        let selected = held.object.as_ref().filter(|(resource, _)| *resource == request.resource);
        D::look(request, target)
            .and_then(|look| self.delayed.weigh(request, target, look))
            .filter(|_| selected.is_none_or(|(_, labels)| covers(request, target, labels)))
    }

    /// Returns once the cluster has caught up, so that the subject's next request sees the change.
    async fn release(&self, mut targets: Vec<Due>) -> Result<()> {
        targets.retain(|(target, why)| {
            let mut ledger = self.ledger.lock();
            let was_held = ledger.held.remove(target).is_some();
            if was_held {
                ledger.released.insert(target.clone());
                self.delayed.reaction(target).into_iter().for_each(|it| self.settling.resume(it));
                if let Some((look, patience)) = why {
                    let is_chance = ledger.detector.has_control() && look.is_at_an_object();
                    let how = if is_chance { WAITED } else { look.words() };
                    self.journal.waited_out(self.fault, target, how, patience);
                }
            }
            was_held
        });
        if targets.is_empty() {
            return Ok(());
        }
        let _at_work = self.at_work();
        let letting_go = futures::stream::iter(targets).map(Ok);
        letting_go
            .try_for_each_concurrent(RELEASES_AT_ONCE, |(target, _)| async move {
                self.delayed.let_go(&target).await
            })
            .await?;
        self.settling.wait().await
    }

    /// The ledger, with its detector brought up to date.
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        let mut ledger = self.ledger.lock();
        let new = self.journal.entries_from(ledger.followed);
        ledger.followed += new.len();
        new.iter().filter_map(Entry::api).for_each(|request| ledger.detector.follow(request));
        ledger
    }

    /// A wait for a simulated Job is one for other targets only while the Job can get no further.
    async fn keep_awaited(&self, request: &ApiRequest, due: &mut Vec<Due>) -> Result<()> {
        let is_other = |(target, _): &Due| !target.starts_with("jobs/");
        if request.resource == "jobs"
            && self.is_simulated
            && due.iter().any(is_other)
            && !self.settling.is_a_job_blocked().await?
        {
            due.retain(|it| !is_other(it));
        }
        Ok(())
    }

    async fn release_while_watched(&self, call: &Call) -> Result<()> {
        let (mut begun, request) = (self.begun.subscribe(), &call.request);
        loop {
            let (watched, needed) = {
                let Ledger { held, detector, .. } = &mut *self.ledger();
                let watched = held
                    .iter()
                    .filter(|(target, held)| self.look(request, target, held) == Some(Look::Watch));
                let mut watched: Vec<_> = watched.map(|(target, _)| target.clone()).collect();
                let is_foremost = self.keep_foremost(request, &mut watched, |it| it);
                let is_direct =
                    watched.iter().all(|target| self.delayed.is_direct(request, target));
                (watched, detector.watch_needed(request, is_direct, is_foremost))
            };
            let patience = format!("a watch of {:.1} s", needed.as_secs_f64());
            let mut due = Vec::from_iter(
                watched.into_iter().map(|it| (it, Some((Look::Watch, patience.clone())))),
            );
            self.keep_awaited(request, &mut due).await?;
            let waiting = async {
                if due.is_empty() {
                    let _ = begun.changed().await;
                } else {
                    let _at_work = self.at_work();
                    tokio::time::sleep(needed).await;
                    self.ledger.lock().detector.has_watched(request);
                }
            };
            if call.ended.run_until_cancelled(waiting).await.is_none() {
                return Ok(());
            }
            self.release(due).await?;
        }
    }

    fn due(&self, request: &ApiRequest) -> Vec<Due> {
        let Ledger { held, detector, .. } = &mut *self.ledger();
        let due = held.iter().filter_map(|(target, held)| {
            let look = self.look(request, target, held)?;
            let tries = detector.has_waited(
                request,
                target,
                look,
                self.delayed.is_direct(request, target),
            )?;
            let shown = match tries {
                1 => "a wait for its workload".into(),
                _ => format!("{tries} tries in {:.1} s", held.since.elapsed().as_secs_f64()),
            };
            Some((target.clone(), Some((look, shown))))
        });
        let mut due: Vec<Due> = due.collect();
        self.keep_foremost(request, &mut due, |it| &it.0);
        due
    }

    async fn release_for_a_job(&self, request: &ApiRequest) -> Result<()> {
        if !self.is_simulated || !self.ledger.lock().jobs.is_awaited_by(request) {
            return Ok(());
        }
        // A hold may be about to begin.
        self.settling.wait().await?;
        let why = Some((Look::Watch, "a Job that is taken to wait".to_owned()));
        self.release(self.held().into_iter().map(|target| (target, why.clone())).collect()).await
    }
}

#[async_trait]
impl<D: Delayed> Interceptor for Holds<D> {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let mut due = self.due(&call.request);
        self.keep_awaited(&call.request, &mut due).await?;
        self.release(due).await?;
        let reply = next.run(call).await?;
        let request = call.answered(&reply);
        self.release_for_a_job(&request).await?;
        if let Some(this) = self.this.upgrade().filter(|_| request.is_open_watch()) {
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
    /// Lets everything go, without a word in the journal.
    async fn lift(&self) -> Result<()> {
        let all = {
            let mut ledger = self.ledger.lock();
            ledger.lifted = true;
            ledger.held.keys().map(|target| (target.clone(), None)).collect()
        };
        self.release(all).await
    }

    fn ensure_healthy(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| bail!("{failure}"))
    }
}

/// A change to an object that makes its controller look at it again at once, not after a back-off.
pub fn nudge() -> serde_json::Value {
    serde_json::json!({"metadata": {"annotations": {format!("{MARK}released"): "true"}}})
}
