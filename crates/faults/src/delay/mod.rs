//! Shared by the delays, which hold something back until the subject waits for it.

pub mod finalizer;
mod hold;
mod jobs;
mod rules;
mod selector;
mod veto;
pub mod webhooks;

pub use hold::MARK;
pub(crate) use hold::{Delayed, Holds, requeue_patch};
pub use rules::Delay;
pub(crate) use veto::Veto;
