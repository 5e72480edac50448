//! Stand-ins for all that a control plane lacks: a node, its containers, storage and load balancers.
//!
//! The real controllers make the Pods. No container ever runs, and no Pod's address is dialled.

mod backend;
mod jobs;
mod kubelet;
mod needs;
mod object;
mod progress;
mod provision;
mod running;
mod stale;
mod state;
mod trust;
mod young_crds;

pub use object::{ServiceName, workload_of};
pub(crate) use progress::{Reconciling, is_reconciled};
pub(crate) use provision::{NODE_ADDRESS, furnish};
pub(crate) use stale::StaleRefusals;
pub use state::{PodReport, Simulation};
pub use trust::without_our_authority;
