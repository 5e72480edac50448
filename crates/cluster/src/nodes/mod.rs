//! Clusters with a node: the real kind or minikube, run in a sealed lab.

mod kind;
mod launch;
mod minikube;
mod reset;

pub use kind::Kind;
pub use minikube::Minikube;
pub use reset::can_undo;
