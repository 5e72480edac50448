//! Makes races deterministic when no fault is forcing them.
//!
//! A cluster needs some milliseconds to serve a new CRD, to give a new namespace its ServiceAccount
//! and to remove a deleted one. The subject's next request waits for that, so each race is either
//! always won or, where the reaction is held back, always lost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use parking_lot::{Mutex, MutexGuard};
use shakedown_model::journal::{ApiRequest, CRDS};
use shakedown_model::limits;
use shakedown_model::object::ObjectRef;
use shakedown_process::Stopwatch;
use tokio::sync::OnceCell;

use super::reaction::{Dependents, is_reconciled};
use super::{Call, Interceptor, Next, Reaction, Reply, progress};
use crate::simulation::{Progress, Simulation};
use crate::{Api, policies};

const TIMEOUT: Duration = Duration::from_secs(120);

const CONCURRENT_POLLS: usize = 8;
/// Discovery cannot be watched, so it is polled with a backoff.
const MIN_BACKOFF: Duration = Duration::from_millis(5);
const MAX_BACKOFF: Duration = Duration::from_millis(100);

type Filter<'a> = dyn Fn(&Reaction) -> bool + Sync + 'a;

/// The reactions that are under way.
pub struct Settling {
    api: Api,
    has_controllers: bool,
    simulation: Option<Arc<Simulation>>,
    added_time: Stopwatch,
    state: Mutex<Backlog>,
    /// One request does the polling while the others queue.
    poll_lock: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Backlog {
    /// Every reaction so far, with the path of the written object.
    begun: BTreeMap<Reaction, String>,
    pending: BTreeSet<Reaction>,
    held: BTreeSet<Reaction>,
    /// Reactions that any change may unblock.
    blocked: BTreeSet<Reaction>,
    first_polls: BTreeMap<Reaction, Instant>,
    dependents: Dependents,
    /// How many nodes had been added at the last poll.
    added_nodes: usize,
    /// The process that sent the last request.
    last_process: String,
}

impl Backlog {
    fn begin(&mut self, reaction: Reaction, request: &ApiRequest) {
        self.begun.insert(reaction.clone(), Api::path_of(request));
        self.pending.insert(reaction);
    }

    fn update(&mut self, reaction: &Reaction, progress: Progress) {
        let first_poll = *self.first_polls.entry(reaction.clone()).or_insert_with(Instant::now);
        let may_be_idle = matches!(reaction, Reaction::Reconcile(_));
        match progress {
            Progress::UnderWay
                if !may_be_idle || first_poll.elapsed() < limits::CONTROLLER_REACTION =>
            {
                return;
            }
            Progress::UnderWay => tracing::debug!(?reaction, "no longer waiting"),
            Progress::Done => {}
            Progress::Blocked => _ = self.blocked.insert(reaction.clone()),
        }
        self.first_polls.remove(reaction);
        self.pending.remove(reaction);
    }
}

impl Settling {
    pub(super) fn new(
        api: Api,
        has_controllers: bool,
        simulation: Option<Arc<Simulation>>,
        added_time: Stopwatch,
    ) -> Self {
        Self {
            api,
            has_controllers,
            simulation,
            added_time,
            state: Default::default(),
            poll_lock: Default::default(),
        }
    }

    /// Requeues every workload, because the readiness of any Pod may have changed.
    pub fn requeue_workloads(&self) {
        let Backlog { begun, pending, .. } = &mut *self.state();
        pending.extend(
            begun.keys().filter(|reaction| matches!(reaction, Reaction::Reconcile(_))).cloned(),
        );
    }

    /// Releases the Jobs that are kept running until the subject has observed them.
    pub fn release_jobs(&self) {
        if let Some(simulation) = &self.simulation
            && simulation.kubelet.jobs.lock().release_all()
        {
            self.requeue_workloads();
        }
    }

    /// Marks a reaction as held back by a fault, so that nothing waits for it.
    pub fn hold(&self, reaction: Reaction) {
        self.state().held.insert(reaction);
    }

    /// Undoes [`Self::hold`].
    pub fn resume(&self, reaction: Reaction) {
        let mut state = self.state();
        state.held.remove(&reaction);
        if state.begun.contains_key(&reaction) {
            state.pending.insert(reaction);
        }
    }

    /// Waits until every reaction has happened or is held.
    pub async fn wait(&self) -> Result<()> {
        self.wait_for(&|_| true).await?;
        if self.wait_for_players().await? {
            self.wait_for(&|_| true).await?;
        }
        Ok(())
    }

    /// Waits until the played containers are idle. Returns whether there are any.
    async fn wait_for_players(&self) -> Result<bool> {
        let players = self.simulation.as_ref().map(|simulation| &simulation.players);
        let Some(players) = players.filter(|players| !players.is_empty()) else {
            return Ok(false);
        };
        let _added = self.added_time.start();
        players.stop_orphans().await?;
        players.wait_until_idle().await;
        Ok(true)
    }

    /// Whether one of the subject's Jobs is blocked, once the cluster has caught up.
    pub async fn is_a_job_blocked(&self) -> Result<bool> {
        self.wait().await?;
        let is_job = |reaction: &Reaction| matches!(reaction, Reaction::Reconcile(target) if ObjectRef::from_target(target).is_job());
        Ok(self.state().blocked.iter().any(is_job))
    }

