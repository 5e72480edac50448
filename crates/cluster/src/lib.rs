//! Real clusters behind one trait, the providers that make them, and the tap in front of them.
//!
//! Nothing here knows of any fault.

mod access;
mod api;
mod catalog;
mod cluster;
mod control_plane;
mod nodes;
pub mod policies;
mod provider;
mod providers;
mod rewind;
pub mod simulation;
pub mod standstill;
pub mod tap;

pub use api::{Api, items, until};
pub use catalog::Catalog;
pub use cluster::{Cluster, Node, NotStarted};
pub use control_plane::ControlPlane;
pub use nodes::can_undo;
pub use provider::{Blueprint, Capabilities, Ground, Provider};
pub use providers::provider;
