//! Assembles the simulated components, and runs their watches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, WatchStreamExt, watcher};
use serde_json::Value;
use shakedown_model::ca_bundle::UnverifiedBundle;
use shakedown_model::journal::ApiRequest;
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;

use super::backend;
use super::cloud::Cloud;
use super::decide::Reconciled;
use super::decide::nodes::NodeSpec;
use super::kubelet::{Kubelet, PodReport, ServiceName};
use super::play::{PlayReport, PlaySpec, Players};
use super::rbac::{CRDS, OPERATOR_RESOURCES, Rbac};
use super::trust::Trust;
use super::young_crds::YoungCrds;
use crate::views::{Pod, view};
use crate::{Api, fetch};

/// A Pod can wait for an object of any kind, so it is polled.
const REQUEUE_AFTER: Duration = Duration::from_millis(250);

/// What the simulation must know about its cluster.
#[derive(Clone, Debug)]
pub struct SimulationSpec {
    /// The socket to which the server sends its calls to Services.
    pub(crate) egress: PathBuf,
    pub(crate) nodes: NodeSpec,
}

/// The simulated components of one run.
pub struct Simulation {
    pub(super) api: Api,
    pub(crate) kubelet: Kubelet,
    pub(crate) players: Arc<Players>,
    pub(crate) trust: Arc<Trust>,
    pub(crate) young_crds: YoungCrds,
    /// Signals each change to a workload, or to an object that the simulation reconciles.
    pub(crate) changes: watch::Sender<()>,
    cloud: Arc<Cloud>,
    rbac: Arc<Rbac>,
    /// The watches and the API proxy both reconcile objects.
    reconcile_lock: Mutex<()>,
}

/// A Pod's workload, as `RESOURCE/NAMESPACE/NAME`. A Pod with no controller is its own workload.
pub fn workload_of(pod: &Value) -> String {
    view::<Pod>(pod).workload()
}

impl Simulation {
    pub(super) fn new(api: &Api, nodes: NodeSpec, first_address: usize) -> Self {
        let cloud = Arc::new(Cloud::new(api.clone(), nodes, first_address));
        let rbac = Arc::new(Rbac::new(api.clone()));
        let players = Arc::new(Players::new(api.clone()));
        Self {
            api: api.clone(),
            kubelet: Kubelet::new(api.clone(), cloud.clone(), rbac.clone(), players.clone()),
            trust: Arc::new(Trust::new(api.clone(), rbac.clone(), players.clone())),
            young_crds: YoungCrds::default(),
            changes: watch::Sender::new(()),
            reconcile_lock: Mutex::default(),
            cloud,
            rbac,
            players,
        }
    }

    /// The simulation runs until the tasks are dropped.
    pub(crate) fn start(api: &Api, spec: SimulationSpec) -> Result<(Arc<Self>, JoinSet<()>)> {
        let this = Arc::new(Self::new(api, spec.nodes, 0));
        let listener = backend::listen(&spec.egress)?;
        let mut tasks = JoinSet::new();
        tasks.spawn(backend::serve(
            listener,
            api.clone(),
            this.trust.clone(),
            this.players.clone(),
        ));
        for kind in ["Pod", "PersistentVolume", "PersistentVolumeClaim", "Service"] {
            tasks.spawn(this.clone().run_controller("", kind));
        }
        tasks.spawn(this.clone().run_controller("apps", "DaemonSet"));
        for kind in ["Deployment", "StatefulSet"] {
            tasks.spawn(this.clone().signal_changes(kind));
        }
        Ok((this, tasks))
    }

    async fn signal_changes(self: Arc<Self>, kind: &'static str) {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind));
        let objects = kube::Api::<DynamicObject>::all_with(self.api.client(), &resource);
        let events = watcher(objects, watcher::Config::default()).default_backoff();
        events.for_each(|_| async { self.changes.send_replace(()) }).await;
    }

