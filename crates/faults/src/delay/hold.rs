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
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::fits;
use shakedown_model::scalar::OneOrMany;
use shakedown_process::Stopwatch;
use tokio::sync::watch;

use super::jobs::WaitingJobs;
use super::selector::{Labels, covers};
use crate::kind::{Armed, OnCluster};
use crate::waiting::{Detector, Release, WaitSignal};

const CONCURRENT_RELEASES: usize = 8;
/// Every name that the harness puts on a subject's object starts with this.
pub const MARK: &str = "shakedown.example.com/";

/// The behavior specific to one kind of delay.
#[async_trait]
pub trait Delayed: Send + Sync + 'static {
    /// The state that the request log records for a target when its hold begins.
    fn state(&self) -> &'static str;

    /// What the cluster would do by itself for `target`, were it not held.
    fn reaction(&self, target: &str) -> Option<Reaction>;

    /// Classifies `request` as part of a wait for `target`, if it could be one.
    fn classify(request: &ApiRequest, target: &str) -> Option<WaitSignal>;

    /// Adjusts or discards a signal, given what has happened in this run.
    fn refine(
        &self,
        _request: &ApiRequest,
        _target: &str,
        signal: WaitSignal,
    ) -> Option<WaitSignal> {
        Some(signal)
    }

    /// Whether `request` names `target`. A wait that names one target releases the others only if
    /// it continues afterwards.
    fn names_target(&self, _request: &ApiRequest, _target: &str) -> bool {
        true
    }

    /// Whether `request` reads the held object itself, and not a related one.
    fn is_direct(&self, _request: &ApiRequest, _target: &str) -> bool {
        true
    }

    /// Lets the cluster proceed with `target`.
    async fn release(&self, target: &str) -> Result<()>;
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
    /// Whether the command can be waiting for nothing but a watch.
    is_blocked: Box<dyn Fn() -> bool + Send + Sync>,
    state: Mutex<State>,
    begun: watch::Sender<()>,
    /// The first error from a release in the background, which no request could return.
    failure: OnceLock<String>,
    this: Weak<Self>,
}

struct State {
    held: BTreeMap<String, Held>,
    released: BTreeSet<String>,
    detector: Detector,
    /// The number of request log entries that the detector has seen.
    followed: usize,
    jobs: WaitingJobs,
    lifted: bool,
}

struct Held {
    since: Instant,
    /// The resource and the labels of the object, if the target is one.
    object: Option<(&'static str, Labels)>,
}

/// A target to release, with how the subject waited for it and for how long.
type Due = (String, Option<(WaitSignal, String)>);

impl<D: Delayed> Holds<D> {
    /// Creates the holds, and adds them to the API proxy.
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

    /// Until the holds are added to the API proxy they see no wait, and so last until the fault is
    /// lifted.
    pub fn new(delayed: D, names: &OneOrMany, rules: Release, on: OnCluster<'_>) -> Arc<Self> {
        let state = State {
            held: BTreeMap::new(),
            released: BTreeSet::new(),
            detector: Detector::new(rules, on.control),
            followed: 0,
            jobs: WaitingJobs::new(on.job_waits.clone()),
            lifted: false,
        };
        let signals = on.signals.clone();
        let is_drained = on.tap.is_drained();
        let is_blocked = move || is_drained() && signals.is_asleep() && !signals.runs("sleep");
        Arc::new_cyclic(|this| Self {
            delayed,
            fault: on.fault,
            names: names.clone(),
            journal: on.journal.clone(),
            settling: on.tap.settling(),
            added_time: on.tap.added_time(),
            is_simulated: on.tap.simulation().is_some(),
            is_blocked: Box::new(is_blocked),
            state: Mutex::new(state),
            begun: watch::Sender::new(()),
            failure: OnceLock::new(),
            this: this.clone(),
        })
    }

    /// Holds `target`, unless the fault does not cover it or has released it. Returns whether it is
    /// held.
    pub fn hold(&self, target: &str) -> bool {
        self.hold_as(target, None)
    }

