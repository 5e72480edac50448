//! Clusters with a node: the real kind or minikube, run in a sealed lab.

mod kind;
mod launch;
mod minikube;

pub use kind::Kind;
pub use minikube::Minikube;
