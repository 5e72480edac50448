//! What the delays have in common: something is kept back until the subject waits for it.

mod hold;
mod look;
mod patience;
mod rules;
mod selector;
mod veto;
pub mod webhooks;
mod yardstick;

pub use hold::MARK;
pub(crate) use hold::{Delayed, Holds, nudge};
pub(crate) use look::Look;
pub use rules::{Delay, Release};
pub(crate) use veto::Veto;
