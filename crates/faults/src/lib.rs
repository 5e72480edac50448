//! The bad conditions that Shakedown forces on a subject.
//!
//! Each has one module in `kinds`, which says all there is to say of it, and one line in the catalogue.

#![warn(missing_docs)]

mod admission;
mod catalogue;
mod delay;
mod kind;
mod kinds;
mod probe;
mod refusal;
mod spoiler;
mod spot;

pub use admission::{Webhook, authority_bundle, catch_up_with_webhooks};
pub use catalogue::{Fault, Page};
pub use delay::{Delay, MARK, Release};
pub use kind::{Armed, ScriptPart, Target};
pub use kinds::settings;
pub use probe::{Oracle, Probe, Survey, Traces};
pub use spot::{Promise, Spot, Strike};
