//! One module for each fault.

pub mod action;
pub mod apiservice_down;
pub mod controller_delay;
pub mod crd_delay;
pub mod deletion_delay;
pub mod discovery_lag;
pub mod file;
pub mod gateway;
#[cfg(test)]
pub mod made_up;
pub mod namespace_stuck;
pub mod service_account_delay;
pub mod setting;
pub mod stale_discovery;
pub mod webhook_delay;
pub mod webhook_lag;

/// The settings that belong to one fault alone.
pub mod settings {
    pub use super::apiservice_down::ApiServiceDown;
    pub use super::crd_delay::{Conditions, CrdDelay};
    pub use super::file::{Damage, FileFault};
}
