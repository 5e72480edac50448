//! Isolated Docker labs, and the images that they need.
//!
//! A lab is a container with a Docker engine of its own and no network. Only the Unix sockets in
//! its owner's private directory lead out.

mod container;
mod engine;
mod exec;
mod images;
mod lab;
mod login;
mod readiness;
mod relay;
mod routes;
mod sharing;
mod start;
mod sweep;
mod system;

pub use engine::is_default_engine;
pub use images::Images;
pub use lab::Lab;
pub use readiness::{docker_problem, has_engine};
pub use start::LabSpec;
pub use sweep::{remove_own, sweep};
pub use system::{can_provide, provide};
