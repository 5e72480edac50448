//! The bad conditions that Shakedown forces on a subject: one module for each, behind [`Armed`].

mod admission;
mod apiservice_down;
mod crd_delay;
mod file;
mod hold;
mod namespace_stuck;
mod service_account_delay;
mod stale_discovery;
mod veto;
mod webhook_delay;

use std::path::Path;

pub use admission::{Webhook, authority_bundle};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use shakedown_cluster::Cluster;
use shakedown_cluster::tap::Tap;
use shakedown_model::journal::Journal;
use shakedown_model::scenario::Fault;
use shakedown_registry::Gateway;

/// What a fault can act on.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub journal: &'a Journal,
    pub gateway: &'a Gateway,
    pub cluster: Option<(&'a dyn Cluster, &'a Tap)>,
    /// The subject's HOME.
    pub home: &'a Path,
    /// The subject's working folder.
    pub work: &'a Path,
}

/// A fault that is in force.
#[async_trait]
pub trait Armed: Send + Sync {
    /// Ends the fault, and returns once nothing of it is left in the cluster.
    async fn lift(&self) -> Result<()>;

    /// An error if the fault has failed to do its own work.
    fn ensure_healthy(&self) -> Result<()> {
        Ok(())
    }
}

/// A fault that leaves nothing of its own to take away.
#[async_trait]
impl Armed for () {
    async fn lift(&self) -> Result<()> {
        Ok(())
    }
}

/// Puts a fault in force, and returns once it is proved to be. [`Gateway::lift`] ends gateway faults.
pub async fn arm(fault: &Fault, target: Target<'_>) -> Result<Box<dyn Armed>> {
    let name = fault.name();
    let on_cluster = || {
        let (cluster, tap) = target.cluster.with_context(|| format!("`{name}` needs a cluster"))?;
        if fault.needs_controllers() && !cluster.has_controllers() {
            bail!("`{name}` needs the controller manager; start the cluster with controllers");
        }
        Ok(Scene { fault: name, cluster, tap, journal: target.journal })
    };
    let armed = match fault {
        Fault::CrdDelay(delay) => crd_delay::arm(delay, on_cluster()?).await,
        Fault::ServiceAccountDelay(delay) => service_account_delay::arm(delay, on_cluster()?).await,
        Fault::WebhookDelay(delay) => Ok(webhook_delay::arm(delay, on_cluster()?)),
        Fault::NamespaceStuck(delay) => Ok(namespace_stuck::arm(delay, on_cluster()?)),
        Fault::ApiserviceDown(down) => apiservice_down::arm(down, on_cluster()?).await,
        Fault::StaleDiscovery => stale_discovery::arm(target.home, on_cluster()?).await,
        Fault::Gateway(fault) => target.gateway.arm(fault).map(nothing_to_lift),
        Fault::File(fault) => file::damage(fault, target).map(nothing_to_lift),
        Fault::Setting(_) | Fault::Action(_) => {
            bail!("`{name}` is part of a scenario's script, and cannot be armed alone")
        }
    };
    armed.with_context(|| format!("cannot arm `{name}`"))
}

fn nothing_to_lift((): ()) -> Box<dyn Armed> {
    Box::new(())
}

/// Where a fault on a cluster acts.
#[derive(Clone, Copy)]
struct Scene<'a> {
    fault: &'static str,
    cluster: &'a dyn Cluster,
    tap: &'a Tap,
    journal: &'a Journal,
}
