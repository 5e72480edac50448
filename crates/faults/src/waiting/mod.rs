//! The one detector of waiting. A delay asks it when to let go, and the runner asks it what a run hangs on.

mod control;
mod current;
mod detector;
mod look;
mod release;

pub use current::current_wait;
pub(crate) use detector::{Detector, is_meant_as_a_wait};
pub(crate) use look::Look;
pub use release::Release;
