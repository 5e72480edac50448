//! Real clusters behind one trait: a bare control plane, kind and minikube.

mod access;
mod api;
mod control_plane;
mod interface;
mod nodes;
pub mod tap;
mod undo;

pub use access::Access;
pub use api::{Api, items, until};
pub use control_plane::{ControlPlane, ControlPlaneSpec};
pub use interface::{Cluster, Node};
pub use nodes::{Flavour, NodeCluster, NodeSpec};
pub use undo::Undo;
