//! Sets the stand-ins to work.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, WatchStreamExt, watcher};
use serde_json::Value;
use tokio::task::JoinSet;

use super::backend;
use super::state::{Simulation, SimulationSpec, Tended};
use crate::Api;

/// What a waiting Pod waits for can be of any kind, so it is looked at again after this long.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

impl Simulation {
    /// The stand-ins work until the tasks are dropped.
    pub(crate) fn start(api: &Api, spec: SimulationSpec) -> Result<(Arc<Self>, JoinSet<()>)> {
        let this = Arc::new(Self::new(api, spec));
        let mut tasks = JoinSet::new();
        tasks.spawn(backend::serve(this.clone(), backend::listen(&this.spec.egress)?));
        for kind in ["Pod", "PersistentVolume", "PersistentVolumeClaim", "Service"] {
            tasks.spawn(this.clone().tend_all("", kind));
        }
        tasks.spawn(this.clone().tend_all("apps", "DaemonSet"));
        for kind in ["Deployment", "StatefulSet"] {
            tasks.spawn(this.clone().announce_all(kind));
        }
        Ok((this, tasks))
    }

    async fn announce_all(self: Arc<Self>, kind: &'static str) {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind));
        let objects = kube::Api::<DynamicObject>::all_with(self.api.client(), &resource);
        let events = watcher(objects, watcher::Config::default()).default_backoff();
        events.for_each(|_| async { self.changes.send_replace(()) }).await;
    }

    async fn tend_all(self: Arc<Self>, group: &str, kind: &'static str) {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let objects = kube::Api::<DynamicObject>::all_with(self.api.client(), &resource);
        let reconcile = move |object: Arc<DynamicObject>, this: Arc<Self>| async move {
            this.changes.send_replace(());
            let tended = async { this.tend(kind, &serde_json::to_value(&*object)?).await };
            Ok::<_, std::convert::Infallible>(match tended.await {
                Ok(Tended::Steady) if kind != "Pod" || !this.players.has_pod(&object.metadata) => {
                    Action::await_change()
                }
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

    pub(super) async fn tend(&self, kind: &str, object: &Value) -> Result<Tended> {
        let _turn = self.turn.lock().await;
        match kind {
            "Pod" => self.tend_pod(object).await,
            "Service" => self.tend_service(object).await,
            "DaemonSet" => self.tend_daemon_set(object).await,
            "PersistentVolume" => self.tend_volume(object).await,
            _ => self.tend_claim(object).await,
        }
    }
}
