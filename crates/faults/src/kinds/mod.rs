//! One module for each fault.

pub mod air_gap;
pub mod api_conflict;
pub mod api_error;
pub mod api_lost_answer;
pub mod apiservice_down;
pub mod controller_delay;
pub mod crd_delay;
pub mod deletion_delay;
pub mod discovery_lag;
pub mod file;
pub mod gateway;
pub mod interrupt;
pub mod mirror_forms;
pub mod namespace_admin;
pub mod namespace_stuck;
pub mod openshift;
pub mod pod_security;
pub mod pods_lost;
pub mod pull_secret;
pub mod quota;
pub mod rule;
pub mod service_account_delay;
pub mod setting;
pub mod stale_discovery;
#[cfg(test)]
pub mod testing;

pub mod watch_cut;
pub mod webhook_delay;
pub mod webhook_lag;

/// The settings of the faults other than the delays.
pub mod settings {
    pub use super::api_conflict::Conflict;
    pub use super::api_lost_answer::Loss;
    pub use super::apiservice_down::ApiServiceDown;
    pub use super::crd_delay::{Conditions, CrdDelay};
    pub use super::file::{Damage, FileFault};
    pub use super::interrupt::Stop;
    pub use super::watch_cut::Cut;
    pub use crate::at_request::AtRequest;
    pub use crate::catalogue::variants::*;
    pub use crate::refusal::Refusal;
}
