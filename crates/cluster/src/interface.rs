//! What every kind of cluster offers.

use std::net::SocketAddr;

use anyhow::Result;
use async_trait::async_trait;
use shakedown_lab::Lab;

use crate::{Access, Api};

/// A running cluster.
#[async_trait]
pub trait Cluster: Send + Sync {
    /// How this process reaches the API server as an administrator.
    fn access(&self) -> &Access;

    /// An administrator's client. Its requests are not journalled.
    fn api(&self) -> &Api;

    /// Whether a controller manager runs.
    fn has_controllers(&self) -> bool;

    /// The address at which the API server can reach our loopback listener `local`.
    async fn route_from_server(&self, local: SocketAddr) -> Result<SocketAddr>;

    /// Where Pods run, if they do.
    fn node(&self) -> Option<Node<'_>>;

    /// An error with the cause, if a part of the cluster has died.
    async fn ensure_running(&self) -> Result<()>;

    /// Removes the cluster and waits until it has gone.
    async fn stop(self: Box<Self>) -> Result<()>;
}

/// A cluster's node: a container in a lab's engine.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub lab: &'a Lab,
    pub container: &'a str,
}
