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

    /// Shell commands that give a user access to the cluster. They still work after this process exits.
    fn access_commands(&self) -> String;

    /// An administrator's client. Its requests are not in the request log.
    fn api(&self) -> &Api;

    /// Whether a controller manager runs.
    fn has_controllers(&self) -> bool;

    /// The address at which the API server can reach our loopback listener `local`.
    async fn route_from_server(&self, local: SocketAddr) -> Result<SocketAddr>;

    /// Where Pods run, if they do.
    fn node(&self) -> Option<Node<'_>>;

    /// The settings of the simulation, if Pods are simulated.
    fn simulation(&self) -> Option<SimulationSpec> {
        None
    }

    /// The CA that the API server trusts for client certificates, if it is known.
    fn client_authority(&self) -> Option<&str> {
        None
    }

    /// Restores the cluster's initial state. After an error the cluster must not be reused.
    async fn rewind(&self) -> Result<()>;

    /// Returns an error with the cause if a component has died.
    async fn ensure_running(&self) -> Result<()>;

    /// The logs of the cluster's components.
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
