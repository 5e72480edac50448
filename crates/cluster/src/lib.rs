//! Real clusters behind one trait, the providers that create them, and the API proxy in front of them.
//!
//! This crate knows nothing about faults.

mod access;
mod api;
mod catalog;
mod cluster;
mod control_plane;
pub mod fetch;
mod nodes;
pub mod policies;
mod provider;
mod providers;
mod rewind;
mod served_apis;
pub mod simulation;
pub mod standstill;
pub mod tap;

pub use api::{Api, items, until};
pub use catalog::Catalog;
pub use cluster::{Cluster, Node, NotStarted};
pub use control_plane::ControlPlane;
pub use nodes::can_undo;
pub use provider::{Capabilities, ClusterSpec, Environment, Provider};
pub use providers::provider;
pub use served_apis::ServedApis;
use shakedown_model::views;
