//! What every kind of cluster offers.

use std::net::SocketAddr;

use anyhow::Result;
use async_trait::async_trait;
use shakedown_lab::Lab;
use shakedown_process::Log;

use crate::Api;
use crate::simulation::SimulationSpec;

/// A running cluster.
#[async_trait]
pub trait Cluster: Send + Sync {
    /// How this process reaches the API server as an administrator.
    fn config(&self) -> &kube::Config;

    /// Shell lines that lead a person into it. They work after this process has gone.
    fn way_in(&self) -> String;

    /// An administrator's client. Its requests are not journalled.
    fn api(&self) -> &Api;

    /// Whether a controller manager runs.
    fn has_controllers(&self) -> bool;

    /// The address at which the API server can reach our loopback listener `local`.
    async fn route_from_server(&self, local: SocketAddr) -> Result<SocketAddr>;

    /// Where Pods run, if they do.
    fn node(&self) -> Option<Node<'_>>;

    /// What its stand-ins must know, if Pods are simulated.
    fn simulation(&self) -> Option<SimulationSpec> {
        None
    }

    /// The authority whose client certificates its server takes, if that is known.
    fn client_authority(&self) -> Option<&str> {
        None
    }

    /// Undoes all that has happened since its start. After an error it must not be used again.
    async fn rewind(&self) -> Result<()>;

    /// An error with the cause, if a part of the cluster has died.
    async fn ensure_running(&self) -> Result<()>;

    /// What its servers have written.
    async fn logs(&self) -> Vec<Log>;

    /// Removes the cluster and waits until it has gone.
    async fn stop(self: Box<Self>) -> Result<()>;
}

/// A cluster's node: a container in a lab's engine.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub lab: &'a Lab,
    pub container: &'a str,
}

/// The context of an error for a cluster that never came up, with the logs that it left.
#[derive(Debug, thiserror::Error)]
#[error("the {what} did not start")]
pub struct NotStarted {
    pub what: &'static str,
    pub logs: Vec<Log>,
}