    /// Like [`Self::hold`], for an object that a list or a watch sees only if its selectors match.
    pub fn hold_object(&self, resource: &'static str, name: &str, labels: Labels) -> bool {
        self.hold_as(name, Some((resource, labels)))
    }

    /// What [`Self::hold`] would return.
    pub fn would_hold(&self, target: &str) -> bool {
        self.can_hold(&self.state.lock(), target)
    }

    /// The targets that are held now.
    pub fn held(&self) -> Vec<String> {
        self.state.lock().held.keys().cloned().collect()
    }

    fn can_hold(&self, state: &State, target: &str) -> bool {
        let (except, only): (Vec<_>, Vec<_>) =
            self.names.0.iter().partition(|name| name.starts_with('!'));
        let covered = (only.is_empty() || only.iter().any(|name| fits(name, target)))
            && !except.iter().any(|name| fits(&name[1..], target));
        covered && !state.lifted && !state.released.contains(target)
    }

    /// If `request` names any of the targets, keeps only those. Returns whether it names any.
    fn retain_named<T>(
        &self,
        request: &ApiRequest,
        all: &mut Vec<T>,
        target: fn(&T) -> &str,
    ) -> bool {
        let names_target = |item: &T| self.delayed.names_target(request, target(item));
        let names_any = all.iter().any(names_target);
        all.retain(|item| !names_any || names_target(item));
        names_any
    }

    fn hold_as(&self, target: &str, object: Option<(&'static str, Labels)>) -> bool {
        let state = &mut *self.state.lock();
        if !self.can_hold(state, target) {
            return false;
        }
        if let Some(held) = state.held.get_mut(target) {
            held.object = object;
        } else {
            state.held.insert(target.into(), Held { since: Instant::now(), object });
            self.journal.fired(self.fault, target, self.delayed.state());
            if let Some(reaction) = self.delayed.reaction(target) {
                self.settling.hold(reaction);
            }
            self.begun.send_replace(());
        }
        true
    }

    /// Stops holding `target`, without waiting for the cluster to catch up.
    pub fn give_up(&self, target: &str, why: &str) {
        let mut state = self.state.lock();
        state.released.insert(target.into());
        if state.held.remove(target).is_some() {
            self.journal.released(self.fault, target, why);
        }
    }

    /// Counts the time until the guard is dropped as the harness's overhead.
    pub fn overhead(&self) -> impl Send + use<D> {
        self.added_time.start()
    }

    fn classify(&self, request: &ApiRequest, target: &str, held: &Held) -> Option<WaitSignal> {
        let selected = held.object.as_ref().filter(|(resource, _)| *resource == request.resource);
        let signal = D::classify(request, target)?;
        let signal = self.delayed.refine(request, target, signal)?;
        let is_selected = selected.is_none_or(|(_, labels)| covers(request, target, labels));
        is_selected.then_some(signal)
    }

    /// Returns once the cluster has caught up, so that the subject's next request sees the change.
    async fn release(&self, mut targets: Vec<Due>) -> Result<()> {
        targets.retain(|(target, why)| {
            let mut state = self.state.lock();
            let was_held = state.held.remove(target).is_some();
            if was_held {
                state.released.insert(target.clone());
                if let Some(reaction) = self.delayed.reaction(target) {
                    self.settling.resume(reaction);
                }
                if let Some((signal, evidence)) = why {
                    let may_vary = state.detector.has_control() && signal.is_watch_or_poll();
                    let how = if may_vary { WAITED } else { signal.description() };
                    self.journal.waited_out(self.fault, target, how, evidence);
                }
            }
            was_held
        });
        if targets.is_empty() {
            return Ok(());
        }
        let _overhead = self.overhead();
        let releases = futures::stream::iter(targets).map(Ok);
        releases
            .try_for_each_concurrent(CONCURRENT_RELEASES, |(target, _)| async move {
                self.delayed.release(&target).await
            })
            .await?;
        self.settling.wait().await
    }

    /// Locks the state, and brings its detector up to date with the request log.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let new = self.journal.entries_from(state.followed);
        state.followed += new.len();
        for request in new.iter().filter_map(Entry::api) {
            state.detector.follow(request);
            state.jobs.follow(request);
        }
        state
    }

