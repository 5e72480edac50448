//! Stand-ins for all that a control plane lacks: a node, its containers, storage and load balancers.
//!
//! The real controllers make the Pods. No container ever runs, and no Pod's address is dialled.

mod backend;
mod kubelet;
mod needs;
mod object;
mod progress;
mod provision;
mod stale;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
pub use object::{ServiceName, workload_of};
use parking_lot::Mutex;
pub(crate) use progress::{Progress, is_reconciled};
pub(crate) use provision::furnish;
use serde_json::Value;
pub(crate) use stale::StaleRefusals;
use tokio::task::JoinSet;
pub use trust::without_our_authority;

use crate::Api;

/// What a waiting Pod waits for can be of any kind, so it is looked at again after this long.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

/// The stand-ins of one run.
pub struct Simulation {
    api: Api,
    memory: Mutex<Memory>,
    /// The watch and the tap both tend Pods.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Memory {
    report: PodReport,
    /// The last number of an address, by the object's uid.
    addresses: BTreeMap<String, usize>,
    accounts: needs::Accounts,
    /// Services whose Pods are kept unready, by who asked for that.
    unready: BTreeMap<String, Vec<ServiceName>>,
}

/// What the simulated Pods of a run were.
#[derive(Clone, Debug, Default)]
pub struct PodReport {
    /// The images of those that have started.
    pub images: BTreeSet<String>,
    /// What each that could not start is waiting for.
    pub waiting: BTreeMap<String, String>,
    /// Whether one of them has the right to make CRDs.
    pub may_make_crds: bool,
}

/// What a look at one object has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tended {
    Changed,
    Waiting,
    Steady,
}

impl Simulation {
    /// The stand-ins work until the tasks are dropped. The server sends its calls to Services to `egress`.
    pub(crate) fn start(api: &Api, egress: &Path) -> Result<(Arc<Self>, JoinSet<()>)> {
        let this =
            Arc::new(Self { api: api.clone(), memory: Mutex::default(), turn: Default::default() });
        let mut tasks = JoinSet::new();
        tasks.spawn(backend::serve(this.clone(), backend::listen(egress)?));
        for kind in ["Pod", "PersistentVolumeClaim", "Service"] {
            tasks.spawn(this.clone().tend_all(kind));
        }
        Ok((this, tasks))
    }

    /// Keeps the Pods of these Services unready and all Jobs running, until `holder` gives no Service.
    pub fn keep_unready(&self, holder: &str, services: Vec<ServiceName>) {
        let unready = &mut self.memory.lock().unready;
        unready.insert(holder.into(), services);
        unready.retain(|_, services| !services.is_empty());
    }

    /// Whether a Service leads to a ready Pod.
    pub async fn serves(&self, (namespace, name): &ServiceName) -> Result<bool> {
        object::is_served(&self.api, namespace, name).await
    }

    /// What is known without asking the server.
    pub fn pods(&self) -> PodReport {
        self.memory.lock().report.clone()
    }

    pub async fn report(&self) -> Result<PodReport> {
        let may_make_crds = self.someone_may_create(needs::CRDS, "", None).await?;
        Ok(PodReport { may_make_crds, ..self.pods() })
    }

    async fn tend_all(self: Arc<Self>, kind: &'static str) {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
        let objects = kube::Api::<DynamicObject>::all_with(self.api.client(), &resource);
        let reconcile = move |object: Arc<DynamicObject>, this: Arc<Self>| async move {
            let tended = async { this.tend(kind, &serde_json::to_value(&*object)?).await };
            Ok::<_, std::convert::Infallible>(match tended.await {
                Ok(Tended::Steady) => Action::await_change(),
                Ok(_) => Action::requeue(LOOK_AGAIN),
                Err(error) => {
                    tracing::debug!("cannot tend a {kind}: {error:#}");
                    Action::requeue(LOOK_AGAIN)
                }
            })
        };
        Controller::new_with(objects, watcher::Config::default(), resource)
            .run(reconcile, |_, _, _| Action::await_change(), self)
            .for_each(|_| async {})
            .await;
    }

    async fn tend(&self, kind: &str, object: &Value) -> Result<Tended> {
        let _turn = self.turn.lock().await;
        match kind {
            "Pod" => self.tend_pod(object).await,
            "Service" => self.tend_service(object).await,
            _ => self.tend_claim(object).await,
        }
    }

    /// Two numbers that end the address of this object, and of no other.
    fn address_of(&self, object: &Value) -> (usize, usize) {
        let addresses = &mut self.memory.lock().addresses;
        let next = addresses.len();
        let number = *addresses.entry(object::meta(object, "uid").into()).or_insert(next);
        (number / 250, number % 250 + 2)
    }
}