    async fn wait_for(&self, matters: &Filter<'_>) -> Result<()> {
        let _added = self.added_time.start();
        let waiting = async {
            let _turn = self.poll_lock.lock().await;
            let mut changes =
                self.simulation.as_ref().map(|simulation| simulation.changes.subscribe());
            let mut backoff = MIN_BACKOFF;
            while !self.catch_up(matters).await? {
                match &mut changes {
                    Some(changes) => _ = tokio::time::timeout(backoff, changes.changed()).await,
                    None => tokio::time::sleep(backoff).await,
                }
                backoff = MAX_BACKOFF.min(backoff * 3 / 2);
            }
            Ok(())
        };
        let waited = tokio::time::timeout(TIMEOUT, waiting).await;
        waited.with_context(|| {
            format!("timed out after {} s waiting for the cluster to catch up", TIMEOUT.as_secs())
        })?
    }

    fn note(&self, call: &Call, request: &ApiRequest) {
        let name = request.object_name().to_owned();
        let state = &mut *self.state();
        if request.changed_an_object() && policies::is_policy_request(request) {
            state.begin(Reaction::LoadPolicies, request);
        }
        let is_approval = request.subresource == "approval" && request.succeeded();
        if let Some(simulation) = &self.simulation
            && (request.changed_an_object() || is_approval)
        {
            simulation.on_write(request);
            if call.player.is_none() {
                simulation.players.wake();
            }
            state.dependents.note(request);
            // A blocked reaction never waits for a CRD or a custom resource.
            if !request.is_custom() && request.resource != CRDS {
                state.pending.append(&mut state.blocked);
            }
            if is_reconciled(call) && !name.is_empty() {
                state.begin(Reaction::Reconcile(request.place()), request);
            }
        }
        let reaction = match (request.resource.as_str(), request.verb.as_str(), request.status) {
            _ if !request.is_write() || name.is_empty() => return,
            (CRDS, _, 201) => Reaction::ServeCrd(name),
            ("namespaces", _, 201) if self.has_controllers => Reaction::AddServiceAccount(name),
            ("namespaces", "delete", 200 | 202) if self.has_controllers => {
                Reaction::RemoveNamespace(name)
            }
            _ => return,
        };
        state.begin(reaction, request);
    }

    async fn wait_before(&self, call: &Call) -> Result<()> {
        let (dependents, is_known) = {
            let state = self.state();
            (state.dependents, state.begun.contains_key(&Reaction::Reconcile(call.request.place())))
        };
        // There is no telling what a played container will write.
        let is_played = |reaction: &Reaction| match (reaction, &self.simulation) {
            (Reaction::Reconcile(target), Some(simulation)) => simulation.players.plays(target),
            _ => false,
        };
        let detail = &call.request.detail;
        let process =
            detail.sender.as_ref().map_or(detail.process.clone(), |sender| sender.id.to_string());
        let is_new_process =
            std::mem::replace(&mut self.state().last_process, process.clone()) != process;
        let matters = |reaction: &Reaction| {
            reaction.matters_to(call, dependents, is_known)
                || (is_new_process && is_played(reaction))
        };
        self.wait_if_due(&matters).await?;
        if is_new_process && self.wait_for_players().await? {
            self.wait_if_due(&matters).await?;
        }
        Ok(())
    }

    async fn wait_if_due(&self, matters: &Filter<'_>) -> Result<()> {
        let is_due = self.state().pending.iter().any(matters);
        if is_due { self.wait_for(matters).await } else { Ok(()) }
    }

    /// Polls the reactions that matter, in batches. Returns whether none is under way.
    async fn catch_up(&self, matters: &Filter<'_>) -> Result<bool> {
        let discovery = &OnceCell::new();
        loop {
            // Each DaemonSet has to create a Pod for a new node.
            let nodes = self.simulation.as_ref().map_or(0, |simulation| simulation.added_nodes());
            if std::mem::replace(&mut self.state().added_nodes, nodes) != nodes {
                self.requeue_workloads();
            }
            let due: Vec<_> = {
                let Backlog { begun, pending, held, .. } = &mut *self.state();
                pending.retain(|reaction| !held.contains(reaction));
                let due =
                    pending.iter().filter(|reaction| matters(reaction)).take(CONCURRENT_POLLS);
                due.map(|reaction| (reaction.clone(), begun[reaction].clone())).collect()
            };
            if due.is_empty() {
                return Ok(true);
            }
            let poll = |(reaction, path): (Reaction, String)| async move {
                let progress = progress::of(
                    &self.api,
                    self.simulation.as_deref(),
                    &reaction,
                    &path,
                    discovery,
                )
                .await?;
                anyhow::Ok((reaction, progress))
            };
            let polled: Vec<_> = futures::stream::iter(due)
                .map(poll)
                .buffered(CONCURRENT_POLLS)
                .try_collect()
                .await?;
            let state = &mut *self.state();
            for (reaction, progress) in &polled {
                state.update(reaction, *progress);
            }
            // A blocked reaction may have been waiting for the one that is now done.
            if polled
                .iter()
                .any(|result| matches!(result, (Reaction::Reconcile(_), Progress::Done)))
            {
                state.pending.append(&mut state.blocked);
            }
            if polled.iter().any(|(reaction, progress)| {
                *progress == Progress::UnderWay && state.pending.contains(reaction)
            }) {
                return Ok(false);
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, Backlog> {
        self.state.lock()
    }
}

#[async_trait]
impl Interceptor for Settling {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        if call.player.is_none() {
            self.wait_before(call).await?;
        }
        if let Some(simulation) = &self.simulation {
            simulation.kubelet.jobs.lock().on_request(&call.request, &call.body, Instant::now());
            simulation.young_crds.backdate(&self.api, &call.request).await?;
        }
        let reply = next.run(call).await?;
        let request = call.completed_by(&reply);
        if call.player.is_none()
            && let Some(simulation) = &self.simulation
            && simulation.kubelet.jobs.lock().on_response(&request)
        {
            self.requeue_workloads();
        }
        self.note(call, &request);
        Ok(reply)
    }
}