    /// A wait for a simulated Job counts as a wait for other targets only while a Job is blocked.
    async fn keep_awaited(&self, request: &ApiRequest, due: &mut Vec<Due>) -> Result<()> {
        let is_other = |(target, _): &Due| !ObjectRef::from_target(target).is_job();
        if request.resource == "jobs"
            && self.is_simulated
            && due.iter().any(is_other)
            && !self.settling.is_a_job_blocked().await?
        {
            due.retain(|entry| !is_other(entry));
        }
        Ok(())
    }

    async fn release_while_watched(&self, call: &Call) -> Result<()> {
        let mut begun = self.begun.subscribe();
        let request = &call.request;
        loop {
            let (watched, needed) = {
                let State { held, detector, .. } = &mut *self.state();
                let watched = held.iter().filter(|(target, held)| {
                    self.classify(request, target, held) == Some(WaitSignal::Watch)
                });
                let mut watched: Vec<_> = watched.map(|(target, _)| target.clone()).collect();
                let names_target = self.retain_named(request, &mut watched, |target| target);
                let is_direct =
                    watched.iter().all(|target| self.delayed.is_direct(request, target));
                (watched, detector.watch_needed(request, is_direct, names_target))
            };
            let mut due: Vec<Due> = watched.into_iter().map(|target| (target, None)).collect();
            self.keep_awaited(request, &mut due).await?;
            let start = Instant::now();
            let waiting = async {
                if due.is_empty() {
                    let _ = begun.changed().await;
                } else {
                    let _overhead = self.overhead();
                    needed.wait(&self.is_blocked).await;
                    self.state.lock().detector.has_watched(request);
                }
            };
            if call.ended.run_until_cancelled(waiting).await.is_none() {
                return Ok(());
            }
            let evidence = format!("a watch of {:.1} s", start.elapsed().as_secs_f64());
            for (_, why) in &mut due {
                *why = Some((WaitSignal::Watch, evidence.clone()));
            }
            self.release(due).await?;
        }
    }

    fn due(&self, request: &ApiRequest) -> Vec<Due> {
        let State { held, detector, .. } = &mut *self.state();
        let due = held.iter().filter_map(|(target, held)| {
            let signal = self.classify(request, target, held)?;
            let tries = detector.has_waited(
                request,
                target,
                signal,
                self.delayed.is_direct(request, target),
            )?;
            let evidence = match tries {
                1 => "a wait for its workload".into(),
                _ => format!("{tries} tries in {:.1} s", held.since.elapsed().as_secs_f64()),
            };
            Some((target.clone(), Some((signal, evidence))))
        });
        let mut due: Vec<Due> = due.collect();
        self.retain_named(request, &mut due, |(target, _)| target);
        due
    }

    async fn release_for_a_job(&self, request: &ApiRequest) -> Result<()> {
        if !self.is_simulated || !self.state().jobs.is_awaited_by(request) {
            return Ok(());
        }
        // A hold may be about to begin.
        self.settling.wait().await?;
        let why = Some((WaitSignal::Watch, "a Job that is assumed to wait".to_owned()));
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
        let request = call.completed_by(&reply);
        self.release_for_a_job(&request).await?;
        if request.is_open_watch()
            && let Some(this) = self.this.upgrade()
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
    /// Releases every target, without recording that in the request log.
    async fn lift(&self) -> Result<()> {
        let all = {
            let mut state = self.state.lock();
            state.lifted = true;
            state.held.keys().map(|target| (target.clone(), None)).collect()
        };
        self.release(all).await
    }

    fn ensure_healthy(&self) -> Result<()> {
        if let Some(failure) = self.failure.get() {
            bail!("{failure}");
        }
        Ok(())
    }
}

/// A patch that makes an object's controller reconcile it at once, and not after a back-off.
pub fn requeue_patch() -> serde_json::Value {
    serde_json::json!({"metadata": {"annotations": {format!("{MARK}released"): "true"}}})
}
