//! Clusters that a run has finished with, and that the next may be able to use.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use shakedown_cluster::{Cluster, ClusterSpec, Environment, policies, provider};
use shakedown_faults::{Armed, wait_for_webhook_configs};
use shakedown_lab::Images;
use tokio_util::task::AbortOnDropHandle;

const MAX_IDLE_LEN: Duration = Duration::from_secs(20);

/// A cluster as a run left it. It is cleaned only when it is wanted, since it may never be.
pub struct Used {
    pub cluster_spec: ClusterSpec,
    pub cluster: Box<dyn Cluster>,
    /// The resources of webhooks and admission policies that the subject has written.
    pub admission: BTreeSet<String>,
    pub armed: Vec<Box<dyn Armed>>,
}

impl Used {
    async fn clean(&self) -> Result<()> {
        // A control plane is rewound first, since a held CRD that is never served costs the server far less.
        // A node's cluster is reset through its API server, where a fault would get in the way.
        if self.cluster.node().is_some() {
            self.lift().await?;
            self.cluster.rewind().await?;
        } else {
            self.cluster.rewind().await?;
            self.lift().await?;
        }
        // Admission works from a copy, which may still hold what has left etcd.
        let (webhooks, policies): (Vec<_>, Vec<_>) =
            self.admission.iter().partition(|resource| resource.ends_with("webhookconfigurations"));
        for resource in webhooks {
            wait_for_webhook_configs(self.cluster.api(), resource).await?;
        }
        if !policies.is_empty() {
            policies::catch_up(self.cluster.api()).await?;
        }
        Ok(())
    }

    async fn lift(&self) -> Result<()> {
        for armed in self.armed.iter().rev() {
            armed.lift().await?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Pool {
    idle: Mutex<Vec<(Used, Instant)>>,
    /// A cluster that was started ahead of its first run.
    unused: Mutex<Option<(ClusterSpec, AbortOnDropHandle<Result<Environment>>)>>,
}

impl Pool {
    /// Starts a cluster in the background, while its first run is being prepared.
    pub fn start_ahead(&self, images: Images, cluster_spec: ClusterSpec) {
        let spec = cluster_spec.clone();
        let starting = tokio::spawn(async move { provider(spec.kind).start(&images, &spec).await });
        *self.unused.lock() = Some((cluster_spec, AbortOnDropHandle::new(starting)));
    }

    /// Returns a cluster that no run has used.
    pub async fn start(&self, images: &Images, cluster_spec: &ClusterSpec) -> Result<Environment> {
        // One of another version makes room.
        let unused = self.unused.lock().take_if(|(spec, _)| spec.kind == cluster_spec.kind);
        match unused.filter(|(spec, _)| spec == cluster_spec) {
            Some((_, starting)) => starting.await?,
            None => provider(cluster_spec.kind).start(images, cluster_spec).await,
        }
    }

    /// A used cluster that has been made as good as new, if there is one.
    pub async fn take(&self, cluster_spec: &ClusterSpec) -> Result<Option<Box<dyn Cluster>>> {
        let used = {
            let mut idle = self.idle();
            // One of the same sort makes room for the new one, so there are never more than there are jobs.
            let is_same_sort = |used: &Used| {
                provider(used.cluster_spec.kind).capabilities()
                    == provider(cluster_spec.kind).capabilities()
            };
            let fitting = idle.iter().rposition(|(used, _)| used.cluster_spec == *cluster_spec);
            let chosen = fitting.or_else(|| idle.iter().position(|(used, _)| is_same_sort(used)));
            chosen.map(|index| idle.remove(index).0)
        };
        let Some(used) = used else { return Ok(None) };
        if used.cluster_spec == *cluster_spec {
            match used.clean().await {
                Ok(()) => {
                    tracing::info!("using a cluster again");
                    return Ok(Some(used.cluster));
                }
                Err(error) => tracing::info!("cannot use a cluster again: {error:#}"),
            }
        }
        used.cluster.stop().await?;
        Ok(None)
    }

    pub fn put(&self, used: Used) {
        self.idle().push((used, Instant::now()));
    }

    /// Stops the clusters that no run has wanted for a while: even an idle one takes processor time.
    pub async fn trim(&self) -> Result<()> {
        self.stop_idle_for(MAX_IDLE_LEN).await
    }

    pub async fn drain(&self) -> Result<()> {
        self.unused.lock().take();
        self.stop_idle_for(Duration::ZERO).await
    }

    async fn stop_idle_for(&self, limit: Duration) -> Result<()> {
        let unwanted: Vec<_> =
            self.idle().extract_if(.., |(_, since)| since.elapsed() >= limit).collect();
        futures::future::try_join_all(unwanted.into_iter().map(|(used, _)| used.cluster.stop()))
            .await
            .map(drop)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Used, Instant)>> {
        self.idle.lock()
    }
}
