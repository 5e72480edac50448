//! Detects waiting. A delay uses it to decide when to release a target, and the runner to find what
//! a run is stuck on.

mod control;
mod current;
mod detector;
mod release;
mod signal;
mod watch;

pub use current::current_wait;
pub(crate) use detector::Detector;
pub use release::Release;
pub(crate) use signal::WaitSignal;
pub(crate) use watch::OpenWatch;
