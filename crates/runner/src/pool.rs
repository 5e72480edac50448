//! Clusters that a run has finished with, and that the next may be able to use.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use shakedown_cluster::{Cluster, ControlPlane, ControlPlaneSpec, NodeCluster, NodeSpec, Undo};
use shakedown_faults::Armed;
use shakedown_lab::Images;

/// All that tells one cluster from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blueprint {
    ControlPlane(ControlPlaneSpec),
    Node(NodeSpec),
}

impl Blueprint {
    pub async fn start(&self, images: &Images) -> Result<Box<dyn Cluster>> {
        Ok(match self {
            Self::ControlPlane(spec) => {
                Box::new(ControlPlane::start(images.toolbox(), spec).await?)
            }
            Self::Node(spec) => Box::new(NodeCluster::start(images, spec).await?),
        })
    }
}

/// A cluster as a run left it. It is cleaned only when it is wanted, since it may never be.
pub struct Used {
    pub blueprint: Blueprint,
    pub cluster: Box<dyn Cluster>,
    pub undo: Undo,
    pub armed: Vec<Box<dyn Armed>>,
}

impl Used {
    /// Objects go first: a held CRD that is never served costs the server far less.
    async fn clean(&self) -> Result<()> {
        self.undo.apply(self.cluster.api()).await?;
        for armed in self.armed.iter().rev() {
            armed.lift().await?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Pool(Mutex<Vec<Used>>);

impl Pool {
    /// A used cluster that has been made as good as new, or else a new one.
    pub async fn take(&self, blueprint: &Blueprint, images: &Images) -> Result<Box<dyn Cluster>> {
        let used = {
            let mut idle = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            // One that doesn't fit makes room for the new one, so there are never more than there are jobs.
            let chosen = idle
                .iter()
                .rposition(|used| used.blueprint == *blueprint)
                .or((!idle.is_empty()).then_some(0));
            chosen.map(|index| idle.remove(index))
        };
        match used {
            Some(used) if used.blueprint == *blueprint && used.clean().await.is_ok() => {
                return Ok(used.cluster);
            }
            Some(used) => used.cluster.stop().await?,
            None => {}
        }
        blueprint.start(images).await
    }

    pub fn put(&self, used: Used) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(used);
    }

    pub async fn drain(&self) -> Result<()> {
        let idle = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        futures::future::try_join_all(idle.into_iter().map(|used| used.cluster.stop()))
            .await
            .map(drop)
    }
}
