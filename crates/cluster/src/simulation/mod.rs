//! Simulates what a bare control plane lacks: nodes, their kubelets, storage and load balancers.
//!
//! The real controllers create the Pods, and the real scheduler places them. No container ever runs.
//!
//! `decide` holds the decisions, as pure functions. The other modules send the requests, and each owns its state.
//! Imports run one way: `bootstrap` and `progress`, `runtime`, `backend`, `kubelet` and `trust`, then `cloud`, `play` and `rbac`.

mod backend;
mod bootstrap;
mod cloud;
mod decide;
mod kubelet;
mod mutation;
mod play;
mod progress;
mod rbac;
mod runtime;
mod trust;
mod young_crds;

pub(crate) use bootstrap::{create_defaults, start_dns};
pub(crate) use decide::Progress;
pub(crate) use decide::nodes::{ADDRESSES as NODE_ADDRESSES, NodeSpec};
pub(crate) use decide::probes::unknown_port;
pub use kubelet::{PodReport, ServiceName};
pub use play::{Connect, PlayReport, PlaySpec};
pub(crate) use progress::progress;
pub use runtime::{Simulation, SimulationSpec, workload_of};
pub use trust::without_our_authority;
