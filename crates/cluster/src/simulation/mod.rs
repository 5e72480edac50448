//! Stand-ins for all that a control plane lacks: nodes, their containers, storage and load balancers.
//!
//! The real controllers make the Pods, and the real scheduler places them. No container ever runs.

mod backend;
mod furnish;
mod jobs;
mod kubelet;
mod load_balancer;
mod needs;
mod node_selector;
mod nodes;
pub(crate) mod object;
mod own_bundles;
mod placement;
mod play;
mod pod_status;
mod progress;
mod rights;
mod running;
mod stale;
mod state;
mod trust;
mod volumes;
mod young_crds;

pub(crate) use furnish::{furnish, start_dns};
pub(crate) use nodes::{ADDRESSES as NODE_ADDRESSES, NodeSpec};
pub use object::{ServiceName, workload_of};
pub(crate) use own_bundles::OwnBundles;
pub use play::{Connect, PlayReport, PlaySpec};
pub(crate) use progress::{Reconciling, is_reconciled};
pub(crate) use stale::StaleRefusals;
pub use state::{PodReport, Simulation, SimulationSpec};
pub use trust::without_our_authority;