    async fn run_controller(self: Arc<Self>, group: &str, kind: &'static str) {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let objects = kube::Api::<DynamicObject>::all_with(self.api.client(), &resource);
        let reconcile = move |object: Arc<DynamicObject>, this: Arc<Self>| async move {
            this.changes.send_replace(());
            let object = serde_json::to_value(&*object)?;
            let is_played = || kind == "Pod" && this.players.plays(&workload_of(&object));
            Ok::<_, serde_json::Error>(match this.reconcile(kind, &object).await {
                Ok(Reconciled::Steady) if !is_played() => Action::await_change(),
                Ok(_) => Action::requeue(REQUEUE_AFTER),
                Err(error) => {
                    tracing::debug!("cannot reconcile a {kind}: {error:#}");
                    Action::requeue(REQUEUE_AFTER)
                }
            })
        };
        Controller::new_with(objects, watcher::Config::default(), resource)
            .run(reconcile, |_, _, _| Action::requeue(REQUEUE_AFTER), self)
            .for_each(|_| async {})
            .await;
    }

    pub(super) async fn reconcile(&self, kind: &str, object: &Value) -> Result<Reconciled> {
        let _lock = self.reconcile_lock.lock().await;
        match kind {
            "Pod" => self.kubelet.reconcile(&view(object)).await,
            "Service" => self.cloud.reconcile_service(&view(object)).await,
            "DaemonSet" => self.cloud.reconcile_daemon_set(&view(object)).await,
            "PersistentVolume" => self.cloud.reconcile_volume(&view(object)).await,
            _ => self.cloud.reconcile_claim(view(object)).await,
        }
    }

    pub(super) async fn reconcile_pod(&self, pod: &Pod) -> Result<Reconciled> {
        let _lock = self.reconcile_lock.lock().await;
        self.kubelet.reconcile(pod).await
    }

    pub(crate) fn added_nodes(&self) -> usize {
        self.cloud.history.lock().added_nodes.len()
    }

    /// Call this after a write has succeeded.
    pub(crate) fn on_write(&self, request: &ApiRequest) {
        if matches!(&*request.resource, "nodes" | "persistentvolumes" | "storageclasses") {
            self.cloud.history.lock().last_freed = Some(Instant::now());
        }
    }

    /// Keeps the Pods of these Services unready, until `holder` passes an empty list.
    pub fn keep_unready(&self, holder: &str, services: Vec<ServiceName>) {
        self.kubelet.unready.lock().insert(holder.into(), services);
    }

    /// Whether a Service selects a ready Pod.
    pub async fn serves(&self, (namespace, name): &ServiceName) -> Result<bool> {
        fetch::is_served(&self.api, namespace, name).await
    }

    /// A summary of the simulated Pods so far.
    pub fn pods(&self) -> PodReport {
        self.kubelet.report()
    }

    /// The bundles with which a real API server could not call their Services, as they are now.
    pub async fn unverified_bundles(&self) -> Result<Vec<UnverifiedBundle>> {
        self.trust.unverified_bundles().await
    }

    /// Whether a Pod has started that may create CRDs, as most operators may.
    pub async fn has_operator(&self) -> Result<bool> {
        Ok(!self.rbac.creators(CRDS, "").await?.is_empty())
    }

    /// The workloads whose Pods may create CRDs or webhook configurations.
    pub async fn operators(&self) -> Result<BTreeSet<String>> {
        let creators = OPERATOR_RESOURCES.map(|resource| self.rbac.creators(resource, ""));
        Ok(futures::future::try_join_all(creators).await?.into_iter().flatten().collect())
    }

    /// The workloads whose Pods may create objects like the one that `request` names.
    pub async fn creators_of(&self, request: &ApiRequest) -> Result<BTreeSet<String>> {
        self.rbac.creators((&request.group, &request.resource), &request.namespace).await
    }

    /// From now on, these commands play their workloads.
    pub fn start_playing(&self, spec: PlaySpec) {
        self.players.spec.get_or_init(|| spec);
    }

    /// Each workload that has been played, as `RESOURCE/NAMESPACE/NAME`.
    pub fn played(&self) -> BTreeMap<String, PlayReport> {
        self.players.reports()
    }

    /// Ends every command, and starts no other.
    pub fn stop_playing(&self) {
        self.players.shut_down();
    }

    /// The tokens that the commands have been given.
    pub fn tokens(&self) -> Vec<String> {
        self.players.tokens()
    }

    /// Restarts each command that has crashed, and waits until all are idle.
    pub async fn restart_crashed(&self) -> Result<()> {
        self.players.restart_crashed().await
    }
}
