//! The bad conditions that Shakedown forces on a subject.
//!
//! Each fault is one module in `kinds`, each variant is one in `variants`, and both have one line in the catalogue.

#![warn(missing_docs)]

mod admission;
mod at_request;
mod candidates;
mod catalogue;
mod delay;
mod helm;
mod injector;
mod kind;
mod kinds;
mod manual;
mod mirror;
mod phase;
mod point;
mod policy;
mod probe;
mod refusal;
mod suggestion;
mod waiting;

pub use admission::{Webhook, ca_bundle, wait_for_webhook_configs};
pub use candidates::{Candidate, candidates};
pub use catalogue::Fault;
pub use delay::{Delay, MARK};
pub use helm::Installed;
pub use kind::{Armed, ScriptPart, Target};
pub use kinds::mirror_forms::awkward_mirror;
pub use kinds::settings;
pub use manual::Page;
pub use phase::{Phase, When};
pub use point::{Point, Priority, SweptRequest};
pub use probe::{Context, Probe};
pub use suggestion::{Failure, Suggestion};
pub use waiting::{Release, current_wait};
